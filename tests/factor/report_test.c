/* The condition number and the steps in a solve's report, and a report that has room for neither.
 */
#include <math.h>

#include "factor/sweep.h"

enum { MAX_STEPS = 5 };

static berth_status call_solve(trial *t, berth_matrix *const *m, berth_flags flags) {
    return berth_solve(m[0], m[2], m[3], &t->report, flags);
}

static berth_status call_solve_reduced(trial *t, berth_matrix *const *m, berth_flags flags) {
    return berth_solve_reduced(m[0], m[2], m[3], t->specimen.rows + 10, &t->report, flags);
}

static berth_status call_solve_rcond(trial *t, berth_matrix *const *m, berth_flags flags) {
    return berth_solve_rcond(m[0], NULL, m[2], m[3], -1, &t->report, flags);
}

/* These take the problems of solve_rcond, and leave the report's size to the test. */
static const routine solves[] = {
    {.name = "solve", .output_count = 2, .operand_count = 4, .call = call_solve},
    {.name = "solve_reduced", .output_count = 2, .operand_count = 4, .call = call_solve_reduced},
    {.name = "solve_rcond", .output_count = 2, .operand_count = 4, .call = call_solve_rcond}};

static trial posed(const routine *of, specimen s) {
    trial t = plain_trial(of, s);
    t.variant = NO_VALUES;
    solve_rcond.pose(&t);
    t.report = (berth_solve_report){.size = sizeof t.report, .condition = -1, .steps = -1};
    return t;
}

typedef struct tally {
    int misses, trials, rough; /* rough: out by more than a factor of 3 */
} tally;

static void try_estimate(tally *so_far, trial t, const place *where, double condition) {
    run(&t, where);
    double factor = fmax(t.report.condition / condition, condition / t.report.condition);
    expect(&t, t.status == BERTH_OK && factor > 0 && factor < 10, "method %d estimates %g as %g %s",
           t.report.method, condition, t.report.condition, t.message);
    expect(&t, t.report.steps >= 0 && t.report.steps <= MAX_STEPS, "%lld steps",
           (long long)t.report.steps);
    so_far->misses += conclude(&t);
    so_far->trials++;
    so_far->rough += factor > 3;
}

static void assert_seldom_rough(tally all) {
    assert_int_equal(all.misses, 0);
    assert_in_range(all.rough, 0, all.trials / 10);
}

static const shape shapes[] = {{80, 8}, {12, 12}, {14, 11}, {6, 30}};

static size_t shape_count(const place *where) { return where->limit_bytes ? 1 : COUNT_OF(shapes); }

static shape shape_for(const place *where, berth_dtype dtype, size_t index) {
    return where->limit_bytes ? oversized_tall(dtype) : shapes[index];
}

/* The depths take a solve through its Gram matrix, a plain QR and the careful one. */
static void the_condition_is_seldom_out_by_a_factor_of_three(void **state) {
    static const recipe recipes[] = {
        {GRADED, 0, 0},         {GRADED, 0.2, 0}, {ONE_SMALL, 0.3, 0}, {GRADED, 0.5, 0},
        {TWO_CLUSTERS, 0.7, 0}, {GRADED, 0.2, 1}, {ONE_SMALL, 0.2, -1}};
    const place *where = *state;
    tally all = {0};
    for (size_t i = 0; i < COUNT_OF(both_dtypes) * shape_count(where); i++) {
        for (size_t j = 0; j < COUNT_OF(recipes); j++) {
            berth_dtype dtype = both_dtypes[i % 2];
            specimen s = specimen_of(dtype, shape_for(where, dtype, i / 2), recipes[j]);
            try_estimate(&all, posed(&solves[0], s), where, condition_of(s));
            if (!where->limit_bytes)
                try_estimate(&all, posed(&solves[1 + (i / 2 + j) % 2], s), where, condition_of(s));
        }
    }
    assert_seldom_rough(all);
}

/* The columns are at right angles, so scaling them would leave a condition number of 1. */
static void the_condition_is_that_of_the_unscaled_columns(void **state) {
    const place *where = *state;
    tally all = {0};
    for (size_t i = 0; i < 8; i++) {
        berth_dtype dtype = both_dtypes[i % 2];
        recipe how = {GRADED, i < 4 ? 0.4 : 1.5, 0};
        specimen s = specimen_of(dtype, shape_for(where, dtype, i / 2 % 2), how);
        trial t = posed(&solves[0], s);
        t.values[2] =
            rounded(dtype, times_u(diagonal_matrix(s.rows, s.cols, singular_values_of(s))));
        try_estimate(&all, t, where, condition_of(s));
    }
    assert_seldom_rough(all);
}

static void a_solve_that_loses_rank_reports_an_infinite_condition(void **state) {
    static const pattern patterns[] = {HALF_RANK, ZEROS};
    const place *where = *state;
    int misses = 0;
    for (size_t i = 0; i < COUNT_OF(patterns) * shape_count(where); i++) {
        berth_dtype dtype = both_dtypes[i / 2 % 2];
        trial t = posed(&solves[0], specimen_of(dtype, shape_for(where, dtype, i / 2),
                                                (recipe){patterns[i % 2], 0, 0}));
        run(&t, where);
        expect(&t, t.report.condition == INFINITY, "the condition is %g", t.report.condition);
        misses += conclude(&t);
    }
    assert_int_equal(misses, 0);
}

static berth_solve_report report_of(const place *where, const routine *of, double depth) {
    trial t = posed(of, specimen_of(BERTH_F64, shapes[0], (recipe){GRADED, depth, 0}));
    run(&t, where);
    assert_int_equal(t.status, BERTH_OK);
    assert_int_equal(conclude(&t), 0);
    return t.report;
}

static void a_worse_condition_takes_more_steps_of_refinement(void **state) {
    berth_solve_report easy = report_of(*state, &solves[0], 0),
                       hard = report_of(*state, &solves[0], 0.27);
    assert_int_equal(easy.method, BERTH_METHOD_CHOLESKY);
    assert_int_equal(hard.method, BERTH_METHOD_CHOLESKY);
    assert_in_range(hard.steps, easy.steps + 1, MAX_STEPS);
}

static void a_solve_that_is_not_refined_reports_no_steps(void **state) {
    assert_int_equal(report_of(*state, &solves[0], 0.7).steps, 0);
    assert_int_equal(report_of(*state, &solves[2], 0.27).steps, 0);
}

/* That is the report of release 0.1. */
static void a_report_that_ends_before_the_condition_is_filled_only_so_far(void **state) {
    const size_t old_size = offsetof(berth_solve_report, condition);
    int misses = 0;
    for (size_t i = 0; i < COUNT_OF(solves) * 2; i++) {
        trial t = posed(&solves[i / 2], benign(BERTH_F64, (shape){i % 2 ? 0 : 20, 4}));
        t.report = (berth_solve_report){old_size, .rank = -1, .residual_norm = -1, .condition = -1,
                                        .steps = -1};
        run(&t, *state);
        expect(&t, t.report.rank == (i % 2 ? 0 : 4) && t.report.residual_norm >= 0,
               "the report is not filled");
        expect(&t, t.report.size == old_size && t.report.condition == -1 && t.report.steps == -1,
               "the report is filled past its end");
        misses += conclude(&t);
    }
    assert_int_equal(misses, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        EVERYWHERE(the_condition_is_seldom_out_by_a_factor_of_three),
        EVERYWHERE(the_condition_is_that_of_the_unscaled_columns),
        EVERYWHERE(a_solve_that_loses_rank_reports_an_infinite_condition),
        ON_CPU_AND_GPU(a_worse_condition_takes_more_steps_of_refinement),
        ON_CPU_AND_GPU(a_solve_that_is_not_refined_reports_no_steps),
        ON_CPU_AND_GPU(a_report_that_ends_before_the_condition_is_filled_only_so_far),
    };
    return run_on_backend(tests);
}
