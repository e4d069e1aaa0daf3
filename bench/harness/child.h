/* Runs berth-bench again, for what a process can set up only as it starts. */
#ifndef BERTH_BENCH_CHILD_H
#define BERTH_BENCH_CHILD_H

#include "harness/scope.h"

/* The child has our environment, with `setting` (NAME=VALUE) in place of any of that name.
 * Returns whether it ran and succeeded. */
bool child_run(bench *run, char *setting, char *const *arguments);

#endif
