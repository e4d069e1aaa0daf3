/* Programs that improve a small state step by step, from row-major data that never changes. */
#ifndef BERTH_BENCH_ITERATIVE_H
#define BERTH_BENCH_ITERATIVE_H

#include "harness/work.h"
#include "iterative/engine.h"

enum { MAX_INPUTS = 3, MAX_PARTS = 2 };

/* What a step changes: in berth, and as a copy on the host. Unused parts have no rows. */
typedef struct state {
    value parts[MAX_PARTS];
    double loss; /* that the last step read, if the program reads one */
} state;

typedef struct snapshot {
    array parts[MAX_PARTS];
    double loss;
} snapshot;

typedef struct iterative {
    operation named; /* only its name, for the jobs in reports */
    void (*make_data)(scope *s, shape size, array *inputs, snapshot *start);
    void (*step)(const engine *e, const value *inputs, state *now);
    /* By plain loops: that one step leads from `before` to `after`. */
    void (*check)(scope *s, const array *inputs, const snapshot *before, const snapshot *after);
} iterative;

extern const iterative nmf_program, kmeans_program, svm_program, newton_program;

#endif
