/* Eigenvalues, singular values, and least squares by the singular values. */
#include <math.h>

#include "factor/ratios.h"
#include "factor/routines.h"

enum { SEED_OF_X = 31, SEED_OF_B };

static const precise absent = {0};

static long double rounding_of(const trial *t, int64_t length) {
    return length * (long double)dtype_epsilon(t->specimen.dtype);
}

static long double rounding_of_longer_side(const trial *t) {
    return rounding_of(t, larger(t->specimen.rows, t->specimen.cols));
}

/* Even where the spectrum is not known, the sum of its squares is. */
static void judge_spectrum(trial *t, precise values, precise known, precise a) {
    long double unit = rounding_of_longer_side(t), norm = precise_norm(a);
    expect_ratio(t, "the values' norm", ratio_of(fabsl(precise_norm(values) - norm), norm * unit));
    if (!has_known_spectrum(t->specimen)) return;
    expect_ratio(
        t, "the values",
        ratio_of(largest_magnitude(minus(values, known)), largest_magnitude(known) * unit));
}

static void judge_singular_values(trial *t, precise values, precise a) {
    bool falls = true;
    for (int64_t i = 0; i < values.rows; i++)
        falls &= values.data[i] >= (i + 1 < values.rows ? values.data[i + 1] : 0);
    expect(t, falls, "the values are out of order, or negative");
    judge_spectrum(t, values, singular_values_of(t->specimen), a);
}

static void judge_signs(trial *t, precise vectors) {
    int64_t wrong = 0;
    for (int64_t col = 0; col < vectors.cols; col++) {
        long double leader = 0;
        for (int64_t row = 0; row < vectors.rows; row++) {
            if (fabsl(*precise_at(vectors, row, col)) > fabsl(leader))
                leader = *precise_at(vectors, row, col);
        }
        wrong += leader <= 0;
    }
    expect(t, wrong == 0, "%lld vectors have the wrong sign", (long long)wrong);
}

static void pose_eigh(trial *t) {
    int64_t n = t->specimen.rows;
    t->values[0] = blank(n, 1);
    t->values[1] = t->variant & NO_VECTORS ? absent : blank(n, n);
    t->values[2] = triangle_of(indefinite_matrix(t->specimen), BERTH_LOWER, NAN);
}

static berth_status call_eigh(trial *t, berth_matrix *const *m, berth_flags flags) {
    (void)t;
    return berth_eigh(m[0], m[1], m[2], flags);
}

static void judge_eigh(trial *t) {
    precise values = t->values[0], v = t->values[1], a = mirrored(t->values[2]);
    bool rises = true;
    for (int64_t i = 1; i < values.rows; i++) rises &= values.data[i - 1] <= values.data[i];
    expect(t, rises, "the values are out of order");
    judge_spectrum(t, values, eigenvalues_of(t->specimen), a);
    if (!v.data) return;
    long double unit = rounding_of(t, a.rows);
    expect_ratio(t, "A - VDV'", residual_ratio(a, v, rows_scaled(transposed(v), values), unit));
    expect_ratio(t, "I - V'V", orthogonality_ratio(v, unit));
    judge_signs(t, v);
}

const routine eigh = {.name = "eigh",
                      .output_count = 2,
                      .operand_count = 3,
                      .variant_count = 2,
                      .needs_square = true,
                      .pose = pose_eigh,
                      .call = call_eigh,
                      .judge = judge_eigh};

static void pose_svd(trial *t) {
    specimen s = t->specimen;
    int64_t k = smaller(s.rows, s.cols);
    t->values[0] = t->variant & NO_U ? absent : blank(s.rows, k);
    t->values[1] = blank(k, 1);
    t->values[2] = t->variant & NO_VT ? absent : blank(k, s.cols);
    t->values[3] = general_matrix(s);
}

static berth_status call_svd(trial *t, berth_matrix *const *m, berth_flags flags) {
    (void)t;
    return berth_svd(m[0], m[1], m[2], m[3], flags);
}

/* With one side's vectors alone: they span A's columns, and A'U has orthogonal columns whose
 * lengths are the values. */
static void judge_one_side(trial *t, precise a, precise u, precise values) {
    long double unit = rounding_of_longer_side(t), largest = largest_magnitude(values);
    precise probes = probed(a);
    long double outside = norm_1(minus(probes, times(u, inner(u, probes))));
    expect_ratio(t, "A - UU'A", ratio_of(outside, norm_1(a) * unit));
    precise squares = diagonal_matrix(u.cols, u.cols, rows_scaled(values, values));
    precise gram = inner(u, times(a, inner(a, probed(u))));
    expect_ratio(t, "SS - U'AA'U",
                 ratio_of(norm_1(minus(gram, probed(squares))), 2 * largest * largest * unit));
}

static void judge_svd(trial *t) {
    precise u = t->values[0], values = t->values[1], vt = t->values[2], a = t->values[3];
    judge_singular_values(t, values, a);
    if (u.data) {
        expect_ratio(t, "I - U'U", orthogonality_ratio(u, rounding_of(t, a.rows)));
        judge_signs(t, u);
    }
    if (vt.data)
        expect_ratio(t, "I - V'V", orthogonality_ratio(transposed(vt), rounding_of(t, a.cols)));
    if (u.data && vt.data) {
        expect_ratio(t, "A - USV'",
                     residual_ratio(a, u, rows_scaled(vt, values), rounding_of_longer_side(t)));
    } else if (u.data) {
        judge_one_side(t, a, u, values);
    } else if (vt.data) {
        judge_one_side(t, transposed(a), transposed(vt), values);
    }
}

const routine svd = {.name = "svd",
                     .output_count = 3,
                     .operand_count = 4,
                     .variant_count = 4,
                     .pose = pose_svd,
                     .call = call_svd,
                     .judge = judge_svd};

/* B's first column is in A's range, and the others are not. */
static void pose_solve_rcond(trial *t) {
    specimen s = t->specimen;
    precise a = general_matrix(s);
    precise b = rows_scaled(uniform(s.rows, t->sides, SEED_OF_B), constant(s.rows, 1, scale_of(s)));
    precise reachable = times(a, uniform(s.cols, 1, SEED_OF_X));
    for (int64_t i = 0; i < s.rows && t->sides > 0; i++) b.data[i] = reachable.data[i];
    t->values[0] = blank(s.cols, t->sides);
    t->values[1] = t->variant & NO_VALUES ? absent : blank(smaller(s.rows, s.cols), 1);
    t->values[2] = a;
    t->values[3] = rounded(s.dtype, b);
    t->rcond = -1;
}

static berth_status call_solve_rcond(trial *t, berth_matrix *const *m, berth_flags flags) {
    t->report = (berth_solve_report){.size = sizeof t->report, .rank = -1, .residual_norm = -1};
    berth_solve_report *report = t->variant & NO_REPORT ? NULL : &t->report;
    return berth_solve_rcond(m[0], m[1], m[2], m[3], t->rcond, report, flags);
}

static double cut_of(const trial *t) {
    return t->rcond < 0 ? dtype_epsilon(t->specimen.dtype) : t->rcond;
}

static void judge_rank(trial *t, precise values) {
    int64_t rank = 0;
    while (rank < values.rows && values.data[rank] > cut_of(t) * values.data[0]) rank++;
    expect(t, t->report.rank == rank, "the rank is %lld, but %lld values are over the cut",
           (long long)t->report.rank, (long long)rank);
}

static void judge_solve_rcond(trial *t) {
    precise x = t->values[0], values = t->values[1], a = t->values[2], b = t->values[3];
    if (values.data) judge_singular_values(t, values, a);
    if (b.cols == 0) return;
    precise residual = minus(b, times(a, x));
    long double norm = precise_norm(a), unit = rounding_of_longer_side(t);
    long double allowance = (norm * precise_norm(x) + precise_norm(b)) * unit;
    expect_ratio(t, "A'(B - AX)", ratio_of(precise_norm(inner(a, residual)), norm * allowance));
    expect_ratio(t, "b - Ax, where b is in A's range",
                 solution_ratio(column_of(residual, 0), column_of(x, 0), norm_1(a) * unit));
    if (t->variant & NO_REPORT) return;
    expect_ratio(t, "the reported residual",
                 ratio_of(fabsl(t->report.residual_norm - precise_norm(residual)), allowance));
    if (values.data) judge_rank(t, values);
}

const routine solve_rcond = {.name = "solve_rcond",
                             .output_count = 2,
                             .operand_count = 4,
                             .variant_count = 4,
                             .pose = pose_solve_rcond,
                             .call = call_solve_rcond,
                             .judge = judge_solve_rcond};
