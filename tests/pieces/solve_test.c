/* Least squares on a matrix that lies across several places. */
#include <math.h>

#include "ops/problem.h"
#include "pieces/fixture.h"

enum { COLS = 6, SIDES = 2 };

static problem problem_for(const spread *where, form kind) {
    int64_t rows = rows_for(where->x_bytes, kind, COLS + SIDES);
    problem p = random_problem(kind.dtype, rows, COLS, SIDES);
    p.layout = kind.layout;
    return p;
}

/* As solve_problem, and checks who took part. */
static void solve_spread(const spread *where, problem *p) {
    const place anywhere = {.runtime = where->on.runtime};
    berth_matrix *a = round_into_matrix(&anywhere, p, p->a);
    berth_matrix *b = round_into_matrix(&anywhere, p, p->b);
    berth_matrix *x = make_matrix(anywhere.runtime, p->dtype, p->layout, COLS, SIDES, NULL);
    fill_constant(x, 7);
    if (where->has_cpu) deal_out(where, a);
    p->report = (berth_solve_report){.size = sizeof p->report, .rank = -1, .residual_norm = -1};
    assert_ok(berth_solve(x, a, b, &p->report, where->flags));
    check_spread(where, x);
    p->x = precise_zeros(COLS, SIDES);
    for (int i = 0; i < COLS * SIDES; i++) p->x.data[i] = read_element(x, i % COLS, i / COLS);
    destroy_matrices(x, a, b);
}

/* As in tests/ops/solve.c. */
static long double tolerance_for(const problem *p) {
    return dtype_epsilon(p->dtype) * (500 + 10 * sqrtl((long double)p->a.rows));
}

/* Checks X, the rank and the residual, and frees the problem and `expected`. */
static void expect_answer(problem *p, precise expected, int64_t rank, long double tolerance) {
    assert_int_equal(p->report.rank, rank);
    assert_close(relative_error(p, expected), 0, tolerance);
    assert_close(p->report.residual_norm, precise_residual(p->a, expected, p->b),
                 tolerance_for(p) * precise_norm(p->b));
    free(expected.data);
    free_problem(p);
}

/* The machines take the forms in turn, and each test begins with the next. A solve has so much
 * arithmetic that the CPU needs several threads to be given a part. */
static void for_each_spread(const char *settings, void (*check)(const spread *, problem)) {
    static int first_form;
    char all[64];
    snprintf(all, sizeof all, "THREADS=%d %s", strstr(settings, "qr") ? 8 : 4, settings);
    for (int i = 0; i < spread_count(); i++) {
        spread where = open_spread(i, all);
        check(&where, problem_for(&where, form_at(first_form + i)));
        close_spread(&where);
    }
    first_form++;
}

static void expect_method(const spread *where, problem p, berth_method method) {
    solve_spread(where, &p);
    assert_int_equal(p.report.method, method);
    expect_answer(&p, precise_solve(p.a, p.b), COLS, tolerance_for(&p));
}

static void check_cholesky(const spread *where, problem p) {
    expect_method(where, p, BERTH_METHOD_CHOLESKY);
}

static void check_qr(const spread *where, problem p) { expect_method(where, p, BERTH_METHOD_QR); }

static void a_well_conditioned_problem_is_solved_the_fast_way(void **state) {
    (void)state;
    for_each_spread("", check_cholesky);
}

static void the_option_asks_for_qr(void **state) {
    (void)state;
    for_each_spread("SOLVE=qr", check_qr);
}

/* Two columns nearly agree, and B is nearly in the range, so a stable method loses only κ. */
static void check_ill_conditioned(const spread *where, problem p) {
    long double gap = p.dtype == BERTH_F64 ? 1e-9L : 1e-4L;
    for (int64_t row = 0; row < p.a.rows; row++) {
        *precise_at(p.a, row, 1) = *precise_at(p.a, row, 0) + gap * *precise_at(p.a, row, 1);
        for (int64_t side = 0; side < SIDES; side++) {
            long double *b = precise_at(p.b, row, side);
            *b *= gap;
            for (int64_t col = 0; col < COLS; col++)
                *b += (long double)(col + side + 1) * *precise_at(p.a, row, col);
        }
    }
    solve_spread(where, &p);
    assert_int_not_equal(p.report.method, BERTH_METHOD_CHOLESKY);
    expect_answer(&p, precise_solve(p.a, p.b), COLS, 100 * dtype_epsilon(p.dtype) / gap);
}

static void an_ill_conditioned_problem_gets_a_qr(void **state) {
    (void)state;
    for_each_spread("", check_ill_conditioned);
}

/* The last column repeats the one before, and the shortest answer shares their weight. */
static void check_rank_deficient(const spread *where, problem p) {
    precise distinct = {p.a.rows, COLS - 1, p.a.data};
    for (int64_t row = 0; row < p.a.rows; row++)
        *precise_at(p.a, row, COLS - 1) = *precise_at(p.a, row, COLS - 2);
    solve_spread(where, &p);
    assert_int_equal(p.report.method, BERTH_METHOD_SVD);
    precise x = precise_solve(distinct, p.b), expected = precise_zeros(COLS, SIDES);
    for (int64_t side = 0; side < SIDES; side++)
        for (int64_t col = 0; col < COLS; col++)
            *precise_at(expected, col, side) =
                col < COLS - 2 ? *precise_at(x, col, side) : *precise_at(x, COLS - 2, side) / 2;
    free(x.data);
    expect_answer(&p, expected, COLS - 1, tolerance_for(&p));
}

static void a_rank_deficient_problem_gets_its_shortest_solution(void **state) {
    (void)state;
    for_each_spread("", check_rank_deficient);
}

/* As with a sorted factor: each column is zero but for some rows, at a scale of its own. */
static void check_deficient_bands(const spread *where, problem p) {
    for (int64_t col = 0; col < COLS; col++)
        for (int64_t row = 0; row < p.a.rows; row++)
            *precise_at(p.a, row, col) *= row * COLS / p.a.rows == col ? col + 1 : 0;
    expect_method(where, p, BERTH_METHOD_QR);
}

static void bands_that_each_lack_rank_have_it_together(void **state) {
    (void)state;
    for_each_spread("SOLVE=qr", check_deficient_bands);
}

static void check_bad_a(const spread *where, problem p) {
    bool is_double = p.dtype == BERTH_F64;
    *precise_at(p.a, is_double ? p.a.rows - 1 : p.a.rows / 3, 2) = is_double ? NAN : INFINITY;
    solve_spread(where, &p);
    for (int i = 0; i < COLS * SIDES; i++) assert_close(p.x.data[i], NAN, 0);
    assert_close(p.report.residual_norm, NAN, 0);
    free_problem(&p);
}

static void one_element_of_a_that_is_not_finite_gives_nan(void **state) {
    (void)state;
    for_each_spread("", check_bad_a);
}

static void check_bad_b(const spread *where, problem p) {
    *precise_at(p.b, p.dtype == BERTH_F64 ? 1 : p.b.rows - 1, 1) = NAN;
    solve_spread(where, &p);
    precise first = precise_solve(p.a, (precise){p.b.rows, 1, p.b.data});
    assert_close(relative_error(&p, first), 0, tolerance_for(&p));
    for (int col = 0; col < COLS; col++) assert_close(*precise_at(p.x, col, 1), NAN, 0);
    assert_close(p.report.residual_norm, NAN, 0);
    assert_int_equal(p.report.rank, COLS);
    free(first.data);
    free_problem(&p);
}

static void a_nan_in_one_right_hand_side_spoils_no_other(void **state) {
    (void)state;
    for_each_spread("", check_bad_b);
}

/* Whole numbers up to 64, times 2 to the exponent: exact even among the subnormals. */
static void scale_rows(precise matrix, int64_t first, int64_t end, int exponent) {
    long double factor = ldexpl(1, exponent);
    for (int64_t col = 0; col < matrix.cols; col++)
        for (int64_t row = first; row < end; row++)
            *precise_at(matrix, row, col) = (int)(64 * *precise_at(matrix, row, col)) * factor;
}

static void expect_scaled(const spread *where, problem p, int upper_exponent, int lower_exponent) {
    int64_t middle = p.a.rows / 2;
    scale_rows(p.a, 0, middle, upper_exponent);
    scale_rows(p.b, 0, middle, upper_exponent);
    scale_rows(p.a, middle, p.a.rows, lower_exponent);
    scale_rows(p.b, middle, p.a.rows, lower_exponent);
    solve_spread(where, &p);
    expect_answer(&p, precise_solve(p.a, p.b), COLS, tolerance_for(&p));
}

static int tiny(const problem *p) { return p->dtype == BERTH_F64 ? -1030 : -149; }
static int huge(const problem *p) { return p->dtype == BERTH_F64 ? 1005 : 121; }

static void check_tiny(const spread *where, problem p) {
    expect_scaled(where, p, tiny(&p), tiny(&p));
}

static void check_huge(const spread *where, problem p) {
    expect_scaled(where, p, huge(&p), huge(&p));
}

static void check_both_ends(const spread *where, problem p) {
    bool rises = p.layout == BERTH_COL_MAJOR;
    expect_scaled(where, p, rises ? tiny(&p) : huge(&p), rises ? huge(&p) : tiny(&p));
}

static void any_finite_scale_gives_the_answer_of_the_unscaled_problem(void **state) {
    (void)state;
    for_each_spread("", check_tiny);
    for_each_spread("", check_huge);
}

static void bands_at_both_ends_of_the_range_are_merged(void **state) {
    (void)state;
    for_each_spread("", check_both_ends);
}

/* With no report, and from a matrix that exists only on the GPUs. It is wide, so that the residual,
 * which passes through the host, is small beside it. */
static void a_second_fast_solve_moves_nothing_of_a(void **state) {
    (void)state;
    enum { WIDTH = 128 };
    for (int i = 0; i < FORM_COUNT; i += 3) {
        rig on = open_rig(2, 8 * MIB, NULL);
        int64_t rows = rows_for(0.64 * (double)on.total_bytes, form_at(i), WIDTH);
        known a = known_integers(&on, form_at(i), rows, WIDTH, 1);
        known b = known_zeros(&on, form_at(i), rows, 1), x = known_zeros(&on, form_at(i), WIDTH, 1);
        for (int col = 0; col < WIDTH; col++) x.values[col] = col % 3 - 1;
        for (int64_t at = 0; at < rows * WIDTH; at++)
            b.values[at / WIDTH] += 2 * a.values[at] * x.values[at % WIDTH];
        known_publish(&b);
        assert_ok(berth_binary_scalar(a.matrix, a.matrix, BERTH_MUL, 2, BERTH_FORCE_GPU));
        uint64_t before = 0;
        for (int turn = 0; turn < 2; turn++) {
            before = moved_bytes(&on);
            assert_ok(berth_solve(x.matrix, a.matrix, b.matrix, NULL, BERTH_FORCE_GPU));
            assert_matrix(x.matrix, x.values, 1000 * dtype_epsilon(x.kind.dtype));
            check_every_context_worked(&on, x.matrix);
        }
        assert_in_range(moved_bytes(&on) - before, 0, known_bytes(&a) / 8);
        known_free(&a);
        known_free(&b);
        known_free(&x);
        close_rig(&on);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_well_conditioned_problem_is_solved_the_fast_way),
        cmocka_unit_test(the_option_asks_for_qr),
        cmocka_unit_test(an_ill_conditioned_problem_gets_a_qr),
        cmocka_unit_test(a_rank_deficient_problem_gets_its_shortest_solution),
        cmocka_unit_test(bands_that_each_lack_rank_have_it_together),
        cmocka_unit_test(one_element_of_a_that_is_not_finite_gives_nan),
        cmocka_unit_test(a_nan_in_one_right_hand_side_spoils_no_other),
        cmocka_unit_test(any_finite_scale_gives_the_answer_of_the_unscaled_problem),
        cmocka_unit_test(bands_at_both_ends_of_the_range_are_merged),
        cmocka_unit_test(a_second_fast_solve_moves_nothing_of_a),
    };
    return run_on_backend(tests);
}
