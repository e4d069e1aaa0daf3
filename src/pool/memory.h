/* A context's device memory: cached, reused in stream order, and kept within what is available. */
#pragma once

#include <uthash.h>

#include "pool/lane.h"

enum { CLASSES_A_DOUBLING = 8, SIZE_CLASSES = 64 * CLASSES_A_DOUBLING };

typedef struct buffer {
    context *context;
    void *memory;
    uint64_t bytes;
    uint64_t used[MAX_LANES]; /* each lane's last tick that read or wrote it */
    struct buffer *prev, *next;
    UT_hash_handle hh; /* in `lent` */
} buffer;

/* live + reserved <= available, and nothing is allocated while live + cached > available. */
typedef struct device_memory {
    _Atomic uint64_t live_bytes; /* the planner reads it without the lock */
    uint64_t reserved_bytes;     /* promised to leases, and not yet taken */
    uint64_t cached_bytes;       /* with those on their way back to the driver */
    uint64_t held_bytes;         /* what the driver has handed over */
    _Atomic uint64_t lent_bytes;
    _Atomic uint64_t leased_bytes; /* what the engine's leases have asked for */
    buffer *cache[SIZE_CLASSES];
    buffer *lent; /* the engine's allocations, by address */
} device_memory;

/* What is neither live nor reserved. Needs the pool's lock. */
uint64_t memory_room(const context *self);

/* The most that a lease could reserve once everything evictable was gone. */
uint64_t memory_capacity(const context *self);

/* The same, beside what the engine's leases have reserved. They and its allocations may overlap. */
uint64_t memory_unleased(const context *self);

/* The room, unless the driver says that another process has taken some of it. It is asked only if
 * the cache has less than `wanted_bytes`. Needs no lock. */
uint64_t memory_true_room(context *self, uint64_t wanted_bytes);

/* A refusal that gives the requested, live, cached and available bytes. Needs the pool's lock. */
berth_status memory_refuse(const context *self, uint64_t bytes);

/* A buffer from the lease's reservation, which is extended if need be. Its earlier users, in
 * `used`, may still be at work: follow them before writing. */
berth_status buffer_take(berth_lease *lease, uint64_t bytes, buffer **out);

/* The same, and the lease's stream follows those users. `*out` is set even if that fails. */
berth_status buffer_take_in_order(berth_lease *lease, uint64_t bytes, buffer **out);

/* Returns it to the cache. Makes no device call. */
void buffer_give(buffer *self);

/* The same, and the lease's reservation is refilled, for the holder to take again. */
void buffer_give_to_lease(buffer *self, berth_lease *lease);

static inline void buffer_note_use(buffer *self, fence after) {
    self->used[after.lane->index] = after.tick;
}

/* Returns one that is in use until `done`. NULL is allowed. */
void buffer_give_after(buffer *self, fence done);

/* Gives the whole cache back to the driver. */
void memory_trim(context *self);

/* Frees everything, once the streams are gone. */
void memory_close(context *self);
