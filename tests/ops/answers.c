/* Answers that libraries are known to get wrong. Those for solve are in solve.c. */
#include <math.h>
#include <stdlib.h>

#include "ops/places.h"

/* MANY elements of either type are more than the limit, and so are split. */
enum { LIMIT_BYTES = 256 << 10, MANY = 70000, SIDE = 265 };

static const berth_dtype dtypes[] = {BERTH_F64, BERTH_F32};
static const berth_layout layouts[] = {BERTH_COL_MAJOR, BERTH_ROW_MAJOR};

/* A matrix whose elements, row by row, repeat `pattern`. */
static berth_matrix *repeating(const place *where, berth_dtype dtype, berth_layout layout,
                               int64_t rows, int64_t cols, const double *pattern, int64_t period) {
    double *values = allocate_zeroed(rows * cols, sizeof *values);
    for (int64_t i = 0; i < rows * cols; i++) values[i] = pattern[i % period];
    berth_matrix *matrix = make_matrix(where->runtime, dtype, layout, rows, cols, values);
    free(values);
    return matrix;
}

static berth_matrix *constant(const place *where, berth_dtype dtype, int64_t rows, int64_t cols,
                              double value) {
    return repeating(where, dtype, BERTH_COL_MAJOR, rows, cols, &value, 1);
}

/* Checks that the elements, row by row, repeat `pattern`, and destroys the matrix. */
static void expect_repeating(berth_matrix *matrix, const double *pattern, int64_t period,
                             double tolerance) {
    berth_matrix_info info = describe_matrix(matrix);
    double *values = read_matrix(matrix);
    for (int64_t i = 0; i < info.rows * info.cols; i++)
        assert_close(values[i], pattern[i % period], tolerance);
    free(values);
    destroy_matrices(matrix);
}

static void expect_all(berth_matrix *matrix, double value, double tolerance) {
    expect_repeating(matrix, &value, 1, tolerance);
}

/* Checks each row's reduction, and the same thing as each column of the transpose. */
static void expect_along_rows(const place *where, berth_reduction reduction, berth_matrix *a,
                              double value, double tolerance) {
    berth_matrix *flipped = NULL;
    assert_ok(berth_matrix_view_transposed(a, &flipped));
    expect_all(reduce_in(where, reduction, BERTH_EACH_ROW, a), value, tolerance);
    expect_all(reduce_in(where, reduction, BERTH_EACH_COL, flipped), value, tolerance);
    destroy_matrices(flipped);
}

static void variance_survives_a_large_mean(void **state) {
    const place *where = *state;
    static const double pattern[] = {1e9 + 4, 1e9 + 7, 1e9 + 13, 1e9 + 16};
    static const int64_t shapes[][2] = {{1, 4}, {MANY / 4, 4}, {1, MANY}, {3, MANY}, {SIDE, 264}};
    const double tolerance = 1e-11; /* squaring the values would be wrong by a hundred or more */
    for (size_t i = 0; i < 2 * COUNT_OF(shapes); i++) {
        int64_t rows = shapes[i / 2][0];
        int64_t cols = shapes[i / 2][1];
        double count = (double)(rows * cols);
        berth_matrix *a = repeating(where, BERTH_F64, layouts[i % 2], rows, cols, pattern, 4);
        expect_along_rows(where, BERTH_VAR, a, 22.5 * (double)cols / (double)(cols - 1), tolerance);
        expect_all(reduce_in(where, BERTH_VAR, BERTH_ALL, a), 22.5 * count / (count - 1),
                   tolerance);
        destroy_matrices(a);
    }
}

static void float32_sums_of_twenty_million_ones_are_exact(void **state) {
    const place *where = *state;
    const int64_t count = 20000000;
    float *ones = allocate_zeroed(2 * count, sizeof *ones);
    for (int64_t i = 0; i < 2 * count; i++) ones[i] = 1;
    berth_matrix *tall = NULL;
    berth_matrix *wide = NULL;
    assert_ok(berth_matrix_wrap_const(where->runtime, BERTH_F32, BERTH_COL_MAJOR, count, 1, ones,
                                      count, &tall));
    assert_ok(berth_matrix_wrap_const(where->runtime, BERTH_F32, BERTH_COL_MAJOR, 2, count, ones, 2,
                                      &wide));
    expect_all(reduce_in(where, BERTH_SUM, BERTH_EACH_COL, tall), 2e7, 0);
    expect_all(reduce_in(where, BERTH_SUM, BERTH_EACH_ROW, wide), 2e7, 0);
    destroy_matrices(tall, wide);
    free(ones);
}

/* Only the results that take in element (row, col) are NaN. */
static void expect_nan_to_spread(const place *where, berth_reduction reduction, berth_matrix *a,
                                 int64_t row, int64_t col) {
    for (berth_axis axis = BERTH_ALL; axis <= BERTH_EACH_COL; axis++) {
        berth_matrix *out = reduce_in(where, reduction, axis, a);
        berth_matrix_info info = describe_matrix(out);
        double *values = read_matrix(out);
        int64_t spoilt = axis == BERTH_ALL ? 0 : axis == BERTH_EACH_ROW ? row : col;
        for (int64_t i = 0; i < info.rows * info.cols; i++)
            assert_close(values[i], i == spoilt ? NAN : 1, 0);
        free(values);
        destroy_matrices(out);
    }
}

static void a_nan_anywhere_spreads_through_min_and_max(void **state) {
    const place *where = *state;
    static const int64_t shapes[][2] = {{2, 3}, {3, MANY / 3}, {MANY / 3, 3}, {SIDE, SIDE}};
    for (size_t i = 0; i < 2 * COUNT_OF(shapes); i++) {
        int64_t rows = shapes[i / 2][0];
        int64_t cols = shapes[i / 2][1];
        for (int64_t halves = 0; halves <= 2; halves++) {
            int64_t row = (rows - 1) * halves / 2;
            int64_t col = (cols - 1) * halves / 2;
            berth_matrix *a = constant(where, dtypes[i % 2], rows, cols, 1);
            berth_matrix *element = NULL;
            assert_ok(berth_matrix_view(a, row, col, 1, 1, &element));
            fill_constant(element, NAN);
            expect_nan_to_spread(where, BERTH_MIN, a, row, col);
            expect_nan_to_spread(where, BERTH_MAX, a, row, col);
            destroy_matrices(element, a);
        }
    }
}

static void the_max_of_negative_numbers_is_negative(void **state) {
    const place *where = *state;
    static const double pattern[] = {-3, -1};
    for (int i = 0; i < 8; i++) {
        berth_matrix *a =
            repeating(where, dtypes[i & 1], layouts[i >> 1 & 1], 2, i & 4 ? MANY : 2, pattern, 2);
        expect_along_rows(where, BERTH_MAX, a, -1, 0);
        expect_all(reduce_in(where, BERTH_MAX, BERTH_ALL, a), -1, 0);
        destroy_matrices(a);
    }
}

static void a_reduction_gives_the_same_bits_each_time(void **state) {
    const place *where = *state;
    static const berth_reduction rounding[] = {BERTH_SUM, BERTH_SUM_SQ, BERTH_MEAN, BERTH_VAR,
                                               BERTH_PROD};
    static const int64_t shapes[][2] = {{3, MANY / 2}, {MANY / 2, 3}, {SIDE, 601}};
    generator random = {1};
    for (size_t i = 0; i < 3 * COUNT_OF(shapes); i++) {
        berth_matrix *a = make_matrix(where->runtime, BERTH_F64, BERTH_COL_MAJOR, shapes[i / 3][0],
                                      shapes[i / 3][1], NULL);
        fill_random(a, &random, 0.99, 1.01);
        for (size_t r = 0; r < COUNT_OF(rounding); r++) {
            berth_matrix *first = reduce_in(where, rounding[r], BERTH_ALL + i % 3, a);
            berth_matrix *second = reduce_in(where, rounding[r], BERTH_ALL + i % 3, a);
            double *values = read_matrix(first);
            assert_matrix(second, values, 0);
            free(values);
            destroy_matrices(first, second);
        }
        destroy_matrices(a);
    }
}

/* 1024.5 needs 12 bits, and TF32 keeps 11. */
static void a_float32_product_keeps_all_its_bits(void **state) {
    const place *where = *state;
    enum { ORDER = 256 };
    double diagonal[ORDER + 1] = {1};
    berth_matrix *identity =
        repeating(where, BERTH_F32, BERTH_COL_MAJOR, ORDER, ORDER, diagonal, ORDER + 1);
    diagonal[0] = 1024.5;
    berth_matrix *a =
        repeating(where, BERTH_F32, BERTH_COL_MAJOR, ORDER, ORDER, diagonal, ORDER + 1);
    berth_matrix *c = constant(where, BERTH_F32, ORDER, ORDER, 0);
    assert_ok(berth_matmul(c, 1, a, BERTH_NO_TRANS, identity, BERTH_NO_TRANS, 0, where->flags));
    expect_repeating(c, diagonal, ORDER + 1, 0);
    destroy_matrices(a, identity);
}

/* C = alpha A B + beta C for constant operands, with C wrapped around a padding of -7. */
static void expect_product(const place *where, berth_dtype dtype, const int64_t mnk[3],
                           double alpha, double in_a, double beta, double in_c, double expected) {
    int64_t ld = mnk[0] + 3;
    void *memory = allocate_zeroed(ld * mnk[1], element_bytes(dtype));
    for (int64_t i = 0; i < ld * mnk[1]; i++)
        store_element(memory, dtype, i, i % ld < mnk[0] ? in_c : -7);
    berth_matrix *a = constant(where, dtype, mnk[0], mnk[2], in_a);
    berth_matrix *b = constant(where, dtype, mnk[2], mnk[1], in_a);
    berth_matrix *c = NULL;
    assert_ok(
        berth_matrix_wrap(where->runtime, dtype, BERTH_COL_MAJOR, mnk[0], mnk[1], memory, ld, &c));
    assert_ok(berth_matmul(c, alpha, a, BERTH_NO_TRANS, b, BERTH_NO_TRANS, beta, where->flags));
    destroy_matrices(a, b, c);
    for (int64_t i = 0; i < ld * mnk[1]; i++) {
        assert_close(load_element(memory, dtype, i), i % ld < mnk[0] ? expected : -7, 0);
    }
    free(memory);
}

static void a_zero_alpha_or_beta_leaves_its_nan_unread_and_padding_untouched(void **state) {
    static const int64_t shapes[][3] = {
        {3, 3, 3}, {SIDE, SIDE, 5}, {1, 1, MANY}, {MANY, 1, 2}, {1, SIDE, SIDE}};
    for (size_t i = 0; i < 2 * COUNT_OF(shapes); i++) {
        const int64_t *mnk = shapes[i / 2];
        expect_product(*state, dtypes[i % 2], mnk, 2, 1, 0, NAN, 2 * (double)mnk[2]);
        expect_product(*state, dtypes[i % 2], mnk, 0, NAN, 3, 2, 6);
        expect_product(*state, dtypes[i % 2], mnk, 0, NAN, 0, NAN, 0);
    }
}

static void an_empty_inner_size_scales_c_by_beta(void **state) {
    for (int i = 0; i < 4; i++) {
        const int64_t mnk[] = {i & 2 ? SIDE : 3, i & 2 ? SIDE : 3, 0};
        expect_product(*state, dtypes[i & 1], mnk, 1, 0, -1.5, 4, -6);
        expect_product(*state, dtypes[i & 1], mnk, 1, 0, 0, NAN, 0);
    }
}

static void over_no_elements_a_sum_is_0_a_product_1_and_min_and_max_are_errors(void **state) {
    const place *where = *state;
    static const struct {
        berth_reduction reduction;
        double value;
    } defined[] = {
        {BERTH_SUM, 0}, {BERTH_SUM_SQ, 0}, {BERTH_PROD, 1}, {BERTH_MEAN, NAN}, {BERTH_VAR, NAN}};
    for (int i = 0; i < 4; i++) {
        int64_t rows = i & 2 ? MANY : 3;
        berth_matrix *a = constant(where, dtypes[i & 1], rows, 0, 0);
        for (size_t r = 0; r < COUNT_OF(defined); r++) {
            expect_along_rows(where, defined[r].reduction, a, defined[r].value, 0);
            expect_all(reduce_in(where, defined[r].reduction, BERTH_ALL, a), defined[r].value, 0);
        }
        berth_matrix *one = constant(where, dtypes[i & 1], 1, 1, 5);
        berth_matrix *each = constant(where, dtypes[i & 1], rows, 1, 5);
        assert_error(berth_reduce(one, BERTH_MIN, BERTH_ALL, a, where->flags), BERTH_ERR_ARGUMENT,
                     "empty");
        assert_error(berth_reduce(each, BERTH_MAX, BERTH_EACH_ROW, a, where->flags),
                     BERTH_ERR_ARGUMENT, "empty");
        expect_all(one, 5, 0);
        expect_all(each, 5, 0);
        destroy_matrices(a);
    }
}

/* In all three forms: two matrices, and a scalar on either side. */
static void expect_operator(const place *where, berth_dtype dtype, double x, berth_operator op,
                            double y, double expected) {
    int64_t count = where->limit_bytes > 0 ? MANY : 37;
    berth_matrix *left = constant(where, dtype, count, 1, x);
    berth_matrix *right = constant(where, dtype, count, 1, y);
    berth_matrix *out = constant(where, dtype, count, 1, 5);
    assert_ok(berth_binary(out, left, op, right, where->flags));
    assert_ok(berth_binary_scalar(left, left, op, y, where->flags));
    assert_ok(berth_scalar_binary(right, x, op, right, where->flags));
    expect_all(out, expected, 0);
    expect_all(left, expected, 0);
    expect_all(right, expected, 0);
}

static void powers_and_quotients_follow_c99(void **state) {
    static const struct {
        double x, y, expected;
        berth_operator op;
    } cases[] = {
        {-2, 3, -8, BERTH_POW},
        {-2, 0.5, NAN, BERTH_POW},
        {0, 0, 1, BERTH_POW},
        {1, NAN, 1, BERTH_POW},
        {-INFINITY, 0.5, INFINITY, BERTH_POW},
        {1, 0, INFINITY, BERTH_DIV},
        {1, -0.0, -INFINITY, BERTH_DIV},
        {0, 0, NAN, BERTH_DIV},
        {0x1p-140, 2, 0x1p-141, BERTH_DIV}, /* below the least normal float32 */
    };
    for (size_t i = 0; i < 2 * COUNT_OF(cases); i++) {
        expect_operator(*state, dtypes[i % 2], cases[i / 2].x, cases[i / 2].op, cases[i / 2].y,
                        cases[i / 2].expected);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(variance_survives_a_large_mean),
        cmocka_unit_test(float32_sums_of_twenty_million_ones_are_exact),
        cmocka_unit_test(a_nan_anywhere_spreads_through_min_and_max),
        cmocka_unit_test(the_max_of_negative_numbers_is_negative),
        cmocka_unit_test(a_reduction_gives_the_same_bits_each_time),
        cmocka_unit_test(a_float32_product_keeps_all_its_bits),
        cmocka_unit_test(a_zero_alpha_or_beta_leaves_its_nan_unread_and_padding_untouched),
        cmocka_unit_test(an_empty_inner_size_scales_c_by_beta),
        cmocka_unit_test(over_no_elements_a_sum_is_0_a_product_1_and_min_and_max_are_errors),
        cmocka_unit_test(powers_and_quotients_follow_c99),
    };
    return run_in_every_place(tests, COUNT_OF(tests), LIMIT_BYTES);
}
