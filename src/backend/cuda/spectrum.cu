/* Eigenvalues and singular values, through cuSOLVER. The quick SVD of a small matrix is Jacobi's.
 * That of a larger one goes by the polar decomposition, and disturbs a matrix that is near to
 * singular. Either says if it failed, and the careful one is then gesvd. */
#include <float.h>

#include "backend/cuda/carver.cuh"
#include "backend/cuda/solver.cuh"

namespace {

/* Up to here gesvdj is quicker than gesvdp on an H100, and takes 6 MiB less. */
constexpr int64_t MOST_JACOBI_COLS = 128;

cusolverEigMode_t eigen_mode(const kernel_call &call) {
    return call.wants_vectors ? CUSOLVER_EIG_MODE_VECTOR : CUSOLVER_EIG_MODE_NOVECTOR;
}

signed char svd_job(const kernel_call &call) { return call.wants_vectors ? 'S' : 'N'; }

/* The quick ones give V, not its transpose, and may write U and V even if not asked for them. */
struct quick_space {
    block u, v;
    carver rest;

    explicit quick_space(const kernel_call &call) : u(as_stored(call.out)), rest(call.workspace) {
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

template <typename T>
constexpr double EPSILON = sizeof(T) == sizeof(double) ? DBL_EPSILON : FLT_EPSILON;

/* In a tight cluster, cuSOLVER's values may be out of order by their rounding. This raises each to
 * the one before, going by `step` from the least, and says whether rounding was all it took. */
template <typename T>
__device__ bool settle_order(T *least, int64_t count, int step) {
    T highest = *least, disorder = 0;
#pragma unroll 8
    for (int64_t i = 1; i < count; i++) {
        T value = least[i * step];
        disorder = max(disorder, highest - value);
        if (value < highest) least[i * step] = highest;
        highest = max(highest, value);
    }
    return disorder <= count * EPSILON<T> * max(fabs(*least), fabs(highest));
}

__global__ void judge_convergence(int64_t *verdict, const int *info) {
    *verdict = *info ? *info : NO_VERDICT;
}

template <typename T>
__global__ void judge_eigenvalues(int64_t *verdict, const int *info, T *values, int64_t count) {
    *verdict = !*info && settle_order(values, count, 1) ? NO_VERDICT : 0;
}

/* The disturbance is harmless if it is within the rounding of the largest singular value. cuSOLVER
 * does not say whether it gives that as a share of the matrix, so it has to be small either way. */
template <typename T>
__global__ void judge_polar(int64_t *verdict, const int *info, T *values, int64_t count,
                            double disturbance) {
    T *least = values + count - 1;
    bool is_sound = !*info && *least > 0 && settle_order(least, count, -1) &&
                    disturbance <= EPSILON<T> * fmin(1.0, double(values[0]));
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

/* With no `info`, it only gives the workspace's length. */
cusolverStatus_t call_gesvdj(const solver &dense, const kernel_call &call, int *length, int *info) {
    const block a = as_stored(call.a);
    quick_space space(call);
    return with_type(a.dtype, [&](auto zero) {
        using T = decltype(zero);
        auto with_rest = [&](auto function, auto... rest) {
            return function(dense.handle, eigen_mode(call), 1, int(a.rows), int(a.cols),
                            static_cast<T *>(a.data), int(a.ld), static_cast<T *>(call.c.data),
                            static_cast<T *>(space.u.data), int(u_pitch(call)),
                            static_cast<T *>(space.v.data), int(a.cols), rest..., dense.jacobi);
        };
        if (!info)
            return with_rest(routine<T>(cusolverDnSgesvdj_bufferSize, cusolverDnDgesvdj_bufferSize),
                             length);
        return with_rest(routine<T>(cusolverDnSgesvdj, cusolverDnDgesvdj), space.rest.take<T>(0),
                         *length, info);
    });
}

berth_status run_gesvdj(device_lane *lane, const kernel_call &call) {
    int length = 0, *info = &lane->scratch->solver_info;
    TRY(check(lane->gpu, "sizing gesvdj", call_gesvdj(lane->dense, call, &length, nullptr)));
    TRY(check(lane->gpu, "cuSOLVER gesvdj", call_gesvdj(lane->dense, call, &length, info)));
    if (call.wants_vectors) TRY(launch_copy(lane, call.b, block_transposed(quick_space(call).v)));
    return launch(lane, "the check of an SVD", judge_convergence, {1, 1}, call.verdict, info);
}

berth_status run_gesvdp(device_lane *lane, const kernel_call &call, const workspace_size &size) {
    const block a = as_stored(call.a);
    quick_space space(call);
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
                      static_cast<T *>(call.c.data), a.cols, disturbance);
    });
}

cusolverStatus_t query_quick_svd(const solver &dense, const kernel_call &call,
                                 workspace_size *size) {
    const block a = as_stored(call.a);
    if (a.cols <= MOST_JACOBI_COLS) {
        int length = 0;
        cusolverStatus_t status = call_gesvdj(dense, call, &length, nullptr);
        size->device_bytes = length * dtype_bytes(a.dtype);
        return status;
    }
    cudaDataType type = data_type(a);
    return cusolverDnXgesvdp_bufferSize(dense.handle, dense.parameters, eigen_mode(call), 1, a.rows,
                                        a.cols, type, a.data, a.ld, type, call.c.data, type,
                                        call.out.data, u_pitch(call), type, nullptr, a.cols, type,
                                        &size->device_bytes, &size->host_bytes);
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
    workspace_size quick;
    if (cusolverStatus_t status = query_quick_svd(dense, call, &quick)) return status;
    cusolverStatus_t status = cusolverDnXgesvd_bufferSize(
        dense.handle, dense.parameters, svd_job(call), svd_job(call), a.rows, a.cols, type, a.data,
        a.ld, type, call.c.data, type, call.out.data, u_pitch(call), type, call.b.data, a.cols,
        type, &size->device_bytes, &size->host_bytes);
    size->device_bytes =
        std::max(size->device_bytes, quick.device_bytes + quick_space(call).rest.used_bytes);
    size->host_bytes = std::max(size->host_bytes, quick.host_bytes);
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
    return with_type(a.dtype, [&](auto zero) {
        using T = decltype(zero);
        return launch(lane, "the check of eigenvalues", judge_eigenvalues<T>, {1, 1}, call.verdict,
                      info, static_cast<T *>(call.a.data), a.rows);
    });
}

berth_status launch_svd(device_lane *lane, const kernel_call &call) {
    workspace_size size;
    TRY(prepare_solver(lane, call, &size));
    if (call.is_careful) return run_gesvd(lane, call, size);
    return call.a.cols <= MOST_JACOBI_COLS ? run_gesvdj(lane, call) : run_gesvdp(lane, call, size);
}
