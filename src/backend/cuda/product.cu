/* Products and triangular solves: the calls into cuBLAS, for the shapes that are not ours. */
#include "backend/cuda/launch.cuh"

namespace {

cublasOperation_t operation(const block &b) { return b.transposed ? CUBLAS_OP_T : CUBLAS_OP_N; }

int64_t leading(const block &b) { return as_stored(b).ld; }

template <typename T>
T *elements(const block &b) {
    return static_cast<T *>(b.data);
}

berth_status multiply_vector(device_lane *lane, const matrix_vector &product) {
    if (product_routine(product.a.rows, 1, product.a.cols) == ROUTINE_OWN) {
        return launch_weighted_sum(lane, product);
    }
    const block a = as_stored(product.a), &x = product.x, &y = product.y;
    return with_type(a.dtype, [&](auto zero) {
        using T = decltype(zero);
        T alpha = T(product.alpha), beta = T(product.beta);
        auto gemv = routine<T>(cublasSgemv_64, cublasDgemv_64);
        return check(lane->gpu, "cuBLAS gemv",
                     gemv(lane->blas, operation(product.a), a.rows, a.cols, &alpha, elements<T>(a),
                          a.ld, elements<T>(x), row_step(x), &beta, elements<T>(y), row_step(y)));
    });
}

berth_status syrk_by_gemm(device_lane *lane, const kernel_call &call) {
    kernel_call whole = call;
    whole.out = block_packed(lane->scratch->square, call.out.dtype, call.out.rows, call.out.cols);
    whole.b = block_transposed(call.a);
    whole.beta = 0;
    TRY(launch_gemm(lane, whole));
    return update_triangle(lane, call.out, call.triangle, call.beta, whole.out.data);
}

} // namespace

berth_status launch_gemm(device_lane *lane, const kernel_call &call) {
    const block &out = call.out, &a = call.a, &b = call.b;
    if (out.cols == 1) return multiply_vector(lane, {out, a, b, call.alpha, call.beta});
    if (out.rows == 1) {
        return multiply_vector(lane, {block_transposed(out), block_transposed(b),
                                      block_transposed(a), call.alpha, call.beta});
    }
    if (product_routine(out.rows, out.cols, a.cols) == ROUTINE_OWN) {
        return launch_small_gemm(lane, call);
    }
    return with_type(out.dtype, [&](auto zero) {
        using T = decltype(zero);
        T alpha = T(call.alpha), beta = T(call.beta);
        auto gemm = routine<T>(cublasSgemm_64, cublasDgemm_64);
        return check(lane->gpu, "cuBLAS gemm",
                     gemm(lane->blas, operation(a), operation(b), out.rows, out.cols, a.cols,
                          &alpha, elements<T>(a), leading(a), elements<T>(b), leading(b), &beta,
                          elements<T>(out), out.ld));
    });
}

berth_status launch_syrk(device_lane *lane, const kernel_call &call) {
    const block &out = call.out, &a = call.a;
    if (out.rows <= THIN_SYRK_ORDER) return syrk_by_gemm(lane, call);
    cublasFillMode_t fill =
        call.triangle == TRIANGLE_LOWER ? CUBLAS_FILL_MODE_LOWER : CUBLAS_FILL_MODE_UPPER;
    TRY(with_type(out.dtype, [&](auto zero) {
        using T = decltype(zero);
        T alpha = T(call.alpha), beta = T(call.beta);
        auto syrk = routine<T>(cublasSsyrk_64, cublasDsyrk_64);
        return check(lane->gpu, "cuBLAS syrk",
                     syrk(lane->blas, fill, operation(a), out.rows, a.cols, &alpha, elements<T>(a),
                          leading(a), &beta, elements<T>(out), out.ld));
    }));
    return call.triangle == TRIANGLE_BOTH ? mirror_triangle(lane, out, TRIANGLE_UPPER) : BERTH_OK;
}

/* trsm is several times slower on one column. */
static berth_status launch_trsv(device_lane *lane, const kernel_call &call) {
    const block &a = call.a, &out = call.out;
    bool is_upper = (call.triangle == TRIANGLE_UPPER) != a.transposed;
    return with_type(out.dtype, [&](auto zero) {
        using T = decltype(zero);
        auto trsv = routine<T>(cublasStrsv_64, cublasDtrsv_64);
        return check(lane->gpu, "cuBLAS trsv",
                     trsv(lane->blas, is_upper ? CUBLAS_FILL_MODE_UPPER : CUBLAS_FILL_MODE_LOWER,
                          operation(a), call.is_unit ? CUBLAS_DIAG_UNIT : CUBLAS_DIAG_NON_UNIT,
                          out.rows, elements<T>(a), leading(a), elements<T>(out), row_step(out)));
    });
}

berth_status launch_trsm(device_lane *lane, const kernel_call &call) {
    if (call.out.cols == 1) return launch_trsv(lane, call);
    const stored_trsm form = trsm_as_stored(&call);
    const block &out = form.out;
    return with_type(out.dtype, [&](auto zero) {
        using T = decltype(zero);
        T one = 1;
        auto trsm = routine<T>(cublasStrsm_64, cublasDtrsm_64);
        return check(
            lane->gpu, "cuBLAS trsm",
            trsm(lane->blas, form.from_right ? CUBLAS_SIDE_RIGHT : CUBLAS_SIDE_LEFT,
                 form.is_upper ? CUBLAS_FILL_MODE_UPPER : CUBLAS_FILL_MODE_LOWER,
                 form.transposes ? CUBLAS_OP_T : CUBLAS_OP_N,
                 call.is_unit ? CUBLAS_DIAG_UNIT : CUBLAS_DIAG_NON_UNIT, out.rows, out.cols, &one,
                 elements<T>(call.a), leading(call.a), elements<T>(out), leading(out)));
    });
}
