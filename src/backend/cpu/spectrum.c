/* Eigenvalues and singular values, by LAPACK. */
#include <stdlib.h>

#include "backend/cpu/blas.h"
#include "backend/cpu/routines.h"
#include "base/status.h"

static int run_syevd(const cpu_lane *lane, const kernel_call *call, lapack_space space) {
    int n = (int)call->out.rows, ld = (int)needed_ld(&call->out), info;
    routines_for(lane, call->out.dtype)
        ->syevd(call->wants_vectors ? "V" : "N", "L", &n, call->out.data, &ld, call->a.data,
                space.work, &space.work_count, space.integers, &space.integer_count, &info, 1, 1);
    return info;
}

berth_status cpu_eigen(const cpu_lane *lane, const kernel_call *call) {
    int64_t n = call->out.rows;
    TRY(blas_check_size(lane->blas, "eigenvalues", &call->out));
    return lapack_run(lane, call, "syevd", run_syevd,
                      call->wants_vectors ? 1 + 6 * n + 2 * n * n : 2 * n + 1, 3 + 5 * n);
}

static int run_svd(const cpu_lane *lane, const kernel_call *call, lapack_space space) {
    const typed_routines *routines = routines_for(lane, call->a.dtype);
    const char *job = call->wants_vectors ? "S" : "N";
    int m = (int)call->a.rows, n = (int)call->a.cols, ld = (int)needed_ld(&call->a), info;
    int ldu = call->wants_vectors ? (int)needed_ld(&call->out) : 1;
    int ldvt = call->wants_vectors ? (int)needed_ld(&call->b) : 1;
    if (call->is_careful)
        routines->gesvd(job, job, &m, &n, call->a.data, &ld, call->c.data, call->out.data, &ldu,
                        call->b.data, &ldvt, space.work, &space.work_count, &info, 1, 1);
    else
        routines->gesdd(job, &m, &n, call->a.data, &ld, call->c.data, call->out.data, &ldu,
                        call->b.data, &ldvt, space.work, &space.work_count, space.integers, &info,
                        1);
    return info;
}

berth_status cpu_svd(const cpu_lane *lane, const kernel_call *call) {
    int64_t m = call->a.rows, n = call->a.cols;
    TRY(blas_check_size(lane->blas, "SVD", &call->a));
    if (call->wants_vectors) TRY(blas_check_size(lane->blas, "SVD", &call->out));
    return lapack_run(lane, call, "the SVD", run_svd,
                      m + 10 * n + (call->wants_vectors && !call->is_careful ? 4 * n * n : 0),
                      8 * n);
}
