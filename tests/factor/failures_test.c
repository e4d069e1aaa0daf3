/* A matrix that cannot be factored is a result: its outputs are marked, and nothing is tried again.
 */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "factor/sweep.h"

static const double not_finite[] = {NAN, INFINITY, -INFINITY};

static specimen square_for(const place *where, berth_dtype dtype) {
    int64_t side = is_real_gpu(where) ? 130 : 20;
    return benign(dtype, where->limit_bytes ? oversized_square(dtype) : (shape){side, side});
}

static trial posed(const routine *of, specimen s, int variant, generator *random) {
    trial t = random_trial(of, s, random);
    t.variant = variant;
    pose(&t);
    return t;
}

static int misses_naming_pivot(trial *t, const place *where, int64_t pivot) {
    run(t, where);
    expect_failure(t, BERTH_ERR_NUMERIC, "pivot ");
    const char *named = strstr(t->message, "pivot ");
    if (named) {
        char *end = NULL;
        const char *number = named + strlen("pivot ");
        expect(t, strtoll(number, &end, 10) == pivot && end > number,
               "\"%s\" does not name pivot %lld", t->message, (long long)pivot);
    }
    return conclude(t);
}

/* The first, one in the middle, or the last. */
static int64_t position(int64_t count, int which) { return (count - 1) * (which % 3) / 2; }

/* The last pivot is bad too, and must not be the one that is named. */
static void cholesky_names_the_first_pivot_that_is_not_positive(void **state) {
    generator random = {1};
    int misses = 0;
    for (int i = 0; i < 3; i++) {
        trial t = posed(&cholesky, square_for(*state, both_dtypes[i % 2]), 0, &random);
        int64_t last = t.specimen.rows - 1, pivot = position(t.specimen.rows, i);
        *precise_at(t.values[1], last, last) = -1;
        *precise_at(t.values[1], pivot, pivot) = 0;
        misses += misses_naming_pivot(&t, *state, pivot);
    }
    assert_int_equal(misses, 0);
}

/* The diagonal is all ones, and only elimination shows the zero. */
static void cholesky_refuses_a_semidefinite_matrix(void **state) {
    generator random = {2};
    specimen s = square_for(*state, BERTH_F64);
    s.recipe.pattern = IDENTITY;
    trial t = posed(&cholesky, s, 0, &random);
    *precise_at(t.values[1], s.rows - 2, 1) = 1;
    assert_int_equal(misses_naming_pivot(&t, *state, s.rows - 2), 0);
}

/* An element first spoils the pivot of its row. */
static void cholesky_names_the_pivot_that_is_not_finite(void **state) {
    generator random = {3};
    int misses = 0;
    for (int i = 0; i < 6; i++) {
        trial t = posed(&cholesky, square_for(*state, both_dtypes[i % 2]), 0, &random);
        int64_t row = position(t.specimen.rows, i + i / 3);
        *precise_at(t.values[1], row, i < 3 ? row / 3 : row) = not_finite[i % 3];
        misses += misses_naming_pivot(&t, *state, row);
    }
    assert_int_equal(misses, 0);
}

static int try_zeros_on_the_diagonal(const routine *of, int variant_count, const place *where) {
    generator random = {4};
    int misses = 0;
    for (int i = 0; i < 4; i++) {
        trial t = posed(of, square_for(where, both_dtypes[i / 2]), i % variant_count, &random);
        int64_t pivot = position(t.specimen.rows, i + 1);
        *precise_at(t.values[1], pivot, pivot) = i % 2 ? -0.0 : 0.0;
        misses += misses_naming_pivot(&t, where, pivot);
    }
    return misses;
}

static void a_triangular_solve_names_a_zero_pivot(void **state) {
    assert_int_equal(try_zeros_on_the_diagonal(&triangular_solve, UNIT, *state), 0);
}

static void an_lu_solve_names_a_zero_pivot(void **state) {
    assert_int_equal(try_zeros_on_the_diagonal(&lu_solve, lu_solve.variant_count, *state), 0);
}

static void a_unit_triangle_may_have_zeros_stored_on_its_diagonal(void **state) {
    generator random = {5};
    trial t = posed(&triangular_solve, square_for(*state, BERTH_F64), UNIT, &random);
    t.values[1] = with_diagonal(t.values[1], 0);
    run(&t, *state);
    judge(&t);
    assert_int_equal(conclude(&t), 0);
}

static void a_singular_matrix_fails_in_the_solve_after_its_lu(void **state) {
    generator random = {6};
    trial t = posed(&lu_then_solve, square_for(*state, BERTH_F64), 0, &random);
    for (int64_t row = 0; row < t.specimen.rows; row++) *precise_at(t.values[1], row, 7) = 0;
    int misses = misses_naming_pivot(&t, *state, 7);
    assert_non_null(strstr(t.message, "lu_solve"));
    assert_int_equal(misses, 0);
}

static void an_exchange_with_a_row_that_is_not_there_marks_the_solution(void **state) {
    static const double rows[] = {-1, 6, 0x1p32 + 3};
    generator random = {7};
    int misses = 0;
    for (int i = 0; i < 6; i++) {
        trial t = posed(&lu_solve, benign(BERTH_F64, (shape){6, 6}), i % 2, &random);
        t.values[2].data[2] = rows[i % 3];
        run(&t, *state);
        expect_failure(&t, BERTH_ERR_ARGUMENT, "lu_solve");
        misses += conclude(&t);
    }
    assert_int_equal(misses, 0);
}

/* Each turn takes another shape, type, variant, value, and element of the lower triangle. */
static trial spoilt(const routine *of, const place *where, int turn, generator *random) {
    static const shape shapes[] = {{40, 40}, {300, 4}, {4, 9}, {1, 1}};
    berth_dtype dtype = both_dtypes[random_below(random, 2)];
    shape size = where->limit_bytes ? oversized_tall(dtype) : shapes[turn % COUNT_OF(shapes)];
    if (of->needs_square) size.rows = size.cols;
    trial t = posed(of, benign(dtype, size), (int)random_below(random, of->variant_count), random);
    int64_t row = position(size.rows, turn + turn / 3);
    int64_t col = random_below(random, smaller(row + 1, size.cols));
    *precise_at(t.values[of->output_count], row, col) = not_finite[turn % 3];
    return t;
}

static int try_values_that_are_not_finite(const routine *of, const place *where) {
    generator random = {8};
    int misses = 0;
    for (int turn = 0; turn < (where->limit_bytes ? 3 : 12); turn++) {
        trial t = spoilt(of, where, turn, &random);
        run(&t, where);
        expect_failure(&t, BERTH_ERR_NUMERIC, of->name);
        misses += conclude(&t);
    }
    return misses;
}

static void eigh_refuses_nan_and_infinity(void **state) {
    assert_int_equal(try_values_that_are_not_finite(&eigh, *state), 0);
}

static void svd_refuses_nan_and_infinity(void **state) {
    assert_int_equal(try_values_that_are_not_finite(&svd, *state), 0);
}

static void solve_rcond_refuses_nan_and_infinity(void **state) {
    assert_int_equal(try_values_that_are_not_finite(&solve_rcond, *state), 0);
}

static bool is_finite(precise a) { return isfinite(largest_magnitude(a)); }

static void a_value_that_overflows_is_an_error(void **state) {
    const place *where = *state;
    const double huge[] = {1e308, 1e308, 1e308, 1e308};
    berth_matrix *a = make_matrix(where->runtime, BERTH_F64, BERTH_COL_MAJOR, 2, 2, huge);
    berth_matrix *b = make_matrix(where->runtime, BERTH_F64, BERTH_COL_MAJOR, 2, 1, huge);
    berth_matrix *out = make_matrix(where->runtime, BERTH_F64, BERTH_COL_MAJOR, 2, 1, NULL);
    assert_ok(berth_eigh(out, NULL, a, where->flags));
    assert_error(berth_matrix_wait(out, -1), BERTH_ERR_NUMERIC, "overflows");
    assert_ok(berth_svd(NULL, out, NULL, a, where->flags));
    assert_error(berth_matrix_wait(out, -1), BERTH_ERR_NUMERIC, "overflows");
    assert_ok(berth_solve_rcond(out, NULL, a, b, -1, NULL, where->flags));
    assert_error(berth_matrix_wait(out, -1), BERTH_ERR_NUMERIC, "overflows");
    destroy_matrices(a, b, out);
}

static void lu_and_qr_neither_hang_on_nan_and_infinity_nor_hide_them(void **state) {
    generator random = {9};
    int misses = 0;
    for (int turn = 0; turn < 24; turn++) {
        trial t = spoilt(turn < 12 ? &lu : &qr_thin, *state, turn, &random);
        run(&t, *state);
        if (t.status != BERTH_OK) expect_failure(&t, BERTH_ERR_NUMERIC, t.routine->name);
        expect(&t, !is_finite(t.values[0]) || !is_finite(t.values[1]), "the factors are finite");
        misses += conclude(&t);
    }
    assert_int_equal(misses, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        EVERYWHERE(cholesky_names_the_first_pivot_that_is_not_positive),
        EVERYWHERE(cholesky_refuses_a_semidefinite_matrix),
        EVERYWHERE(cholesky_names_the_pivot_that_is_not_finite),
        EVERYWHERE(a_triangular_solve_names_a_zero_pivot),
        EVERYWHERE(a_unit_triangle_may_have_zeros_stored_on_its_diagonal),
        ON_CPU_AND_GPU(an_lu_solve_names_a_zero_pivot),
        ON_CPU_AND_GPU(a_singular_matrix_fails_in_the_solve_after_its_lu),
        ON_CPU_AND_GPU(an_exchange_with_a_row_that_is_not_there_marks_the_solution),
        ON_CPU_AND_GPU(eigh_refuses_nan_and_infinity),
        ON_CPU_AND_GPU(svd_refuses_nan_and_infinity),
        BY_PANELS(svd_refuses_nan_and_infinity),
        ON_CPU_AND_GPU(solve_rcond_refuses_nan_and_infinity),
        BY_PANELS(solve_rcond_refuses_nan_and_infinity),
        ON_CPU_AND_GPU(lu_and_qr_neither_hang_on_nan_and_infinity_nor_hide_them),
        ON_CPU_AND_GPU(a_value_that_overflows_is_an_error),
    };
    return run_on_backend(tests);
}
