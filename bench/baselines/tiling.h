/* The search for the best settings of a library that multiplies host matrices tile by tile.
 * NVBLAS and cuBLASXt both get it, so that neither is beaten for being set up badly. */
#ifndef BERTH_BENCH_TILING_H
#define BERTH_BENCH_TILING_H

#include "harness/work.h"

typedef struct tiling {
    int tile; /* its side */
    bool pin; /* whether the library pins the operands for the length of each call */
} tiling;

/* Gives a timing with no samples if the library cannot run that way. */
typedef timing tiling_timer(void *state, tiling settings);

/* The best time for a product of side n. `note` says which settings won, or that none ran. */
timing best_tiled_time(const char *library, int64_t n, tiling_timer *time_with, void *state,
                       label *note);

#endif
