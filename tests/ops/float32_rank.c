/* The rank of float32 data does not depend on how many rows it has. The sweep goes from 10^2 rows
 * to 10^7 on a real GPU, and elsewhere to 10^5, or to the count given as an argument. */
#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "ops/problem.h"

enum { COLS = 4 };

static int64_t most_rows;

void sgelsd_(const int *m, const int *n, const int *sides, float *a, const int *lda, float *b,
             const int *ldb, float *singular_values, const float *cut, int *rank, float *work,
             const int *work_count, int *integers, int *info);

static float *as_floats(precise source) {
    float *values = allocate_zeroed(source.rows * source.cols, sizeof *values);
    for (int64_t i = 0; i < source.rows * source.cols; i++) values[i] = (float)source.data[i];
    return values;
}

/* LAPACK's relative error on the problem, with its cut at the machine's precision. */
static long double sgelsd_error(const problem *p, precise expected) {
    enum { WORK_COUNT = 4096 };
    int rows = (int)p->a.rows, rank = 0, info = 0, integers[WORK_COUNT];
    float *a = as_floats(p->a), *b = as_floats(p->b), singular_values[COLS], work[WORK_COUNT];
    sgelsd_(&rows, &(int){COLS}, &(int){1}, a, &rows, b, &rows, singular_values, &(float){-1},
            &rank, work, &(int){WORK_COUNT}, integers, &info);
    assert_int_equal(info, 0);
    long double x[COLS];
    for (int row = 0; row < COLS; row++) x[row] = b[row];
    free(a);
    free(b);
    return relative_error(&(problem){.x = {COLS, 1, x}}, expected);
}

/* B = A (1, 2, ...)', plus noise up to the given size. */
static void observe(problem *p, long double noise) {
    for (int64_t row = 0; row < p->a.rows; row++) {
        p->b.data[row] *= noise;
        for (int64_t col = 0; col < p->a.cols; col++)
            p->b.data[row] += (long double)(col + 1) * *precise_at(p->a, row, col);
    }
}

/* Nearly orthogonal columns, of which one is constant, since its rounding errors add up instead of
 * cancelling. They are shrunk in geometric steps, and mixed by a reflection. */
static problem conditioned_problem(int64_t rows, double condition) {
    problem p = random_problem(BERTH_F32, rows, COLS, 1);
    long double sizes[COLS];
    for (int col = 0; col < COLS; col++) sizes[col] = powl(condition, -col / (COLS - 1.0L));
    for (int64_t row = 0; row < rows; row++) {
        long double sum = 0;
        p.a.data[row] = sqrtl(1.0L / 3);
        for (int col = 0; col < COLS; col++) sum += *precise_at(p.a, row, col) *= sizes[col];
        for (int col = 0; col < COLS; col++) *precise_at(p.a, row, col) -= 2 * sum / COLS;
    }
    observe(&p, 1 / condition);
    return p;
}

static void a_condition_up_to_1e5_keeps_its_rank_and_the_accuracy_of_sgelsd(void **state) {
    static const double conditions[] = {10, 1e2, 1e3, 1e4, 1e5};
    for (int64_t rows = 100; rows <= most_rows; rows *= 10) {
        for (size_t i = 0; i < COUNT_OF(conditions); i++) {
            problem p = conditioned_problem(rows, conditions[i]);
            solve_problem(*state, &p);
            precise x = precise_solve(p.a, p.b);
            long double error = relative_error(&p, x), peer = sgelsd_error(&p, x);
            assert_int_equal(p.report.rank, COLS);
            assert_close(error, 0, fmaxl(peer, FLT_EPSILON));
            free(x.data);
            free_problem(&p);
        }
    }
}

/* The last column is the sum of the first two, rounded. With an offset, the first is an intercept
 * and the second is far from 0. */
static problem dependent_problem(int64_t rows, bool offset) {
    problem p = random_problem(BERTH_F32, rows, COLS, 1);
    for (int64_t row = 0; row < rows; row++) {
        long double *first = precise_at(p.a, row, 0), *second = precise_at(p.a, row, 1);
        *first = offset ? 0.3F : (float)*first;
        *second = (float)(*second + 10 * offset);
        *precise_at(p.a, row, 3) = (float)(*first + *second);
    }
    observe(&p, 0);
    return p;
}

/* The shortest X that fits as (1, 2, 3, 4) does is at right angles to (1, 1, 0, -1). */
static void expect_shortest(const problem *p) {
    long double shortest[COLS] = {4.0L / 3, 7.0L / 3, 3, 11.0L / 3};
    assert_int_equal(p->report.rank, COLS - 1);
    assert_close(relative_error(p, (precise){COLS, 1, shortest}), 0, 1e-4);
}

static void a_column_that_is_the_rounded_sum_of_two_others_is_found(void **state) {
    for (int64_t rows = 100; rows <= most_rows; rows *= 10) {
        for (int offset = 0; offset <= 1; offset++) {
            problem p = dependent_problem(rows, offset);
            solve_problem(*state, &p);
            expect_shortest(&p);
            free_problem(&p);
        }
    }
}

static problem yearly_problem(int64_t rows) {
    problem p = random_problem(BERTH_F32, rows, 2, 1);
    for (int64_t row = 0; row < rows; row++) {
        p.a.data[row] = 1;
        *precise_at(p.a, row, 1) = (long double)(2018 + row % 6);
        p.b.data[row] = 3 * *precise_at(p.a, row, 1) - 6000;
    }
    return p;
}

static void a_trend_over_six_years_is_found_among_a_million_rows(void **state) {
    problem p = yearly_problem(1000000);
    solve_problem(*state, &p);
    assert_int_equal(p.report.rank, 2);
    assert_close(p.x.data[1], 3, 3 * FLT_EPSILON);
    assert_close(p.report.residual_norm, 0, 1e-3);
    free_problem(&p);
}

/* Solves by way of berth_qr's R of [A B]. */
static void solve_reduced(const place *where, problem *p) {
    int64_t rows = p->a.rows, cols = p->a.cols;
    precise both = precise_zeros(rows, cols + 1);
    for (int64_t i = 0; i < rows * both.cols; i++)
        both.data[i] = i < rows * cols ? p->a.data[i] : p->b.data[i - rows * cols];
    berth_matrix *all = round_into_matrix(where, p, both), *a = NULL, *b = NULL;
    berth_matrix *r =
        make_matrix(where->runtime, BERTH_F32, BERTH_ROW_MAJOR, both.cols, both.cols, NULL);
    berth_matrix *x = make_matrix(where->runtime, BERTH_F32, BERTH_COL_MAJOR, cols, 1, NULL);
    assert_ok(berth_qr(r, NULL, all, where->flags));
    assert_ok(berth_matrix_view(r, 0, 0, both.cols, cols, &a));
    assert_ok(berth_matrix_view(r, 0, cols, both.cols, 1, &b));
    p->report.size = sizeof p->report;
    assert_ok(berth_solve_reduced(x, a, b, rows, &p->report, where->flags));
    p->x = precise_zeros(cols, 1);
    for (int64_t row = 0; row < cols; row++) p->x.data[row] = read_element(x, row, 0);
    destroy_matrices(all, a, b, r, x);
    free(both.data);
}

static void a_problem_reduced_by_qr_has_the_rank_of_the_original(void **state) {
    problem trend = yearly_problem(most_rows), dependent = dependent_problem(most_rows, true);
    solve_reduced(*state, &trend);
    assert_int_equal(trend.report.rank, 2);
    assert_close(trend.x.data[1], 3, 1e-5);
    solve_reduced(*state, &dependent);
    expect_shortest(&dependent);
    free_problem(&trend);
    free_problem(&dependent);
}

/* A GPU with little memory takes many panels, and the same rounding recurs in each. */
static void rounding_does_not_pile_up_over_many_panels(void **state) {
    place cramped = *(const place *)*state;
    if (!cramped.limit_bytes || !backend_is("sim")) skip();
    cramped.limit_bytes = 16 << 10;
    cramped.runtime = make_runtime_for(&cramped, "");
    problem trend = yearly_problem(200000), p = conditioned_problem(200000, 100);
    solve_reduced(&cramped, &trend);
    assert_close(trend.x.data[1], 3, 1e-5);
    solve_problem(&cramped, &p);
    precise x = precise_solve(p.a, p.b);
    assert_close(relative_error(&p, x), 0, fmaxl(sgelsd_error(&p, x), FLT_EPSILON));
    free(x.data);
    free_problem(&p);
    free_problem(&trend);
    assert_ok(berth_runtime_destroy(cramped.runtime));
}

/* A second opinion in float64 would bring R to the host. */
static void a_well_conditioned_problem_is_solved_where_it_is(void **state) {
    static const int64_t shapes[][2] = {{30, 30}, {100, 100}, {120, 100}, {4000, 40}};
    const place *where = *state;
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        problem p = random_problem(BERTH_F32, shapes[i][0], shapes[i][1], 1);
        uint64_t before = read_counter(where->runtime, "bytes_to_host");
        solve_problem(where, &p);
        assert_in_range(read_counter(where->runtime, "bytes_to_host") - before, 0,
                        (uint64_t)p.x.rows * sizeof(float));
        free_problem(&p);
    }
}

int main(int count, char **arguments) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_condition_up_to_1e5_keeps_its_rank_and_the_accuracy_of_sgelsd),
        cmocka_unit_test(a_column_that_is_the_rounded_sum_of_two_others_is_found),
        cmocka_unit_test(a_trend_over_six_years_is_found_among_a_million_rows),
        cmocka_unit_test(a_problem_reduced_by_qr_has_the_rank_of_the_original),
        cmocka_unit_test(rounding_does_not_pile_up_over_many_panels),
        cmocka_unit_test(a_well_conditioned_problem_is_solved_where_it_is),
    };
    most_rows = backend_is("cuda") ? 10000000 : 100000;
    if (count > 1) most_rows = strtoll(arguments[1], NULL, 10);
    return run_in_every_place(tests, COUNT_OF(tests), solve_limit_bytes());
}
