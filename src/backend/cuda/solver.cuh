/* What the calls into cuSOLVER share. */
#pragma once

#include "backend/cuda/launch.cuh"

struct workspace_size {
    size_t device_bytes = 0, host_bytes = 0;
    void *host = nullptr;
};

inline cudaDataType data_type(const block &b) {
    return b.dtype == BERTH_F64 ? CUDA_R_64F : CUDA_R_32F;
}

/* For KERNEL_EIGEN and KERNEL_SVD. */
cusolverStatus_t query_spectrum(const solver &dense, const kernel_call &call, workspace_size *size);

/* Makes sure of the call's device workspace, and finds the host's. */
berth_status prepare_solver(device_lane *lane, const kernel_call &call, workspace_size *size);
