/* What the data operations must give. Whatever is only moved keeps even the sign of a zero. */
#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "ops/conformance/oracles.h"

typedef struct spot {
    int64_t row, col;
} spot;

static bool is_exactly(trial *t, int index, spot at, long double expected) {
    long double actual = value_after(t, index, at.row, at.col);
    if (is_identical(actual, expected)) return true;
    record_fault(t, "operand %d at (%lld,%lld) is %.19Lg, not %.19Lg", index, (long long)at.row,
                 (long long)at.col, actual, expected);
    return false;
}

static void compare_all(trial *t, long double (*expect)(const trial *, spot)) {
    const operand *out = &t->operands[OUT];
    for (spot at = {0}; at.row < out->rows; at.row++) {
        for (at.col = 0; at.col < out->cols; at.col++)
            if (!is_exactly(t, OUT, at, expect(t, at))) return;
    }
}

static long double before(const trial *t, int index, spot at) {
    return value_before(t, index, at.row, at.col);
}

static int64_t position_of(const trial *t, int index, spot at) {
    return at.row * t->operands[index].cols + at.col;
}

static spot spot_of(const trial *t, int index, int64_t position) {
    int64_t cols = t->operands[index].cols;
    return (spot){position / cols, position % cols};
}

/* Element by element */

static long double expect_where(const trial *t, spot at) {
    return before(t, before(t, CONDITION, at) != 0 ? A : B, at);
}

static long double expect_sequence(const trial *t, spot at) {
    int64_t position = position_of(t, OUT, at);
    berth_dtype dtype = t->operands[OUT].dtype;
    if (dtype != BERTH_I64) return round_to_dtype(dtype, t->beta + (double)position * t->alpha);
    return integer_operator(BERTH_ADD, (int64_t)t->beta,
                            integer_operator(BERTH_MUL, position, (int64_t)t->alpha));
}

static expectation expect_random(const trial *t, int64_t row, int64_t col) {
    berth_distribution distribution = BERTH_UNIFORM + t->variant;
    uint64_t position = t->first + (uint64_t)position_of(t, OUT, (spot){row, col});
    return (expectation){precise_random(distribution, t->operands[OUT].dtype, t->seed, position),
                         distribution == BERTH_NORMAL ? NORMAL_EPSILONS * epsilon_of(t) : 0};
}

static long double expect_reshape(const trial *t, spot at) {
    if (BERTH_COL_MAJOR + t->variant == BERTH_ROW_MAJOR)
        return before(t, A, spot_of(t, A, position_of(t, OUT, at)));
    int64_t place = at.row + at.col * t->operands[OUT].rows;
    return value_before(t, A, place % t->shape.m, place / t->shape.m);
}

/* A vector is broadcast, so (i, i) is its element i. */
static long double expect_diagonal(const trial *t, spot at) {
    if (t->variant == 0) return value_before(t, A, at.row + at.col, at.row + at.col);
    return at.row == at.col ? before(t, A, at) : 0;
}

void verify_where(trial *t) { compare_all(t, expect_where); }
void verify_sequence(trial *t) { compare_all(t, expect_sequence); }
void verify_random(trial *t) { compare_each(t, expect_random); }
void verify_reshape(trial *t) { compare_all(t, expect_reshape); }
void verify_diagonal(trial *t) { compare_all(t, expect_diagonal); }

/* Along lines */

static int64_t count_lines(const trial *t) {
    return line_length(t) ? t->shape.m * t->shape.n / line_length(t) : 0;
}

static spot along(const trial *t, int index, int64_t line, int64_t i) {
    if (axis_of(t) == BERTH_ALL) return spot_of(t, index, i);
    return axis_of(t) == BERTH_EACH_ROW ? (spot){line, i} : (spot){i, line};
}

static long double expect_arg_reduce(const trial *t, spot at) {
    int64_t line = at.row + at.col, best = 0;
    long double extreme = before(t, A, along(t, A, line, 0));
    for (int64_t i = 1; i < line_length(t) && !isnan(extreme); i++) {
        long double x = before(t, A, along(t, A, line, i));
        if (reduction_of(t) == BERTH_MIN ? x >= extreme : x <= extreme) continue;
        extreme = x;
        best = i;
    }
    return best;
}

void verify_arg_reduce(trial *t) { compare_all(t, expect_arg_reduce); }

/* The tolerance leaves no room for a float32 accumulator. */
static void verify_running_line(trial *t, int64_t line) {
    berth_operator op = operator_of(reduction_of(t));
    bool is_integer = t->operands[OUT].dtype == BERTH_I64;
    bool rounds = !is_integer && (op == BERTH_ADD || op == BERTH_MUL);
    long double value = 0, magnitude = 0;
    for (int64_t i = 0; i < line_length(t); i++) {
        long double x = before(t, A, along(t, A, line, i));
        value = i == 0       ? x
                : is_integer ? integer_operator(op, (int64_t)value, (int64_t)x)
                             : precise_operator(op, value, x);
        magnitude = op == BERTH_ADD ? magnitude + fabsl(x) : fabsl(value);
        long double tolerance =
            rounds ? magnitude * i * DBL_EPSILON + epsilon_of(t) * fabsl(value) : 0;
        spot at = along(t, OUT, line, i);
        if (!agrees(t, "out", at.row, at.col, value_after(t, OUT, at.row, at.col),
                    (expectation){value, tolerance}))
            return;
    }
}

void verify_scan(trial *t) {
    for (int64_t line = 0; line < count_lines(t); line++) verify_running_line(t, line);
}

/* `key` has the order of the value: NaN is last, and the zeros are equal. */
typedef struct entry {
    int64_t key, place;
} entry;

static int64_t key_of(berth_dtype dtype, long double value) {
    if (dtype == BERTH_I64) return (int64_t)value;
    union {
        double real;
        int64_t bits;
    } size = {fabs((double)value)};
    return isnan(value) ? INT64_MAX : value < 0 ? -size.bits : size.bits;
}

static int compare_entries(const void *left, const void *right) {
    const entry *a = left, *b = right;
    return a->key != b->key ? (a->key > b->key) - (a->key < b->key)
                            : (a->place > b->place) - (a->place < b->place);
}

void verify_sort(trial *t) {
    int outputs = t->variant / 3, indices = outputs == SORT_INDICES ? OUT : INDICES;
    int64_t length = line_length(t);
    entry *entries = allocate_zeroed(length, sizeof *entries);
    for (int64_t line = 0; line < count_lines(t) && !t->fault[0]; line++) {
        for (int64_t i = 0; i < length; i++)
            entries[i] =
                (entry){key_of(t->operands[A].dtype, before(t, A, along(t, A, line, i))), i};
        qsort(entries, (size_t)length, sizeof *entries, compare_entries);
        for (int64_t i = 0; i < length; i++) {
            int64_t from = entries[i].place;
            if (outputs != SORT_VALUES) is_exactly(t, indices, along(t, indices, line, i), from);
            if (outputs != SORT_INDICES)
                is_exactly(t, OUT, along(t, OUT, line, i), before(t, A, along(t, A, line, from)));
        }
    }
    free(entries);
}

/* By indices */

/* Where in the m x n operand `whole` an element of the other one comes from, or goes to. */
static spot named_by_index(const trial *t, int whole, spot at) {
    if (axis_of(t) == BERTH_ALL) return spot_of(t, whole, (int64_t)before(t, INDICES, at));
    if (axis_of(t) == BERTH_EACH_ROW)
        return (spot){(int64_t)value_before(t, INDICES, at.row, at.row), at.col};
    return (spot){at.row, (int64_t)value_before(t, INDICES, at.col, at.col)};
}

static long double expect_take(const trial *t, spot at) {
    return before(t, A, named_by_index(t, A, at));
}

void verify_take(trial *t) { compare_all(t, expect_take); }

static long double sum_in(berth_dtype dtype, long double a, long double b) {
    if (dtype == BERTH_I64) return integer_operator(BERTH_ADD, (int64_t)a, (int64_t)b);
    return round_to_dtype(dtype, (double)a + (double)b);
}

static void put_one_by_one(const trial *t, void *result) {
    const operand *indices = &t->operands[INDICES];
    berth_dtype dtype = t->operands[OUT].dtype;
    int64_t count = indices->rows * indices->cols, rows = indices->rows, cols = indices->cols;
    if (axis_of(t) != BERTH_ALL) {
        rows = axis_of(t) == BERTH_EACH_ROW ? count : t->shape.m;
        cols = axis_of(t) == BERTH_EACH_COL ? count : t->shape.n;
    }
    for (spot at = {0}; at.row < rows; at.row++) {
        for (at.col = 0; at.col < cols; at.col++) {
            int64_t target = position_of(t, OUT, named_by_index(t, OUT, at));
            long double value = before(t, A, at);
            if (combine_of(t) == BERTH_ACCUMULATE)
                value = sum_in(dtype, load_exactly(result, dtype, target), value);
            store_exactly(result, dtype, target, value);
        }
    }
}

void verify_put(trial *t) {
    berth_dtype dtype = t->operands[OUT].dtype;
    int64_t count = t->shape.m * t->shape.n;
    void *result = allocate_zeroed(count, dtype_bytes(dtype));
    for (int64_t i = 0; i < count; i++)
        store_exactly(result, dtype, i, before(t, OUT, spot_of(t, OUT, i)));
    put_one_by_one(t, result);
    for (int64_t i = 0; i < count && !t->fault[0]; i++)
        is_exactly(t, OUT, spot_of(t, OUT, i), load_exactly(result, dtype, i));
    free(result);
}

void verify_find(trial *t) {
    int64_t count = t->shape.m * t->shape.n, found = 0;
    for (int64_t i = 0; i < count; i++)
        if (before(t, A, spot_of(t, A, i)) != 0) is_exactly(t, OUT, (spot){found++, 0}, i);
    while (found < count) is_exactly(t, OUT, (spot){found++, 0}, -1);
}
