/* The few driver calls that the runtime has no match for, found without linking the driver. */
#pragma once

#include "backend/cuda/errors.cuh"

struct driver_calls {
    decltype(&cuCtxGetCurrent) get_context;
    decltype(&cuCtxSetCurrent) set_context;
    decltype(&cuCtxGetId) get_context_id;
    decltype(&cuDeviceGet) get_device;
    decltype(&cuDeviceGetAttribute) get_attribute;
    decltype(&cuDevicePrimaryCtxRetain) retain_context;
    decltype(&cuDevicePrimaryCtxRelease) release_context;
    decltype(&cuThreadExchangeStreamCaptureMode) exchange_capture_mode;
    decltype(&cuModuleLoadData) load_module;
    decltype(&cuModuleGetFunction) get_function;
    decltype(&cuModuleUnload) unload_module;
    decltype(&cuLaunchKernel) launch;
};

/* Filled, and never changed again, once `load_driver` has succeeded. */
extern driver_calls driver;
berth_status load_driver();
