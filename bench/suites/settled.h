/* Steps on wrapped host data, timed once berth has put that data where it wants it. */
#ifndef BERTH_BENCH_SETTLED_H
#define BERTH_BENCH_SETTLED_H

#include "iterative/walk.h"
#include "suites/suites.h"

/* The bytes are given as shares of X. */
typedef struct settled {
    timing time;
    double uploaded, moved; /* in a step */
    double held;            /* on all contexts, after the last */
} settled;

/* Where a walk must be when it is checked. */
array settled_reference(scope *s, const step *which, const step_data *data);

/* Takes steps, for a bounded time, until a GPU has its share of X and has been given reason to
 * compile the step. A failure is not kept: it comes again when the step is timed. */
void move_to_gpu(const walk *original, const step *which);

/* Settles each of at most MAX_CONTENDERS walks, times them in turns, and checks them. */
void time_settled(scope *s, walk *walks, int count, const array *reference, double budget_seconds,
                  settled *out);

/* The speed-up over a baseline, with a note of what was held and moved. */
row settled_row(label name, settled berth, const char *baseline_name, timing baseline);

#endif
