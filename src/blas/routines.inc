/* The exported routines of one type. REAL is the type and DTYPE its berth_dtype; FORTRAN(gemm) and
 * CBLAS(gemm) are a routine's two names. */

void FORTRAN(gemm)(const char *transa, const char *transb, const int *m, const int *n, const int *k,
                   const void *alpha, const void *a, const int *lda, const void *b, const int *ldb,
                   const void *beta, void *c, const int *ldc, UNUSED size_t transa_length,
                   UNUSED size_t transb_length) {
    route taken = try_gemm((gemm_call){DTYPE, CBLAS_COL_MAJOR, trans_of_letter(*transa),
                                       trans_of_letter(*transb), *m, *n, *k, *(const REAL *)alpha,
                                       a, *lda, b, *ldb, *(const REAL *)beta, c, *ldc});
    static host_routine host = {.name = __func__};
    route_take(GEMM, taken);
    if (taken != ROUTE_MOVED)
        HOST(FORTRAN(gemm))(transa, transb, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc, 1, 1);
    route_end(taken);
}

void CBLAS(gemm)(int order, int transa, int transb, int m, int n, int k, REAL alpha, const void *a,
                 int lda, const void *b, int ldb, REAL beta, void *c, int ldc) {
    route taken = try_gemm(
        (gemm_call){DTYPE, order, transa, transb, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc});
    static host_routine host = {.name = __func__};
    route_take(GEMM, taken);
    if (taken != ROUTE_MOVED)
        HOST(CBLAS(gemm))(order, transa, transb, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc);
    route_end(taken);
}

void FORTRAN(syrk)(const char *uplo, const char *trans, const int *n, const int *k,
                   const void *alpha, const void *a, const int *lda, const void *beta, void *c,
                   const int *ldc, UNUSED size_t uplo_length, UNUSED size_t trans_length) {
    route taken =
        try_syrk((syrk_call){DTYPE, CBLAS_COL_MAJOR, uplo_of_letter(*uplo), trans_of_letter(*trans),
                             *n, *k, *(const REAL *)alpha, a, *lda, *(const REAL *)beta, c, *ldc});
    static host_routine host = {.name = __func__};
    route_take(SYRK, taken);
    if (taken != ROUTE_MOVED)
        HOST(FORTRAN(syrk))(uplo, trans, n, k, alpha, a, lda, beta, c, ldc, 1, 1);
    route_end(taken);
}

void CBLAS(syrk)(int order, int uplo, int trans, int n, int k, REAL alpha, const void *a, int lda,
                 REAL beta, void *c, int ldc) {
    route taken =
        try_syrk((syrk_call){DTYPE, order, uplo, trans, n, k, alpha, a, lda, beta, c, ldc});
    static host_routine host = {.name = __func__};
    route_take(SYRK, taken);
    if (taken != ROUTE_MOVED)
        HOST(CBLAS(syrk))(order, uplo, trans, n, k, alpha, a, lda, beta, c, ldc);
    route_end(taken);
}

/* After a move, the host is asked only for the best workspace size, which belongs in work[0]. */
void FORTRAN(geqrf)(const int *m, const int *n, void *a, const int *lda, void *tau, void *work,
                    const int *lwork, int *info) {
    route taken = try_geqrf((array){DTYPE, *m, *n, *lda, a}, tau, *lwork);
    static host_routine host = {.name = __func__};
    route_take(GEQRF, taken);
    HOST(FORTRAN(geqrf))(m, n, a, lda, tau, work, taken == ROUTE_MOVED ? &query : lwork, info);
    route_end(taken);
}

void FORTRAN(gels)(const char *trans, const int *m, const int *n, const int *nrhs, void *a,
                   const int *lda, void *b, const int *ldb, void *work, const int *lwork, int *info,
                   UNUSED size_t trans_length) {
    gels_call call = {trans_of_letter(*trans),
                      {DTYPE, *m, *n, *lda, a},
                      {DTYPE, *m > *n ? *m : *n, *nrhs, *ldb, b},
                      work,
                      *lwork,
                      CALLER};
    route taken = try_gels(&call);
    static host_routine host = {.name = __func__};
    route_take(GELS, taken);
    int trouble = taken == ROUTE_MOVED ? finish_gels(&call) : 0;
    HOST(FORTRAN(gels))
    (trans, m, n, nrhs, a, lda, b, ldb, work, taken == ROUTE_MOVED ? &query : lwork, info, 1);
    if (trouble) *info = trouble;
    route_end(taken);
}

#undef REAL
#undef DTYPE
#undef FORTRAN
#undef CBLAS
