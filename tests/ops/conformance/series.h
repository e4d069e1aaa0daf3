/* A series is many trials of one operation in one venue. They take turns at the shapes, and at the
 * mixes of variant, type and layouts. */
#ifndef BERTH_TESTS_OPS_CONFORMANCE_SERIES_H
#define BERTH_TESTS_OPS_CONFORMANCE_SERIES_H

#include "ops/conformance/trial.h"

typedef struct series {
    const operation *operation;
    venue where;
    uint64_t seed;
    const shape *shapes;
    int shape_count, trial_count;
    /* Unless NULL, may change a trial's mix. `round` counts the earlier trials of its shape. */
    void (*steer)(trial *t, int round);
} series;

const operation *operation_at(int index); /* NULL past the end */
const operation *operation_named(const char *name);

/* So many trials try every mix. */
int count_mixes(const operation *op);

/* Prints the first faults, and returns how many trials failed. */
int run_series(const series *wanted);

#endif
