#include "blas/statistics.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

static const char *const family_names[FAMILY_COUNT] = {"gemm", "syrk", "geqrf", "gels"};
static const char *const route_names[ROUTE_COUNT] = {
    [ROUTE_MOVED] = "moved",     [ROUTE_SMALL] = "small",     [ROUTE_EMPTY] = "empty",
    [ROUTE_INVALID] = "invalid", [ROUTE_EARLY] = "early",     [ROUTE_CPU] = "cpu",
    [ROUTE_NO_GPU] = "no_gpu",   [ROUTE_EXTREME] = "extreme", [ROUTE_FAILED] = "failed",
};

static atomic_bool counting;
static _Atomic uint64_t counts[FAMILY_COUNT][ROUTE_COUNT];

/* A forked child tells of its own calls only. */
static void forget_counts(void) {
    for (int called = 0; called < FAMILY_COUNT; called++)
        for (int taken = 0; taken < ROUTE_COUNT; taken++) counts[called][taken] = 0;
}

void statistics_start(void) {
    pthread_atfork(NULL, NULL, forget_counts);
    counting = 1;
}

void statistics_add(family called, route taken) {
    if (counting) atomic_fetch_add_explicit(&counts[called][taken], 1, memory_order_relaxed);
}

__attribute__((destructor)) static void print_counts(void) {
    if (!counting) return;
    fprintf(stderr, "berth-blas: %-6s", "calls");
    for (int taken = ROUTE_MOVED; taken < ROUTE_INNER; taken++)
        fprintf(stderr, " %8s", route_names[taken]);
    for (int called = 0; called < FAMILY_COUNT; called++) {
        fprintf(stderr, "\nberth-blas: %-6s", family_names[called]);
        for (int taken = ROUTE_MOVED; taken < ROUTE_INNER; taken++)
            fprintf(stderr, " %8" PRIu64, (uint64_t)counts[called][taken]);
    }
    fputc('\n', stderr);
}
