#include "data/sweep.h"

#include "ops/conformance/series.h"

static const int64_t sides[] = {1,   2,   3,    7,    8,    9,    16,   17,   31,    33,     100,
                                255, 257, 1000, 2048, 4095, 4096, 4097, 5000, 70001, 1000003};

enum { MOST_SHAPES = COUNT_OF(sides) * COUNT_OF(sides), SMALL = 1 << 18, LARGEST = 4200000 };

/* Large shapes take nearly all the time, so only some short sides are given them. */
static bool is_swept(int64_t m, int64_t n) {
    int64_t shorter = m < n ? m : n;
    if (m * n > LARGEST) return false;
    return m * n <= SMALL || shorter == 1 || shorter == 3 || shorter == 8 || shorter == 33 ||
           shorter == 257 || m * n == 1000 * INT64_C(4097) || (m == 2048 && n == 2048);
}

static int choose_shapes(tier wanted, shape *chosen) {
    int count = 0;
    for (size_t i = 0; i < MOST_SHAPES; i++) {
        int64_t m = sides[i / COUNT_OF(sides)], n = sides[i % COUNT_OF(sides)];
        shape each = {m * n <= SMALL ? TIER_MEDIUM : TIER_LARGE, m, n, 1};
        if (is_swept(m, n) && each.tier == wanted) chosen[count++] = each;
    }
    return count;
}

/* A trial's m x n becomes m lines of n elements, which lie together in every other round.
 * Some methods are only for an output that lies as A does, so that is made the more common. */
static void steer_to_lines(trial *t, int round) {
    bool by_rows = one_in(t, 2);
    t->variant += (int)((by_rows ? BERTH_EACH_ROW : BERTH_EACH_COL) - axis_of(t));
    if (!by_rows) t->shape = (shape){t->shape.tier, t->shape.n, t->shape.m, 1};
    t->operands[A].layout = by_rows == (round % 2 == 0) ? BERTH_ROW_MAJOR : BERTH_COL_MAJOR;
    if (one_in(t, 2)) t->operands[OUT].layout = t->operands[A].layout;
}

static void steer_to_positions(trial *t, int round) {
    (void)round;
    if (t->operation->variant_count % 3 == 0) t->variant -= t->variant % 3;
}

/* Each shape of the tier gets `rounds` trials, or with less than 1, that share of them gets one. */
static int run_tier(series work, tier size, double rounds) {
    shape shapes[MOST_SHAPES];
    work.shapes = shapes;
    work.shape_count = choose_shapes(size, shapes);
    work.seed = size;
    work.trial_count = (int)(rounds * work.shape_count);
    return run_series(&work);
}

static void sweep(const char *name, void (*steer)(trial *, int), double small_rounds,
                  double large_rounds) {
    series work = {operation_named(name), .steer = steer};
    work.where = (venue){"whole", make_runtime("MAX_GPUS=1"), .flags = BERTH_FORCE_GPU};
    int faults =
        run_tier(work, TIER_MEDIUM, small_rounds) + run_tier(work, TIER_LARGE, large_rounds);
    assert_ok(berth_runtime_destroy(work.where.runtime));
    assert_int_equal(faults, 0);
}

void sweep_lines(void **state) { sweep(*state, steer_to_lines, 4, 2); }
void sweep_positions(void **state) { sweep(*state, steer_to_positions, 1, 0.5); }
