#include "iterative/engine.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

value wrap_input(const engine *e, const array *a) {
    value made = {.rows = a->rows, .cols = a->cols, .col_major = a->layout == BERTH_COL_MAJOR};
    if (!a->data || !scope_ok(e->scope)) return made;
    expect(e->scope, berth_matrix_wrap_const(e->runtime, BERTH_F64, a->layout, a->rows, a->cols,
                                             a->data, array_ld(a), &made.matrix));
    made.matrix = scope_adopt(e->scope, made.matrix);
    return made;
}

void consume(value a) {
    if (a.owned) berth_matrix_destroy(a.matrix);
}

value transposed_view(const engine *e, value a) {
    value view = {.rows = a.cols, .cols = a.rows, .owned = true};
    expect(e->scope, berth_matrix_view_transposed(a.matrix, &view.matrix));
    consume(a);
    return view;
}

static value create_in_layout(const engine *e, int64_t rows, int64_t cols, bool col_major) {
    value made = {.rows = rows, .cols = cols, .owned = true, .col_major = col_major};
    berth_layout layout = col_major ? BERTH_COL_MAJOR : BERTH_ROW_MAJOR;
    expect(e->scope, berth_matrix_create(e->runtime, BERTH_F64, layout, rows, cols, &made.matrix));
    return made;
}

static value create(const engine *e, int64_t rows, int64_t cols) {
    return create_in_layout(e, rows, cols, false);
}

static value create_like(const engine *e, value a) {
    return create_in_layout(e, a.rows, a.cols, a.col_major);
}

static value create_broadcast(const engine *e, value a, value b) {
    return create_in_layout(e, a.rows > b.rows ? a.rows : b.rows, a.cols > b.cols ? a.cols : b.cols,
                            a.col_major || b.col_major);
}

static berth_trans trans_of(value a) { return a.transposed ? BERTH_TRANS : BERTH_NO_TRANS; }

value product(const engine *e, value a, value b) {
    value out = create(e, a.rows, b.cols);
    expect(e->scope,
           berth_matmul(out.matrix, 1, a.matrix, trans_of(a), b.matrix, trans_of(b), 0, e->flags));
    consume(a);
    consume(b);
    return out;
}

value gram(const engine *e, value a) {
    value out = create(e, a.cols, a.cols);
    expect(e->scope, berth_gram(out.matrix, a.matrix, trans_of(transposed(a)), e->flags));
    consume(a);
    return out;
}

value reduce(const engine *e, berth_reduction reduction, berth_axis axis, value a) {
    value out = create(e, axis == BERTH_EACH_ROW ? a.rows : 1, axis == BERTH_EACH_COL ? a.cols : 1);
    expect(e->scope, berth_reduce(out.matrix, reduction, axis, a.matrix, e->flags));
    consume(a);
    return out;
}

value apply(const engine *e, berth_function function, value a) {
    value out = create_like(e, a);
    expect(e->scope, berth_unary(out.matrix, function, a.matrix, e->flags));
    consume(a);
    return out;
}

value combine(const engine *e, value a, berth_operator op, value b) {
    value out = create_broadcast(e, a, b);
    expect(e->scope, berth_binary(out.matrix, a.matrix, op, b.matrix, e->flags));
    consume(a);
    consume(b);
    return out;
}

value scalar_and(const engine *e, double s, berth_operator op, value a) {
    value out = create_like(e, a);
    expect(e->scope, berth_scalar_binary(out.matrix, s, op, a.matrix, e->flags));
    consume(a);
    return out;
}

value and_scalar(const engine *e, value a, berth_operator op, double s) {
    value out = create_like(e, a);
    expect(e->scope, berth_binary_scalar(out.matrix, a.matrix, op, s, e->flags));
    consume(a);
    return out;
}

value add_scaled(const engine *e, value a, double s, value b) {
    value out = create_broadcast(e, a, b);
    expect(e->scope, berth_add_scaled(out.matrix, a.matrix, s, b.matrix, e->flags));
    consume(a);
    consume(b);
    return out;
}

value solve(const engine *e, value a, value b) {
    value out = create(e, a.cols, b.cols);
    berth_solve_report how = {.size = sizeof how};
    expect(e->scope, berth_solve(out.matrix, a.matrix, b.matrix, &how, e->flags));
    if (how.rank != a.cols) scope_fail(e->scope, "wrong result: a rank of %" PRId64, how.rank);
    consume(a);
    consume(b);
    return out;
}

double read_scalar(const engine *e, value a) {
    double found = NAN;
    expect(e->scope, berth_matrix_get(a.matrix, 0, 0, &found));
    consume(a);
    return found;
}

void fetch(const engine *e, value a, const array *copy) {
    void *data = NULL;
    int64_t ld = 0;
    berth_status status = berth_matrix_acquire(a.matrix, BERTH_READ, &data, &ld);
    for (int64_t row = 0; expect(e->scope, status) && copy && row < a.rows; row++) {
        memcpy(array_at(copy, row, 0), (double *)data + row * ld, (size_t)a.cols * sizeof(double));
    }
    if (status == BERTH_OK) expect(e->scope, berth_matrix_release(a.matrix));
    consume(a);
}
