/* QR, Cholesky and the triangular solve on the CPU, judged by multiplying back. */
#include <limits.h>
#include <string.h>

#include "backend/cpu/blas.h"
#include "cpu_fixture.h"

static block upper_triangle(block a) {
    block r = copy_of(a);
    for (int64_t j = 0; j < r.cols; j++)
        for (int64_t i = j + 1; i < r.rows; i++) set(r, i, j, 0);
    return r;
}

static void assert_close(block got, block wanted, int64_t terms) {
    for (int64_t j = 0; j < got.cols; j++)
        for (int64_t i = 0; i < got.rows; i++)
            assert_near(get(got, i, j), get(wanted, i, j), 8 * terms * epsilon(got.dtype));
}

/* c = Q c, one reflector at a time. */
static void apply_q(block factors, block tau, block c) {
    for (int64_t j = 0; j < c.cols; j++) {
        for (int64_t k = tau.rows - 1; k >= 0; k--) {
            long double along = get(c, k, j);
            for (int64_t i = k + 1; i < c.rows; i++) along += get(factors, i, k) * get(c, i, j);
            along *= get(tau, k, 0);
            for (int64_t i = k; i < c.rows; i++)
                set(c, i, j, get(c, i, j) - along * (i == k ? 1 : get(factors, i, k)));
        }
    }
}

static kernel_call qr_call(berth_dtype dtype, int64_t rows, int64_t cols, int64_t sides) {
    kernel_call call = {KERNEL_QR, .out = random_block(dtype, rows, cols, false, 3)};
    call.a = random_block(dtype, min_i64(rows, cols), 1, false, 0);
    if (sides) call.b = random_block(dtype, rows, sides, false, 1);
    return call;
}

static void q_restores_the_matrix_and_the_right_hand_sides(void **unused) {
    (void)unused;
    const int64_t shapes[][3] = {{1, 1, 1},  {9, 1, 0},  {1, 6, 2},    {40, 32, 32},
                                 {5, 40, 0}, {7, 4, 50}, {150, 140, 3}};
    for (int v = 0; v < 2 * COUNT_OF(shapes); v++) {
        const int64_t *shape = shapes[v / 2];
        kernel_call call = qr_call(dtypes[v & 1], shape[0], shape[1], shape[2]);
        block a = copy_of(call.out), b = call.b.data ? copy_of(call.b) : call.b;
        run(&one_thread, call);
        block r = upper_triangle(call.out);
        apply_q(call.out, call.a, r);
        apply_q(call.out, call.a, call.b);
        assert_close(r, a, a.rows);
        assert_close(call.b, b, a.rows);
        release_blocks();
    }
}

static void qr_of_nan_or_infinity_ends_and_is_not_finite(void **unused) {
    (void)unused;
    for (int v = 0; v < 4; v++) {
        kernel_call call = qr_call(dtypes[v & 1], 60, 40, 1);
        set(call.out, 3, 2, v & 2 ? NAN : INFINITY);
        run(&one_thread, call);
        assert_false(isfinite(get(call.out, 2, 2)));
        release_blocks();
    }
}

/* Symmetric and positive definite, with a well-conditioned upper triangle. */
static block dominant(berth_dtype dtype, int64_t n) {
    block a = random_block(dtype, n, n, false, 2);
    for (int64_t j = 0; j < n; j++)
        for (int64_t i = 0; i <= j; i++) set(a, j, i, i == j ? n : get(a, i, j));
    return a;
}

static void the_cholesky_factor_restores_the_matrix_and_leaves_the_lower_part(void **unused) {
    (void)unused;
    for (int v = 0; v < 6; v++) {
        int64_t n = 1 + v / 2 * 37;
        block out = dominant(dtypes[v & 1], n), a = copy_of(out);
        run(&one_thread, (kernel_call){KERNEL_CHOLESKY, .out = out});
        block r = upper_triangle(out);
        for (int64_t j = 0; j < n; j++)
            for (int64_t i = 0; i < n; i++)
                assert_near(i > j ? get(out, i, j) : product_element(block_transposed(r), r, i, j),
                            get(a, i, j), 8 * n * epsilon(a.dtype));
        release_blocks();
    }
}

static void cholesky_marks_a_matrix_that_is_not_positive_definite(void **unused) {
    (void)unused;
    const double pivots[] = {-1, 0, NAN, INFINITY};
    for (int v = 0; v < 2 * COUNT_OF(pivots); v++) {
        block out = dominant(dtypes[v & 1], 9);
        set(out, 8, 8, pivots[v / 2]);
        run(&one_thread, (kernel_call){KERNEL_CHOLESKY, .out = out});
        assert_true(isnan(get(out, 0, 0)));
        release_blocks();
    }
}

static void the_triangular_solve_reads_the_upper_triangle_alone(void **unused) {
    (void)unused;
    for (int v = 0; v < 8; v++) {
        int64_t n = v & 2 ? 45 : 1;
        block a = dominant(dtypes[v & 1], n), r = upper_triangle(a);
        block x = random_block(a.dtype, n, v & 4 ? 5 : 1, false, 1), b = copy_of(x);
        run(&one_thread, (kernel_call){KERNEL_TRSM, x, .a = a});
        for (int64_t j = 0; j < x.cols; j++)
            for (int64_t i = 0; i < n; i++)
                assert_near(product_element(r, x, i, j), get(b, i, j), 8 * epsilon(a.dtype));
        set(a, 0, 0, 0);
        run(&one_thread, (kernel_call){KERNEL_TRSM, x, .a = a});
        assert_false(isfinite(get(x, 0, 0)));
        release_blocks();
    }
}

static void sizes_beyond_the_integers_of_lapack_are_a_clear_error(void **unused) {
    (void)unused;
    const kernel_kind kinds[] = {KERNEL_QR,   KERNEL_FORM_Q, KERNEL_CHOLESKY, KERNEL_LU,
                                 KERNEL_TRSM, KERNEL_EIGEN,  KERNEL_SVD};
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
        block far_apart = dominant(BERTH_F64, 2);
        far_apart.ld = INT64_C(1) << 31;
        kernel_call call = {kinds[i], far_apart, .a = far_apart};
        assert_int_equal(cpu_kernels.launch(&one_thread, &call), BERTH_ERR_ARGUMENT);
        assert_non_null(strstr(berth_last_error(), "2147483648"));
    }
    kernel_call call = {KERNEL_QR, .out = block_packed(NULL, BERTH_F64, INT_MAX, 2)};
    assert_int_equal(cpu_kernels.workspace(NULL, &call), 0);
    call.out.rows++;
    assert_int_equal(cpu_kernels.workspace(NULL, &call), UINT64_MAX);
}

static void rejecting_geqrf(const int *m, const int *n, void *a, const int *lda, void *tau,
                            void *work, const int *lwork, int *info) {
    one_thread.blas->f64.geqrf(m, n, a, lda, tau, work, lwork, info);
    *info = -4;
}

static void rejecting_ormqr(const char *side, const char *trans, const int *m, const int *n,
                            const int *k, void *a, const int *lda, const void *tau, void *c,
                            const int *ldc, void *work, const int *lwork, int *info,
                            size_t side_length, size_t trans_length) {
    one_thread.blas->f64.ormqr(side, trans, m, n, k, a, lda, tau, c, ldc, work, lwork, info,
                               side_length, trans_length);
    *info = -4;
}

static void rejecting_potrf(const char *uplo, const int *n, void *a, const int *lda, int *info,
                            size_t length) {
    one_thread.blas->f64.potrf(uplo, n, a, lda, info, length);
    *info = -4;
}

static void an_argument_that_lapack_rejects_is_an_error(void **unused) {
    (void)unused;
    static const char *const messages[] = {"4 of geqrf", "4 of ormqr", "4 of potrf"};
    for (int v = 0; v < 6; v++) {
        blas_table faulty = *one_thread.blas;
        if (v / 2 == 0) faulty.f64.geqrf = rejecting_geqrf;
        faulty.f64.ormqr = rejecting_ormqr;
        faulty.f64.potrf = rejecting_potrf;
        int64_t n = v & 1 ? 40 : 3; /* the larger asks for its workspace first */
        kernel_call call = {
            v / 2 == 2 ? KERNEL_CHOLESKY : KERNEL_QR, random_block(BERTH_F64, n, n, false, 0),
            random_block(BERTH_F64, n, 1, false, 0), .b = random_block(BERTH_F64, n, 1, false, 0)};
        assert_int_equal(cpu_kernels.launch(&(cpu_lane){&faulty, 1}, &call), BERTH_ERR_SYSTEM);
        assert_non_null(strstr(berth_last_error(), messages[v / 2]));
        release_blocks();
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(q_restores_the_matrix_and_the_right_hand_sides),
        cmocka_unit_test(qr_of_nan_or_infinity_ends_and_is_not_finite),
        cmocka_unit_test(the_cholesky_factor_restores_the_matrix_and_leaves_the_lower_part),
        cmocka_unit_test(cholesky_marks_a_matrix_that_is_not_positive_definite),
        cmocka_unit_test(the_triangular_solve_reads_the_upper_triangle_alone),
        cmocka_unit_test(sizes_beyond_the_integers_of_lapack_are_a_clear_error),
        cmocka_unit_test(an_argument_that_lapack_rejects_is_an_error),
    };
    return cmocka_run_group_tests(tests, open_lanes, close_lanes);
}
