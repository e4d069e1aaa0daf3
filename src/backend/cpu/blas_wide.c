/* Calls a library with 64-bit integers through routines that take 32-bit ones. */
#include <pthread.h>
#include <stdlib.h>

#include "backend/cpu/blas.h"
#include "base/sizes.h"

/* The table's types say `int *`, which the library reads and writes as `int64_t *`. */
#define PASS(pointer) ((int *)(pointer))
#define IN(number) PASS(&(int64_t){*(number)})

/* With no memory to widen an array, an adapter reports it as the argument at fault. */

static blas_table wide; /* written once */

#define TYPE f64
#define TYPED(name) d##name
#include "backend/cpu/blas_wide.inc"

#define TYPE f32
#define TYPED(name) s##name
#include "backend/cpu/blas_wide.inc"

static double ddot(const int *n, const void *x, const int *incx, const void *y, const int *incy) {
    return wide.ddot(IN(n), x, IN(incx), y, IN(incy));
}

static float sdot(const int *n, const void *x, const int *incx, const void *y, const int *incy) {
    return wide.sdot(IN(n), x, IN(incx), y, IN(incy));
}

static void dtrtri(const char *uplo, const char *diag, const int *n, double *a, const int *lda,
                   int *info, size_t uplo_length, size_t diag_length) {
    int64_t outcome = 0;
    wide.dtrtri(uplo, diag, IN(n), a, IN(lda), PASS(&outcome), uplo_length, diag_length);
    *info = (int)outcome;
}

static void dgeqp3(const int *m, const int *n, double *a, const int *lda, int *pivots, double *tau,
                   double *work, const int *lwork, int *info) {
    int count = *lwork < 0 ? 0 : *n; /* a query of the workspace may come with no array */
    int64_t outcome = -5, *order = calloc((size_t)count + 1, sizeof *order);
    if (order) {
        for (int i = 0; i < count; i++) order[i] = pivots[i];
        wide.dgeqp3(IN(m), IN(n), a, IN(lda), PASS(order), tau, work, IN(lwork), PASS(&outcome));
        for (int i = 0; i < count; i++) pivots[i] = (int)order[i];
    }
    free(order);
    *info = (int)outcome;
}

void blas_adapt_wide(blas_table *blas) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    if (!wide.ddot) wide = *blas;
    pthread_mutex_unlock(&lock);
    /* The fields go unnamed, so that the compiler warns of a routine that has no adapter. */
    *blas = (blas_table){{dgemv, dgemm, dsyrk, dtrsm, dgeqrf, dormqr, dpotrf, dorgqr, dgetrf,
                          dsyevd, dgesdd, dgesvd},
                         {sgemv, sgemm, ssyrk, strsm, sgeqrf, sormqr, spotrf, sorgqr, sgetrf,
                          ssyevd, sgesdd, sgesvd},
                         ddot,
                         sdot,
                         dtrtri,
                         dgeqp3,
                         blas->int_limit};
}
