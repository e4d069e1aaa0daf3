/* The runtime, and what its files share. */
#pragma once

#include "sched/scheduler.h"

struct berth_runtime {
    berth_pool *pool;
    blas_table *blas;
    scheduler scheduler;
    berth_runtime *prev, *next;
};

/* Sees that fork and exit are handled. Call it for each new pool. */
void process_watch(berth_pool *pool);

/* The runtimes that fork and exit attend to. */
void process_add_runtime(berth_runtime *runtime);
void process_remove_runtime(berth_runtime *runtime);

/* The calibration file. Loading never fails: a file that cannot be used is ignored. It comes before
 * any other thread knows the runtime; saving takes the lock. */
void calibration_load(placer *owner);
berth_status calibration_save(scheduler *owner, char *path, size_t path_capacity);
