/* Which calls are worth showing to berth. A small one is settled here, with no runtime. */
#pragma once

#include <berth/berth.h>
#include <stdbool.h>

#include "blas/statistics.h"

/* From the environment, at the first call. */
typedef struct settings {
    berth_config *config; /* NULL if an option is bad */
    bool gpu_forced, by_budget, quiet;
    route closed; /* ROUTE_OPEN, or the route of all large calls */
} settings;

const settings *route_settings(void);

/* ROUTE_OPEN if the call should be offered to berth. `bytes` is the size of its operands. */
route route_screen(bool valid, double flops, double bytes);

/* Counts the call. Until route_end, the calls that this thread makes pass straight on. */
void route_take(family called, route taken);
void route_end(route taken);
