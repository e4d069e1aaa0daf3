/* The shapes and the values that each family of operations is tried on. */
#include <math.h>

#include "trial.h"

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

/* Mixes in the values that make comparisons tie and that C99 has rules for. */
static double draw_elementwise(trial *t, int index) {
    static const double notable[] = {0, -0.0, 1, -1, 2, -2, 0.5, 3};
    static const double not_finite[] = {INFINITY, -INFINITY, NAN};
    (void)index;
    uint64_t lot = random_bits(&t->random) % 256;
    if (lot < COUNT_OF(not_finite)) return not_finite[lot];
    return lot < 64 ? notable[lot % COUNT_OF(notable)] : random_between(&t->random, -3, 3);
}

/* A stray zero would show in each of these ranges, and a product of millions stays finite. */
static double draw_for_reduction(trial *t, int index) {
    (void)index;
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
static double draw_for_product(trial *t, int index) {
    bool unread = (index == OUT ? t->beta : t->alpha) == 0;
    if (unread && random_bits(&t->random) & 1) return NAN;
    if (uses_whole_numbers(t)) return (double)random_below(&t->random, 3) - 1;
    return random_between(&t->random, -1, 1);
}

static double draw_for_factor(trial *t, int index) {
    (void)index;
    return random_between(&t->random, -1, 1);
}

const family elementwise_family = {grid_shapes, COUNT_OF(grid_shapes), draw_elementwise, false};
const family reduction_family = {grid_shapes, COUNT_OF(grid_shapes), draw_for_reduction, false};
const family product_family = {product_shapes, COUNT_OF(product_shapes), draw_for_product, false};
const family factor_family = {factor_shapes, COUNT_OF(factor_shapes), draw_for_factor, true};
