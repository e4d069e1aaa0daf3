/* Cholesky, LU, and the solves with triangular factors. What a call must not read is NaN. */
#include <math.h>

#include "factor/ratios.h"
#include "factor/routines.h"

enum { SEED_OF_X = 11, SEED_OF_L, SEED_OF_PIVOTS };

static berth_trans trans_of(const trial *t) {
    return t->variant & TRANSPOSED ? BERTH_TRANS : BERTH_NO_TRANS;
}

static precise op(const trial *t, precise a) { return t->variant & TRANSPOSED ? transposed(a) : a; }

/* As in LAPACK's tests, B follows from an X of ordinary size. */
static precise some_solution(const trial *t) {
    return uniform(t->specimen.rows, t->sides, SEED_OF_X);
}

/* X is the first operand, and B the last. */
static void pose_system(trial *t, precise b) {
    t->values[0] = blank(b.rows, b.cols);
    t->values[t->routine->operand_count - 1] = rounded(t->specimen.dtype, b);
}

static void judge_system(trial *t, precise a_times_x, long double norm_of_a) {
    precise residual = minus(t->values[t->routine->operand_count - 1], a_times_x);
    expect_ratio(
        t, "B - AX",
        solution_ratio(residual, t->values[0], norm_of_a * unit_roundoff(t->specimen.dtype)));
}

static void judge_solve(trial *t, precise a) { judge_system(t, times(a, t->values[0]), norm_1(a)); }

static void pose_cholesky(trial *t) {
    t->values[0] = blank(t->specimen.rows, t->specimen.rows);
    t->values[1] = triangle_of(definite_matrix(t->specimen), BERTH_LOWER, NAN);
}

static berth_status call_cholesky(trial *t, berth_matrix *const *m, berth_flags flags) {
    (void)t;
    return berth_cholesky(m[0], m[1], flags);
}

static void judge_cholesky(trial *t) {
    precise l = t->values[0], a = mirrored(t->values[1]);
    bool positive = true;
    for (int64_t i = 0; i < l.rows; i++) positive &= *precise_at(l, i, i) > 0;
    expect(t, positive, "L's diagonal is not positive");
    expect(t, are_equal(l, triangle_of(l, BERTH_LOWER, 0)), "L is not 0 above its diagonal");
    expect_ratio(t, "A - LL'",
                 residual_ratio(a, l, transposed(l), a.rows * unit_roundoff(t->specimen.dtype)));
}

const routine cholesky = {.name = "cholesky",
                          .output_count = 1,
                          .operand_count = 2,
                          .variant_count = 1,
                          .needs_square = true,
                          .needs_regular = true,
                          .may_break_down = true,
                          .pose = pose_cholesky,
                          .call = call_cholesky,
                          .judge = judge_cholesky};

static berth_triangle triangle_in(const trial *t) {
    return t->variant & LOWER ? BERTH_LOWER : BERTH_UPPER;
}

static precise triangular_system(const trial *t) {
    precise a = triangle_of(t->values[1], triangle_in(t), 0);
    return op(t, t->variant & UNIT ? with_diagonal(a, 1) : a);
}

static precise over_its_diagonal(precise a) {
    precise inverses = zeros(a.rows, 1);
    for (int64_t i = 0; i < a.rows; i++) inverses.data[i] = 1 / *precise_at(a, i, i);
    return rows_scaled(a, inverses);
}

static void pose_triangular_solve(trial *t) {
    precise a = upper_triangular_matrix(t->specimen);
    if (t->variant & UNIT) a = with_diagonal(rounded(t->specimen.dtype, over_its_diagonal(a)), NAN);
    t->values[1] = triangle_of(t->variant & LOWER ? transposed(a) : a, triangle_in(t), NAN);
    pose_system(t, times(triangular_system(t), some_solution(t)));
}

static berth_status call_triangular_solve(trial *t, berth_matrix *const *m, berth_flags flags) {
    berth_diagonal_kind diagonal = t->variant & UNIT ? BERTH_UNIT : BERTH_NON_UNIT;
    return berth_triangular_solve(m[0], m[1], triangle_in(t), trans_of(t), diagonal, m[2], flags);
}

static void judge_triangular_solve(trial *t) { judge_solve(t, triangular_system(t)); }

const routine triangular_solve = {.name = "triangular_solve",
                                  .output_count = 1,
                                  .operand_count = 3,
                                  .variant_count = 8,
                                  .needs_square = true,
                                  .needs_regular = true,
                                  .pose = pose_triangular_solve,
                                  .call = call_triangular_solve,
                                  .judge = judge_triangular_solve};

static berth_matrix *new_matrix_like(const trial *t, berth_matrix *model) {
    berth_matrix_info info = describe_matrix(model);
    return make_matrix(t->where->runtime, info.dtype, info.layout, info.rows, info.cols, NULL);
}

static void pose_cholesky_then_solves(trial *t) {
    precise a = definite_matrix(t->specimen);
    t->values[1] = triangle_of(a, BERTH_LOWER, NAN);
    pose_system(t, times(a, some_solution(t)));
}

static berth_status call_cholesky_then_solves(trial *t, berth_matrix *const *m, berth_flags flags) {
    berth_matrix *l = new_matrix_like(t, m[1]);
    berth_status status = berth_cholesky(l, m[1], flags);
    if (status == BERTH_OK)
        status = berth_triangular_solve(m[0], l, BERTH_LOWER, BERTH_NO_TRANS, BERTH_NON_UNIT, m[2],
                                        flags);
    if (status == BERTH_OK)
        status =
            berth_triangular_solve(m[0], l, BERTH_LOWER, BERTH_TRANS, BERTH_NON_UNIT, m[0], flags);
    destroy_matrices(l);
    return status;
}

static void judge_cholesky_then_solves(trial *t) { judge_solve(t, mirrored(t->values[1])); }

const routine cholesky_then_solves = {.name = "cholesky, then two triangular solves",
                                      .output_count = 1,
                                      .operand_count = 3,
                                      .variant_count = 1,
                                      .needs_square = true,
                                      .needs_regular = true,
                                      .may_break_down = true,
                                      .pose = pose_cholesky_then_solves,
                                      .call = call_cholesky_then_solves,
                                      .judge = judge_cholesky_then_solves};

static precise l_of(precise factors) {
    precise columns = part(factors, 0, 0, factors.rows, smaller(factors.rows, factors.cols));
    return with_diagonal(triangle_of(columns, BERTH_LOWER, 0), 1);
}

static precise u_of(precise factors) {
    precise rows = part(factors, 0, 0, smaller(factors.rows, factors.cols), factors.cols);
    return triangle_of(rows, BERTH_UPPER, 0);
}

/* P'A, in place. */
static precise undo_exchanges(precise a, precise pivots) {
    for (int64_t col = 0; col < a.cols; col++) {
        long double *column = precise_at(a, 0, col);
        for (int64_t i = pivots.rows - 1; i >= 0; i--) {
            long double held = column[i];
            column[i] = column[(int64_t)pivots.data[i]];
            column[(int64_t)pivots.data[i]] = held;
        }
    }
    return a;
}

static void pose_lu(trial *t) {
    specimen s = t->specimen;
    t->values[0] = blank(s.rows, s.cols);
    t->values[1] = constant(smaller(s.rows, s.cols), 1, -1);
    t->values[2] = general_matrix(s);
}

static berth_status call_lu(trial *t, berth_matrix *const *m, berth_flags flags) {
    (void)t;
    return berth_lu(m[0], m[1], m[2], flags);
}

static void judge_lu(trial *t) {
    precise l = l_of(t->values[0]), pivots = t->values[1], a = t->values[2];
    long double roundoff = unit_roundoff(t->specimen.dtype);
    for (int64_t i = 0; i < pivots.rows; i++) {
        if (pivots.data[i] >= i && pivots.data[i] < a.rows) continue;
        expect(t, false, "pivot %lld is %.0Lf", (long long)i, pivots.data[i]);
        return;
    }
    expect(t, largest_magnitude(l) <= 1 + 8 * roundoff, "L holds %Lg", largest_magnitude(l));
    expect_ratio(
        t, "A - P'LU",
        residual_ratio(a, undo_exchanges(l, pivots), u_of(t->values[0]), a.cols * roundoff));
}

const routine lu = {.name = "lu",
                    .output_count = 2,
                    .operand_count = 3,
                    .pivots = 1,
                    .variant_count = 1,
                    .pose = pose_lu,
                    .call = call_lu,
                    .judge = judge_lu};

/* op(P'LU) X */
static precise times_factors(const trial *t, precise x) {
    precise l = undo_exchanges(l_of(t->values[1]), t->values[2]), u = u_of(t->values[1]);
    return t->variant & TRANSPOSED ? inner(u, inner(l, x)) : times(l, times(u, x));
}

/* The factors are made up, so that a mistake that berth_lu shares cannot hide. */
static void pose_lu_solve(trial *t) {
    int64_t n = t->specimen.rows;
    precise l = rows_scaled(uniform(n, n, SEED_OF_L), constant(n, 1, 1 / sqrtl(n + 1)));
    precise below = with_diagonal(triangle_of(l, BERTH_LOWER, 0), 0);
    t->values[1] = rounded(t->specimen.dtype, minus(upper_triangular_matrix(t->specimen), below));
    t->values[2] = zeros(n, 1);
    generator random = {SEED_OF_PIVOTS};
    for (int64_t i = 0; i < n; i++) t->values[2].data[i] = i + random_below(&random, n - i);
    pose_system(t, times_factors(t, some_solution(t)));
}

static berth_status call_lu_solve(trial *t, berth_matrix *const *m, berth_flags flags) {
    return berth_lu_solve(m[0], m[1], m[2], trans_of(t), m[3], flags);
}

static void judge_lu_solve(trial *t) {
    long double norm = norm_1(op(t, l_of(t->values[1]))) * norm_1(op(t, u_of(t->values[1])));
    judge_system(t, times_factors(t, t->values[0]), norm);
}

const routine lu_solve = {.name = "lu_solve",
                          .output_count = 1,
                          .operand_count = 4,
                          .pivots = 2,
                          .variant_count = 2,
                          .needs_square = true,
                          .needs_regular = true,
                          .pose = pose_lu_solve,
                          .call = call_lu_solve,
                          .judge = judge_lu_solve};

static void pose_lu_then_solve(trial *t) {
    t->values[1] = general_matrix(t->specimen);
    pose_system(t, times(op(t, t->values[1]), some_solution(t)));
}

static berth_status call_lu_then_solve(trial *t, berth_matrix *const *m, berth_flags flags) {
    berth_matrix *factors = new_matrix_like(t, m[1]);
    berth_matrix *pivots =
        make_matrix(t->where->runtime, BERTH_I64, BERTH_COL_MAJOR, t->specimen.rows, 1, NULL);
    berth_status status = berth_lu(factors, pivots, m[1], flags);
    if (status == BERTH_OK)
        status = berth_lu_solve(m[0], factors, pivots, trans_of(t), m[2], flags);
    destroy_matrices(factors, pivots);
    return status;
}

static void judge_lu_then_solve(trial *t) { judge_solve(t, op(t, t->values[1])); }

const routine lu_then_solve = {.name = "lu, then lu_solve",
                               .output_count = 1,
                               .operand_count = 3,
                               .variant_count = 2,
                               .needs_square = true,
                               .needs_regular = true,
                               .may_break_down = true,
                               .pose = pose_lu_then_solve,
                               .call = call_lu_then_solve,
                               .judge = judge_lu_then_solve};
