/* What products, reductions and element-wise calls must give, and how far rounding may move it. */
#include "ops/conformance/oracles.h"

#include <float.h>
#include <math.h>

/* How many multiplications the check of one output may take, and what visiting an element costs
 * besides. Past that, as only the large shapes are, it samples. */
enum { CHECK_BUDGET = 4000000, ELEMENT_COST = 8 };

bool agrees(trial *t, const char *what, int64_t row, int64_t col, long double actual,
            expectation expected) {
    if (is_close(actual, expected.value, expected.tolerance)) return true;
    record_fault(t, "%s(%lld,%lld) is %.19Lg, not %.19Lg: off by %.1Le, allowed %.1Le", what,
                 (long long)row, (long long)col, actual, expected.value,
                 fabsl(actual - expected.value), expected.tolerance);
    return false;
}

static int64_t common_divisor(int64_t a, int64_t b) {
    return b == 0 ? a : common_divisor(b, a % b);
}

int64_t sampling_step(int64_t length, int64_t lines, int64_t cost_each) {
    int64_t step = 1 + length * lines * cost_each / CHECK_BUDGET;
    while (step > 1 && common_divisor(step, length) != 1) step++;
    return step;
}

/* Goes backwards, so that a sample includes the last element. */
void compare_each(trial *t, expectation (*expect)(const trial *, int64_t, int64_t)) {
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
    int64_t count = line_length(t);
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

static expectation expect_integer_reduce(const trial *t, int64_t row, int64_t col) {
    berth_operator op = operator_of(reduction_of(t));
    int64_t value = op == BERTH_ADD ? 0 : (int64_t)reduced_element(t, row, col, 0);
    for (int64_t i = 0; i < line_length(t); i++)
        value = integer_operator(op, value, (int64_t)reduced_element(t, row, col, i));
    return (expectation){value, 0};
}

void verify_reduce(trial *t) { compare_each(t, expect_reduce); }
void verify_integer_reduce(trial *t) { compare_each(t, expect_integer_reduce); }

/* Element by element */

/* The most that CUDA documents for its pow. */
enum { POW_ULPS = 4 };

static expectation within_ulps(const trial *t, long double value, int ulps) {
    long double rounded = converted_to(t->operands[OUT].dtype, value);
    return (expectation){rounded, ulps * epsilon_of(t) * fabsl(rounded)};
}

static expectation expect_unary(const trial *t, int64_t row, int64_t col) {
    berth_function function = BERTH_COPY + t->variant;
    berth_dtype dtype = t->operands[OUT].dtype;
    long double x = value_before(t, A, row, col);
    return (expectation){converted_to(dtype, precise_function(function, x)),
                         function_tolerance(function, dtype, x)};
}

static expectation apply_operator(const trial *t, long double x, long double y) {
    berth_operator op = BERTH_ADD + t->variant;
    if (t->operands[OUT].dtype == BERTH_I64)
        return (expectation){integer_operator(op, (int64_t)x, (int64_t)y), 0};
    int ulps = op == BERTH_POW ? POW_ULPS : op <= BERTH_DIV || op == BERTH_MOD;
    return within_ulps(t, precise_operator(op, x, y), ulps);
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
