/* Calls a library with 64-bit integers through routines that take 32-bit ones. */
#include <pthread.h>
#include <stdlib.h>

#include "backend/cpu/blas.h"
#include "base/sizes.h"

/* The table's types say `int *`, which the library reads and writes as `int64_t *`. */
#define PASS(pointer) ((int *)(pointer))
#define IN(number) PASS(&(int64_t){*(number)})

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

/* With no memory to widen an array, this and the next report it as the argument at fault. */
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

static void dgesdd(const char *job, const int *m, const int *n, double *a, const int *lda,
                   double *s, double *u, const int *ldu, double *vt, const int *ldvt, double *work,
                   const int *lwork, int *iwork, /* NOLINT(readability-non-const-parameter) */
                   int *info, size_t job_length) {
    (void)iwork;
    int64_t outcome = -13, *integers = calloc(8 * (size_t)min_i64(*m, *n) + 1, sizeof *integers);
    if (integers)
        wide.dgesdd(job, IN(m), IN(n), a, IN(lda), s, u, IN(ldu), vt, IN(ldvt), work, IN(lwork),
                    PASS(integers), PASS(&outcome), job_length);
    free(integers);
    *info = (int)outcome;
}

static void dgesvd(const char *jobu, const char *jobvt, const int *m, const int *n, double *a,
                   const int *lda, double *s, double *u, const int *ldu, double *vt,
                   const int *ldvt, double *work, const int *lwork, int *info, size_t jobu_length,
                   size_t jobvt_length) {
    int64_t outcome = 0;
    wide.dgesvd(jobu, jobvt, IN(m), IN(n), a, IN(lda), s, u, IN(ldu), vt, IN(ldvt), work, IN(lwork),
                PASS(&outcome), jobu_length, jobvt_length);
    *info = (int)outcome;
}

void blas_adapt_wide(blas_table *blas) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    if (!wide.ddot) wide = *blas;
    pthread_mutex_unlock(&lock);
    /* The fields go unnamed, so that the compiler warns of a routine that has no adapter. */
    *blas = (blas_table){{dgemv, dgemm, dsyrk, dtrsm, dgeqrf, dormqr, dpotrf},
                         {sgemv, sgemm, ssyrk, strsm, sgeqrf, sormqr, spotrf},
                         ddot,
                         sdot,
                         dtrtri,
                         dgeqp3,
                         dgesdd,
                         dgesvd,
                         blas->int_limit};
}
