/* gemm and syrk. Each function runs the call on a GPU, or says why the host has to. */
#pragma once

#include "blas/array.h"
#include "blas/statistics.h"

/* The arguments, in the order and the codes of CBLAS. */
typedef struct gemm_call {
    berth_dtype dtype;
    int order, transa, transb, m, n, k;
    double alpha;
    const void *a;
    int lda;
    const void *b;
    int ldb;
    double beta;
    void *c;
    int ldc;
} gemm_call;

typedef struct syrk_call {
    berth_dtype dtype;
    int order, uplo, trans, n, k;
    double alpha;
    const void *a;
    int lda;
    double beta;
    void *c;
    int ldc;
} syrk_call;

route try_gemm(gemm_call call);
route try_syrk(syrk_call call);
