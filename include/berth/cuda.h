/* A lease's CUDA objects, typed. Each may be used until the lease is released, and is NULL on a
 * simulated GPU. The handles are bound to the stream. */
#ifndef BERTH_CUDA_H
#define BERTH_CUDA_H

#include <berth/berth.h>
#include <cublas_v2.h>
#include <cuda_runtime_api.h>
#include <cusolverDn.h>

static inline cudaStream_t berth_lease_stream(berth_lease *lease) {
    return (cudaStream_t)berth_lease_native(lease, BERTH_NATIVE_STREAM);
}

static inline cublasHandle_t berth_lease_cublas(berth_lease *lease) {
    return (cublasHandle_t)berth_lease_native(lease, BERTH_NATIVE_CUBLAS);
}

static inline cusolverDnHandle_t berth_lease_cusolver(berth_lease *lease) {
    return (cusolverDnHandle_t)berth_lease_native(lease, BERTH_NATIVE_CUSOLVER);
}

#endif
