/* The host memory of large matrices. Touching fresh pages costs several times what writing them
 * does, so a few freed mappings are kept for results that need no zeros. They never take more than
 * the mappings in use do, and the system may take their pages back. The store's lock guards them.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { MOST_SPARE_MAPPINGS = 8 };

typedef struct mapping {
    void *memory;
    uint64_t bytes;
} mapping;

typedef struct mappings {
    uint64_t used_bytes, spare_bytes;
    int spare_count;
    mapping spares[MOST_SPARE_MAPPINGS + 1]; /* from the oldest */
} mappings;

struct store;

/* NULL if there is no memory. */
void *mapping_take(mappings *self, uint64_t bytes, bool needs_zeros);
void mapping_give_unlocks(struct store *owner, mapping freed);
