/* Eigenvalues and singular values, through cuSOLVER. The quick SVD goes by the polar decomposition,
 * and disturbs a matrix that is near to singular. It says so, and the careful one is then gesvd. */
#include <float.h>

#include "backend/cuda/carver.cuh"
#include "backend/cuda/solver.cuh"

namespace {

cusolverEigMode_t eigen_mode(const kernel_call &call) {
    return call.wants_vectors ? CUSOLVER_EIG_MODE_VECTOR : CUSOLVER_EIG_MODE_NOVECTOR;
}

signed char svd_job(const kernel_call &call) { return call.wants_vectors ? 'S' : 'N'; }

/* gesvdp gives V, not its transpose, and writes U and V even if it is not asked for them. */
struct polar_space {
    block u, v;
    carver rest;

    explicit polar_space(const kernel_call &call) : u(as_stored(call.out)), rest(call.workspace) {
        const block &a = call.a;
        v = block_packed(rest.take<char>(a.cols * a.cols * dtype_bytes(a.dtype)), a.dtype, a.cols,
                         a.cols);
        if (call.wants_vectors) return;
        u = block_packed(rest.take<char>(a.rows * a.cols * dtype_bytes(a.dtype)), a.dtype, a.rows,
                         a.cols);
    }
};

int64_t u_pitch(const kernel_call &call) {
    return call.wants_vectors ? as_stored(call.out).ld : call.a.rows;
}

__global__ void judge_convergence(int64_t *verdict, const int *info) {
    *verdict = *info ? *info : NO_VERDICT;
}

/* The disturbance is harmless if it is within the rounding of the largest singular value. cuSOLVER
 * does not say whether it gives that as a share of the matrix, so it has to be small either way. */
template <typename T>
__global__ void judge_polar(int64_t *verdict, const int *info, const T *values, int64_t count,
                            double disturbance) {
    double epsilon = sizeof(T) == sizeof(double) ? DBL_EPSILON : FLT_EPSILON;
    bool is_sound =
        !*info && values[count - 1] > 0 && disturbance <= epsilon * fmin(1.0, double(values[0]));
    *verdict = is_sound ? NO_VERDICT : 0;
}

berth_status run_gesvd(device_lane *lane, const kernel_call &call, const workspace_size &size) {
    const block a = as_stored(call.a);
    cudaDataType type = data_type(a);
    int *info = &lane->scratch->solver_info;
    TRY(check(lane->gpu, "cuSOLVER gesvd",
              cusolverDnXgesvd(
                  lane->dense.handle, lane->dense.parameters, svd_job(call), svd_job(call), a.rows,
                  a.cols, type, a.data, a.ld, type, call.c.data, type, call.out.data, u_pitch(call),
                  type, call.b.data, call.wants_vectors ? as_stored(call.b).ld : a.cols, type,
                  call.workspace, call.workspace_bytes, size.host, size.host_bytes, info)));
    return launch(lane, "the check of an SVD", judge_convergence, {1, 1}, call.verdict, info);
}

berth_status run_gesvdp(device_lane *lane, const kernel_call &call, const workspace_size &size) {
    const block a = as_stored(call.a);
    polar_space space(call);
    const block &u = space.u, &v = space.v;
    cudaDataType type = data_type(a);
    int *info = &lane->scratch->solver_info;
    double disturbance = 0;
    TRY(check(lane->gpu, "cuSOLVER gesvdp",
              cusolverDnXgesvdp(lane->dense.handle, lane->dense.parameters, eigen_mode(call), 1,
                                a.rows, a.cols, type, a.data, a.ld, type, call.c.data, type, u.data,
                                u.ld, type, v.data, v.ld, type, space.rest.take<char>(0),
                                call.workspace_bytes - space.rest.used_bytes, size.host,
                                size.host_bytes, info, &disturbance)));
    if (call.wants_vectors) TRY(launch_copy(lane, call.b, block_transposed(v)));
    return with_type(a.dtype, [&](auto zero) {
        using T = decltype(zero);
        return launch(lane, "the check of an SVD", judge_polar<T>, {1, 1}, call.verdict, info,
                      static_cast<const T *>(call.c.data), a.cols, disturbance);
    });
}

} // namespace

cusolverStatus_t query_spectrum(const solver &dense, const kernel_call &call,
                                workspace_size *size) {
    cudaDataType type = data_type(call.a);
    if (call.kind == KERNEL_EIGEN) {
        const block a = as_stored(call.out);
        return cusolverDnXsyevd_bufferSize(
            dense.handle, dense.parameters, eigen_mode(call), CUBLAS_FILL_MODE_LOWER, a.rows, type,
            a.data, a.ld, type, call.a.data, type, &size->device_bytes, &size->host_bytes);
    }
    const block a = as_stored(call.a);
    workspace_size polar;
    if (cusolverStatus_t status = cusolverDnXgesvdp_bufferSize(
            dense.handle, dense.parameters, eigen_mode(call), 1, a.rows, a.cols, type, a.data, a.ld,
            type, call.c.data, type, call.out.data, u_pitch(call), type, nullptr, a.cols, type,
            &polar.device_bytes, &polar.host_bytes)) {
        return status;
    }
    cusolverStatus_t status = cusolverDnXgesvd_bufferSize(
        dense.handle, dense.parameters, svd_job(call), svd_job(call), a.rows, a.cols, type, a.data,
        a.ld, type, call.c.data, type, call.out.data, u_pitch(call), type, call.b.data, a.cols,
        type, &size->device_bytes, &size->host_bytes);
    size->device_bytes =
        std::max(size->device_bytes, polar.device_bytes + polar_space(call).rest.used_bytes);
    size->host_bytes = std::max(size->host_bytes, polar.host_bytes);
    return status;
}

berth_status launch_eigen(device_lane *lane, const kernel_call &call) {
    const block a = as_stored(call.out);
    cudaDataType type = data_type(a);
    int *info = &lane->scratch->solver_info;
    workspace_size size;
    TRY(prepare_solver(lane, call, &size));
    TRY(check(lane->gpu, "cuSOLVER syevd",
              cusolverDnXsyevd(lane->dense.handle, lane->dense.parameters, eigen_mode(call),
                               CUBLAS_FILL_MODE_LOWER, a.rows, type, a.data, a.ld, type,
                               call.a.data, type, call.workspace, call.workspace_bytes, size.host,
                               size.host_bytes, info)));
    return launch(lane, "the check of eigenvalues", judge_convergence, {1, 1}, call.verdict, info);
}

berth_status launch_svd(device_lane *lane, const kernel_call &call) {
    workspace_size size;
    TRY(prepare_solver(lane, call, &size));
    return call.is_careful ? run_gesvd(lane, call, size) : run_gesvdp(lane, call, size);
}
