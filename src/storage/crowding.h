/* How much of a context the bands of a large matrix should leave to everything else.
 *
 * Bands grow into whatever room there is. If a loop needs some of that room in each step, it would
 * evict a band each time, and the next scan would upload it again. So memory that has displaced a
 * band is left free for some scans afterwards: for none the first time, since a lease or a new
 * matrix comes only once, and for twice as many each time that it happens again soon. */
#pragma once

#include <stdbool.h>

#include "base/sizes.h"

enum { QUIET_SCANS = 16, MOST_PATIENCE_SCANS = 512 };

typedef struct crowding {
    uint64_t wanted_bytes; /* since the last scan */
    uint64_t spare_bytes;
    int patience_scans, quiet_scans;
    bool is_recent;
} crowding;

/* Something was this much short of room, and a band has to go. */
static inline void crowding_note(crowding *self, uint64_t bytes) {
    self->wanted_bytes = size_max(self->wanted_bytes, bytes);
}

/* Counts a scan, and gives the bytes that it should leave free. */
static inline uint64_t crowding_scan(crowding *self) {
    if (self->wanted_bytes) {
        int longer = (int)min_i64(2 * self->patience_scans + 2, MOST_PATIENCE_SCANS);
        *self = (crowding){.spare_bytes = self->spare_bytes + self->wanted_bytes,
                           .patience_scans = self->is_recent ? longer : 0,
                           .is_recent = true};
    }
    if (self->quiet_scans >= self->patience_scans) self->spare_bytes = 0;
    if (self->is_recent && ++self->quiet_scans > self->patience_scans + QUIET_SCANS)
        *self = (crowding){0};
    return self->spare_bytes;
}
