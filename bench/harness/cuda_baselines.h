/* CUDA's libraries, called directly. They live in a module, so that berth-bench runs without them.
 * Matrices are packed, column-major float64. Work goes to one stream, from one thread.
 * A call returns NULL, or a message that lasts until the next call. */
#ifndef BERTH_BENCH_CUDA_BASELINES_H
#define BERTH_BENCH_CUDA_BASELINES_H

#include <stdbool.h>
#include <stddef.h>

#define CUDA_BASELINES_FILE "libberth-bench-cuda.so"
#define CUDA_BASELINES_SYMBOL "berth_bench_cuda_baselines"

/* C (m x n) = op(A) B + beta C, where op(A) is m x k. */
typedef struct blas_product {
    bool transpose_a;
    int m, n, k;
    const double *a, *b;
    double beta;
    double *c;
} blas_product;

/* Least squares with one right-hand side. Overwrites A, and B's first n elements with X. */
typedef struct qr_problem {
    int m, n;
    double *a, *b, *tau, *workspace;
    int workspace_count;
} qr_problem;

typedef struct cuda_baselines {
    const char *(*open)(int ordinal);
    void (*close)(void);
    const char *(*wait)(void);

    const char *(*allocate)(size_t bytes, void **device);
    void (*release)(void *device);
    const char *(*transfer)(void *to, const void *from, size_t bytes); /* plain cudaMemcpy */
    const char *(*copy)(void *to, const void *from, size_t bytes);     /* on the device */

    const char *(*gemm)(const blas_product *product);
    const char *(*gemv)(const blas_product *product);
    const char *(*syrk)(const blas_product *product); /* the upper triangle of A'A */
    const char *(*axpy)(int count, double alpha, const double *x, double *y);

    /* cuBLASXt. Close it even if opening failed. */
    const char *(*open_tiled)(int tile, bool pin);
    const char *(*tiled_gemm)(const blas_product *on_host);
    void (*close_tiled)(void);

    const char *(*size_qr)(qr_problem *problem); /* sets workspace_count */
    const char *(*solve_by_qr)(const qr_problem *problem);

    /* Needs no `open`. NVBLAS reads NVBLAS_CONFIG_FILE once in a process. */
    const char *(*nvblas_gemm)(const blas_product *on_host);
} cuda_baselines;

/* The Fortran interface, which OpenBLAS and NVBLAS share. */
typedef void fortran_dgemm(const char *trans_a, const char *trans_b, const int *m, const int *n,
                           const int *k, const double *alpha, const double *a, const int *lda,
                           const double *b, const int *ldb, const double *beta, double *c,
                           const int *ldc, size_t trans_a_length, size_t trans_b_length);

static inline int blas_product_lda(const blas_product *p) { return p->transpose_a ? p->k : p->m; }

static inline void call_dgemm(fortran_dgemm *dgemm, const blas_product *p) {
    const double one = 1;
    const int lda = blas_product_lda(p);
    dgemm(p->transpose_a ? "T" : "N", "N", &p->m, &p->n, &p->k, &one, p->a, &lda, p->b, &p->k,
          &p->beta, p->c, &p->m, 1, 1);
}

#endif
