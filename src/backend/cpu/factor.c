/* QR, Cholesky and the triangular solve, by LAPACK. */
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

berth_status cpu_cholesky(const cpu_lane *lane, const kernel_call *call) {
    const block *out = &call->out;
    TRY(blas_check_size(lane->blas, "Cholesky", out));
    int n = (int)out->rows, ld = (int)needed_ld(out), info;
    routines_for(lane, out->dtype)->potrf("U", &n, out->data, &ld, &info, 1);
    TRY(lapack_check("potrf", info));
    /* OpenBLAS lets a pivot that is not finite pass. */
    bool definite = info == 0;
    for (int64_t i = 0; definite && i < n; i++)
        definite = isfinite(element_get(out->data, out->dtype, i + i * ld));
    if (!definite) element_set(out->data, out->dtype, 0, NAN);
    return BERTH_OK;
}

berth_status cpu_trsm(const cpu_lane *lane, const kernel_call *call) {
    const block *out = &call->out;
    TRY(blas_check_size(lane->blas, "triangular solve", out));
    TRY(blas_check_size(lane->blas, "triangular solve", &call->a));
    int m = (int)out->rows, n = (int)out->cols;
    int lda = (int)needed_ld(&call->a), ldb = (int)needed_ld(out);
    blas_scalar one = scalar_of(out->dtype, 1);
    routines_for(lane, out->dtype)
        ->trsm("L", "U", "N", "N", &m, &n, &one, call->a.data, &lda, out->data, &ldb, 1, 1, 1, 1);
    return BERTH_OK;
}
