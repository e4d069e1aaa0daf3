/* How much room each context has for new bands. Needs the store's lock. */
#pragma once

#include "exec/deal.h"

enum {
    BANDS_A_CONTEXT = 3, /* each costs a launch and a partial result, and is evicted whole */
    LEAST_BAND_SHARE = 32
};

/* A deal that is being made. */
typedef struct dealer {
    const task *task;
    const banding *cut;
    const placement *placed;
    place_set contexts;
    const operand *guide; /* whose pieces the bands follow */
    double line_bytes;    /* of all that is cut, for each index along the axis */
    uint64_t room_bytes[MAX_CONTEXTS];
    deal *out;
} dealer;

static inline context *context_at(const dealer *self, int index) {
    return self->task->store->pool->contexts[index];
}

static inline storage *guide_storage(const dealer *self) {
    return &self->guide->window.data->storage;
}
static inline int64_t length_of(const dealer *self) { return self->task->extent[self->cut->along]; }

static inline int64_t open_length(const deal *self) {
    int64_t length = 0;
    for (const band *each = self->bands; each < self->bands + self->count; each++)
        length += each->kind == BAND_OPEN ? each->size : 0;
    return length;
}

static inline uint64_t bytes_of_lines(const dealer *self, int64_t count) {
    return (uint64_t)((double)count * self->line_bytes);
}

static inline int64_t most_lines(const dealer *self, int place) {
    double bytes = (double)memory_capacity(context_at(self, place)) / BANDS_A_CONTEXT;
    return max_i64((int64_t)(bytes / self->line_bytes), 1);
}

/* Finds what is free, after taking room from the pieces that have fallen out of use. The bands may
 * have lost their pieces by then. */
void find_rooms_unlocks(dealer *self);

/* Leaves in `room_bytes` what new bands may take of that. It may open bands again, and evict their
 * pieces. */
void settle_rooms_unlocks(dealer *self);

/* In place of both, for a cut that must not depend on what the contexts hold. */
void fix_rooms(dealer *self);
