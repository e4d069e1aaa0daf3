#include "blas/product.h"

#include "blas/offload.h"
#include "blas/route.h"

enum { C, A, B };

static berth_status submit_gemm(berth_matrix *const *matrices, const void *arguments,
                                berth_flags flags) {
    const gemm_call *call = arguments;
    return berth_matmul(matrices[C], call->alpha, matrices[A], trans_for_berth(call->transa),
                        matrices[B], trans_for_berth(call->transb), 0, flags);
}

/* Read by columns, row-major matrices are their transposes, and C' = B'A'. */
static gemm_call gemm_by_columns(gemm_call by_rows) {
    return (gemm_call){by_rows.dtype, CBLAS_COL_MAJOR, by_rows.transb, by_rows.transa, by_rows.n,
                       by_rows.m,     by_rows.k,       by_rows.alpha,  by_rows.b,      by_rows.ldb,
                       by_rows.a,     by_rows.lda,     by_rows.beta,   by_rows.c,      by_rows.ldc};
}

route try_gemm(gemm_call call) {
    if (call.order == CBLAS_ROW_MAJOR) call = gemm_by_columns(call);
    array a = array_before(call.transa, (array){call.dtype, call.m, call.k, call.lda, call.a});
    array b = array_before(call.transb, (array){call.dtype, call.k, call.n, call.ldb, call.b});
    array c = {call.dtype, call.m, call.n, call.ldc, call.c};
    bool valid = call.order == CBLAS_COL_MAJOR && trans_is_valid(call.transa) &&
                 trans_is_valid(call.transb) && array_is_valid(a) && array_is_valid(b) &&
                 array_is_valid(c);
    double flops = call.alpha == 0 ? 0 : 2.0 * call.m * call.n * call.k;
    route screened = route_screen(valid, flops, array_bytes(a) + array_bytes(b) + array_bytes(c));
    if (screened != ROUTE_OPEN) return screened;

    bool needs_old_c = call.beta != 0;
    offload attempt;
    offload_begin(&attempt);
    if (needs_old_c)
        offload_scratch(&attempt, c);
    else
        offload_output(&attempt, c);
    offload_input(&attempt, a);
    offload_input(&attempt, b);
    offload_run(&attempt, submit_gemm, &call);
    array product = offload_fetch(&attempt, C);
    if (needs_old_c) offload_deliver(&attempt, c, WHOLE, product, call.beta);
    return offload_end(&attempt);
}

static berth_status submit_syrk(berth_matrix *const *matrices, const void *arguments,
                                berth_flags flags) {
    const syrk_call *call = arguments;
    return berth_syrk(matrices[C], call->uplo == CBLAS_UPPER ? BERTH_UPPER : BERTH_LOWER,
                      call->alpha, matrices[A], trans_for_berth(call->trans), 0, flags);
}

/* C always goes by way of scratch, so that its other triangle is neither read nor written. */
route try_syrk(syrk_call call) {
    bool valid = (call.order == CBLAS_COL_MAJOR || call.order == CBLAS_ROW_MAJOR) &&
                 (call.uplo == CBLAS_UPPER || call.uplo == CBLAS_LOWER) &&
                 trans_is_valid(call.trans);
    if (call.order == CBLAS_ROW_MAJOR) {
        call.uplo = call.uplo == CBLAS_UPPER ? CBLAS_LOWER : CBLAS_UPPER;
        call.trans = call.trans == CBLAS_NO_TRANS ? CBLAS_TRANS : CBLAS_NO_TRANS;
    }
    array a = array_before(call.trans, (array){call.dtype, call.n, call.k, call.lda, call.a});
    array c = {call.dtype, call.n, call.n, call.ldc, call.c};
    double flops = call.alpha == 0 ? 0 : (call.n + 1.0) * call.n * call.k;
    route screened = route_screen(valid && array_is_valid(a) && array_is_valid(c), flops,
                                  array_bytes(a) + array_bytes(c));
    if (screened != ROUTE_OPEN) return screened;

    offload attempt;
    offload_begin(&attempt);
    offload_scratch(&attempt, c);
    offload_input(&attempt, a);
    offload_run(&attempt, submit_syrk, &call);
    array product = offload_fetch(&attempt, C);
    offload_deliver(&attempt, c, call.uplo == CBLAS_UPPER ? UPPER_TRIANGLE : LOWER_TRIANGLE,
                    product, call.beta);
    return offload_end(&attempt);
}
