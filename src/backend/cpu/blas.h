/* The Fortran routines of BLAS and LAPACK that berth calls. Each letter argument has a length
 * among the trailing size_t arguments. */
#pragma once

#include "backend/cpu/cpu.h"

/* The routines of one type; `void *` points to elements of that type. */
typedef struct typed_routines {
    void (*gemv)(const char *trans, const int *m, const int *n, const void *alpha, const void *a,
                 const int *lda, const void *x, const int *incx, const void *beta, void *y,
                 const int *incy, size_t);
    void (*gemm)(const char *transa, const char *transb, const int *m, const int *n, const int *k,
                 const void *alpha, const void *a, const int *lda, const void *b, const int *ldb,
                 const void *beta, void *c, const int *ldc, size_t, size_t);
    void (*syrk)(const char *uplo, const char *trans, const int *n, const int *k, const void *alpha,
                 const void *a, const int *lda, const void *beta, void *c, const int *ldc, size_t,
                 size_t);
    void (*trsm)(const char *side, const char *uplo, const char *trans, const char *diag,
                 const int *m, const int *n, const void *alpha, const void *a, const int *lda,
                 void *b, const int *ldb, size_t, size_t, size_t, size_t);
    void (*geqrf)(const int *m, const int *n, void *a, const int *lda, void *tau, void *work,
                  const int *lwork, int *info);
    void (*ormqr)(const char *side, const char *trans, const int *m, const int *n, const int *k,
                  void *a, const int *lda, const void *tau, void *c, const int *ldc, void *work,
                  const int *lwork, int *info, size_t, size_t);
    void (*potrf)(const char *uplo, const int *n, void *a, const int *lda, int *info, size_t);
    void (*orgqr)(const int *m, const int *n, const int *k, void *a, const int *lda,
                  const void *tau, void *work, const int *lwork, int *info);
    void (*getrf)(const int *m, const int *n, void *a, const int *lda, int *pivots, int *info);
    void (*syevd)(const char *job, const char *uplo, const int *n, void *a, const int *lda, void *w,
                  void *work, const int *lwork, int *iwork, const int *liwork, int *info, size_t,
                  size_t);
    void (*gesdd)(const char *job, const int *m, const int *n, void *a, const int *lda, void *s,
                  void *u, const int *ldu, void *vt, const int *ldvt, void *work, const int *lwork,
                  int *iwork, int *info, size_t);
    void (*gesvd)(const char *jobu, const char *jobvt, const int *m, const int *n, void *a,
                  const int *lda, void *s, void *u, const int *ldu, void *vt, const int *ldvt,
                  void *work, const int *lwork, int *info, size_t, size_t);
} typed_routines;

struct blas_table {
    typed_routines f64, f32;
    double (*ddot)(const int *n, const void *x, const int *incx, const void *y, const int *incy);
    float (*sdot)(const int *n, const void *x, const int *incx, const void *y, const int *incy);
    void (*dtrtri)(const char *uplo, const char *diag, const int *n, double *a, const int *lda,
                   int *info, size_t, size_t);
    void (*dgeqp3)(const int *m, const int *n, double *a, const int *lda, int *pivots, double *tau,
                   double *work, const int *lwork, int *info);
    int64_t int_limit; /* the largest integer argument: INT_MAX, or less in a test */
};

/* Replaces the routines of a library with 64-bit integers by adapters. A process has one such
 * library: the adapters call that of the first table to come here. */
void blas_adapt_wide(blas_table *blas);

static inline const typed_routines *routines_for(const cpu_lane *lane, berth_dtype dtype) {
    return dtype == BERTH_F64 ? &lane->blas->f64 : &lane->blas->f32;
}

/* Room for one element of either type. */
typedef union blas_scalar {
    double f64;
    float f32;
} blas_scalar;

static inline blas_scalar scalar_of(berth_dtype dtype, double value) {
    return dtype == BERTH_F64 ? (blas_scalar){.f64 = value} : (blas_scalar){.f32 = (float)value};
}

/* The leading dimension to pass. A block stored as one column needs none, however large its own. */
static inline int64_t needed_ld(const block *b) {
    if (b->transposed) return b->rows == 1 ? b->cols : b->ld;
    return b->cols == 1 ? b->rows : b->ld;
}

/* Fails, naming `what`, unless the block's sizes can be passed as they are. */
berth_status blas_check_size(const blas_table *blas, const char *what, const block *b);
