/* The adapters of one type. TYPE is its part of the table, and TYPED(gemm) a routine's name. */

static void TYPED(gemv)(const char *trans, const int *m, const int *n, const void *alpha,
                        const void *a, const int *lda, const void *x, const int *incx,
                        const void *beta, void *y, const int *incy, size_t trans_length) {
    wide.TYPE.gemv(trans, IN(m), IN(n), alpha, a, IN(lda), x, IN(incx), beta, y, IN(incy),
                   trans_length);
}

static void TYPED(gemm)(const char *transa, const char *transb, const int *m, const int *n,
                        const int *k, const void *alpha, const void *a, const int *lda,
                        const void *b, const int *ldb, const void *beta, void *c, const int *ldc,
                        size_t transa_length, size_t transb_length) {
    wide.TYPE.gemm(transa, transb, IN(m), IN(n), IN(k), alpha, a, IN(lda), b, IN(ldb), beta, c,
                   IN(ldc), transa_length, transb_length);
}

static void TYPED(syrk)(const char *uplo, const char *trans, const int *n, const int *k,
                        const void *alpha, const void *a, const int *lda, const void *beta, void *c,
                        const int *ldc, size_t uplo_length, size_t trans_length) {
    wide.TYPE.syrk(uplo, trans, IN(n), IN(k), alpha, a, IN(lda), beta, c, IN(ldc), uplo_length,
                   trans_length);
}

static void TYPED(trsm)(const char *side, const char *uplo, const char *trans, const char *diag,
                        const int *m, const int *n, const void *alpha, const void *a,
                        const int *lda, void *b, const int *ldb, size_t side_length,
                        size_t uplo_length, size_t trans_length, size_t diag_length) {
    wide.TYPE.trsm(side, uplo, trans, diag, IN(m), IN(n), alpha, a, IN(lda), b, IN(ldb),
                   side_length, uplo_length, trans_length, diag_length);
}

static void TYPED(geqrf)(const int *m, const int *n, void *a, const int *lda, void *tau, void *work,
                         const int *lwork, int *info) {
    int64_t outcome = 0;
    wide.TYPE.geqrf(IN(m), IN(n), a, IN(lda), tau, work, IN(lwork), PASS(&outcome));
    *info = (int)outcome;
}

static void TYPED(ormqr)(const char *side, const char *trans, const int *m, const int *n,
                         const int *k, void *a, const int *lda, const void *tau, void *c,
                         const int *ldc, void *work, const int *lwork, int *info,
                         size_t side_length, size_t trans_length) {
    int64_t outcome = 0;
    wide.TYPE.ormqr(side, trans, IN(m), IN(n), IN(k), a, IN(lda), tau, c, IN(ldc), work, IN(lwork),
                    PASS(&outcome), side_length, trans_length);
    *info = (int)outcome;
}

static void TYPED(potrf)(const char *uplo, const int *n, void *a, const int *lda, int *info,
                         size_t uplo_length) {
    int64_t outcome = 0;
    wide.TYPE.potrf(uplo, IN(n), a, IN(lda), PASS(&outcome), uplo_length);
    *info = (int)outcome;
}

static void TYPED(orgqr)(const int *m, const int *n, const int *k, void *a, const int *lda,
                         const void *tau, void *work, const int *lwork, int *info) {
    int64_t outcome = 0;
    wide.TYPE.orgqr(IN(m), IN(n), IN(k), a, IN(lda), tau, work, IN(lwork), PASS(&outcome));
    *info = (int)outcome;
}

static void TYPED(getrf)(const int *m, const int *n, void *a, const int *lda, int *pivots,
                         int *info) {
    int64_t count = min_i64(*m, *n), outcome = -5, *rows = calloc((size_t)count + 1, sizeof *rows);
    if (rows) wide.TYPE.getrf(IN(m), IN(n), a, IN(lda), PASS(rows), PASS(&outcome));
    for (int64_t i = 0; rows && i < count; i++) pivots[i] = (int)rows[i];
    free(rows);
    *info = (int)outcome;
}

static void TYPED(syevd)(const char *job, const char *uplo, const int *n, void *a, const int *lda,
                         void *w, void *work, const int *lwork, int *iwork, const int *liwork,
                         int *info, size_t job_length, size_t uplo_length) {
    int64_t outcome = -9, *integers = calloc((size_t)max_i64(*liwork, 1), sizeof *integers);
    if (integers) {
        wide.TYPE.syevd(job, uplo, IN(n), a, IN(lda), w, work, IN(lwork), PASS(integers),
                        IN(liwork), PASS(&outcome), job_length, uplo_length);
        *iwork = (int)*integers;
    }
    free(integers);
    *info = (int)outcome;
}

static void TYPED(gesdd)(const char *job, const int *m, const int *n, void *a, const int *lda,
                         void *s, void *u, const int *ldu, void *vt, const int *ldvt, void *work,
                         const int *lwork, int *iwork, /* NOLINT(readability-non-const-parameter) */
                         int *info, size_t job_length) {
    (void)iwork;
    int64_t outcome = -13, *integers = calloc(8 * (size_t)min_i64(*m, *n) + 1, sizeof *integers);
    if (integers)
        wide.TYPE.gesdd(job, IN(m), IN(n), a, IN(lda), s, u, IN(ldu), vt, IN(ldvt), work, IN(lwork),
                        PASS(integers), PASS(&outcome), job_length);
    free(integers);
    *info = (int)outcome;
}

static void TYPED(gesvd)(const char *jobu, const char *jobvt, const int *m, const int *n, void *a,
                         const int *lda, void *s, void *u, const int *ldu, void *vt,
                         const int *ldvt, void *work, const int *lwork, int *info,
                         size_t jobu_length, size_t jobvt_length) {
    int64_t outcome = 0;
    wide.TYPE.gesvd(jobu, jobvt, IN(m), IN(n), a, IN(lda), s, u, IN(ldu), vt, IN(ldvt), work,
                    IN(lwork), PASS(&outcome), jobu_length, jobvt_length);
    *info = (int)outcome;
}

#undef TYPE
#undef TYPED
