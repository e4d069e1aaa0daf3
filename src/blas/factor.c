#include "blas/factor.h"

#include <math.h>
#include <string.h>

#include "blas/host.h"
#include "blas/offload.h"
#include "blas/route.h"

/* Between these and their reciprocals, sums of squares neither overflow nor vanish. That is well
 * within the range outside which gels scales its operands. */
#define F64_ORDINARY_LIMIT 1e140
#define F32_ORDINARY_LIMIT 1e14

/* LAPACK's QR runs at a small share of the rate of a product, so it is worth moving sooner. */
#define QR_SLOWNESS 8

enum { FACTORS, TAU, A };

typedef void reflect_routine(const char *side, const char *trans, const int *m, const int *n,
                             const int *k, const void *a, const int *lda, const void *tau,
                             const void *c, const int *ldc, void *work, const int *lwork, int *info,
                             size_t, size_t);
typedef void trtrs_routine(const char *uplo, const char *trans, const char *diag, const int *n,
                           const int *nrhs, const void *a, const int *lda, const void *b,
                           const int *ldb, int *info, size_t, size_t, size_t);

static int64_t shorter_side(array a) { return a.rows < a.cols ? a.rows : a.cols; }

static route screen(bool valid, bool has_work, array a) {
    double shorter = (double)shorter_side(a), longer = (double)(a.rows + a.cols) - shorter;
    double flops = QR_SLOWNESS * 2 * shorter * shorter * (longer - shorter / 3);
    return route_screen(valid && array_is_valid(a), has_work ? flops : 0, 2 * array_bytes(a));
}

/* The largest magnitude decides. Zero, infinity and NaN are extreme. */
static bool is_extreme(array a) {
    double limit = a.dtype == BERTH_F64 ? F64_ORDINARY_LIMIT : F32_ORDINARY_LIMIT;
    bool all_below = true, any_above = false;
    for (int64_t col = 0; col < a.cols; col++) {
        const void *column = array_at(a, 0, col);
        for (int64_t row = 0; row < a.rows; row++) {
            double magnitude = fabs(load_real(a.dtype, column, row));
            all_below &= islessequal(magnitude, limit);
            any_above |= isgreaterequal(magnitude, 1 / limit);
        }
    }
    return !all_below || !any_above;
}

static berth_status submit_qr(berth_matrix *const *matrices, const void *unused,
                              berth_flags flags) {
    (void)unused;
    return berth_qr(matrices[FACTORS], matrices[TAU], matrices[A], flags);
}

/* LAPACK stores the LQ factors of A as the transpose of the QR factors of A'. */
static berth_status submit_lq(berth_matrix *const *matrices, const void *unused,
                              berth_flags flags) {
    berth_matrix *turned[] = {[FACTORS] = NULL, [TAU] = matrices[TAU], [A] = NULL};
    berth_status status = berth_matrix_view_transposed(matrices[FACTORS], &turned[FACTORS]);
    if (status == BERTH_OK) status = berth_matrix_view_transposed(matrices[A], &turned[A]);
    if (status == BERTH_OK) status = submit_qr(turned, unused, flags);
    berth_matrix_destroy(turned[FACTORS]);
    berth_matrix_destroy(turned[A]);
    return status;
}

static route factor(array a, void *scalars, offload_operation submit) {
    array tau = {a.dtype, shorter_side(a), 1, shorter_side(a), scalars};
    offload attempt;
    offload_begin(&attempt);
    if (attempt.outcome == ROUTE_OPEN && is_extreme(a)) attempt.outcome = ROUTE_EXTREME;
    offload_scratch(&attempt, a);
    offload_scratch(&attempt, tau);
    offload_input(&attempt, a);
    offload_run(&attempt, submit, NULL);
    array new_a = offload_fetch(&attempt, FACTORS), new_tau = offload_fetch(&attempt, TAU);
    offload_deliver(&attempt, a, WHOLE, new_a, 0);
    offload_deliver(&attempt, tau, WHOLE, new_tau, 0);
    return offload_end(&attempt);
}

route try_geqrf(array a, void *tau, int lwork) {
    bool is_query = lwork == WORKSPACE_QUERY;
    route screened = screen(is_query || (lwork >= 1 && lwork >= a.cols), !is_query, a);
    return screened == ROUTE_OPEN ? factor(a, tau, submit_qr) : screened;
}

route try_gels(const gels_call *call) {
    array a = call->a, given = call->b;
    int64_t order = shorter_side(a);
    bool is_query = call->lwork == WORKSPACE_QUERY;
    bool has_room =
        call->lwork >= 1 && call->lwork >= order + (given.cols > order ? given.cols : order);
    bool valid = (call->trans == CBLAS_NO_TRANS || call->trans == CBLAS_TRANS) &&
                 array_is_valid(given) && (is_query || has_room);
    route screened = screen(valid, !is_query && given.cols > 0, a);
    if (screened != ROUTE_OPEN) return screened;
    given.rows = call->trans == CBLAS_NO_TRANS ? a.rows : a.cols;
    if (is_extreme(given)) return ROUTE_EXTREME;
    return factor(a, call->work, a.rows >= a.cols ? submit_qr : submit_lq);
}

static int apply_reflectors(const gels_call *call) {
    static host_routine hosts[2][2] = {{{.name = "sormlq_"}, {.name = "sormqr_"}},
                                       {{.name = "dormlq_"}, {.name = "dormqr_"}}};
    array a = call->a, b = call->b;
    int rows = (int)b.rows, cols = (int)b.cols, order = (int)shorter_side(a);
    int lda = (int)a.ld, ldb = (int)b.ld, spare_count = call->lwork - order, info = 0;
    void *spare = (char *)call->work + (size_t)order * element_bytes(a.dtype);
    reflect_routine *reflect = (reflect_routine *)host_address(
        &hosts[a.dtype == BERTH_F64][a.rows >= a.cols], call->caller);
    reflect("L", call->trans == CBLAS_NO_TRANS ? "T" : "N", &rows, &cols, &order, a.data, &lda,
            call->work, b.data, &ldb, spare, &spare_count, &info, 1, 1);
    return info;
}

static int solve_triangle(const gels_call *call) {
    static host_routine hosts[2] = {{.name = "strtrs_"}, {.name = "dtrtrs_"}};
    array a = call->a, b = call->b;
    int order = (int)shorter_side(a), cols = (int)b.cols, lda = (int)a.ld, ldb = (int)b.ld;
    int info = 0;
    trtrs_routine *trtrs =
        (trtrs_routine *)host_address(&hosts[a.dtype == BERTH_F64], call->caller);
    trtrs(a.rows >= a.cols ? "U" : "L", call->trans == CBLAS_NO_TRANS ? "N" : "T", "N", &order,
          &cols, a.data, &lda, b.data, &ldb, &info, 1, 1, 1);
    return info;
}

int finish_gels(const gels_call *call) {
    array a = call->a, b = call->b;
    bool overdetermined = (a.rows >= a.cols) == (call->trans == CBLAS_NO_TRANS);
    int info = overdetermined ? apply_reflectors(call) : 0;
    if (info == 0) info = solve_triangle(call);
    if (overdetermined || info != 0) return info;
    int64_t order = shorter_side(a);
    for (int64_t col = 0; col < b.cols; col++)
        memset(array_at(b, order, col), 0, (size_t)(b.rows - order) * element_bytes(b.dtype));
    return apply_reflectors(call);
}
