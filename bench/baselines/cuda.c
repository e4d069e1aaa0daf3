/* The module behind harness/cuda_baselines.h. */
#include <cublasXt.h>
#include <cublas_v2.h>
#include <cuda_runtime_api.h>
#include <cusolverDn.h>
#include <dlfcn.h>
#include <stdio.h>

#include "harness/cuda_baselines.h"

/* What the cuBLAS manual recommends for Hopper and later cards, and more than older ones need. */
#define BLAS_WORKSPACE_BYTES ((size_t)32 << 20)

static const double one = 1;

static struct {
    int ordinal;
    cudaStream_t stream; /* a blocking stream, so that it is ordered with plain cudaMemcpy */
    cublasHandle_t blas;
    cublasXtHandle_t tiled;
    cusolverDnHandle_t solver;
    void *blas_workspace, *solver_info;
    fortran_dgemm *nvblas;
    char message[256];
} state;

static const char *describe(const char *call, const char *cause) {
    snprintf(state.message, sizeof state.message, "%s: %s", call, cause);
    return state.message;
}

static const char *cuda(const char *call, cudaError_t error) {
    if (error == cudaSuccess) return NULL;
    cudaGetLastError();
    return describe(call, cudaGetErrorName(error));
}

static const char *blas(const char *call, cublasStatus_t status) {
    return status == CUBLAS_STATUS_SUCCESS ? NULL : describe(call, cublasGetStatusName(status));
}

static const char *solver(const char *call, cusolverStatus_t status) {
    if (status == CUSOLVER_STATUS_SUCCESS) return NULL;
    snprintf(state.message, sizeof state.message, "%s: cuSOLVER status %d", call, (int)status);
    return state.message;
}

static const char *allocate(size_t bytes, void **device) {
    return cuda("cudaMalloc", cudaMalloc(device, bytes));
}

static void release(void *device) { cudaFree(device); }

static const char *open_blas(void) {
    const char *error = blas("cublasCreate", cublasCreate(&state.blas));
    if (!error) error = blas("cublasSetStream", cublasSetStream(state.blas, state.stream));
    if (!error) error = allocate(BLAS_WORKSPACE_BYTES, &state.blas_workspace);
    if (error) return error;
    return blas("cublasSetWorkspace",
                cublasSetWorkspace(state.blas, state.blas_workspace, BLAS_WORKSPACE_BYTES));
}

static const char *open_solver(void) {
    const char *error = solver("cusolverDnCreate", cusolverDnCreate(&state.solver));
    if (!error) error = allocate(sizeof(int), &state.solver_info);
    if (error) return error;
    return solver("cusolverDnSetStream", cusolverDnSetStream(state.solver, state.stream));
}

static const char *open_device(int ordinal) {
    state.ordinal = ordinal;
    const char *error = cuda("cudaSetDevice", cudaSetDevice(ordinal));
    if (!error) error = cuda("cudaStreamCreate", cudaStreamCreate(&state.stream));
    if (!error) error = open_blas();
    return error ? error : open_solver();
}

static void close_device(void) {
    if (state.solver) cusolverDnDestroy(state.solver);
    if (state.blas) cublasDestroy(state.blas);
    if (state.stream) cudaStreamDestroy(state.stream);
    release(state.solver_info);
    release(state.blas_workspace);
}

static const char *wait_for_stream(void) {
    return cuda("cudaStreamSynchronize", cudaStreamSynchronize(state.stream));
}

static const char *transfer(void *to, const void *from, size_t bytes) {
    return cuda("cudaMemcpy", cudaMemcpy(to, from, bytes, cudaMemcpyDefault));
}

static const char *copy(void *to, const void *from, size_t bytes) {
    return cuda("cudaMemcpyAsync",
                cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice, state.stream));
}

static cublasOperation_t operation_on_a(const blas_product *p) {
    return p->transpose_a ? CUBLAS_OP_T : CUBLAS_OP_N;
}

static const char *gemm(const blas_product *p) {
    return blas("cublasDgemm",
                cublasDgemm(state.blas, operation_on_a(p), CUBLAS_OP_N, p->m, p->n, p->k, &one,
                            p->a, blas_product_lda(p), p->b, p->k, &p->beta, p->c, p->m));
}

static const char *gemv(const blas_product *p) {
    int stored_rows = blas_product_lda(p);
    int stored_cols = p->transpose_a ? p->m : p->k;
    return blas("cublasDgemv", cublasDgemv(state.blas, operation_on_a(p), stored_rows, stored_cols,
                                           &one, p->a, stored_rows, p->b, 1, &p->beta, p->c, 1));
}

static const char *syrk(const blas_product *p) {
    return blas("cublasDsyrk", cublasDsyrk(state.blas, CUBLAS_FILL_MODE_UPPER, CUBLAS_OP_T, p->n,
                                           p->k, &one, p->a, p->k, &p->beta, p->c, p->n));
}

static const char *axpy(int count, double alpha, const double *x, double *y) {
    return blas("cublasDaxpy", cublasDaxpy(state.blas, count, &alpha, x, 1, y, 1));
}

static const char *open_tiled(int tile, bool pin) {
    cublasXtPinnedMemMode_t mode = pin ? CUBLASXT_PINNING_ENABLED : CUBLASXT_PINNING_DISABLED;
    const char *error = blas("cublasXtCreate", cublasXtCreate(&state.tiled));
    if (error) return error;
    error = blas("cublasXtDeviceSelect", cublasXtDeviceSelect(state.tiled, 1, &state.ordinal));
    if (!error) error = blas("cublasXtSetBlockDim", cublasXtSetBlockDim(state.tiled, tile));
    if (error) return error;
    return blas("cublasXtSetPinningMemMode", cublasXtSetPinningMemMode(state.tiled, mode));
}

static void close_tiled(void) {
    if (state.tiled) cublasXtDestroy(state.tiled);
    state.tiled = NULL;
}

static const char *tiled_gemm(const blas_product *p) {
    return blas("cublasXtDgemm",
                cublasXtDgemm(state.tiled, operation_on_a(p), CUBLAS_OP_N, p->m, p->n, p->k, &one,
                              p->a, blas_product_lda(p), p->b, p->k, &p->beta, p->c, p->m));
}

static const char *size_qr(qr_problem *p) {
    int to_factor = 0;
    int to_apply = 0;
    const char *error =
        solver("cusolverDnDgeqrf_bufferSize",
               cusolverDnDgeqrf_bufferSize(state.solver, p->m, p->n, p->a, p->m, &to_factor));
    if (error) return error;
    error = solver("cusolverDnDormqr_bufferSize",
                   cusolverDnDormqr_bufferSize(state.solver, CUBLAS_SIDE_LEFT, CUBLAS_OP_T, p->m, 1,
                                               p->n, p->a, p->m, p->tau, p->b, p->m, &to_apply));
    p->workspace_count = to_factor > to_apply ? to_factor : to_apply;
    return error;
}

/* The info word is not read back, which would add a wait: the caller checks the solution. */
static const char *solve_by_qr(const qr_problem *p) {
    const char *error = solver(
        "cusolverDnDgeqrf", cusolverDnDgeqrf(state.solver, p->m, p->n, p->a, p->m, p->tau,
                                             p->workspace, p->workspace_count, state.solver_info));
    if (error) return error;
    error = solver(
        "cusolverDnDormqr",
        cusolverDnDormqr(state.solver, CUBLAS_SIDE_LEFT, CUBLAS_OP_T, p->m, 1, p->n, p->a, p->m,
                         p->tau, p->b, p->m, p->workspace, p->workspace_count, state.solver_info));
    if (error) return error;
    return blas("cublasDtrsm",
                cublasDtrsm(state.blas, CUBLAS_SIDE_LEFT, CUBLAS_FILL_MODE_UPPER, CUBLAS_OP_N,
                            CUBLAS_DIAG_NON_UNIT, p->n, 1, &one, p->a, p->m, p->b, p->m));
}

static const char *nvblas_gemm(const blas_product *p) {
    if (!state.nvblas) {
        char name[32];
        snprintf(name, sizeof name, "libnvblas.so.%d", CUBLAS_VER_MAJOR);
        void *library = dlopen(name, RTLD_NOW | RTLD_LOCAL);
        state.nvblas = library ? (fortran_dgemm *)dlsym(library, "dgemm_") : NULL;
        if (!state.nvblas) return describe("NVBLAS", dlerror());
    }
    call_dgemm(state.nvblas, p);
    return NULL;
}

__attribute__((visibility("default"))) const cuda_baselines berth_bench_cuda_baselines = {
    .open = open_device,
    .close = close_device,
    .wait = wait_for_stream,
    .allocate = allocate,
    .release = release,
    .transfer = transfer,
    .copy = copy,
    .gemm = gemm,
    .gemv = gemv,
    .syrk = syrk,
    .axpy = axpy,
    .open_tiled = open_tiled,
    .tiled_gemm = tiled_gemm,
    .close_tiled = close_tiled,
    .size_qr = size_qr,
    .solve_by_qr = solve_by_qr,
    .nvblas_gemm = nvblas_gemm,
};
