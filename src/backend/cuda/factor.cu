/* QR, Cholesky and LU through cuSOLVER, and the workspace they need. */
#include <inttypes.h>

#include "backend/cuda/solver.cuh"

namespace {

/* ormqr counts its workspace in an int, and a count that overflows may pass for a small one. So we
 * ask only where a generous guess fits: a column for each reflector, and this many more. */
constexpr int64_t ORMQR_SPARE_COLUMNS = 288;

/* ormqr applies `count` reflectors at a time; 0 if not even one fits. */
struct reflector_plan {
    int64_t count = 0;
    uint64_t bytes = UINT64_MAX;
};

cusolverStatus_t query_orgqr(const solver &dense, const block &q, const block &tau,
                             workspace_size *size) {
    if (q.ld > INT_MAX || q.rows + q.cols > INT_MAX / (q.cols + ORMQR_SPARE_COLUMNS))
        return CUSOLVER_STATUS_NOT_SUPPORTED;
    return with_type(q.dtype, [&](auto zero) {
        using T = decltype(zero);
        int length = 0;
        auto query = routine<T>(cusolverDnSorgqr_bufferSize, cusolverDnDorgqr_bufferSize);
        cusolverStatus_t status =
            query(dense.handle, int(q.rows), int(q.cols), int(tau.rows), static_cast<T *>(q.data),
                  int(q.ld), static_cast<T *>(tau.data), &length);
        size->device_bytes = length * sizeof(T);
        return status;
    });
}

cusolverStatus_t query_factor(const solver &dense, const kernel_call &call, workspace_size *size) {
    const block a = as_stored(call.out);
    cudaDataType type = data_type(a);
    switch (call.kind) {
    case KERNEL_QR:
        return cusolverDnXgeqrf_bufferSize(dense.handle, dense.parameters, a.rows, a.cols, type,
                                           a.data, a.ld, type, call.a.data, type,
                                           &size->device_bytes, &size->host_bytes);
    case KERNEL_FORM_Q:
        return query_orgqr(dense, a, call.a, size);
    case KERNEL_CHOLESKY:
        return cusolverDnXpotrf_bufferSize(dense.handle, dense.parameters, CUBLAS_FILL_MODE_LOWER,
                                           a.rows, type, a.data, a.ld, type, &size->device_bytes,
                                           &size->host_bytes);
    case KERNEL_LU:
        return cusolverDnXgetrf_bufferSize(dense.handle, dense.parameters, a.rows, a.cols, type,
                                           a.data, a.ld, type, &size->device_bytes,
                                           &size->host_bytes);
    default:
        return query_spectrum(dense, call, size);
    }
}

/* The workspace to apply `count` reflectors of `a` to `b`, or UINT64_MAX. */
uint64_t query_ormqr(device *gpu, const solver &dense, const block &a, const void *tau,
                     const block &b, int64_t count) {
    if (std::max({a.ld, b.ld, b.cols}) > INT_MAX ||
        a.rows + b.cols + count > INT_MAX / (count + ORMQR_SPARE_COLUMNS)) {
        return UINT64_MAX;
    }
    int length = 0;
    cusolverStatus_t status = with_type(a.dtype, [&](auto zero) {
        using T = decltype(zero);
        auto query = routine<T>(cusolverDnSormqr_bufferSize, cusolverDnDormqr_bufferSize);
        return query(dense.handle, CUBLAS_SIDE_LEFT, CUBLAS_OP_T, int(b.rows), int(b.cols),
                     int(count), static_cast<T *>(a.data), int(a.ld), static_cast<const T *>(tau),
                     static_cast<T *>(b.data), int(b.ld), &length);
    });
    return succeeded(gpu, status) && length >= 0 ? length * dtype_bytes(a.dtype) : UINT64_MAX;
}

reflector_plan plan_reflectors(device *gpu, const solver &dense, const block &a, const void *tau,
                               const block &b, uint64_t limit_bytes) {
    for (int64_t count = std::min(a.rows, a.cols); count > 0; count /= 2) {
        uint64_t bytes = query_ormqr(gpu, dense, a, tau, b, count);
        if (bytes != UINT64_MAX && bytes <= limit_bytes) return {count, bytes};
    }
    return {};
}

/* Q' is the product of the reflectors in reverse, so the first of them acts first. */
template <typename T>
berth_status apply_reflectors(device_lane *lane, const kernel_call &call, int64_t at_once) {
    block a = as_stored(call.out), b = as_stored(call.b);
    int64_t reflectors = std::min(a.rows, a.cols);
    int length = int(std::min<uint64_t>(call.workspace_bytes / sizeof(T), INT_MAX));
    auto ormqr = routine<T>(cusolverDnSormqr, cusolverDnDormqr);
    for (int64_t first = 0; first < reflectors; first += at_once) {
        TRY(check(lane->gpu, "cuSOLVER ormqr",
                  ormqr(lane->dense.handle, CUBLAS_SIDE_LEFT, CUBLAS_OP_T, int(b.rows - first),
                        int(b.cols), int(std::min(at_once, reflectors - first)),
                        static_cast<T *>(a.data) + first + first * a.ld, int(a.ld),
                        static_cast<T *>(call.a.data) + first, static_cast<T *>(b.data) + first,
                        int(b.ld), static_cast<T *>(call.workspace), length,
                        &lane->scratch->solver_info)));
    }
    return BERTH_OK;
}

block shape_of(const block &b) { return block_packed(nullptr, b.dtype, b.rows, b.cols); }

} // namespace

berth_status prepare_solver(device_lane *lane, const kernel_call &call, workspace_size *size) {
    TRY(check(lane->gpu, "sizing cuSOLVER's workspace", query_factor(lane->dense, call, size)));
    if (size->device_bytes > call.workspace_bytes) {
        return fail(BERTH_ERR_NO_MEMORY, "cuSOLVER needs %zu bytes of workspace, and has %" PRIu64,
                    size->device_bytes, call.workspace_bytes);
    }
    return lane_host_workspace(lane, size->host_bytes, &size->host);
}

berth_status launch_qr(device_lane *lane, const kernel_call &call) {
    const solver &dense = lane->dense;
    block a = as_stored(call.out);
    reflector_plan plan;
    if (call.b.data) {
        plan = plan_reflectors(lane->gpu, dense, a, call.a.data, as_stored(call.b),
                               call.workspace_bytes);
        if (plan.count == 0) {
            return fail(BERTH_ERR_NO_MEMORY,
                        "cuSOLVER cannot apply the Q of %" PRId64 "x%" PRId64 " within %" PRIu64
                        " bytes of workspace",
                        a.rows, a.cols, call.workspace_bytes);
        }
    }
    workspace_size size;
    TRY(prepare_solver(lane, call, &size));
    if (!call.is_finite) TRY(remove_non_finite(lane, a));
    cudaDataType type = data_type(a);
    TRY(check(lane->gpu, "cuSOLVER geqrf",
              cusolverDnXgeqrf(dense.handle, dense.parameters, a.rows, a.cols, type, a.data, a.ld,
                               type, call.a.data, type, call.workspace, call.workspace_bytes,
                               size.host, size.host_bytes, &lane->scratch->solver_info)));
    if (call.b.data) {
        TRY(with_type(a.dtype, [&](auto zero) {
            return apply_reflectors<decltype(zero)>(lane, call, plan.count);
        }));
    }
    return call.is_finite ? BERTH_OK : restore_non_finite(lane, a, call.a.data, as_stored(call.b));
}

/* cuSOLVER is twice as quick on the lower triangle. */
berth_status launch_cholesky(device_lane *lane, const kernel_call &call) {
    const solver &dense = lane->dense;
    block a = as_stored(call.out);
    workspace_size size;
    TRY(prepare_solver(lane, call, &size));
    int *info = &lane->scratch->solver_info;
    bool is_upper = call.triangle == TRIANGLE_UPPER;
    if (is_upper) TRY(mirror_triangle(lane, a, TRIANGLE_UPPER));
    TRY(check(lane->gpu, "cuSOLVER potrf",
              cusolverDnXpotrf(dense.handle, dense.parameters, CUBLAS_FILL_MODE_LOWER, a.rows,
                               data_type(a), a.data, a.ld, data_type(a), call.workspace,
                               call.workspace_bytes, size.host, size.host_bytes, info)));
    if (is_upper) TRY(mirror_triangle(lane, a, TRIANGLE_LOWER));
    return judge_pivots(lane, a, info, call.verdict);
}

berth_status launch_form_q(device_lane *lane, const kernel_call &call) {
    const block q = as_stored(call.out);
    workspace_size size;
    TRY(prepare_solver(lane, call, &size));
    return with_type(q.dtype, [&](auto zero) {
        using T = decltype(zero);
        auto orgqr = routine<T>(cusolverDnSorgqr, cusolverDnDorgqr);
        return check(lane->gpu, "cuSOLVER orgqr",
                     orgqr(lane->dense.handle, int(q.rows), int(q.cols), int(call.a.rows),
                           static_cast<T *>(q.data), int(q.ld), static_cast<T *>(call.a.data),
                           static_cast<T *>(call.workspace), int(size.device_bytes / sizeof(T)),
                           &lane->scratch->solver_info));
    });
}

berth_status launch_lu(device_lane *lane, const kernel_call &call) {
    const block a = as_stored(call.out);
    workspace_size size;
    TRY(prepare_solver(lane, call, &size));
    TRY(remove_non_finite(lane, a));
    TRY(check(lane->gpu, "cuSOLVER getrf",
              cusolverDnXgetrf(lane->dense.handle, lane->dense.parameters, a.rows, a.cols,
                               data_type(a), a.data, a.ld, static_cast<int64_t *>(call.b.data),
                               data_type(a), call.workspace, call.workspace_bytes, size.host,
                               size.host_bytes, &lane->scratch->solver_info)));
    TRY(restore_non_finite(lane, a, nullptr, {}));
    return count_pivots_from_zero(lane, call.b);
}

uint64_t factor_workspace(device *gpu, const kernel_call &call) {
    std::lock_guard<std::mutex> held(gpu->query_lock);
    kernel_call shapes = call;
    for (block *each : {&shapes.out, &shapes.a, &shapes.b, &shapes.c}) *each = shape_of(*each);
    const block &a = shapes.out;
    workspace_size size;
    if (!succeeded(gpu, query_factor(gpu->query, shapes, &size))) return UINT64_MAX;
    if (call.kind != KERNEL_QR || call.b.cols == 0) return size.device_bytes;
    /* ormqr runs after geqrf, in the same memory. */
    block b = block_packed(nullptr, a.dtype, a.rows, call.b.cols);
    reflector_plan plan = plan_reflectors(gpu, gpu->query, a, nullptr, b, UINT64_MAX);
    return std::max<uint64_t>(size.device_bytes, plan.bytes);
}
