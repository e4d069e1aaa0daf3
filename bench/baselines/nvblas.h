/* NVBLAS as a baseline. It reads its settings once, so each trial is a child process. */
#ifndef BERTH_BENCH_NVBLAS_H
#define BERTH_BENCH_NVBLAS_H

#include "harness/child.h"
#include "harness/work.h"

/* The best time for an n x n product from the host. `settings` says which won, or what failed. */
timing nvblas_best_time(bench *run, int64_t n, label *settings);

extern const child_kind nvblas_child;

#endif
