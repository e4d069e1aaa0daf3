/* solve with heavily weighted rows, at the ends of each type's range, and beyond them. */
#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "ops/problem.h"

/* With its workspace, a problem of TALL rows and three columns or more is split. */
enum { TALL = 18000 };

/* The bits of `variant` choose the type and the layout. */
static problem variant_of(size_t variant, const int64_t shape[2], int64_t sides) {
    problem p = random_problem(variant & 1 ? BERTH_F32 : BERTH_F64, shape[0], shape[1], sides);
    p.layout = variant & 2 ? BERTH_ROW_MAJOR : BERTH_COL_MAJOR;
    return p;
}

static void weigh_row(problem *p, int64_t row, long double weight) {
    for (int64_t col = 0; col < p->a.cols; col++) *precise_at(p->a, row, col) *= weight;
    for (int64_t col = 0; col < p->b.cols; col++) *precise_at(p->b, row, col) *= weight;
}

static void exchange_rows(precise matrix, int64_t one, int64_t other) {
    for (int64_t col = 0; col < matrix.cols; col++) {
        long double aside = *precise_at(matrix, one, col);
        *precise_at(matrix, one, col) = *precise_at(matrix, other, col);
        *precise_at(matrix, other, col) = aside;
    }
}

/* Weighs two rows, and solves. The reference then gets them as the pivots of the two columns from
 * `first_col` on, where they cost its own QR no digits. */
static void expect_weighted(const place *where, problem p, const int64_t heavy[2],
                            int64_t first_col) {
    for (int i = 0; i < 2; i++) weigh_row(&p, heavy[i], p.dtype == BERTH_F64 ? 1e12L : 1e6L);
    solve_problem(where, &p);
    for (int i = 0; i < 2; i++) {
        exchange_rows(p.a, first_col + i, heavy[i]);
        exchange_rows(p.b, first_col + i, heavy[i]);
    }
    precise x = precise_solve(p.a, p.b);
    assert_int_equal(p.report.rank, p.a.rows < p.a.cols ? p.a.rows : p.a.cols);
    assert_close(relative_error(&p, x), 0,
                 p.dtype == BERTH_F64 ? 1000 * DBL_EPSILON : 10 * FLT_EPSILON);
    free(x.data);
    free_problem(&p);
}

static void heavy_rows_cost_no_digits_wherever_they_stand(void **state) {
    static const int64_t shapes[][2] = {{4, 4}, {20, 5}, {300, 40}, {TALL, 5}, {5, 8}, {5, 40}};
    for (size_t i = 0; i < 4 * COUNT_OF(shapes); i++) {
        int64_t rows = shapes[i / 4][0];
        const int64_t places[][2] = {{0, 1}, {rows / 2, rows - 1}, {rows - 2, rows - 1}};
        for (size_t j = 0; j < COUNT_OF(places); j++)
            expect_weighted(*state, variant_of(i, shapes[i / 4], 2), places[j], 0);
    }
}

/* Such rows are how constraints are written. Even where they come first, they are no pivots for the
 * columns that they leave out. */
static void heavy_rows_with_leading_zeros_cost_no_digits(void **state) {
    static const int64_t shapes[][2] = {{30, 6}, {TALL, 6}};
    for (size_t i = 0; i < 8 * COUNT_OF(shapes); i++) {
        problem p = variant_of(i, shapes[i / 8], 1);
        const int64_t heavy[2] = {i & 4 ? 0 : p.a.rows - 2, i & 4 ? 1 : p.a.rows - 1};
        for (int j = 0; j < 4; j++) *precise_at(p.a, heavy[j & 1], j / 2) = 0;
        expect_weighted(*state, p, heavy, 2);
    }
}

/* Whole numbers up to 64, times 2 to the exponent: exact even among the subnormals. */
static void scale_column(precise matrix, int64_t col, int exponent) {
    for (int64_t row = 0; row < matrix.rows; row++)
        *precise_at(matrix, row, col) =
            ldexpl(roundl(64 * *precise_at(matrix, row, col)), exponent);
}

/* The lowest and highest exponents at which scale_column's values are exact. */
static int lowest(berth_dtype dtype) { return dtype == BERTH_F64 ? -1074 : -149; }
static int highest(berth_dtype dtype) { return dtype == BERTH_F64 ? 1017 : 121; }

/* Judges each column of X by itself, and allows for results that are subnormal or overflow. */
static void expect_each_column(const problem *p, precise expected) {
    long double share = 1000 * dtype_epsilon(p->dtype), grain = ldexpl(1, lowest(p->dtype));
    for (int64_t col = 0; col < expected.cols; col++) {
        precise column = {expected.rows, 1, precise_at(expected, 0, col)};
        for (int64_t row = 0; row < column.rows; row++)
            assert_close(*precise_at(p->x, row, col), column.data[row],
                         share * precise_norm(column) + grain);
    }
    long double residual = precise_residual(p->a, expected, p->b);
    assert_close(p->report.residual_norm, residual > DBL_MAX ? INFINITY : residual,
                 share * precise_norm(p->b) + grain * sqrtl((long double)p->b.rows));
}

/* With `repeats`, A's last column is its second last again, and the two share their weight. */
static void expect_scaled(const place *where, problem p, const int exponents[3], bool repeats) {
    precise distinct = {p.a.rows, p.a.cols - repeats, p.a.data};
    for (int64_t row = 0; row < p.a.rows && repeats; row++)
        *precise_at(p.a, row, distinct.cols) = *precise_at(p.a, row, distinct.cols - 1);
    for (int64_t col = 0; col < p.a.cols; col++) scale_column(p.a, col, exponents[0]);
    for (int64_t col = 0; col < 2; col++) scale_column(p.b, col, exponents[1 + col]);
    solve_problem(where, &p);
    assert_int_equal(p.report.rank, p.a.rows < distinct.cols ? p.a.rows : distinct.cols);

    precise spread = precise_zeros(p.a.cols, distinct.cols), x = precise_solve(distinct, p.b);
    for (int64_t row = 0; row < p.a.cols; row++)
        *precise_at(spread, row, row - (row == distinct.cols)) =
            repeats && row >= distinct.cols - 1 ? 0.5 : 1;
    precise expected = precise_product(spread, x);
    expect_each_column(&p, expected);
    free(expected.data);
    free(spread.data);
    free(x.data);
    free_problem(&p);
}

static void any_finite_scale_gives_the_answer_of_the_unscaled_problem(void **state) {
    static const int64_t shapes[][2] = {{1, 1}, {5, 5}, {60, 5}, {5, 7}, {5, 60}, {TALL, 3}};
    for (size_t i = 0; i < 4 * COUNT_OF(shapes); i++) {
        const int64_t *shape = shapes[i / 4];
        berth_dtype dtype = i & 1 ? BERTH_F32 : BERTH_F64;
        int low = lowest(dtype), high = highest(dtype);
        /* For A, and for each column of B. */
        const int exponents[][3] = {{low, low, low},        {low + 41, low + 41, low + 41},
                                    {high, high, high},     {low, low / 2, low},
                                    {high, high / 2, high}, {0, low, low},
                                    {0, high - 8, low + 9}, {low / 2, 0, low}};
        for (size_t j = 0; j < COUNT_OF(exponents); j++) {
            bool repeats = shape[0] >= shape[1] && shape[1] > 1 && (i / 2 + j) & 1;
            expect_scaled(*state, variant_of(i, shape, 2), exponents[j], repeats);
        }
    }
}

static void columns_at_both_ends_of_the_range_are_solved_together(void **state) {
    static const int64_t shapes[][2] = {{3, 3}, {TALL, 3}};
    for (size_t i = 0; i < 4 * COUNT_OF(shapes); i++) {
        problem p = variant_of(i, shapes[i / 4], 1);
        const int exponents[] = {lowest(p.dtype), 0, highest(p.dtype)};
        for (int64_t col = 0; col < 3; col++) scale_column(p.a, col, exponents[col]);
        scale_column(p.b, 0, p.dtype == BERTH_F64 ? -55 : -26);
        solve_problem(*state, &p);
        precise x = precise_solve(p.a, p.b);
        assert_int_equal(p.report.rank, 3);
        for (int64_t row = 0; row < 3; row++)
            assert_close(
                p.x.data[row], x.data[row],
                1000 * dtype_epsilon(p.dtype) * fabsl(x.data[row]) + ldexpl(1, lowest(p.dtype)));
        free(x.data);
        free_problem(&p);
    }
}

static void anything_not_finite_makes_the_residual_nan(void **state) {
    static const int64_t shapes[][2] = {{1, 1},  {4, 4},    {40, 4}, {4, 6},
                                        {4, 40}, {TALL, 3}, {3, 0}};
    static const double values[] = {NAN, INFINITY, -INFINITY};
    for (size_t i = 0; i < 16 * COUNT_OF(shapes); i++) {
        problem p = variant_of(i, shapes[i / 16], 2);
        bool in_a = i & 4 && p.a.cols, diagonal = i & 8; /* which leaves the reflectors idle */
        for (int64_t at = 0; at < p.a.rows * p.a.cols && diagonal; at++)
            p.a.data[at] = at % p.a.rows == at / p.a.rows;
        *precise_at(in_a ? p.a : p.b, p.a.rows - 1, 0) = values[i % 3];
        solve_problem(*state, &p);
        assert_close(p.report.residual_norm, NAN, 0);
        for (int64_t row = 0; row < p.x.rows; row++) {
            assert_close(*precise_at(p.x, row, 0), NAN, 0);
            assert_true(in_a ? isnan(*precise_at(p.x, row, 1))
                             : isfinite(*precise_at(p.x, row, 1)));
        }
        free_problem(&p);
    }
}

/* cuSOLVER's QR, left to itself, never ends on some of these. */
static void a_qr_is_nan_from_the_first_column_that_is_not_finite(void **state) {
    const place *where = *state;
    for (int64_t i = 0; i < 12; i++) {
        berth_dtype dtype = i & 1 ? BERTH_F32 : BERTH_F64;
        int64_t rows = TALL >> (i / 4);
        double *values = allocate_zeroed(3 * rows, sizeof *values);
        for (int64_t at = 0; at < 3 * rows; at++) values[at] = at % 3 ? (double)(at % 11) : 2;
        values[3 * rows - 2] = i & 2 ? INFINITY : NAN;
        berth_matrix *a = make_matrix(where->runtime, dtype, BERTH_COL_MAJOR, rows, 3, values);
        berth_matrix *r = make_matrix(where->runtime, dtype, BERTH_COL_MAJOR, 3, 3, NULL);
        assert_ok(berth_qr(r, NULL, a, where->flags));
        assert_close(fabs(read_element(r, 0, 0)) / sqrt((double)rows), 2,
                     1000 * dtype_epsilon(dtype));
        assert_false(isfinite(read_element(r, 1, 1)) || isfinite(read_element(r, 2, 2)));
        destroy_matrices(a, r);
        free(values);
    }
}

/* R fills so much of the memory that A is split, and no float64 panel fits beside it. */
static void a_doubtful_problem_needs_no_more_memory_than_a_plain_one(void **state) {
    for (size_t i = 0; i < 4; i++) {
        int64_t cols = i & 1 ? 140 : 100;
        const int64_t shape[] = {3 * cols, cols}, heavy[] = {cols, 3 * cols - 1};
        expect_weighted(*state, variant_of(i, shape, 2), heavy, 0);
    }
}

static void a_moderate_weight_in_a_late_panel_costs_no_digits(void **state) {
    problem p = random_problem(BERTH_F64, TALL, 5, 1);
    const int64_t heavy[] = {TALL / 2, TALL - 1};
    for (int i = 0; i < 2; i++) weigh_row(&p, heavy[i], 1e-2L); /* which leaves 10^10 */
    expect_weighted(*state, p, heavy, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(heavy_rows_cost_no_digits_wherever_they_stand),
        cmocka_unit_test(heavy_rows_with_leading_zeros_cost_no_digits),
        cmocka_unit_test(any_finite_scale_gives_the_answer_of_the_unscaled_problem),
        cmocka_unit_test(columns_at_both_ends_of_the_range_are_solved_together),
        cmocka_unit_test(anything_not_finite_makes_the_residual_nan),
        cmocka_unit_test(a_qr_is_nan_from_the_first_column_that_is_not_finite),
        cmocka_unit_test(a_doubtful_problem_needs_no_more_memory_than_a_plain_one),
        cmocka_unit_test(a_moderate_weight_in_a_late_panel_costs_no_digits),
    };
    return run_in_every_place(tests, COUNT_OF(tests), solve_limit_bytes());
}
