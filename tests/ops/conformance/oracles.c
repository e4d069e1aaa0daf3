/* What each operation must give, by plain loops in long double, and how far rounding may move it.
 */
#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "ops/reference.h"
#include "trial.h"

typedef struct expectation {
    long double value, tolerance;
} expectation;

/* How many multiplications the check of one output may take, and what visiting an element costs
 * besides. Past that, as only the large shapes are, it samples. */
enum { CHECK_BUDGET = 4000000, ELEMENT_COST = 8 };

static long double epsilon_of(const trial *t) { return dtype_epsilon(t->operands[OUT].dtype); }

static bool agrees(trial *t, const char *what, int64_t row, int64_t col, long double actual,
                   expectation expected) {
    if (is_close(actual, expected.value, expected.tolerance)) return true;
    record_fault(t, "%s(%lld,%lld) is %.9Lg, not %.9Lg: off by %.1Le, allowed %.1Le", what,
                 (long long)row, (long long)col, actual, expected.value,
                 fabsl(actual - expected.value), expected.tolerance);
    return false;
}

static int64_t common_divisor(int64_t a, int64_t b) {
    return b == 0 ? a : common_divisor(b, a % b);
}

/* A step through `lines` lines of `length` that keeps to the budget, and drifts across all the
 * positions in a line. */
static int64_t sampling_step(int64_t length, int64_t lines, int64_t cost_each) {
    int64_t step = 1 + length * lines * cost_each / CHECK_BUDGET;
    while (step > 1 && common_divisor(step, length) != 1) step++;
    return step;
}

/* Goes backwards, so that a sample includes the last element. */
static void compare_each(trial *t, expectation (*expect)(const trial *, int64_t, int64_t)) {
    const operand *out = &t->operands[OUT];
    bool by_column = out->layout == BERTH_COL_MAJOR;
    int64_t length = by_column ? out->rows : out->cols;
    int64_t lines = by_column ? out->cols : out->rows;
    int64_t step = sampling_step(length, lines, ELEMENT_COST + t->shape.k);
    for (int64_t at = length * lines - 1; at >= 0; at -= step) {
        int64_t row = by_column ? at % length : at / length;
        int64_t col = by_column ? at / length : at % length;
        if (!agrees(t, "out", row, col, value_after(t, OUT, row, col), expect(t, row, col))) return;
    }
}

/* Products */

static long double oriented(const trial *t, int index, bool flip, int64_t i, int64_t j) {
    return flip ? value_before(t, index, j, i) : value_before(t, index, i, j);
}

static expectation product_element(const trial *t, int right, bool flip_right, int64_t row,
                                   int64_t col) {
    bool flip_left = trans_of(t, 0) == BERTH_TRANS;
    long double sum = t->beta == 0 ? 0 : (long double)t->beta * value_before(t, OUT, row, col);
    long double magnitude = fabsl(sum);
    for (int64_t i = 0; t->alpha != 0 && i < t->shape.k; i++) {
        long double term =
            t->alpha * oriented(t, A, flip_left, row, i) * oriented(t, right, flip_right, i, col);
        sum += term;
        magnitude += fabsl(term);
    }
    int64_t roundings = uses_whole_numbers(t) ? 0 : t->shape.k + 3;
    return (expectation){sum, roundings * epsilon_of(t) * magnitude};
}

static expectation expect_matmul(const trial *t, int64_t row, int64_t col) {
    return product_element(t, B, trans_of(t, 1) == BERTH_TRANS, row, col);
}

static expectation expect_gram(const trial *t, int64_t row, int64_t col) {
    return product_element(t, A, trans_of(t, 0) == BERTH_NO_TRANS, row, col);
}

static expectation expect_syrk(const trial *t, int64_t row, int64_t col) {
    bool inside = triangle_of(t) == BERTH_UPPER ? row <= col : row >= col;
    return inside ? expect_gram(t, row, col) : (expectation){value_before(t, OUT, row, col), 0};
}

void verify_matmul(trial *t) { compare_each(t, expect_matmul); }
void verify_gram(trial *t) { compare_each(t, expect_gram); }
void verify_syrk(trial *t) { compare_each(t, expect_syrk); }

/* Reductions */

/* The i-th of the elements that output (row, col) takes in. */
static long double reduced_element(const trial *t, int64_t row, int64_t col, int64_t i) {
    if (axis_of(t) == BERTH_EACH_ROW) return value_before(t, A, row, i);
    if (axis_of(t) == BERTH_EACH_COL) return value_before(t, A, i, col);
    if (t->operands[A].layout == BERTH_ROW_MAJOR)
        return value_before(t, A, i / t->shape.n, i % t->shape.n);
    return value_before(t, A, i % t->shape.m, i / t->shape.m);
}

static long double take_in(berth_reduction reduction, long double so_far, long double x) {
    switch (reduction) {
    case BERTH_SUM_SQ:
        return so_far + x * x;
    case BERTH_MIN:
        return x < so_far ? x : so_far;
    case BERTH_MAX:
        return x > so_far ? x : so_far;
    case BERTH_PROD:
        return so_far * x;
    default:
        return so_far + x;
    }
}

/* The values of a sum have one sign, so the errors here are all relative. They leave no room for a
 * float32 accumulator, or for a variance taken from the sum of squares. */
static expectation expect_reduce(const trial *t, int64_t row, int64_t col) {
    berth_reduction reduction = reduction_of(t);
    int64_t count = (axis_of(t) == BERTH_EACH_ROW ? 1 : t->shape.m) *
                    (axis_of(t) == BERTH_EACH_COL ? 1 : t->shape.n);
    bool selects = reduction == BERTH_MIN || reduction == BERTH_MAX;
    long double value = selects ? reduced_element(t, row, col, 0) : reduction == BERTH_PROD;
    for (int64_t i = 0; i < count; i++)
        value = take_in(reduction, value, reduced_element(t, row, col, i));
    if (selects) return (expectation){value, 0};
    if (reduction == BERTH_MEAN || reduction == BERTH_VAR) value /= count;
    long double scale = fabsl(value);
    if (reduction == BERTH_VAR) {
        long double mean = value;
        value = 0;
        for (int64_t i = 0; i < count; i++) {
            value = take_in(BERTH_SUM_SQ, value, reduced_element(t, row, col, i) - mean);
        }
        value = count > 1 ? value / (count - 1) : NAN;
        scale = sqrtl(value * (value + mean * mean));
    }
    return (expectation){value, scale * (count + 2) * DBL_EPSILON + epsilon_of(t) * fabsl(value)};
}

void verify_reduce(trial *t) { compare_each(t, expect_reduce); }

/* Element by element */

/* The most that CUDA documents for any of its exp, log and pow. */
enum { LIBRARY_ULPS = 4 };

static expectation within_ulps(const trial *t, long double value, int ulps) {
    long double rounded = round_to_dtype(t->operands[OUT].dtype, (double)value);
    return (expectation){rounded, ulps * epsilon_of(t) * fabsl(rounded)};
}

static expectation expect_unary(const trial *t, int64_t row, int64_t col) {
    long double x = value_before(t, A, row, col);
    switch (BERTH_COPY + t->variant) {
    case BERTH_ABS:
        return within_ulps(t, fabsl(x), 0);
    case BERTH_SQRT:
        return within_ulps(t, sqrtl(x), 1);
    case BERTH_EXP:
        return within_ulps(t, expl(x), LIBRARY_ULPS);
    case BERTH_LOG:
        return within_ulps(t, logl(x), LIBRARY_ULPS);
    default:
        return within_ulps(t, x, 0);
    }
}

static bool holds(berth_operator comparison, long double x, long double y) {
    if (comparison == BERTH_EQ || comparison == BERTH_NE)
        return (x == y) == (comparison == BERTH_EQ);
    if (x == y) return comparison == BERTH_LE || comparison == BERTH_GE;
    return comparison == BERTH_LT || comparison == BERTH_LE ? x < y : x > y;
}

static expectation apply_operator(const trial *t, long double x, long double y) {
    berth_operator op = BERTH_ADD + t->variant;
    if (op >= BERTH_LT) return within_ulps(t, holds(op, x, y), 0);
    if (op == BERTH_POW) return within_ulps(t, powl(x, y), LIBRARY_ULPS);
    if (op == BERTH_ADD || op == BERTH_SUB)
        return within_ulps(t, op == BERTH_ADD ? x + y : x - y, 1);
    if (op == BERTH_MUL || op == BERTH_DIV)
        return within_ulps(t, op == BERTH_MUL ? x * y : x / y, 1);
    if (isunordered(x, y)) return within_ulps(t, NAN, 0);
    return within_ulps(t, (x < y) == (op == BERTH_MINIMUM) ? x : y, 0);
}

static expectation expect_binary(const trial *t, int64_t row, int64_t col) {
    return apply_operator(t, value_before(t, A, row, col), value_before(t, B, row, col));
}

static expectation expect_binary_scalar(const trial *t, int64_t row, int64_t col) {
    return apply_operator(t, value_before(t, A, row, col), t->alpha);
}

static expectation expect_scalar_binary(const trial *t, int64_t row, int64_t col) {
    return apply_operator(t, t->alpha, value_before(t, A, row, col));
}

static expectation expect_fill(const trial *t, int64_t row, int64_t col) {
    (void)row;
    (void)col;
    return within_ulps(t, t->alpha, 0);
}

/* a + alpha times the other inputs */
static expectation expect_addition(const trial *t, int64_t row, int64_t col) {
    long double a = value_before(t, A, row, col);
    long double term = t->alpha;
    for (int index = B; index < t->operation->operand_count; index++)
        term *= value_before(t, index, row, col);
    return (expectation){a + term, 2 * epsilon_of(t) * (fabsl(a) + fabsl(term))};
}

static expectation expect_transpose(const trial *t, int64_t row, int64_t col) {
    return within_ulps(t, oriented(t, A, true, row, col), 0);
}

void verify_unary(trial *t) { compare_each(t, expect_unary); }
void verify_binary(trial *t) { compare_each(t, expect_binary); }
void verify_binary_scalar(trial *t) { compare_each(t, expect_binary_scalar); }
void verify_scalar_binary(trial *t) { compare_each(t, expect_scalar_binary); }
void verify_fill(trial *t) { compare_each(t, expect_fill); }
void verify_addition(trial *t) { compare_each(t, expect_addition); }
void verify_transpose(trial *t) { compare_each(t, expect_transpose); }

/* Factorisations */

static precise precise_operand(const trial *t, int index) {
    precise copy = precise_zeros(t->operands[index].rows, t->operands[index].cols);
    for (int64_t col = 0; col < copy.cols; col++) {
        for (int64_t row = 0; row < copy.rows; row++) {
            *precise_at(copy, row, col) =
                (is_output(t, index) ? value_after : value_before)(t, index, row, col);
        }
    }
    return copy;
}

static long double column_norm(precise matrix, int64_t col) {
    return precise_norm((precise){matrix.rows, 1, precise_at(matrix, 0, col)});
}

/* The backward error of a Householder QR, relative to a column's norm. Rounding errors mostly
 * cancel, so it grows as a square root. */
static long double factor_error(const trial *t) {
    return epsilon_of(t) * (16 + sqrtl((long double)(t->shape.m + t->shape.n)));
}

/* The reflectors, applied to R, give A back. */
void verify_qr(trial *t) {
    precise a = precise_operand(t, A);
    precise factors = precise_operand(t, OUT);
    int64_t reflectors = t->operands[TAU].rows;
    long double *column = allocate_zeroed(a.rows, sizeof *column);
    for (int64_t col = 0; col < a.cols && !t->fault[0]; col++) {
        for (int64_t i = 0; i < a.rows; i++)
            column[i] = i <= col ? *precise_at(factors, i, col) : 0;
        for (int64_t j = col < reflectors ? col : reflectors - 1; j >= 0; j--) {
            precise_reflect(column, precise_at(factors, 0, j), value_after(t, TAU, j, 0), j,
                            a.rows);
        }
        long double tolerance = factor_error(t) * column_norm(a, col);
        for (int64_t i = 0; i < a.rows; i++) {
            agrees(t, "QR", i, col, column[i], (expectation){*precise_at(a, i, col), tolerance});
        }
    }
    free(column);
    free(factors.data);
    free(a.data);
}

static long double column_dot(precise matrix, int64_t left, int64_t right) {
    long double dot = 0;
    for (int64_t i = 0; i < matrix.rows; i++)
        dot += *precise_at(matrix, i, left) * *precise_at(matrix, i, right);
    return dot;
}

/* R is upper triangular, and R'R is A'A. The first rows of that fix R up to signs. */
void verify_r(trial *t) {
    precise a = precise_operand(t, A);
    precise r = precise_operand(t, OUT);
    long double *norms = allocate_zeroed(a.cols, sizeof *norms);
    for (int64_t col = 0; col < r.cols && !t->fault[0]; col++) {
        norms[col] = column_norm(a, col);
        for (int64_t row = 0; row < r.rows; row++) {
            if (row > col) {
                agrees(t, "R", row, col, *precise_at(r, row, col), (expectation){0, 0});
                continue;
            }
            expectation expected = {column_dot(a, row, col),
                                    2 * factor_error(t) * norms[row] * norms[col]};
            agrees(t, "R'R", row, col, column_dot(r, row, col), expected);
        }
    }
    free(norms);
    free(r.data);
    free(a.data);
}

/* A is well-conditioned, and a random B leaves a residual about as long as itself. */
void verify_solve(trial *t) {
    precise a = precise_operand(t, A);
    precise b = precise_operand(t, B);
    precise x = precise_solve(a, b);
    for (int64_t col = 0; col < x.cols && x.rows > 0; col++) {
        long double scale =
            a.rows > 0 ? column_norm(x, col) + column_norm(b, col) / column_norm(a, 0) : 0;
        for (int64_t row = 0; row < x.rows; row++) {
            agrees(t, "x", row, col, value_after(t, OUT, row, col),
                   (expectation){*precise_at(x, row, col), factor_error(t) * scale});
        }
    }
    free(x.data);
    free(b.data);
    free(a.data);
}
