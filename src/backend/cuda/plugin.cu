/* The plugin's entry point, and the way from a kernel call to its family. */
#include "backend/cuda/launch.cuh"

namespace {

berth_status launch_kernel(void *opaque_lane, const kernel_call *call) {
    device_lane *lane = static_cast<device_lane *>(opaque_lane);
    device_scope scope(lane->gpu);
    TRY(scope.status());
    switch (call->kind) {
    case KERNEL_GEMM:
        return launch_gemm(lane, *call);
    case KERNEL_SYRK:
        return launch_syrk(lane, *call);
    case KERNEL_EXPRESSION:
        return launch_expression(lane, *call);
    case KERNEL_SCALE_TRIANGLE:
        return update_triangle(lane, call->out, call->triangle, call->beta, nullptr);
    case KERNEL_PRODUCT_CHAIN:
        return launch_product_chain(lane, *call);
    case KERNEL_QR:
        return launch_qr(lane, *call);
    case KERNEL_CHOLESKY:
        return launch_cholesky(lane, *call);
    case KERNEL_TRSM:
        return launch_trsm(lane, *call);
    default:
        return fail(BERTH_ERR_ARGUMENT, "the CUDA back end has no kernel %d", call->kind);
    }
}

uint64_t kernel_workspace(void *gpu, const kernel_call *call) {
    if (call->kind != KERNEL_QR && call->kind != KERNEL_CHOLESKY) return 0;
    return factor_workspace(static_cast<device *>(gpu), *call);
}

device_table make_table() {
    device_table table = {};
    add_discovery_calls(&table);
    add_device_calls(&table);
    add_lane_calls(&table);
    add_compiler_calls(&table);
    table.kernels = {launch_kernel, kernel_workspace};
    table.destroy = [](backend *) {}; /* all state is in the devices */
    return table;
}

} // namespace

BERTH_API backend *berth_cuda_backend_5(plugin_fail_fn set_message) {
    static const device_table table = make_table();
    static backend cuda = {"cuda", &table};
    static std::once_flag once;
    std::call_once(once, [=] { fail = set_message; });
    return &cuda;
}
