/* The libraries of callers_test.py. With MARK it is a BLAS, whose dgemm only writes that mark. With
 * CALLS it has `multiply`, which tells whose dgemm it reached. With REFUSES it has a dormqr
 * that finds fault with every call. */
#include "blas/routines.h"

#ifdef MARK
void dgemm_(const char *transa, const char *transb, const int *m, const int *n, const int *k,
            const void *alpha, const void *a, const int *lda, const void *b, const int *ldb,
            const void *beta, void *c, const int *ldc, size_t transa_length, size_t transb_length) {
    (void)transa, (void)transb, (void)m, (void)n, (void)k, (void)alpha, (void)a, (void)lda;
    (void)b, (void)ldb, (void)beta, (void)ldc, (void)transa_length, (void)transb_length;
    *(double *)c = MARK;
}
#endif

#ifdef CALLS
BERTH_API int multiply(void);

int multiply(void) {
    gemm_routine *volatile gemm = dgemm_; /* so that the compiler leaves the choice to the loader */
    const int one = 1;
    double unit = 1, product = 0;
    gemm("N", "N", &one, &one, &one, &unit, &unit, &one, &unit, &one, &unit, &product, &one, 1, 1);
    return (int)product;
}

__attribute__((constructor, destructor)) static void call_while_the_loader_works(void) {
    multiply();
}
#endif

#ifdef REFUSES
BERTH_API void dormqr_(void *side, void *trans, void *m, void *n, void *k, void *a, void *lda,
                       void *tau, void *c, void *ldc, void *work, void *lwork, int *info) {
    (void)side, (void)trans, (void)m, (void)n, (void)k, (void)a, (void)lda, (void)tau, (void)c;
    (void)ldc, (void)work, (void)lwork;
    *info = -1;
}
#endif
