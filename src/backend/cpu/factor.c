/* QR, Cholesky, LU and the triangular solve, by LAPACK. */
#include <float.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>

#include "backend/cpu/blas.h"
#include "backend/cpu/routines.h"
#include "base/sizes.h"
#include "base/status.h"

/* LAPACK factors up to this many columns one by one, with one element of workspace for each. */
enum { UNBLOCKED_COLS = 32 };

berth_status lapack_check(const char *what, int info) {
    if (info >= 0) return BERTH_OK;
    return fail(BERTH_ERR_SYSTEM, "LAPACK rejected argument %d of %s", -info, what);
}

berth_status lapack_run(const cpu_lane *lane, const kernel_call *call, const char *what,
                        int (*routine)(const cpu_lane *, const kernel_call *, lapack_space),
                        int64_t least_work, int64_t integers) {
    if (max_i64(least_work, integers) > lane->blas->int_limit)
        return fail(BERTH_ERR_ARGUMENT,
                    "%s needs a workspace of %" PRId64
                    " elements, and LAPACK takes none above %" PRId64,
                    what, least_work, lane->blas->int_limit);
    berth_dtype dtype = call->a.dtype;
    blas_scalar wish = {0};
    TRY(lapack_check(what, routine(lane, call, (lapack_space){&wish, &(int){0}, -1, -1})));
    /* A float may have rounded the count down. */
    double wanted = element_get(&wish, dtype, 0) * (1 + FLT_EPSILON);
    int count = (int)fmin(fmax(wanted, (double)least_work), INT_MAX);
    void *work = malloc((size_t)(count * dtype_bytes(dtype) + integers * (int64_t)sizeof(int)));
    if (!work) return fail_host_memory("LAPACK's workspace");
    int info = routine(lane, call,
                       (lapack_space){work, element_at(work, dtype, count), count, (int)integers});
    free(work);
    if (call->verdict) *call->verdict = info > 0 ? info : NO_VERDICT;
    return lapack_check(what, info);
}

/* With a work_count of -1 it only leaves the count it wants in work[0]; so does apply_qt. */
static berth_status factor_qr(const cpu_lane *lane, const block *a, void *tau, void *work,
                              int work_count) {
    int m = (int)a->rows, n = (int)a->cols, ld = (int)needed_ld(a), info;
    routines_for(lane, a->dtype)->geqrf(&m, &n, a->data, &ld, tau, work, &work_count, &info);
    return lapack_check("geqrf", info);
}

static berth_status apply_qt(const cpu_lane *lane, const block *a, const void *tau, const block *b,
                             void *work, int work_count) {
    if (!b->data) return BERTH_OK;
    int m = (int)b->rows, n = (int)b->cols, k = (int)min_i64(a->rows, a->cols);
    int lda = (int)needed_ld(a), ldb = (int)needed_ld(b), info;
    routines_for(lane, a->dtype)
        ->ormqr("L", "T", &m, &n, &k, a->data, &lda, tau, b->data, &ldb, work, &work_count, &info,
                1, 1);
    return lapack_check("ormqr", info);
}

static berth_status ask_work_count(const cpu_lane *lane, const kernel_call *call, int64_t least,
                                   int *out) {
    blas_scalar to_factor = {0}, to_apply = {0}, tau = {0};
    TRY(factor_qr(lane, &call->out, &tau, &to_factor, -1));
    TRY(apply_qt(lane, &call->out, &tau, &call->b, &to_apply, -1));
    berth_dtype dtype = call->out.dtype;
    double wanted = fmax(element_get(&to_factor, dtype, 0), element_get(&to_apply, dtype, 0));
    *out = (int)fmin(fmax(wanted, (double)least), INT_MAX);
    return BERTH_OK;
}

/* `scratch` has room for tau and then work_count elements. */
static berth_status run_qr(const cpu_lane *lane, const kernel_call *call, void *scratch,
                           int work_count) {
    block tau = block_packed(scratch, call->out.dtype, call->a.rows, 1);
    void *work = element_at(scratch, tau.dtype, tau.rows);
    TRY(factor_qr(lane, &call->out, tau.data, work, work_count));
    TRY(apply_qt(lane, &call->out, tau.data, &call->b, work, work_count));
    cpu_copy(lane, call->a, tau);
    return BERTH_OK;
}

berth_status cpu_qr(const cpu_lane *lane, const kernel_call *call) {
    TRY(blas_check_size(lane->blas, "QR", &call->out));
    if (call->b.data) TRY(blas_check_size(lane->blas, "QR", &call->b));
    int64_t widest = max_i64(call->out.cols, call->b.data ? call->b.cols : 0);
    if (widest <= UNBLOCKED_COLS) {
        blas_scalar scratch[2 * UNBLOCKED_COLS];
        return run_qr(lane, call, scratch, UNBLOCKED_COLS);
    }
    int work_count;
    TRY(ask_work_count(lane, call, widest, &work_count));
    void *scratch = malloc((size_t)((call->a.rows + work_count) * dtype_bytes(call->out.dtype)));
    if (!scratch) return fail_host_memory("the workspace of a QR factorization");
    berth_status status = run_qr(lane, call, scratch, work_count);
    free(scratch);
    return status;
}

static int run_orgqr(const cpu_lane *lane, const kernel_call *call, lapack_space space) {
    const block *q = &call->out;
    int m = (int)q->rows, n = (int)q->cols, k = (int)call->a.rows, ld = (int)needed_ld(q), info;
    routines_for(lane, q->dtype)
        ->orgqr(&m, &n, &k, q->data, &ld, call->a.data, space.work, &space.work_count, &info);
    return info;
}

berth_status cpu_form_q(const cpu_lane *lane, const kernel_call *call) {
    TRY(blas_check_size(lane->blas, "Q", &call->out));
    return lapack_run(lane, call, "orgqr", run_orgqr, call->out.cols, 0);
}

static double diagonal_at(const block *square, int64_t index) {
    return element_get(square->data, square->dtype, index * (square->ld + 1));
}

berth_status cpu_cholesky(const cpu_lane *lane, const kernel_call *call) {
    const block *out = &call->out;
    TRY(blas_check_size(lane->blas, "Cholesky", out));
    int n = (int)out->rows, ld = (int)needed_ld(out), info;
    routines_for(lane, out->dtype)
        ->potrf(call->triangle == TRIANGLE_UPPER ? "U" : "L", &n, out->data, &ld, &info, 1);
    TRY(lapack_check("potrf", info));
    /* OpenBLAS lets a pivot that is not finite pass. */
    int64_t pivot = 0, end = info ? info - 1 : n;
    while (pivot < end && isfinite(diagonal_at(out, pivot))) pivot++;
    if (pivot < n) element_set(out->data, out->dtype, 0, NAN);
    if (call->verdict) *call->verdict = pivot < n ? pivot : NO_VERDICT;
    return BERTH_OK;
}

berth_status cpu_lu(const cpu_lane *lane, const kernel_call *call) {
    const block *out = &call->out;
    TRY(blas_check_size(lane->blas, "LU", out));
    int m = (int)out->rows, n = (int)out->cols, ld = (int)needed_ld(out), info;
    int *rows = malloc((size_t)call->b.rows * sizeof *rows);
    if (!rows) return fail_host_memory("the pivots of an LU factorization");
    routines_for(lane, out->dtype)->getrf(&m, &n, out->data, &ld, rows, &info);
    for (int64_t i = 0; info >= 0 && i < call->b.rows; i++)
        ((int64_t *)call->b.data)[i] = rows[i] - 1;
    free(rows);
    return lapack_check("getrf", info);
}

berth_status cpu_permutation(const cpu_lane *lane, const kernel_call *call) {
    (void)lane;
    int64_t count = call->b.rows, step = row_step(&call->b), *order = call->out.data;
    const int64_t *pivots = call->b.data;
    for (int64_t i = 0; i < count; i++) order[i] = i;
    for (int64_t turn = 0; turn < count; turn++) {
        int64_t i = call->is_reversed ? count - 1 - turn : turn, moved = order[i];
        order[i] = order[pivots[i * step]];
        order[pivots[i * step]] = moved;
    }
    return BERTH_OK;
}

berth_status cpu_trsm(const cpu_lane *lane, const kernel_call *call) {
    TRY(blas_check_size(lane->blas, "triangular solve", &call->out));
    TRY(blas_check_size(lane->blas, "triangular solve", &call->a));
    stored_trsm form = trsm_as_stored(call);
    int m = (int)form.out.rows, n = (int)form.out.cols;
    int lda = (int)needed_ld(&call->a), ldb = (int)needed_ld(&form.out);
    blas_scalar one = scalar_of(form.out.dtype, 1);
    routines_for(lane, form.out.dtype)
        ->trsm(form.from_right ? "R" : "L", form.is_upper ? "U" : "L", form.transposes ? "T" : "N",
               call->is_unit ? "U" : "N", &m, &n, &one, call->a.data, &lda, form.out.data, &ldb, 1,
               1, 1, 1);
    return BERTH_OK;
}

berth_status cpu_find_zero(const cpu_lane *lane, const kernel_call *call) {
    (void)lane;
    int64_t pivot = 0;
    while (pivot < call->a.rows && diagonal_at(&call->a, pivot) != 0) pivot++;
    *call->verdict = pivot < call->a.rows ? pivot : NO_VERDICT;
    return BERTH_OK;
}
