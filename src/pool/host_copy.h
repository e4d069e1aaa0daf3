/* One thread's copy within host memory, which is what bounds a staged transfer. */
#pragma once

#include "backend/device.h"

/* Where the copy should be left. It makes a difference only to the speed. */
typedef enum copy_route {
    ROUTE_ANY,
    ROUTE_MEMORY,      /* past the caches, which saves reading the destination first */
    ROUTE_SHARED_CACHE /* for a destination that stays in that cache from one use to the next */
} copy_route;

void copy_runs(copy_shape shape, copy_route route);

/* The cache that all the cores and the bus share; 0 if there is none, or it is not known. */
uint64_t shared_cache_bytes(void);
