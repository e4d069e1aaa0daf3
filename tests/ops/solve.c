/* solve on any shape and rank, at any magnitude, and what it reports. */
#include <math.h>
#include <stdlib.h>

#include "ops/problem.h"

/* With its workspace, a problem of TALL rows and three columns or more is split. */
enum { TALL = 18000 };

static const berth_dtype dtypes[] = {BERTH_F64, BERTH_F32};

/* Enough for condition numbers of a few tens. A random B that is nearly all residual leaves a short
 * X, which takes up the square root of the row count. */
static long double tolerance_for(const problem *p) {
    return dtype_epsilon(p->dtype) * (500 + 10 * sqrtl((long double)p->a.rows));
}

/* Checks X, the rank and the residual, and frees `expected`. */
static void expect_answer(const problem *p, precise expected, int64_t rank) {
    assert_int_equal(p->report.rank, rank);
    assert_close(relative_error(p, expected), 0, tolerance_for(p));
    assert_close(p->report.residual_norm, precise_residual(p->a, expected, p->b),
                 tolerance_for(p) * precise_norm(p->b));
    free(expected.data);
}

/* Solves, checks and frees a problem of full rank. */
static berth_method expect_full_rank(const place *where, problem p) {
    solve_problem(where, &p);
    expect_answer(&p, precise_solve(p.a, p.b), p.a.rows < p.a.cols ? p.a.rows : p.a.cols);
    free_problem(&p);
    return p.report.method;
}

/* Each equation is three coefficients and a right-hand side. Repeating them changes no answer. */
static problem repeated_equations(berth_dtype dtype, const double (*equations)[4], int64_t count,
                                  int64_t rows) {
    problem p = {.dtype = dtype, .a = precise_zeros(rows, 3), .b = precise_zeros(rows, 1)};
    for (int64_t row = 0; row < rows; row++) {
        for (int64_t col = 0; col < 3; col++)
            *precise_at(p.a, row, col) = equations[row % count][col];
        p.b.data[row] = equations[row % count][3];
    }
    return p;
}

static void expect_shortest(const place *where, const double (*equations)[4], int64_t count,
                            const long double x[3], int64_t rank) {
    for (int i = 0; i < 4; i++) {
        problem p = repeated_equations(dtypes[i & 1], equations, count, i & 2 ? TALL : count);
        solve_problem(where, &p);
        assert_int_equal(p.report.rank, rank);
        for (int row = 0; row < 3; row++)
            assert_close(p.x.data[row], x[row], rank ? tolerance_for(&p) : 0);
        assert_close(p.report.residual_norm, rank ? 0 : precise_norm(p.b),
                     tolerance_for(&p) * precise_norm(p.b));
        free_problem(&p);
    }
}

static void a_singular_square_gives_the_shortest_solution(void **state) {
    static const double equations[][4] = {{1, 2, 3, 1}, {4, 5, 6, 4}, {7, 8, 9, 7}};
    expect_shortest(*state, equations, 3, (long double[]){5.0L / 6, 1.0L / 3, -1.0L / 6}, 2);
}

static void a_wide_system_gives_the_shortest_solution(void **state) {
    static const double equations[][4] = {{1, 0, 1, 1}, {0, 1, 1, 1}};
    expect_shortest(*state, equations, 2, (long double[]){1.0L / 3, 1.0L / 3, 2.0L / 3}, 2);
}

static void a_matrix_of_zeros_gives_zeros_and_rank_0(void **state) {
    static const double equations[][4] = {{0, 0, 0, 1}, {0, 0, 0, -2}, {0, 0, 0, 2}};
    for (int64_t count = 1; count <= 3; count += 2)
        expect_shortest(*state, equations, count, (long double[]){0, 0, 0}, 0);
}

static void a_matrix_that_is_not_finite_gives_nan(void **state) {
    static const int64_t shapes[][2] = {{1, 1}, {3, 3}, {40, 5}, {5, 40}, {TALL, 4}};
    for (size_t i = 0; i < 8 * COUNT_OF(shapes); i++) {
        problem p = random_problem(dtypes[i & 1], shapes[i / 8][0], shapes[i / 8][1], 2);
        p.a.data[i & 2 ? p.a.rows * p.a.cols - 1 : 0] = i & 4 ? INFINITY : NAN;
        solve_problem(*state, &p);
        for (int64_t at = 0; at < p.x.rows * p.x.cols; at++) assert_close(p.x.data[at], NAN, 0);
        free_problem(&p);
    }
}

static void a_nan_in_one_right_hand_side_spoils_no_other(void **state) {
    static const int64_t shapes[][2] = {{7, 5}, {40, 5}, {5, 40}, {TALL, 4}};
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        problem p = random_problem(BERTH_F64, shapes[i][0], shapes[i][1], 2);
        *precise_at(p.b, 1, 1) = NAN;
        solve_problem(*state, &p);
        precise first = precise_solve(p.a, (precise){p.b.rows, 1, p.b.data});
        assert_close(relative_error(&p, first), 0, tolerance_for(&p));
        assert_close(*precise_at(p.x, 0, 1), NAN, 0);
        free(first.data);
        free_problem(&p);
    }
}

static void any_shape_is_solved_with_its_rank_and_residual(void **state) {
    static const int64_t shapes[][3] = {{1, 1, 1},   {9, 1, 2},   {1, 9, 2},    {4, 4, 1},
                                        {30, 20, 3}, {20, 30, 3}, {300, 20, 1}, {20, 300, 4},
                                        {50, 6, 60}, {TALL, 5, 3}};
    for (size_t i = 0; i < 2 * COUNT_OF(shapes); i++) {
        const int64_t *size = shapes[i / 2];
        expect_full_rank(*state, random_problem(dtypes[i % 2], size[0], size[1], size[2]));
    }
}

static void an_empty_problem_has_rank_0_and_all_of_b_as_residual(void **state) {
    for (int64_t rows = 0; rows <= 3; rows += 3) {
        problem p = random_problem(BERTH_F64, rows, 3 - rows, 2);
        solve_problem(*state, &p);
        assert_int_equal(p.report.rank, 0);
        assert_close(p.report.residual_norm, precise_norm(p.b), 1e-14);
        assert_close(precise_norm(p.x), 0, 0);
        free_problem(&p);
    }
}

static void a_problem_several_times_the_memory_limit_is_solved(void **state) {
    const place *where = *state;
    for (int i = 0; i < 2; i++) {
        int64_t rows = (int64_t)(3 * solve_limit_bytes() / element_bytes(dtypes[i]) / 12) + 1;
        berth_method method = expect_full_rank(where, random_problem(dtypes[i], rows, 9, 3));
        assert_int_equal(method, BERTH_METHOD_CHOLESKY);
    }
}

static void cholesky_serves_only_where_one_side_is_twice_the_other(void **state) {
    assert_int_equal(expect_full_rank(*state, random_problem(BERTH_F64, 40, 20, 2)),
                     BERTH_METHOD_CHOLESKY);
    assert_int_equal(expect_full_rank(*state, random_problem(BERTH_F64, 20, 40, 2)),
                     BERTH_METHOD_CHOLESKY);
    assert_int_equal(expect_full_rank(*state, random_problem(BERTH_F32, 200, 10, 1)),
                     BERTH_METHOD_CHOLESKY);
    assert_int_equal(expect_full_rank(*state, random_problem(BERTH_F64, 39, 20, 2)),
                     BERTH_METHOD_QR);
    assert_int_equal(expect_full_rank(*state, random_problem(BERTH_F64, 20, 39, 2)),
                     BERTH_METHOD_SVD);
}

static void nearly_equal_columns_are_left_to_qr(void **state) {
    problem p = random_problem(BERTH_F64, 200, 6, 1);
    for (int64_t row = 0; row < p.a.rows; row++) {
        *precise_at(p.a, row, 5) = *precise_at(p.a, row, 0) + 1e-9 * *precise_at(p.a, row, 5);
    }
    solve_problem(*state, &p);
    assert_int_equal(p.report.method, BERTH_METHOD_QR);
    assert_int_equal(p.report.rank, 6);
    free_problem(&p);
}

/* In float32 the Gram matrix of so many rows rounds to one that is not singular. */
static void a_constant_column_beside_an_intercept_is_found_among_a_million_rows(void **state) {
    enum { ROWS = 1000000 };
    place alone = *(const place *)*state;
    if (alone.limit_bytes) skip();
    berth_runtime *runtime = make_runtime_for(&alone, "THREADS=1");
    berth_matrix *a, *b, *x, *second;
    assert_ok(berth_matrix_create(runtime, BERTH_F32, BERTH_COL_MAJOR, ROWS, 2, &a));
    assert_ok(berth_matrix_create(runtime, BERTH_F32, BERTH_COL_MAJOR, ROWS, 1, &b));
    assert_ok(berth_matrix_create(runtime, BERTH_F32, BERTH_COL_MAJOR, 2, 1, &x));
    assert_ok(berth_matrix_view(a, 0, 1, ROWS, 1, &second));
    assert_ok(berth_fill(a, 1, alone.flags));
    assert_ok(berth_fill(b, 1, alone.flags));
    const double constants[] = {2.70894, 0.3, 1.1, 0.013};
    for (size_t i = 0; i < COUNT_OF(constants); i++) {
        berth_solve_report report = {.size = sizeof report};
        double intercept = 0;
        assert_ok(berth_fill(second, constants[i], alone.flags));
        assert_ok(berth_solve(x, a, b, &report, alone.flags));
        assert_int_equal(report.rank, 1);
        assert_ok(berth_matrix_get(x, 0, 0, &intercept));
        assert_close(intercept, 1 / (1 + constants[i] * constants[i]), 1e-3);
    }
    destroy_matrices(a, b, x, second);
    assert_ok(berth_runtime_destroy(runtime));
}

static void the_solve_option_can_demand_qr(void **state) {
    place only_qr = *(const place *)*state;
    only_qr.runtime = make_runtime_for(&only_qr, "SOLVE=qr");
    for (int i = 0; i < 2; i++) {
        assert_int_equal(expect_full_rank(&only_qr, random_problem(dtypes[i], 200, 10, 2)),
                         BERTH_METHOD_QR);
        assert_int_equal(expect_full_rank(&only_qr, random_problem(dtypes[i], 10, 200, 2)),
                         BERTH_METHOD_SVD);
    }
    assert_ok(berth_runtime_destroy(only_qr.runtime));
}

/* Small whole numbers, so that a product of two such matrices is exact in either type. */
static precise random_whole(generator *random, int64_t rows, int64_t cols) {
    precise matrix = random_precise(random, rows, cols);
    for (int64_t i = 0; i < rows * cols; i++) matrix.data[i] = roundl(9 * matrix.data[i]);
    return matrix;
}

/* A is a random tall matrix times the wide `mixing`, both of full rank. Its pseudo-inverse is then
 * the product of theirs. */
static void expect_deficient(const place *where, berth_dtype dtype, int64_t rows, precise mixing) {
    generator random = {(uint64_t)rows};
    precise basis = random_whole(&random, rows, mixing.rows);
    problem p = {
        .dtype = dtype, .a = precise_product(basis, mixing), .b = random_precise(&random, rows, 2)};
    solve_problem(where, &p);
    precise in_basis = precise_solve(basis, p.b);
    expect_answer(&p, precise_solve(mixing, in_basis), mixing.rows);
    assert_int_equal(p.report.method, BERTH_METHOD_SVD);
    free(in_basis.data);
    free(basis.data);
    free_problem(&p);
}

static void any_rank_gives_the_shortest_solution(void **state) {
    static const int64_t shapes[][3] = {{5, 5, 1},   {12, 12, 7}, {60, 10, 4},
                                        {10, 60, 4}, {9, 14, 5},  {TALL, 6, 3}};
    generator random = {2};
    for (size_t i = 0; i < 2 * COUNT_OF(shapes); i++) {
        const int64_t *size = shapes[i / 2];
        precise mixing = random_whole(&random, size[2], size[1]);
        expect_deficient(*state, dtypes[i % 2], size[0], mixing);
        free(mixing.data);
    }
}

/* Column 5 is column 1 times a factor. Unequal lengths tell shortest from shortest once scaled. */
static void a_repeated_or_zero_column_shares_the_weight_by_length(void **state) {
    static const long double factors[] = {1, -16, 0};
    for (size_t i = 0; i < 4 * COUNT_OF(factors); i++) {
        precise mixing = precise_zeros(5, 6);
        for (int64_t j = 0; j < 5; j++) *precise_at(mixing, j, j) = 1;
        *precise_at(mixing, 1, 5) = factors[i / 4];
        expect_deficient(*state, dtypes[i & 1], i & 2 ? TALL : 50, mixing);
        free(mixing.data);
    }
}

/* Scaling by powers of two is exact, so undoing it must give the well-scaled problem's answer. */
static void badly_scaled_columns_cost_no_rank_and_no_digits(void **state) {
    static const int64_t heights[] = {9, 200, TALL};
    static const int exponents[] = {0, 8, -8, 3, -5, 1};
    for (size_t i = 0; i < 2 * COUNT_OF(heights); i++) {
        problem p = random_problem(dtypes[i % 2], heights[i / 2], COUNT_OF(exponents), 1);
        int stretch = p.dtype == BERTH_F64 ? 40 : 5;
        for (int64_t at = 0; at < p.a.rows * p.a.cols; at++)
            p.a.data[at] = ldexpl(p.a.data[at], stretch * exponents[at / p.a.rows]);
        solve_problem(*state, &p);
        for (int64_t at = 0; at < p.a.rows * p.a.cols; at++)
            p.a.data[at] = ldexpl(p.a.data[at], -stretch * exponents[at / p.a.rows]);
        for (int64_t row = 0; row < p.x.rows; row++)
            p.x.data[row] = ldexpl(p.x.data[row], stretch * exponents[row]);
        expect_answer(&p, precise_solve(p.a, p.b), p.a.cols);
        free_problem(&p);
    }
}

static void scale(precise matrix, long double factor) {
    for (int64_t i = 0; i < matrix.rows * matrix.cols; i++) matrix.data[i] *= factor;
}

static void magnitudes_whose_squares_overflow_or_vanish_are_solved(void **state) {
    static const int64_t shapes[][2] = {{7, 5}, {60, 5}, {5, 60}, {TALL, 3}};
    /* For A and B, as powers of the extreme. At -0.8 the squares are subnormal; in the last, only
     * the products of A with B vanish. */
    static const double powers[][2] = {{1, 1}, {-1, -1}, {1, 0},       {-1, 0},
                                       {0, 1}, {0, -1},  {-0.8, -0.8}, {-0.65, -1}};
    for (size_t i = 0; i < 2 * COUNT_OF(shapes); i++) {
        for (size_t j = 0; j < COUNT_OF(powers); j++) {
            problem p = random_problem(dtypes[i % 2], shapes[i / 2][0], shapes[i / 2][1], 1);
            long double extreme = p.dtype == BERTH_F64 ? 1e200L : 1e27L;
            scale(p.a, powl(extreme, powers[j][0]));
            scale(p.b, powl(extreme, powers[j][1]));
            expect_full_rank(*state, p);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_singular_square_gives_the_shortest_solution),
        cmocka_unit_test(a_wide_system_gives_the_shortest_solution),
        cmocka_unit_test(a_matrix_of_zeros_gives_zeros_and_rank_0),
        cmocka_unit_test(a_matrix_that_is_not_finite_gives_nan),
        cmocka_unit_test(a_nan_in_one_right_hand_side_spoils_no_other),
        cmocka_unit_test(any_shape_is_solved_with_its_rank_and_residual),
        cmocka_unit_test(an_empty_problem_has_rank_0_and_all_of_b_as_residual),
        cmocka_unit_test(a_problem_several_times_the_memory_limit_is_solved),
        cmocka_unit_test(cholesky_serves_only_where_one_side_is_twice_the_other),
        cmocka_unit_test(nearly_equal_columns_are_left_to_qr),
        cmocka_unit_test(a_constant_column_beside_an_intercept_is_found_among_a_million_rows),
        cmocka_unit_test(the_solve_option_can_demand_qr),
        cmocka_unit_test(any_rank_gives_the_shortest_solution),
        cmocka_unit_test(a_repeated_or_zero_column_shares_the_weight_by_length),
        cmocka_unit_test(badly_scaled_columns_cost_no_rank_and_no_digits),
        cmocka_unit_test(magnitudes_whose_squares_overflow_or_vanish_are_solved),
    };
    return run_in_every_place(tests, COUNT_OF(tests), solve_limit_bytes());
}
