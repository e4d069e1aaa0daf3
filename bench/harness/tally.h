/* What became of the operations that were submitted. berth may drop those whose results nobody can
 * read, and fuse neighbours; either would make a loop of repeats look faster than it is. */
#ifndef BERTH_BENCH_TALLY_H
#define BERTH_BENCH_TALLY_H

#include "harness/scope.h"

typedef struct tally {
    uint64_t on_cpu, on_gpu, dropped, fused, compiled;
} tally;

/* The sum over all the run's runtimes. Reading a counter makes berth place the calls that it has
 * collected, so neither of these may be called while the clock runs. */
tally tally_read(scope *s);

/* Returns what was added since `before`, and fails the scope if any of it did not run as asked. */
tally tally_check(scope *s, tally before, bool may_fuse);

#endif
