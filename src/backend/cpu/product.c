/* GEMM and SYRK: picks the routine by shape, and cuts what is too large for BLAS's integers. */
#include "backend/cpu/blas.h"
#include "backend/cpu/routines.h"
#include "base/sizes.h"
#include "base/status.h"

/* From here on a matrix-vector product is bound by memory, and worth waking berth's threads for. */
enum { LARGE_GEMV_ELEMENTS = 1 << 19 };

/* With every size below this, nothing else needs to be asked; the asking would show. */
enum { PLAINLY_SMALL = 64 };

static const char *trans_letter(const block *b) { return b->transposed ? "T" : "N"; }

/* The stride of a block of one column. */
static int increment(const block *column) { return column->rows == 1 ? 1 : (int)row_step(column); }

static multiplication product_transposed(const multiplication *p) {
    return (multiplication){block_transposed(p->out), block_transposed(p->b),
                            block_transposed(p->a), p->alpha, p->beta};
}

static void call_dot(const cpu_lane *lane, const multiplication *p) {
    block a = block_transposed(p->a);
    int k = (int)a.rows, inc_a = increment(&a), inc_b = increment(&p->b);
    double sum = a.dtype == BERTH_F64 ? lane->blas->ddot(&k, a.data, &inc_a, p->b.data, &inc_b)
                                      : lane->blas->sdot(&k, a.data, &inc_a, p->b.data, &inc_b);
    element_update(p->out.data, a.dtype, 0, p->alpha * sum, p->beta);
}

static void call_gemv(const cpu_lane *lane, const multiplication *p) {
    const block *a = &p->a;
    int m = (int)(a->transposed ? a->cols : a->rows), n = (int)(a->transposed ? a->rows : a->cols);
    int lda = (int)needed_ld(a), inc_x = increment(&p->b), inc_y = increment(&p->out);
    /* Some versions of OpenBLAS apply a beta of 0 by multiplying, which would keep a NaN. */
    if (p->beta == 0)
        for (int64_t i = 0; i < a->rows; i++) element_set(p->out.data, a->dtype, i * inc_y, 0);
    blas_scalar alpha = scalar_of(a->dtype, p->alpha);
    blas_scalar beta = scalar_of(a->dtype, p->beta == 0 ? 1 : p->beta);
    routines_for(lane, a->dtype)
        ->gemv(trans_letter(a), &m, &n, &alpha, a->data, &lda, p->b.data, &inc_x, &beta,
               p->out.data, &inc_y, 1);
}

static void call_gemm(const cpu_lane *lane, const multiplication *p) {
    berth_dtype dtype = p->out.dtype;
    int m = (int)p->out.rows, n = (int)p->out.cols, k = (int)p->a.cols;
    int lda = (int)needed_ld(&p->a), ldb = (int)needed_ld(&p->b), ldc = (int)p->out.ld;
    blas_scalar alpha = scalar_of(dtype, p->alpha), beta = scalar_of(dtype, p->beta);
    routines_for(lane, dtype)
        ->gemm(trans_letter(&p->a), trans_letter(&p->b), &m, &n, &k, &alpha, p->a.data, &lda,
               p->b.data, &ldb, &beta, p->out.data, &ldc, 1, 1);
}

static void call_by_shape(const cpu_lane *lane, const multiplication *p) {
    if (p->out.rows == 1 && p->out.cols == 1) {
        call_dot(lane, p);
    } else if (p->out.cols == 1) {
        call_gemv(lane, p);
    } else if (p->out.rows == 1) {
        multiplication column = product_transposed(p);
        call_gemv(lane, &column);
    } else {
        call_gemm(lane, p);
    }
}

/* Whether `count` items that lie `step` apart are beyond BLAS. It adds sizes to one another as
 * int, so they stay well below the limit. */
static bool must_cut(const cpu_lane *lane, int64_t count, int64_t step) {
    return count > 1 && (count > lane->blas->int_limit / 4 || step > lane->blas->int_limit);
}

static bool must_cut_rows(const cpu_lane *lane, const block *b) {
    return must_cut(lane, b->rows, row_step(b));
}

static bool must_cut_cols(const cpu_lane *lane, const block *b) {
    return must_cut(lane, b->cols, col_step(b));
}

/* Each of these leaves the first half in `b` and returns the second. */
static block cut_rows(block *b) {
    int64_t rows = b->rows;
    b->rows = rows / 2;
    return block_part(*b, b->rows, 0, rows - b->rows, b->cols);
}

static block cut_cols(block *b) {
    int64_t cols = b->cols;
    b->cols = cols / 2;
    return block_part(*b, 0, b->cols, b->rows, cols - b->cols);
}

static void blas_product(const cpu_lane *lane, const multiplication *p) {
    bool cut_m = must_cut_rows(lane, &p->out) || must_cut_rows(lane, &p->a);
    bool cut_n = must_cut_cols(lane, &p->out) || must_cut_cols(lane, &p->b);
    bool cut_k = must_cut_cols(lane, &p->a) || must_cut_rows(lane, &p->b);
    if (!cut_m && !cut_n && !cut_k) {
        call_by_shape(lane, p);
        return;
    }
    multiplication first = *p, second = *p;
    if (cut_m) {
        second.out = cut_rows(&first.out);
        second.a = cut_rows(&first.a);
    } else if (cut_n) {
        second.out = cut_cols(&first.out);
        second.b = cut_cols(&first.b);
    } else {
        second.a = cut_cols(&first.a);
        second.b = cut_rows(&first.b);
        second.beta = 1;
    }
    blas_product(lane, &first);
    blas_product(lane, &second);
}

/* OpenBLAS shares out only the elements of a gemv's result, which may be few. */
static bool is_large_gemv(const cpu_lane *lane, const multiplication *p) {
    return lane->threads > 1 && p->a.rows * p->a.cols >= LARGE_GEMV_ELEMENTS &&
           row_step(&p->b) == 1;
}

berth_status cpu_gemm(const cpu_lane *lane, const kernel_call *call) {
    multiplication p = {call->out, call->a, call->b, call->alpha, call->beta};
    int64_t sizes = p.out.rows | p.out.cols | p.a.cols, steps = p.out.ld | p.a.ld | p.b.ld;
    if (sizes < PLAINLY_SMALL && (sizes | steps) <= lane->blas->int_limit / 4) {
        call_by_shape(lane, &p);
        return BERTH_OK;
    }
    multiplication narrow = p.out.cols <= p.out.rows ? p : product_transposed(&p);
    if (narrow.out.cols == 1) {
        if (is_large_gemv(lane, &narrow)) return cpu_weighted_sums(lane, &narrow);
    } else if (lane->threads > 1 && is_thin_product(&narrow)) {
        return cpu_thin_product(lane, &narrow);
    } else if (is_long_product(lane, &p)) {
        return cpu_long_product(lane, &p, TRIANGLE_BOTH);
    }
    blas_product(lane, &p);
    return BERTH_OK;
}

static void call_syrk(const cpu_lane *lane, const multiplication *p, kernel_triangle triangle) {
    berth_dtype dtype = p->out.dtype;
    int n = (int)p->a.rows, k = (int)p->a.cols;
    int lda = (int)needed_ld(&p->a), ldc = (int)needed_ld(&p->out);
    blas_scalar alpha = scalar_of(dtype, p->alpha), beta = scalar_of(dtype, p->beta);
    routines_for(lane, dtype)
        ->syrk(triangle == TRIANGLE_UPPER ? "U" : "L", trans_letter(&p->a), &n, &k, &alpha,
               p->a.data, &lda, &beta, p->out.data, &ldc, 1, 1);
}

/* Takes the transpose of a for b, whatever b is. */
static void blas_triangle(const cpu_lane *lane, const multiplication *p, kernel_triangle triangle) {
    multiplication first = *p, second = *p;
    if (must_cut_cols(lane, &p->out) || must_cut_rows(lane, &p->a)) {
        second.a = cut_rows(&first.a);
        block below = cut_rows(&first.out), above = cut_cols(&first.out);
        second.out = cut_cols(&below);
        multiplication upper = {above, first.a, block_transposed(second.a), p->alpha, p->beta};
        multiplication lower = {below, second.a, block_transposed(first.a), p->alpha, p->beta};
        blas_product(lane, triangle == TRIANGLE_UPPER ? &upper : &lower);
    } else if (must_cut_cols(lane, &p->a)) {
        second.a = cut_cols(&first.a);
        second.beta = 1;
    } else {
        call_syrk(lane, p, triangle);
        return;
    }
    blas_triangle(lane, &first, triangle);
    blas_triangle(lane, &second, triangle);
}

berth_status cpu_syrk(const cpu_lane *lane, const kernel_call *call) {
    multiplication p = {call->out, call->a, block_transposed(call->a), call->alpha, call->beta};
    if (p.out.rows == 1) {
        kernel_call dot = *call;
        dot.b = p.b;
        return cpu_gemm(lane, &dot);
    }
    kernel_triangle triangle = call->triangle == TRIANGLE_BOTH ? TRIANGLE_UPPER : call->triangle;
    if (is_long_product(lane, &p))
        TRY(cpu_long_product(lane, &p, triangle));
    else
        blas_triangle(lane, &p, triangle);
    if (call->triangle == TRIANGLE_BOTH) cpu_mirror_upper(lane, call->out);
    return BERTH_OK;
}
