/* Runtimes with a memory limit, and what they hold and move. */
#ifndef BERTH_BENCH_LIMIT_H
#define BERTH_BENCH_LIMIT_H

#include "harness/scope.h"

/* The limit, or the smallest that a context can work in if that is more. */
int64_t usable_limit(const bench *run, int64_t limit_bytes);

/* A runtime with one or two contexts, all on the first card. A limit of 0 is none. */
berth_runtime *first_card_runtime(scope *s, int contexts, int64_t limit_bytes, const char *policy);

/* Fails the scope if any context has ever held more. */
void check_peak(scope *s, berth_runtime *runtime, int64_t limit_bytes);

typedef struct traffic {
    double uploaded_bytes;
    double moved_bytes; /* in any direction */
} traffic;

/* Since the runtime started. This closes the batch, so it is not for use while the clock runs. */
traffic traffic_read(scope *s, berth_runtime *runtime);

/* The memory in use on all contexts together. */
double held_bytes(scope *s, berth_runtime *runtime);

#endif
