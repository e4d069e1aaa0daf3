/* The names that libberth-blas exports, with the arguments that BLAS and LAPACK give them. `void *`
 * points to float in an s routine and to double in a d routine. Each letter argument of a Fortran
 * routine also has a length, which C callers often leave out; it is never read. */
#pragma once

#include <berth/types.h>

typedef void gemm_routine(const char *transa, const char *transb, const int *m, const int *n,
                          const int *k, const void *alpha, const void *a, const int *lda,
                          const void *b, const int *ldb, const void *beta, void *c, const int *ldc,
                          size_t, size_t);
typedef void syrk_routine(const char *uplo, const char *trans, const int *n, const int *k,
                          const void *alpha, const void *a, const int *lda, const void *beta,
                          void *c, const int *ldc, size_t, size_t);
typedef void geqrf_routine(const int *m, const int *n, void *a, const int *lda, void *tau,
                           void *work, const int *lwork, int *info);
typedef void gels_routine(const char *trans, const int *m, const int *n, const int *nrhs, void *a,
                          const int *lda, void *b, const int *ldb, void *work, const int *lwork,
                          int *info, size_t);

BERTH_API gemm_routine sgemm_, dgemm_;
BERTH_API syrk_routine ssyrk_, dsyrk_;
BERTH_API geqrf_routine sgeqrf_, dgeqrf_;
BERTH_API gels_routine sgels_, dgels_;

BERTH_API void cblas_sgemm(int order, int transa, int transb, int m, int n, int k, float alpha,
                           const void *a, int lda, const void *b, int ldb, float beta, void *c,
                           int ldc);
BERTH_API void cblas_dgemm(int order, int transa, int transb, int m, int n, int k, double alpha,
                           const void *a, int lda, const void *b, int ldb, double beta, void *c,
                           int ldc);
BERTH_API void cblas_ssyrk(int order, int uplo, int trans, int n, int k, float alpha, const void *a,
                           int lda, float beta, void *c, int ldc);
BERTH_API void cblas_dsyrk(int order, int uplo, int trans, int n, int k, double alpha,
                           const void *a, int lda, double beta, void *c, int ldc);
