#include "blas/route.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <strings.h>

/* A product of side 369. Near 256, an H200 with its copies ties with 16 cores, at 0.2 ms. */
#define SMALL_FLOPS 1e8

/* With less arithmetic than this, even two cores finish before the operands have been copied. */
#define SMALL_FLOPS_A_BYTE 2.0

/* The GPUs take 0.4 s to start, in which a host of 8 cores does about this much. */
#define START_FLOPS 100000000000ULL

/* An error handler may jump out of an invalid call, as R's and Octave's do, and leave its mark
 * behind. So that mark hides only other invalid calls. */
typedef enum whereabouts { IN_PROGRAM, IN_HOST, IN_INVALID_CALL } whereabouts;
static _Thread_local whereabouts thread_is __attribute__((tls_model("initial-exec")));

static settings current;
static _Atomic uint64_t large_flops;

static bool option_is(const char *name, const char *word) {
    char value[16];
    return berth_config_get(current.config, name, value, sizeof value) == BERTH_OK &&
           strcasecmp(value, word) == 0;
}

static void read_settings(void) {
    if (berth_config_create(&current.config) != BERTH_OK ||
        berth_config_read_environment(current.config) != BERTH_OK) {
        fprintf(stderr, "berth-blas: every call stays on the CPU: %s\n", berth_last_error());
        berth_config_destroy(current.config);
        current = (settings){.closed = ROUTE_FAILED};
        return;
    }
    current.gpu_forced = option_is("FORCE", "gpu");
    current.by_budget = option_is("POLICY", "budget");
    current.quiet = option_is("LOG", "off");
    if (option_is("BACKEND", "none")) current.closed = ROUTE_NO_GPU;
    if (option_is("FORCE", "cpu")) current.closed = ROUTE_CPU;
    if (option_is("STATS", "1") || option_is("STATS", "on") || option_is("STATS", "yes") ||
        option_is("STATS", "true"))
        statistics_start();
}

const settings *route_settings(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_settings);
    return &current;
}

static bool repays_start(double flops) {
    if (large_flops < START_FLOPS)
        atomic_fetch_add(&large_flops, flops < (double)START_FLOPS ? (uint64_t)flops : START_FLOPS);
    return large_flops >= START_FLOPS;
}

route route_screen(bool valid, double flops, double bytes) {
    if (thread_is == IN_HOST || (thread_is == IN_INVALID_CALL && !valid) || berth_in_operation())
        return ROUTE_INNER;
    const settings *given = route_settings();
    if (!valid) return ROUTE_INVALID;
    if (flops == 0) return ROUTE_EMPTY;
    if (given->gpu_forced || given->by_budget) return given->closed;
    if (flops < SMALL_FLOPS || flops < SMALL_FLOPS_A_BYTE * bytes) return ROUTE_SMALL;
    if (given->closed) return given->closed;
    return repays_start(flops) ? ROUTE_OPEN : ROUTE_EARLY;
}

void route_take(family called, route taken) {
    if (taken == ROUTE_INNER) return;
    statistics_add(called, taken);
    thread_is = taken == ROUTE_INVALID ? IN_INVALID_CALL : IN_HOST;
}

void route_end(route taken) {
    if (taken != ROUTE_INNER) thread_is = IN_PROGRAM;
}
