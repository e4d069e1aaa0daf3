/* Which singular values berth_solve_rcond drops, and the shortest solution that is left. */
#include <math.h>

#include "factor/ratios.h"
#include "factor/sweep.h"

static void expect_solution(trial *t, int64_t rank, precise x, long double condition) {
    expect(t, t->status == BERTH_OK, "%s", t->message);
    expect(t, t->report.rank == rank, "the rank is %lld, not %lld", (long long)t->report.rank,
           (long long)rank);
    long double unit =
        (long double)larger(t->specimen.rows, t->specimen.cols) * dtype_epsilon(t->specimen.dtype);
    expect_ratio(t, "the error in X", solution_ratio(minus(t->values[0], x), x, condition * unit));
}

/* B is U C, so X is V times C's first rows over the singular values that are kept. The cut lies
 * midway between two of them. */
static int try_cut(trial t, const place *where, int64_t rank) {
    pose(&t);
    precise values = singular_values_of(t.specimen), c = uniform(t.specimen.rows, t.sides, 1);
    precise y = zeros(t.specimen.cols, t.sides);
    for (int64_t col = 0; col < t.sides; col++) {
        for (int64_t i = 0; i < rank; i++)
            *precise_at(y, i, col) = *precise_at(c, i, col) / values.data[i];
    }
    long double least_kept = values.data[rank - 1];
    t.rcond =
        (double)((least_kept + (rank < values.rows ? values.data[rank] : 0)) / 2 / values.data[0]);
    t.values[3] = rounded(t.specimen.dtype, times_u(c));
    run(&t, where);
    expect_solution(&t, rank, times_v(y), powl(values.data[0] / least_kept, 2) * values.rows);
    return conclude(&t);
}

static void the_solution_is_the_shortest_for_the_values_that_are_kept(void **state) {
    static const shape shapes[] = {{8, 8}, {60, 6}, {6, 15}};
    const place *where = *state;
    generator random = {1};
    int misses = 0;
    for (size_t i = 0; i < COUNT_OF(both_dtypes) * (where->limit_bytes ? 1 : COUNT_OF(shapes));
         i++) {
        berth_dtype dtype = both_dtypes[i % 2];
        specimen s = benign(dtype, where->limit_bytes ? oversized_tall(dtype) : shapes[i / 2]);
        s.recipe.reach = 0.5 * (double)(i % 3) - 0.5;
        const int64_t ranks[] = {1, 4, smaller(s.rows, s.cols)};
        for (size_t j = 0; j < COUNT_OF(ranks); j++)
            misses += try_cut(random_trial(&solve_rcond, s, &random), where, ranks[j]);
    }
    assert_int_equal(misses, 0);
}

/* A is diagonal, so LAPACK finds its singular values exactly. B is all ones. */
static int try_diagonal(const place *where, berth_dtype dtype, double rcond, int64_t rank) {
    long double epsilon = dtype_epsilon(dtype);
    precise values = {5, 1, (long double[]){4, 1, 8 * epsilon, 2 * epsilon, 0}}, x = zeros(5, 1);
    for (int64_t i = 0; i < rank; i++) x.data[i] = 1 / values.data[i];
    trial t = plain_trial(&solve_rcond, given(dtype, (shape){5, 5}));
    t.sides = 1;
    pose(&t);
    t.values[2] = diagonal_matrix(5, 5, values);
    t.values[3] = constant(5, 1, 1);
    t.rcond = rcond;
    run(&t, where);
    expect_solution(&t, rank, x, 1);
    return conclude(&t);
}

/* A real GPU's SVD rounds even a diagonal matrix, so it gets only cuts that leave room for that. */
static void values_up_to_the_cut_count_as_zero(void **state) {
    static const struct {
        double rcond;
        int64_t rank;
        bool is_close;
    } cuts[] = {{0, 4, true},    {-1, 3, true},    {-1e-300, 3, true}, {0.24, 2, false},
                {0.25, 1, true}, {0.99, 1, false}, {1, 0, false},      {INFINITY, 0, false}};
    int misses = 0;
    for (size_t i = 0; i < COUNT_OF(cuts) * COUNT_OF(both_dtypes); i++) {
        if (cuts[i / 2].is_close && is_real_gpu(*state)) continue;
        misses += try_diagonal(*state, both_dtypes[i % 2], cuts[i / 2].rcond, cuts[i / 2].rank);
    }
    assert_int_equal(misses, 0);
}

/* The middle column was 0.1, and its mean was found one rounding off. */
static precise centred_columns(berth_dtype dtype, int64_t rows) {
    precise a = rounded(dtype, uniform(rows, 3, 2));
    for (int64_t row = 0; row < rows; row++) *precise_at(a, row, 1) = dtype_epsilon(dtype) / 16;
    return a;
}

/* The cut is NumPy's. */
static void a_centred_constant_column_is_dropped_only_by_solve_rcond(void **state) {
    const place *where = *state;
    enum { ROWS = 50 };
    for (size_t i = 0; i < COUNT_OF(both_dtypes); i++) {
        berth_dtype dtype = both_dtypes[i];
        precise columns = centred_columns(dtype, ROWS), slopes = {3, 1, (long double[]){2, 0, -3}};
        berth_matrix *a = matrix_of(where, dtype, columns),
                     *x = matrix_of(where, dtype, blank(3, 1));
        berth_matrix *b = matrix_of(where, dtype, times(columns, slopes));
        berth_solve_report report = {.size = sizeof report};
        double epsilon = dtype_epsilon(dtype);
        assert_ok(berth_solve_rcond(x, NULL, a, b, ROWS * epsilon, &report, where->flags));
        assert_int_equal(report.rank, 2);
        assert_matrix(x, ((double[]){2, 0, -3}), 100 * epsilon);
        assert_ok(berth_solve(x, a, b, &report, where->flags));
        assert_int_equal(report.rank, 3);
        destroy_matrices(x, a, b);
    }
}

static void a_right_hand_side_that_is_not_finite_spoils_only_its_own_column(void **state) {
    static const shape shapes[] = {{6, 6}, {40, 4}, {4, 9}};
    int misses = 0;
    for (size_t i = 0; i < COUNT_OF(shapes) * 2; i++) {
        trial clean = plain_trial(&solve_rcond, benign(both_dtypes[i % 2], shapes[i / 2]));
        pose(&clean);
        trial t = clean;
        t.values[3] = copy_of(clean.values[3]);
        *precise_at(t.values[3], 2, 0) = i % 3 ? INFINITY : NAN;
        run(&clean, *state);
        run(&t, *state);
        precise x = t.values[0], kept = column_of(clean.values[0], 1);
        expect(&t, are_equal(column_of(x, 0), blank(x.rows, 1)), "X's first column is not all NaN");
        expect(&t, isnan(t.report.residual_norm), "the residual is %g", t.report.residual_norm);
        expect_ratio(&t, "X's second column",
                     solution_ratio(minus(column_of(x, 1), kept), kept,
                                    condition_of(t.specimen) * dtype_epsilon(t.specimen.dtype)));
        misses += clean.misses + conclude(&t);
    }
    assert_int_equal(misses, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_CPU_AND_GPU(the_solution_is_the_shortest_for_the_values_that_are_kept),
        BY_PANELS(the_solution_is_the_shortest_for_the_values_that_are_kept),
        ON_CPU_AND_GPU(values_up_to_the_cut_count_as_zero),
        ON_CPU_AND_GPU(a_centred_constant_column_is_dropped_only_by_solve_rcond),
        ON_CPU_AND_GPU(a_right_hand_side_that_is_not_finite_spoils_only_its_own_column),
    };
    return run_on_backend(tests);
}
