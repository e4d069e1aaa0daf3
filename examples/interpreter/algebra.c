/* The builtins of linear algebra. A result that the script does not take keeps a NULL matrix, which
 * tells berth not to compute it. */
#include "builtins.h"
#include "indices.h"

static bool multiply(struct engine *engine, struct call *call) {
    struct value *a = &call->arguments[0], *b = &call->arguments[1], *out = call->results;
    return value_create(engine, a->rows, b->cols, out) &&
           succeeded(engine, berth_matmul(out->matrix, 1.0, a->matrix, BERTH_NO_TRANS, b->matrix,
                                          BERTH_NO_TRANS, 0.0, BERTH_AUTO));
}

/* Asking for the condition number makes the call wait. */
static bool solve(struct engine *engine, struct call *call) {
    struct value *a = &call->arguments[0], *b = &call->arguments[1], *x = call->results;
    berth_solve_report report = {.size = sizeof report};
    bool ok = value_create(engine, a->cols, b->cols, x) &&
              succeeded(engine, berth_solve(x->matrix, a->matrix, b->matrix,
                                            call->wanted < 2 ? NULL : &report, BERTH_AUTO));
    call->results[1] = value_of_number(report.condition);
    return ok;
}

static bool solve_rcond(struct engine *engine, struct call *call) {
    struct value *a = &call->arguments[0], *b = &call->arguments[1];
    struct value *x = &call->results[0], *values = &call->results[1];
    double rcond = 0;
    return value_read_number(engine, &call->arguments[2], "rcond", &rcond) &&
           value_make_matrix(engine, a) && value_make_matrix(engine, b) &&
           value_create(engine, a->cols, b->cols, x) &&
           (call->wanted < 2 || value_create(engine, value_short_side(a), 1, values)) &&
           succeeded(engine, berth_solve_rcond(x->matrix, values->matrix, a->matrix, b->matrix,
                                               rcond, NULL, BERTH_AUTO));
}

/* A script transposes with a view, so BERTH_TRANS is not needed. */
static bool substitute(struct engine *engine, struct call *call, berth_diagonal_kind diagonal) {
    struct value *a = &call->arguments[0], *b = &call->arguments[1], *x = call->results;
    berth_triangle triangle = (berth_triangle)call->builtin->variant;
    return value_create(engine, b->rows, b->cols, x) &&
           succeeded(engine, berth_triangular_solve(x->matrix, a->matrix, triangle, BERTH_NO_TRANS,
                                                    diagonal, b->matrix, BERTH_AUTO));
}

static bool solve_triangle(struct engine *engine, struct call *call) {
    return substitute(engine, call, BERTH_NON_UNIT);
}

static bool solve_unit_triangle(struct engine *engine, struct call *call) {
    return substitute(engine, call, BERTH_UNIT);
}

static bool cholesky(struct engine *engine, struct call *call) {
    struct value *a = call->arguments, *l = call->results;
    return value_create(engine, a->rows, a->cols, l) &&
           succeeded(engine, berth_cholesky(l->matrix, a->matrix, BERTH_AUTO));
}

static bool lu(struct engine *engine, struct call *call) {
    struct value *a = call->arguments, *factors = &call->results[0], *pivots = &call->results[1];
    return value_create(engine, a->rows, a->cols, factors) &&
           indices_create(engine, value_short_side(a), 1, pivots) &&
           succeeded(engine, berth_lu(factors->matrix, pivots->matrix, a->matrix, BERTH_AUTO)) &&
           indices_to_script(engine, pivots);
}

static bool lu_solve(struct engine *engine, struct call *call) {
    struct value *factors = &call->arguments[0], *pivots = &call->arguments[1];
    struct value *b = &call->arguments[2], *x = call->results;
    berth_trans trans = (berth_trans)call->builtin->variant;
    return indices_to_berth(engine, pivots) && value_create(engine, b->rows, b->cols, x) &&
           succeeded(engine, berth_lu_solve(x->matrix, factors->matrix, pivots->matrix, trans,
                                            b->matrix, BERTH_AUTO));
}

static bool qr(struct engine *engine, struct call *call) {
    struct value *a = call->arguments, *q = &call->results[0], *r = &call->results[1];
    int64_t k = value_short_side(a);
    return value_create(engine, a->rows, k, q) && value_create(engine, k, a->cols, r) &&
           succeeded(engine, berth_qr_thin(q->matrix, r->matrix, a->matrix, BERTH_AUTO));
}

static bool householder(struct engine *engine, struct call *call) {
    struct value *a = call->arguments, *factors = &call->results[0], *tau = &call->results[1];
    return value_create(engine, a->rows, a->cols, factors) &&
           value_create(engine, value_short_side(a), 1, tau) &&
           succeeded(engine, berth_qr(factors->matrix, tau->matrix, a->matrix, BERTH_AUTO));
}

/* All of Q, where `qr` gives only its first columns. */
static bool form_q(struct engine *engine, struct call *call) {
    struct value *factors = &call->arguments[0], *tau = &call->arguments[1], *q = call->results;
    return value_create(engine, factors->rows, factors->rows, q) &&
           succeeded(engine, berth_qr_form_q(q->matrix, factors->matrix, tau->matrix, BERTH_AUTO));
}

static bool eigh(struct engine *engine, struct call *call) {
    struct value *a = call->arguments, *values = &call->results[0], *vectors = &call->results[1];
    return value_create(engine, a->rows, 1, values) &&
           (call->wanted < 2 || value_create(engine, a->rows, a->rows, vectors)) &&
           succeeded(engine, berth_eigh(values->matrix, vectors->matrix, a->matrix, BERTH_AUTO));
}

static bool svd(struct engine *engine, struct call *call) {
    struct value *a = call->arguments, *values = &call->results[0];
    struct value *u = &call->results[1], *vt = &call->results[2];
    int64_t k = value_short_side(a);
    return value_create(engine, k, 1, values) &&
           (call->wanted < 2 || value_create(engine, a->rows, k, u)) &&
           (call->wanted < 3 || value_create(engine, k, a->cols, vt)) &&
           succeeded(engine,
                     berth_svd(u->matrix, values->matrix, vt->matrix, a->matrix, BERTH_AUTO));
}

const struct builtin algebra_builtins[] = {
    {"@", 2, 1, .apply = multiply},
    {"solve", 2, 2, .apply = solve},
    {"solve_rcond", 3, 2, solve_rcond, .takes_numbers = true},
    {"solve_lower", 2, 1, solve_triangle, .variant = BERTH_LOWER},
    {"solve_upper", 2, 1, solve_triangle, .variant = BERTH_UPPER},
    {"solve_unit_lower", 2, 1, solve_unit_triangle, .variant = BERTH_LOWER},
    {"solve_unit_upper", 2, 1, solve_unit_triangle, .variant = BERTH_UPPER},
    {"cholesky", 1, 1, .apply = cholesky},
    {"lu", 1, 2, .apply = lu},
    {"lu_solve", 3, 1, lu_solve, .variant = BERTH_NO_TRANS},
    {"lu_solve_transposed", 3, 1, lu_solve, .variant = BERTH_TRANS},
    {"qr", 1, 2, .apply = qr},
    {"householder", 1, 2, .apply = householder},
    {"form_q", 2, 1, .apply = form_q},
    {"eigh", 1, 2, .apply = eigh},
    {"svd", 1, 3, .apply = svd},
    {0},
};
