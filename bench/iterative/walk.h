/* Runs of dependent steps. */
#ifndef BERTH_BENCH_WALK_H
#define BERTH_BENCH_WALK_H

#include "harness/timing.h"
#include "iterative/steps.h"

/* A step's data in one runtime, and how far the steps have got. */
typedef struct walk {
    engine engine;
    const step *step;
    value x, y, start, now;
} walk;

/* It has no step yet, and only the host has its data. */
walk walk_wrap(engine e, const step_data *data);

/* The same data, for a step whose failure is to be the scope's alone. */
walk walk_vary(scope *s, const walk *original, const step *which);

/* A sample goes back to the start, takes a batch of steps and waits for the last. */
contender walker(walk *w);

void walk_restart(void *state);

/* Reads where the steps have got to, and goes back to the start. */
array walk_collect(walk *w);

#endif
