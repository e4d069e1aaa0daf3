/* NVBLAS as a baseline. It reads its settings once, so each trial is a child process. */
#ifndef BERTH_BENCH_NVBLAS_H
#define BERTH_BENCH_NVBLAS_H

#include "harness/work.h"

#define NVBLAS_CHILD_FLAG "--nvblas-child"

/* The best time for an n x n product from the host. `settings` says which won, or what failed. */
timing nvblas_best_time(bench *run, int64_t n, label *settings);

/* The child's main function. Its arguments are n and the file that takes its timing. */
int nvblas_child(const char *side, const char *timing_path);

#endif
