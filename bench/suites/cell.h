/* Times one job under each of the four placements. */
#ifndef BERTH_BENCH_CELL_H
#define BERTH_BENCH_CELL_H

#include "harness/report.h"

/* Each policy has a runtime of its own, so that `cost` learns nothing from the forced runs. */
typedef struct placements {
    scope *scope;
    berth_runtime *forced, *by_budget, *by_cost;
} placements;

placements placements_create(scope *s, bool calibrated);

/* Reports the cell, or else a failed row, and returns whether `out` is filled. */
bool cell_measure(const placements *places, job what, bool resident, double budget_seconds,
                  cell *out);

label cell_label(const cell *c);

#endif
