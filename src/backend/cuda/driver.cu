/* Asks the runtime for the driver's entry points. */
#include <mutex>

#include "backend/cuda/driver.cuh"

driver_calls driver;

namespace {

constexpr unsigned OLDEST_DRIVER_VERSION = 12000;

template <typename Function>
berth_status find(const char *name, Function *out) {
    void *address = nullptr;
#if CUDART_VERSION >= 12050
    cudaError_t error =
        cudaGetDriverEntryPointByVersion(name, &address, OLDEST_DRIVER_VERSION, cudaEnableDefault);
#else
    cudaError_t error = cudaGetDriverEntryPoint(name, &address, cudaEnableDefault);
#endif
    TRY(check(nullptr, name, error));
    if (!address) {
        return fail(BERTH_ERR_NO_DEVICE, "the NVIDIA driver lacks %s; berth needs CUDA %u or later",
                    name, OLDEST_DRIVER_VERSION / 1000);
    }
    *out = reinterpret_cast<Function>(address);
    return BERTH_OK;
}

} // namespace

berth_status load_driver() {
    static std::mutex lock;
    static bool loaded;
    std::lock_guard<std::mutex> held(lock);
    if (loaded) return BERTH_OK;
    TRY(find("cuCtxGetCurrent", &driver.get_context));
    TRY(find("cuCtxSetCurrent", &driver.set_context));
    TRY(find("cuDeviceGet", &driver.get_device));
    TRY(find("cuDeviceGetAttribute", &driver.get_attribute));
    TRY(find("cuDevicePrimaryCtxRetain", &driver.retain_context));
    TRY(find("cuDevicePrimaryCtxRelease", &driver.release_context));
    loaded = true;
    return BERTH_OK;
}
