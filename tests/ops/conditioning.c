/* A seeded sweep of condition numbers k and residuals r. Against a solution in long double, solve's
 * relative error is at most 10 eps (k + k^2 |r| / (|A| |x|)), whichever method it chose. The
 * reference obeys the same law with an eps at least 2048 times smaller. */
#include <math.h>
#include <stdlib.h>

#include "ops/problem.h"

typedef struct setting {
    berth_dtype dtype;
    int64_t rows, cols;
    double condition;
    double residual; /* its length; A has norm 1, and x is about that long */
    bool graded;     /* singular values in geometric steps, or else only the last is small */
} setting;

enum { MIXING_REFLECTIONS = 3 };

/* Multiplies the columns of both matrices by one random orthogonal matrix. */
static void mix_rows(generator *random, precise first, precise second) {
    for (int i = 0; i < MIXING_REFLECTIONS; i++) {
        precise vector = random_precise(random, first.rows, 1);
        vector.data[0] = 1;
        long double tau = 2 / powl(precise_norm(vector), 2);
        for (int64_t col = 0; col < first.cols + second.cols; col++) {
            long double *column = col < first.cols ? precise_at(first, 0, col)
                                                   : precise_at(second, 0, col - first.cols);
            precise_reflect(column, vector.data, tau, 0, first.rows);
        }
        free(vector.data);
    }
}

/* A = U S V' and b = A x + r, where r is at right angles to the columns of A. */
static problem make_problem(generator *random, setting s) {
    int64_t rank = s.rows < s.cols ? s.rows : s.cols;
    precise v = precise_zeros(s.cols, rank);
    for (int64_t i = 0; i < rank; i++) *precise_at(v, i, i) = 1;
    mix_rows(random, v, (precise){0});
    problem p = {.dtype = s.dtype,
                 .a = precise_zeros(s.rows, s.cols),
                 .b = random_precise(random, s.rows, 1)};
    long double outside = precise_norm((precise){s.rows - rank, 1, p.b.data + rank});
    for (int64_t i = rank; i < s.rows; i++) p.b.data[i] *= s.residual / outside;
    for (int64_t i = 0; i < rank; i++) {
        long double depth = s.graded ? (long double)i / (rank - 1) : i == rank - 1;
        long double singular_value = powl(s.condition, -depth);
        p.b.data[i] *= singular_value;
        for (int64_t col = 0; col < s.cols; col++)
            *precise_at(p.a, i, col) = singular_value * *precise_at(v, col, i);
    }
    mix_rows(random, p.a, p.b);
    free(v.data);
    return p;
}

/* How much of its allowance the answer uses. Where the rank was cut, the residual may grow by what
 * the dropped singular values held; and a cut far from the type's limit is itself wrong. */
static long double share_of_bound(const problem *p, setting s) {
    long double epsilon = dtype_epsilon(s.dtype);
    precise x = precise_solve(p->a, p->b);
    long double length = precise_norm(x);
    long double residual = precise_residual(p->a, x, p->b);
    long double error = relative_error(p, x);
    free(x.data);
    if (p->report.rank == (s.rows < s.cols ? s.rows : s.cols)) {
        return error / (10 * epsilon * s.condition * (1 + s.condition * residual / length));
    }
    long double cut = 4 * sqrtl((long double)(s.rows > s.cols ? s.rows : s.cols)) * epsilon;
    if (s.condition * cut < 0.1) return INFINITY;
    long double excess = precise_residual(p->a, p->x, p->b) - residual;
    return excess / (10 * cut * (length + precise_norm(p->b)));
}

static bool is_within_bound(const place *where, generator *random, setting s) {
    problem p = make_problem(random, s);
    solve_problem(where, &p);
    long double share = share_of_bound(&p, s);
    free_problem(&p);
    if (share <= 1) return true;
    print_message(
        "%s %dx%d, condition %.1e%s, residual %g: method %d, rank %d, %.3Lg times the bound\n",
        s.dtype == BERTH_F64 ? "f64" : "f32", (int)s.rows, (int)s.cols, s.condition,
        s.graded ? " graded" : "", s.residual, p.report.method, (int)p.report.rank, share);
    return false;
}

/* Each condition number gets `repeats` problems, which take turns at the residuals and spectra. */
static void sweep(const place *where, int64_t rows, int64_t cols, int steps_a_decade, int repeats) {
    static const double residuals[] = {0, 1e-6, 1};
    static const struct {
        berth_dtype dtype;
        int decades;
    } ranges[] = {{BERTH_F64, 14}, {BERTH_F32, 7}};
    generator random = {(uint64_t)(rows * cols)};
    int misses = 0;
    for (size_t r = 0; r < COUNT_OF(ranges); r++) {
        for (int i = 0; i < (ranges[r].decades * steps_a_decade + 1) * repeats; i++) {
            int step = i / repeats;
            setting s = {ranges[r].dtype,  rows, cols, pow(10, (double)step / steps_a_decade),
                         residuals[i % 3], i % 2};
            misses += !is_within_bound(where, &random, s);
        }
    }
    assert_int_equal(misses, 0);
}

static void tall_problems_meet_the_bound(void **state) { sweep(*state, 200, 12, 4, 6); }

static void nearly_square_problems_meet_the_bound(void **state) { sweep(*state, 24, 20, 1, 6); }

static void wide_problems_meet_the_bound(void **state) { sweep(*state, 10, 60, 2, 2); }

static void problems_tall_enough_to_split_meet_the_bound(void **state) {
    sweep(*state, 12001, 6, 1, 3);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tall_problems_meet_the_bound),
        cmocka_unit_test(nearly_square_problems_meet_the_bound),
        cmocka_unit_test(wide_problems_meet_the_bound),
        cmocka_unit_test(problems_tall_enough_to_split_meet_the_bound),
    };
    return run_in_every_place(tests, COUNT_OF(tests), solve_limit_bytes());
}
