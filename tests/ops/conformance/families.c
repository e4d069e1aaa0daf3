/* The shapes and the values that each family of operations is tried on. */
#include <math.h>

#include "ops/conformance/trial.h"

// clang-format off
/* m x n */
static const shape grid_shapes[] = {
    {TIER_EMPTY, 0, 3, 1}, {TIER_EMPTY, 3, 0, 1}, {TIER_EMPTY, 0, 0, 1},
    {TIER_SMALL, 1, 1, 1}, {TIER_SMALL, 1, 17, 1}, {TIER_SMALL, 19, 1, 1}, {TIER_SMALL, 2, 2, 1},
    {TIER_SMALL, 3, 5, 1}, {TIER_SMALL, 7, 7, 1}, {TIER_SMALL, 16, 4, 1}, {TIER_SMALL, 31, 33, 1},
    {TIER_SMALL, 32, 32, 1}, {TIER_SMALL, 65, 9, 1}, {TIER_SMALL, 3, 130, 1},
    {TIER_MEDIUM, 1, 20011, 1}, {TIER_MEDIUM, 20011, 1, 1}, {TIER_MEDIUM, 3, 7001, 1},
    {TIER_MEDIUM, 7001, 3, 1}, {TIER_MEDIUM, 8, 2600, 1}, {TIER_MEDIUM, 2600, 8, 1},
    {TIER_MEDIUM, 131, 131, 1}, {TIER_MEDIUM, 128, 256, 1}, {TIER_MEDIUM, 257, 95, 1},
    {TIER_MEDIUM, 33, 1025, 1}, {TIER_MEDIUM, 1030, 17, 1}, {TIER_MEDIUM, 2, 9000, 1},
    {TIER_MEDIUM, 64, 513, 1},
    {TIER_LARGE, 1, 2500009, 1}, {TIER_LARGE, 2500009, 1, 1}, {TIER_LARGE, 3, 700001, 1},
    {TIER_LARGE, 700001, 3, 1}, {TIER_LARGE, 8, 300000, 1}, {TIER_LARGE, 300000, 8, 1},
    {TIER_LARGE, 2048, 1024, 1}, {TIER_LARGE, 1501, 1501, 1}, {TIER_LARGE, 33, 70001, 1},
    {TIER_LARGE, 70001, 33, 1}, {TIER_LARGE, 256, 9000, 1}, {TIER_LARGE, 9001, 257, 1},
};

/* m x k by k x n; a symmetric product is as wide as the lesser of m and n. */
static const shape product_shapes[] = {
    {TIER_EMPTY, 3, 3, 0}, {TIER_EMPTY, 0, 4, 2}, {TIER_EMPTY, 4, 0, 2}, {TIER_EMPTY, 5, 2, 0},
    {TIER_SMALL, 1, 1, 1}, {TIER_SMALL, 1, 1, 37}, {TIER_SMALL, 1, 9, 5}, {TIER_SMALL, 9, 1, 5},
    {TIER_SMALL, 6, 7, 1}, {TIER_SMALL, 4, 4, 4}, {TIER_SMALL, 3, 5, 7}, {TIER_SMALL, 17, 17, 17},
    {TIER_SMALL, 33, 31, 9}, {TIER_SMALL, 8, 8, 130},
    {TIER_MEDIUM, 1, 1, 20011}, {TIER_MEDIUM, 301, 1, 77}, {TIER_MEDIUM, 1, 77, 301},
    {TIER_MEDIUM, 3, 1, 7001}, {TIER_MEDIUM, 7001, 1, 3}, {TIER_MEDIUM, 8, 8, 2600},
    {TIER_MEDIUM, 2600, 8, 8}, {TIER_MEDIUM, 3, 7001, 3}, {TIER_MEDIUM, 97, 97, 97},
    {TIER_MEDIUM, 150, 131, 3}, {TIER_MEDIUM, 33, 40, 700},
    {TIER_LARGE, 1, 1, 2500009}, {TIER_LARGE, 2001, 1, 1500}, {TIER_LARGE, 1, 1500, 2001},
    {TIER_LARGE, 300000, 1, 8}, {TIER_LARGE, 8, 1, 300000}, {TIER_LARGE, 33, 1, 70001},
    {TIER_LARGE, 1, 70001, 33}, {TIER_LARGE, 32, 32, 70001}, {TIER_LARGE, 3, 5, 500009},
    {TIER_LARGE, 300001, 8, 3}, {TIER_LARGE, 1025, 1025, 1025}, {TIER_LARGE, 1500, 1400, 9},
    {TIER_LARGE, 257, 300, 5000},
    {TIER_PIPELINED, 3001, 2900, 3100}, {TIER_PIPELINED, 270001, 9, 64},
    {TIER_PIPELINED, 64, 65, 270001}, {TIER_PIPELINED, 4500, 4201, 70},
    {TIER_PIPELINED, 5000, 1, 3501},
};

/* n x n, with k right-hand sides */
static const shape square_shapes[] = {
    {TIER_EMPTY, 0, 0, 2}, {TIER_EMPTY, 3, 3, 0},
    {TIER_SMALL, 1, 1, 1}, {TIER_SMALL, 1, 1, 5}, {TIER_SMALL, 2, 2, 1}, {TIER_SMALL, 3, 3, 3},
    {TIER_SMALL, 7, 7, 2}, {TIER_SMALL, 16, 16, 1}, {TIER_SMALL, 17, 17, 19}, {TIER_SMALL, 33, 33, 1},
    {TIER_MEDIUM, 97, 97, 40}, {TIER_MEDIUM, 128, 128, 1}, {TIER_MEDIUM, 131, 131, 3},
    {TIER_LARGE, 1100, 1100, 1}, {TIER_LARGE, 1031, 1031, 70},
};

/* m x n, with k right-hand sides */
static const shape factor_shapes[] = {
    {TIER_EMPTY, 0, 3, 2}, {TIER_EMPTY, 3, 0, 2}, {TIER_EMPTY, 4, 2, 0}, {TIER_EMPTY, 0, 0, 1},
    {TIER_SMALL, 1, 1, 1}, {TIER_SMALL, 1, 7, 2}, {TIER_SMALL, 9, 1, 1}, {TIER_SMALL, 3, 3, 3},
    {TIER_SMALL, 7, 5, 1}, {TIER_SMALL, 5, 7, 3}, {TIER_SMALL, 17, 17, 1}, {TIER_SMALL, 40, 9, 11},
    {TIER_SMALL, 8, 33, 1},
    {TIER_MEDIUM, 9001, 8, 1}, {TIER_MEDIUM, 25000, 3, 2}, {TIER_MEDIUM, 4001, 17, 3},
    {TIER_MEDIUM, 3, 7001, 2}, {TIER_MEDIUM, 65, 65, 2}, {TIER_MEDIUM, 131, 70, 1},
    {TIER_MEDIUM, 33, 150, 4},
    {TIER_LARGE, 300000, 8, 2}, {TIER_LARGE, 700001, 3, 1}, {TIER_LARGE, 30011, 33, 1},
    {TIER_LARGE, 8, 100003, 2}, {TIER_LARGE, 300, 300, 5}, {TIER_LARGE, 700, 270, 1},
};
// clang-format on

/* A float64 could not tell most of these from their neighbours. */
static int64_t draw_integer(trial *t) {
    static const int64_t notable[] = {0,  1,         -1,        2,
                                      -3, INT64_MAX, INT64_MIN, (INT64_C(1) << 53) + 1};
    uint64_t lot = random_bits(&t->random) % 32;
    if (lot < COUNT_OF(notable)) return notable[lot];
    if (lot < 20) return (INT64_C(1) << 60) + random_below(&t->random, 4);
    return (int64_t)random_bits(&t->random) / (INT64_C(1) << random_below(&t->random, 60));
}

/* Mixes in the values that make comparisons tie and that C99 has rules for. */
static long double draw_real(trial *t) {
    static const double notable[] = {0, -0.0, 1, -1, 2, -2, 0.5, 3};
    static const double not_finite[] = {INFINITY, -INFINITY, NAN};
    uint64_t lot = random_bits(&t->random) % 256;
    if (lot < COUNT_OF(not_finite)) return not_finite[lot];
    return lot < 64 ? notable[lot % COUNT_OF(notable)] : random_between(&t->random, -3, 3);
}

static long double draw_elementwise(trial *t, int index) {
    return t->operands[index].dtype == BERTH_I64 ? draw_integer(t) : draw_real(t);
}

/* A stray zero would show in each of these ranges, and a product of millions stays finite. */
static long double draw_for_reduction(trial *t, int index) {
    if (t->operands[index].dtype == BERTH_I64) {
        int64_t large = (INT64_C(1) << 62) + random_below(&t->random, 1 << 20);
        return reduction_of(t) == BERTH_MAX ? -large : large;
    }
    double value = random_between(&t->random, 1, 2);
    switch (reduction_of(t)) {
    case BERTH_MAX:
        return -value;
    case BERTH_VAR:
        return 100 + value;
    case BERTH_PROD:
        return (1 + (value - 1.5) / 512) * (random_bits(&t->random) & 1 ? 1 : -1);
    default:
        return value;
    }
}

/* An operand that must not be read is half NaN. */
static long double draw_for_product(trial *t, int index) {
    bool unread = (index == OUT ? t->beta : t->alpha) == 0;
    if (unread && random_bits(&t->random) & 1) return NAN;
    if (uses_whole_numbers(t)) return (double)random_below(&t->random, 3) - 1;
    return random_between(&t->random, -1, 1);
}

/* Values that tie, as both zeros do. About one line in two has a NaN of either sign. */
static long double draw_data(trial *t, int index) {
    int64_t level = random_below(&t->random, t->distinct) - t->distinct / 2;
    if (t->operands[index].dtype == BERTH_I64) {
        return level * ((INT64_C(1) << 40) * (level & 1) + 1) + level % 3 * (INT64_C(1) << 61);
    }
    double sign = one_in(t, 2) ? 1 : -1;
    if (one_in(t, 2 * line_length(t) + 8)) return copysign(one_in(t, 4) ? INFINITY : NAN, sign);
    return level == 0 ? copysign(0, sign) : (double)level / 3;
}

/* Sums cancel in part, and a product of millions stays finite. */
static long double draw_for_scan(trial *t, int index) {
    bool selects = reduction_of(t) == BERTH_MIN || reduction_of(t) == BERTH_MAX;
    if (selects || t->operands[index].dtype == BERTH_I64) return draw_data(t, index);
    if (one_in(t, 8 * line_length(t) + 8)) return NAN;
    if (reduction_of(t) == BERTH_PROD) return draw_for_reduction(t, index);
    return random_between(&t->random, -1, 2);
}

/* Indices are spread over their whole range, even if few differ. Real values have all their digits,
 * so that the order of a sum shows. */
static long double draw_for_indexing(trial *t, int index) {
    int64_t bound = index_bound(t);
    if (index == INDICES) {
        return bound ? bound - 1 - random_below(&t->random, t->distinct) * 7919 % bound : 0;
    }
    if (t->operands[index].dtype == BERTH_I64) return draw_integer(t);
    return one_in(t, 16) ? -0.0 : random_between(&t->random, -3, 3);
}

/* Some of the values that are not 0 would be in a narrower type. */
static long double draw_sparse(trial *t, int index) {
    if (t->operation->operand_count > CONDITION && index != CONDITION)
        return draw_elementwise(t, index);
    if (!one_in(t, t->distinct)) return one_in(t, 2) ? 0.0 : -0.0;
    berth_dtype dtype = t->operands[index].dtype;
    if (one_in(t, 4)) return dtype == BERTH_I64 ? 0x1p40 : dtype == BERTH_F64 ? 1e-310 : 1e-40;
    return draw_elementwise(t, index);
}

static long double draw_for_factor(trial *t, int index) {
    (void)index;
    return random_between(&t->random, -1, 1);
}

/* A random matrix with entries in [-1, 1] has a norm near 0.6 (sqrt(m) + sqrt(n)), so this keeps
 * the condition number below about 4. */
static void strengthen_diagonal(trial *t) {
    double size = sqrt((double)t->shape.m) + sqrt((double)t->shape.n);
    for (int64_t i = 0; i < shorter_side(t); i++) set_before(t, A, i, i, i % 3 ? size : -size);
}

/* Either triangle of these has a norm below 1, and so has the symmetric matrix made from it. */
static long double draw_for_triangle(trial *t, int index) {
    return draw_for_factor(t, index) / (2 * sqrt((double)t->shape.n + 1));
}

/* An int64 input is a column of pivots. */
static void set_diagonal_and_pivots(trial *t) {
    bool has_pivots = t->operation->operand_count > C && t->operands[C].dtype == BERTH_I64;
    for (int64_t i = 0; i < t->shape.n; i++) {
        set_before(t, A, i, i, random_between(&t->random, 1.25, 2));
        if (has_pivots) set_before(t, C, i, 0, i + random_below(&t->random, t->shape.n - i));
    }
}

/* Makes each reflector orthogonal. */
static void set_tau(trial *t) {
    for (int64_t col = 0; col < shorter_side(t); col++) {
        long double squares = 1;
        for (int64_t row = col + 1; row < t->shape.m; row++)
            squares += value_before(t, A, row, col) * value_before(t, A, row, col);
        set_before(t, TAU, col, 0, 2 / squares);
    }
}

#define SHAPES(list) list, COUNT_OF(list)
const family elementwise_family = {SHAPES(grid_shapes), draw_elementwise, NULL, false};
const family reduction_family = {SHAPES(grid_shapes), draw_for_reduction, NULL, false};
const family product_family = {SHAPES(product_shapes), draw_for_product, NULL, false};
const family data_family = {SHAPES(grid_shapes), draw_data, NULL, false};
const family scan_family = {SHAPES(grid_shapes), draw_for_scan, NULL, false};
const family index_family = {SHAPES(grid_shapes), draw_for_indexing, NULL, false};
const family sparse_family = {SHAPES(grid_shapes), draw_sparse, NULL, false};
const family factor_family = {SHAPES(factor_shapes), draw_for_factor, strengthen_diagonal, true};
const family general_family = {SHAPES(factor_shapes), draw_for_factor, NULL, true};
const family reflector_family = {SHAPES(factor_shapes), draw_for_factor, set_tau, true};
const family triangle_family = {SHAPES(square_shapes), draw_for_triangle, set_diagonal_and_pivots,
                                true};
