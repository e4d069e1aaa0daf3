/* GEMM, SYRK and the scaling of a triangle on the CPU, against plain loops. */
#include "backend/cpu/blas.h"
#include "cpu_fixture.h"

static bool in_triangle(kernel_triangle triangle, int64_t i, int64_t j) {
    if (triangle == TRIANGLE_UPPER) return i <= j;
    if (triangle == TRIANGLE_LOWER) return i >= j;
    return triangle == TRIANGLE_BOTH || i > j;
}

/* Runs a call whose b and triangle are filled in for either kind. With beta 0, out starts as NaN.
 */
static void check_product(cpu_lane *lane, kernel_call call) {
    block out = call.out;
    if (call.beta == 0) fill(out, NAN);
    block before = copy_of(out);
    run(lane, call);
    long double tolerance = 4 * epsilon(out.dtype) * (call.a.cols + 2);
    for (int64_t j = 0; j < out.cols; j++) {
        for (int64_t i = 0; i < out.rows; i++) {
            long double wanted = get(before, i, j);
            if (in_triangle(call.triangle, i, j))
                wanted = call.alpha * product_element(call.a, call.b, i, j) +
                         (call.beta == 0 ? 0 : call.beta * wanted);
            assert_near(get(out, i, j), wanted, tolerance);
            if (call.kind == KERNEL_SYRK && call.triangle == TRIANGLE_BOTH)
                assert_near(get(out, i, j), get(out, j, i), 0);
        }
    }
    release_blocks();
}

/* The bits of `variant` choose the layouts, beta and the type. */
enum { VARIANTS = 16 };

static kernel_call gemm_call(int variant, int64_t m, int64_t n, int64_t k, int64_t padding) {
    berth_dtype dtype = dtypes[variant / 8];
    kernel_call call = {KERNEL_GEMM, .alpha = -1.5, .beta = variant & 4 ? 0.5 : 0,
                        .triangle = TRIANGLE_BOTH};
    call.out = random_block(dtype, m, n, false, padding);
    call.a = random_block(dtype, m, k, variant & 1, padding);
    call.b = random_block(dtype, k, n, variant & 2, padding);
    return call;
}

static void check_gemms(cpu_lane *lane, int64_t m, int64_t n, int64_t k, int64_t padding) {
    for (int variant = 0; variant < VARIANTS; variant++)
        check_product(lane, gemm_call(variant, m, n, k, padding));
}

static void check_syrks(cpu_lane *lane, int64_t n, int64_t k, int64_t padding) {
    for (int variant = 0; variant < VARIANTS; variant++) {
        kernel_call call = gemm_call(variant, n, n, k, padding);
        call.kind = KERNEL_SYRK;
        call.b = block_transposed(call.a);
        call.triangle = (kernel_triangle)(variant % 3);
        for (int64_t j = 0; j < n; j++)
            for (int64_t i = 0; i < j; i++) set(call.out, j, i, get(call.out, i, j));
        check_product(lane, call);
    }
}

static void check_small_shapes(cpu_lane *lane, int64_t padding) {
    const int64_t sizes[] = {1, 2, 7, 35};
    for (int n = 0; n < COUNT_OF(sizes); n++) {
        for (int k = 0; k < COUNT_OF(sizes); k++) {
            check_syrks(lane, sizes[n], sizes[k], padding);
            for (int m = 0; m < COUNT_OF(sizes); m++)
                check_gemms(lane, sizes[m], sizes[n], sizes[k], padding);
        }
    }
}

static void products_of_every_shape_and_layout_match_plain_loops(void **unused) {
    (void)unused;
    check_small_shapes(&many_threads, 0);
    check_small_shapes(&many_threads, 3);
    check_syrks(&many_threads, 101, 5, 2);
}

enum { SMALL_LIMIT = 24 };

static void checked_gemm(const char *transa, const char *transb, const int *m, const int *n,
                         const int *k, const void *alpha, const void *a, const int *lda,
                         const void *b, const int *ldb, const void *beta, void *c, const int *ldc,
                         size_t transa_length, size_t transb_length) {
    const int *integers[] = {m, n, k, lda, ldb, ldc};
    for (int i = 0; i < COUNT_OF(integers); i++) assert_in_range(*integers[i], 1, SMALL_LIMIT);
    one_thread.blas->f64.gemm(transa, transb, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc,
                              transa_length, transb_length);
}

static void sizes_and_strides_beyond_the_integer_limit_are_cut_to_fit(void **unused) {
    (void)unused;
    blas_table narrow = *one_thread.blas;
    narrow.int_limit = SMALL_LIMIT;
    narrow.f64.gemm = checked_gemm;
    check_small_shapes(&(cpu_lane){&narrow, 1}, 0);
    check_small_shapes(&(cpu_lane){&narrow, 1}, SMALL_LIMIT - 2);
}

static void long_products_shared_among_threads_match_plain_loops(void **unused) {
    (void)unused;
    check_gemms(&many_threads, 13, 10, 8403, 1);
    check_syrks(&many_threads, 14, 8403, 1);
}

static void large_products_with_a_few_vectors_match_plain_loops(void **unused) {
    (void)unused;
    const int64_t shapes[][3] = {{14203, 3, 37}, {2, 5201, 101}, {37, 3, 14203}, {2, 101, 5201}};
    for (int variant = 0; variant < VARIANTS; variant++) {
        const int64_t *shape = shapes[(variant + variant / 4) % COUNT_OF(shapes)];
        check_product(&many_threads, gemm_call(variant, shape[0], shape[1], shape[2], 1));
    }
}

static void large_matrix_vector_products_match_plain_loops(void **unused) {
    (void)unused;
    const int64_t shapes[][3] = {{1, 1, 530001}, {19, 1, 28001}, {1, 28001, 19}, {1101, 1, 501}};
    const int variants[] = {0, 7, 9, 14};
    for (int i = 0; i < COUNT_OF(shapes); i++)
        for (int v = 0; v < COUNT_OF(variants); v++)
            check_product(&many_threads,
                          gemm_call(variants[v], shapes[i][0], shapes[i][1], shapes[i][2], 0));
}

static void nan_and_infinity_spread_even_when_multiplied_by_zero(void **unused) {
    (void)unused;
    for (int variant = 0; variant < 4 * VARIANTS; variant++) {
        kernel_call call = gemm_call(variant / 4, variant & 1 ? 1 : 9, variant & 2 ? 1 : 9, 5, 1);
        set(call.a, 0, 2, variant & 4 ? INFINITY : NAN);
        set(call.b, 2, 0, 0);
        check_product(&one_thread, call);
    }
}

static void check_scaling(berth_dtype dtype, int64_t rows, int64_t cols, kernel_triangle triangle,
                          double beta) {
    block out = random_block(dtype, rows, cols, false, 2);
    set(out, rows - 1, 0, NAN);
    block before = copy_of(out);
    run(&many_threads,
        (kernel_call){KERNEL_SCALE_TRIANGLE, out, .beta = beta, .triangle = triangle});
    for (int64_t j = 0; j < cols; j++) {
        for (int64_t i = 0; i < rows; i++) {
            long double old = get(before, i, j), scaled = beta == 0 ? 0 : beta * old;
            assert_near(get(out, i, j), in_triangle(triangle, i, j) ? scaled : old, 0);
        }
    }
    release_blocks();
}

static void scaling_a_triangle_leaves_the_rest_alone(void **unused) {
    (void)unused;
    const int64_t shapes[][2] = {{1, 1}, {5, 9}, {9, 5}, {500, 300}};
    const kernel_triangle triangles[] = {TRIANGLE_UPPER, TRIANGLE_LOWER, TRIANGLE_BELOW};
    for (int s = 0; s < COUNT_OF(shapes); s++)
        for (int v = 0; v < 12; v++)
            check_scaling(dtypes[v & 1], shapes[s][0], shapes[s][1], triangles[v / 4], v & 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(products_of_every_shape_and_layout_match_plain_loops),
        cmocka_unit_test(sizes_and_strides_beyond_the_integer_limit_are_cut_to_fit),
        cmocka_unit_test(long_products_shared_among_threads_match_plain_loops),
        cmocka_unit_test(large_products_with_a_few_vectors_match_plain_loops),
        cmocka_unit_test(large_matrix_vector_products_match_plain_loops),
        cmocka_unit_test(nan_and_infinity_spread_even_when_multiplied_by_zero),
        cmocka_unit_test(scaling_a_triangle_leaves_the_rest_alone),
    };
    return cmocka_run_group_tests(tests, open_lanes, close_lanes);
}
