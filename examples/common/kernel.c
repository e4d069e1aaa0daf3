/* Compiles a kernel with NVRTC for the card that a lease is on, and launches it. */
#include "common/kernel.h"

static berth_status fail(const char *cause) { return berth_fail(BERTH_ERR_DEVICE, cause); }

#ifdef EXAMPLES_HAVE_NVRTC

#include <berth/cuda.h>
#include <limits.h>
#include <nvrtc.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum { THREADS_PER_BLOCK = 256 };

/* Guards every kernel's `loaded`: berth's workers run tasks at the same time. */
static pthread_mutex_t loading = PTHREAD_MUTEX_INITIALIZER;

static berth_status from_cuda(cudaError_t error) {
    return error == cudaSuccess ? BERTH_OK : fail(cudaGetErrorString(error));
}

static void print_compiler_log(nvrtcProgram program) {
    size_t bytes = 0;
    if (nvrtcGetProgramLogSize(program, &bytes) != NVRTC_SUCCESS) return;
    char *log = malloc(bytes);
    if (log && nvrtcGetProgramLog(program, log) == NVRTC_SUCCESS) fputs(log, stderr);
    free(log);
}

/* Machine code for one compute capability, for the caller to free whatever the status. */
static berth_status compile(const struct kernel *kernel, int major, int minor, char **code) {
    char architecture[48];
    snprintf(architecture, sizeof architecture, "--gpu-architecture=sm_%d%d", major, minor);
    const char *options[] = {architecture};
    nvrtcProgram program = NULL;
    nvrtcResult result = nvrtcCreateProgram(&program, kernel->source, kernel->name, 0, NULL, NULL);
    if (result != NVRTC_SUCCESS) return fail(nvrtcGetErrorString(result));

    size_t bytes = 0;
    result = nvrtcCompileProgram(program, 1, options);
    if (result == NVRTC_SUCCESS) result = nvrtcGetCUBINSize(program, &bytes);
    if (result == NVRTC_SUCCESS) {
        *code = malloc(bytes);
        result = *code ? nvrtcGetCUBIN(program, *code) : NVRTC_ERROR_OUT_OF_MEMORY;
    }
    if (result != NVRTC_SUCCESS) print_compiler_log(program);
    nvrtcDestroyProgram(&program);
    return result == NVRTC_SUCCESS ? BERTH_OK : fail(nvrtcGetErrorString(result));
}

/* Builds the kernel for the current device, which is the lease's. It stays loaded until exit. */
static berth_status load(const struct kernel *kernel, void **loaded) {
    int device = 0, major = 0, minor = 0;
    cudaError_t error = cudaGetDevice(&device);
    if (!error) error = cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, device);
    if (!error) error = cudaDeviceGetAttribute(&minor, cudaDevAttrComputeCapabilityMinor, device);
    if (error) return from_cuda(error);

    char *code = NULL;
    berth_status status = compile(kernel, major, minor, &code);
    if (status == BERTH_OK) {
        cudaLibrary_t library = NULL;
        cudaKernel_t entry = NULL;
        error = cudaLibraryLoadData(&library, code, NULL, NULL, 0, NULL, NULL, 0);
        if (!error) error = cudaLibraryGetKernel(&entry, library, kernel->name);
        if (!error) *loaded = entry;
        status = from_cuda(error);
    }
    free(code);
    return status;
}

static berth_status launch_on_cuda(berth_lease *lease, struct kernel *kernel, int64_t threads,
                                   void *arguments) {
    int64_t blocks = (threads - 1) / THREADS_PER_BLOCK + 1;
    if (blocks > INT_MAX) return fail("too many threads for one launch");

    void **loaded = &kernel->loaded[berth_lease_context(lease)];
    pthread_mutex_lock(&loading);
    berth_status status = *loaded ? BERTH_OK : load(kernel, loaded);
    pthread_mutex_unlock(&loading);
    if (status != BERTH_OK) return status;

    dim3 grid = {(unsigned)blocks, 1, 1}, block = {THREADS_PER_BLOCK, 1, 1};
    cudaStream_t stream = berth_lease_stream(lease);
    return from_cuda(cudaLaunchKernel(*loaded, grid, block, &arguments, 0, stream));
}

#endif

berth_status kernel_launch(berth_lease *lease, struct kernel *kernel, int64_t threads,
                           void *arguments, size_t argument_bytes) {
    if (threads == 0) return BERTH_OK;
    if (berth_lease_is_simulated(lease)) {
        return berth_lease_simulate(lease, kernel->on_host, arguments, argument_bytes);
    }
#ifdef EXAMPLES_HAVE_NVRTC
    return launch_on_cuda(lease, kernel, threads, arguments);
#else
    return fail("on a real GPU this example needs CUDA 12.8 or later, with NVRTC");
#endif
}
