/* Times an iterative program under one placement, in windows of ten steps. */
#ifndef BERTH_BENCH_WINDOWS_H
#define BERTH_BENCH_WINDOWS_H

#include "harness/child.h"
#include "harness/report.h"
#include "iterative/iterative.h"

enum { ITERATIVE_COUNT = 4 };
extern const iterative *const iterative_programs[ITERATIVE_COUNT];

typedef enum stage { FIRST_STEPS, EARLY_STEPS, SETTLED, STAGE_COUNT } stage;
const char *stage_name(stage when);

typedef struct trial {
    int program; /* in iterative_programs */
    shape size;
    placement place;
    /* The rest is filled in. */
    double seconds[STAGE_COUNT]; /* of one window */
    double gpu_share[STAGE_COUNT];
    double fingerprint; /* of the state after EARLY_STEPS; every placement should agree */
} trial;

/* Its sheet is a trial. */
extern const child_kind trial_child;

/* Runs one trial in this process and prints it, for --only. Returns the exit status. */
int trial_main(bench *run);

#endif
