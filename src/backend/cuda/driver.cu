/* Finds the driver's entry points. The runtime has calls for this too, but no one of them is in
 * every release that the plugin may find itself beside. */
#include <dlfcn.h>

#include <mutex>

#include "backend/cuda/driver.cuh"

driver_calls driver;

namespace {

template <typename Function>
berth_status find(void *library, const char *name, Function *out) {
    *out = reinterpret_cast<Function>(dlsym(library, name));
    if (*out) return BERTH_OK;
    return fail(BERTH_ERR_DEVICE, "the NVIDIA driver lacks %s; berth needs CUDA 12 or later", name);
}

} // namespace

berth_status load_driver() {
    static std::mutex lock;
    static bool loaded;
    std::lock_guard<std::mutex> held(lock);
    if (loaded) return BERTH_OK;
    void *library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL);
    if (!library) return fail(BERTH_ERR_DEVICE, "the NVIDIA driver did not load: %s", dlerror());
    TRY(find(library, "cuCtxGetCurrent", &driver.get_context));
    TRY(find(library, "cuCtxSetCurrent", &driver.set_context));
    TRY(find(library, "cuCtxGetId", &driver.get_context_id));
    TRY(find(library, "cuDeviceGet", &driver.get_device));
    TRY(find(library, "cuDeviceGetAttribute", &driver.get_attribute));
    TRY(find(library, "cuDevicePrimaryCtxRetain", &driver.retain_context));
    TRY(find(library, "cuDevicePrimaryCtxRelease_v2", &driver.release_context));
    TRY(find(library, "cuThreadExchangeStreamCaptureMode", &driver.exchange_capture_mode));
    TRY(find(library, "cuModuleLoadData", &driver.load_module));
    TRY(find(library, "cuModuleGetFunction", &driver.get_function));
    TRY(find(library, "cuModuleUnload", &driver.unload_module));
    TRY(find(library, "cuLaunchKernel", &driver.launch));
    loaded = true;
    return BERTH_OK;
}
