/* Times one job under each of the four placements. */
#ifndef BERTH_BENCH_CELL_H
#define BERTH_BENCH_CELL_H

#include "harness/report.h"

/* Each policy has a runtime of its own, so that `cost` learns nothing from the forced runs. */
typedef struct placements {
    scope *scope;
    berth_runtime *forced, *by_budget, *by_cost;
} placements;

/* Repeats of one operation must not be fused, but a program's calls may be. */
placements placements_create(scope *s, bool calibrated, bool may_fuse);

/* Where placements_create leaves its calibration. */
void calibration_folder(const bench *run, char folder[PATH_MAX]);

/* For a process that runs one placement alone: its runtime, with the GPUs started if it may use
 * them, and the flags for its calls. `folder` holds a calibration, or is NULL. */
berth_runtime *lone_runtime(scope *s, placement place, const char *folder);
berth_flags placement_flags(placement place);

/* Whether this machine has a placement, and it is worth a process of its own. */
bool runs_alone(const bench *run, placement place);

/* Fills in the warm times of a cell that has its job. Reports it, or else a failed row, and returns
 * whether it was measured. */
bool cell_measure(const placements *places, double budget_seconds, cell *c);

/* Warm regret, with a note of where the policy ran the job. */
row cell_row(const scope *s, const cell *c, placement policy, double target);

label cell_label(const cell *c);

#endif
