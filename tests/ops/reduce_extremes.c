/* Products, means and variances whose partial results do not fit one double, though they do. */
#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "ops/places.h"

/* LONG elements of either type are more than the limit, and so are split. */
enum { LIMIT_BYTES = 256 << 10, LONG = 100000 };

static const berth_dtype dtypes[] = {BERTH_F64, BERTH_F32};

/* A view whose every row is `line`, in a matrix whose leading dimension has `padding` more NaNs. */
static berth_matrix *equal_lines(const place *where, berth_dtype dtype, berth_layout layout,
                                 int64_t lines, int64_t padding, const double *line,
                                 int64_t length) {
    int64_t rows = lines + (layout == BERTH_COL_MAJOR) * padding;
    int64_t cols = length + (layout == BERTH_ROW_MAJOR) * padding;
    double *values = allocate_zeroed(rows * cols, sizeof *values);
    for (int64_t i = 0; i < rows; i++)
        for (int64_t j = 0; j < cols; j++)
            values[i * cols + j] = i < lines && j < length ? line[j] : NAN;
    berth_matrix *whole = make_matrix(where->runtime, dtype, layout, rows, cols, values), *view;
    assert_ok(berth_matrix_view(whole, 0, 0, lines, length, &view));
    destroy_matrices(whole);
    free(values);
    return view;
}

static void expect_all(berth_matrix *results, double wanted, double relative_tolerance) {
    berth_matrix_info info = describe_matrix(results);
    double *values = read_matrix(results);
    wanted = round_to_dtype(info.dtype, wanted);
    for (int64_t i = 0; i < info.rows * info.cols; i++) {
        assert_close(values[i], wanted, isfinite(wanted) ? relative_tolerance * fabs(wanted) : 0);
        if (wanted == 0) assert_int_equal(!signbit(values[i]), !signbit(wanted));
    }
    free(values);
    destroy_matrices(results);
}

/* Reduces a line on every axis: alone or among others, along memory or across it, in whole packs or
 * not. */
static void expect_reduction(const place *where, berth_dtype dtype, berth_reduction reduction,
                             const double *line, int64_t length, double wanted, double tolerance) {
    static const struct {
        berth_layout layout;
        int64_t lines, padding;
    } forms[] = {{BERTH_ROW_MAJOR, 1, 0},
                 {BERTH_ROW_MAJOR, 2, 1},
                 {BERTH_COL_MAJOR, 1, 1},
                 {BERTH_COL_MAJOR, 4, 0}};
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        berth_matrix *flipped, *a = equal_lines(where, dtype, forms[i].layout, forms[i].lines,
                                                forms[i].padding, line, length);
        assert_ok(berth_matrix_view_transposed(a, &flipped));
        expect_all(reduce_in(where, reduction, BERTH_EACH_ROW, a), wanted, tolerance);
        if (forms[i].lines == 1)
            expect_all(reduce_in(where, reduction, BERTH_ALL, a), wanted, tolerance);
        else
            expect_all(reduce_in(where, reduction, BERTH_EACH_COL, flipped), wanted, tolerance);
        destroy_matrices(a, flipped);
    }
}

static double line[LONG];

static void a_product_with_a_zero_is_zero(void **state) {
    for (int i = 0; i < 4; i++) {
        for (int j = 0; j < 500; j++) line[j] = i & 2 ? 499 - j : j;
        expect_reduction(*state, dtypes[i & 1], BERTH_PROD, line, 500, 0, 0);
    }
}

static void a_product_of_tens_and_tenths_is_about_one(void **state) {
    for (int i = 0; i < 4; i++) {
        berth_dtype dtype = dtypes[i & 1];
        for (int j = 0; j < 10000; j++) line[j] = (i & 2 ? j / 5000 : j % 2) ? 0.1 : 10;
        double wanted = (double)powl(10.0L * round_to_dtype(dtype, 0.1), 5000);
        expect_reduction(*state, dtype, BERTH_PROD, line, 10000, wanted,
                         1e-12 + dtype_epsilon(dtype));
    }
}

/* The factors are powers of two of every size and either sign, and a 3, so the product is exact. */
static void factors_of_any_size_give_an_exact_product(void **state) {
    static const int64_t lengths[] = {3, 9, 17, 45, 1001, LONG - 1};
    generator random = {1};
    for (size_t i = 0; i < 2 * COUNT_OF(lengths); i++) {
        int64_t length = lengths[i / 2];
        double wanted = line[length / 2] = 3;
        for (int64_t j = 0; j < length / 2; j++) {
            int exponent = (int)random_below(&random, i & 1 ? FLT_MAX_EXP : DBL_MAX_EXP);
            double sign = random_below(&random, 2) ? 1 : -1;
            line[j] = ldexp(sign, -exponent);
            line[length - 1 - j] = ldexp(1, exponent);
            wanted *= sign;
        }
        expect_reduction(*state, dtypes[i & 1], BERTH_PROD, line, length, wanted, 0);
    }
}

static void only_the_result_of_a_product_overflows_or_underflows(void **state) {
    static const double cases[][5] = {
        /* four factors, and their product */
        {0x3p-1074, 0x5p-1074, 0x1p1023, 0x1p1023, 0xfp-102},
        {0x1.0000000000001p-530, 0x1p-530, 0x1p530, 0x1p530, 0x1.0000000000001p0},
        {DBL_MAX, 0x1p1023, 0x1p-1023, -1, -DBL_MAX},
        {DBL_MAX, 0x1p1023, 0x1p-1023, -2, -INFINITY},
        {0x1p-1000, 0x1p-1000, 0x1p925, 3, 0x1p-1073},
        {0x1p-1000, 0x1p-1000, 0x1p924, 3, 0x1p-1074},
        {0x1p-1000, 0x1p-1000, 0x1p925, -1, -0.0},
        {DBL_MIN, DBL_MIN, DBL_MIN, DBL_MIN, 0},
        {DBL_MAX, DBL_MAX, DBL_MAX, DBL_MAX, INFINITY},
        {DBL_MAX, DBL_MAX, DBL_MAX, -0.0, -0.0},
        {DBL_MIN, DBL_MIN, -DBL_MIN, INFINITY, -INFINITY},
        {0, 2, 3, INFINITY, NAN},
        {0, 2, NAN, 3, NAN}};
    for (size_t i = 0; i < 3 * COUNT_OF(cases); i++) {
        static const int64_t gaps[] = {1, 3, 50};
        int64_t gap = gaps[i % 3];
        for (int64_t j = 0; j < 4 * gap; j++) line[j] = j % gap ? 1 : cases[i / 3][j / gap];
        expect_reduction(*state, BERTH_F64, BERTH_PROD, line, 4 * gap, cases[i / 3][4], 0);
    }
}

/* Against two passes in long double, of which the second corrects for the first's rounding. */
static void expect_variance(const place *where, int64_t length) {
    long double mean = 0, total = 0, squares = 0;
    for (int64_t j = 0; j < length; j++) mean += line[j];
    mean /= length;
    for (int64_t j = 0; j < length; j++) {
        total += line[j] - mean;
        squares += (line[j] - mean) * (line[j] - mean);
    }
    double wanted = (double)((squares - total * total / length) / (length - 1));
    expect_reduction(where, BERTH_F64, BERTH_VAR, line, length, wanted, 2e-14);
}

static void fill_with_digits(int64_t length, double base, double drift) {
    generator random = {2};
    for (int64_t j = 0; j < length; j++)
        line[j] = base + drift * (double)j + (double)random_below(&random, 10);
}

static void a_variance_keeps_13_digits_far_from_zero(void **state) {
    static const int64_t lengths[] = {3, 11, 37, 1000, LONG};
    for (size_t i = 0; i < 2 * COUNT_OF(lengths); i++) {
        fill_with_digits(lengths[i / 2], i & 1 ? -1e15 : 1e9, 0);
        expect_variance(*state, lengths[i / 2]);
    }
    for (int64_t j = 0; j < LONG; j++) line[j] = 1e9 + (j % 2 ? 0.1 : 0.7);
    expect_variance(*state, LONG);
}

static void a_variance_keeps_13_digits_with_an_outlier_or_a_drift(void **state) {
    static const struct {
        int64_t at;
        double outlier, drift;
    } cases[] = {{0, 0, 0},    {0, 1e9 + 1000, 0},  {0, 1e9 - 3e4, 1e-3},
                 {0, 1e18, 0}, {512, 1e9 + 900, 0}, {LONG - 1, 0, 0}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        fill_with_digits(LONG, 1e9, cases[i].drift);
        line[cases[i].at] = cases[i].outlier;
        expect_variance(*state, LONG);
    }
}

static void huge_elements_have_a_mean_and_a_variance(void **state) {
    static const int64_t lengths[] = {2, 11, 100, LONG / 2};
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        int64_t length = lengths[i];
        for (int64_t j = 0; j < length; j++) line[j] = -1.7e308;
        expect_reduction(*state, BERTH_F64, BERTH_MEAN, line, length, -1.7e308, 1e-12);
        expect_reduction(*state, BERTH_F64, BERTH_VAR, line, length, 0, 0);
        fill_with_digits(length, 1e9, 0);
        for (int64_t j = 0; j < length; j++) line[j] *= 1e151;
        expect_variance(*state, length);
    }
}

static void means_and_variances_at_the_ends_of_the_range_are_right(void **state) {
    static const struct {
        berth_reduction reduction;
        double values[4], wanted;
    } cases[] = {{BERTH_MEAN, {0x1p1023, 0x1p1023, -0x1p1023, -0x1p1022}, 0x1p1020},
                 {BERTH_MEAN, {DBL_MAX, DBL_MAX, DBL_MAX, -INFINITY}, -INFINITY},
                 {BERTH_MEAN, {INFINITY, 1, 2, -INFINITY}, NAN},
                 {BERTH_MEAN, {0x1p-1074, 0x2p-1074, 0x4p-1074, 0x5p-1074}, 0x3p-1074},
                 {BERTH_VAR, {1e200, -1e200, 3e199, 0}, INFINITY},
                 {BERTH_VAR, {1e-200, -1e-200, 3e-199, 0}, 0},
                 {BERTH_VAR, {INFINITY, 1, 2, 3}, NAN},
                 {BERTH_VAR, {1, 2, 3, -INFINITY}, NAN}};
    for (size_t i = 0; i < 2 * COUNT_OF(cases); i++) {
        int64_t each = i & 1 ? 256 : 1;
        for (int64_t j = 0; j < 4 * each; j++) line[j] = cases[i / 2].values[j / each];
        expect_reduction(*state, BERTH_F64, cases[i / 2].reduction, line, 4 * each,
                         cases[i / 2].wanted, 0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_product_with_a_zero_is_zero),
        cmocka_unit_test(a_product_of_tens_and_tenths_is_about_one),
        cmocka_unit_test(factors_of_any_size_give_an_exact_product),
        cmocka_unit_test(only_the_result_of_a_product_overflows_or_underflows),
        cmocka_unit_test(a_variance_keeps_13_digits_far_from_zero),
        cmocka_unit_test(a_variance_keeps_13_digits_with_an_outlier_or_a_drift),
        cmocka_unit_test(huge_elements_have_a_mean_and_a_variance),
        cmocka_unit_test(means_and_variances_at_the_ends_of_the_range_are_right)};
    return run_in_every_place(tests, COUNT_OF(tests), LIMIT_BYTES);
}
