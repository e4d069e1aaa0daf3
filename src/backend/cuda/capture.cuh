/* Living beside a host that captures CUDA graphs.
 *
 * While any thread captures in global mode, a call such as cudaMalloc or cudaEventQuery fails on
 * every thread and spoils the capture, unless the calling thread's own mode is relaxed. Whatever
 * the mode, a capture is also spoilt by cudaDeviceSynchronize, so nothing here may lead to it. */
#pragma once

#include "backend/cuda/driver.cuh"

/* Gives the mode to restore. Unlike the runtime's call, the driver's never creates a context. If it
 * fails, `mode` stays as it is, and there is nothing to restore. */
inline CUstreamCaptureMode relax_capture_mode() {
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    driver.exchange_capture_mode(&mode);
    return mode;
}

inline void restore_capture_mode(CUstreamCaptureMode mode) {
    if (mode != CU_STREAM_CAPTURE_MODE_RELAXED) driver.exchange_capture_mode(&mode);
}

/* Relaxes the thread's mode until the end of the scope. */
class relaxed_scope {
  public:
    relaxed_scope() : previous(relax_capture_mode()) {}
    relaxed_scope(const relaxed_scope &) = delete;
    ~relaxed_scope() { restore_capture_mode(previous); }

  private:
    CUstreamCaptureMode previous;
};
