#include "pool/staging.h"

#include <string.h>
#include <utlist.h>

#include "base/clock.h"
#include "base/parallel.h"
#include "base/sizes.h"
#include "base/spin.h"
#include "base/status.h"
#include "pool/host_copy.h"
#include "pool/pool.h"

enum { CACHE_SHARE = 4 }; /* the rest goes to the data being copied, and to other programs */

void staging_init(context *self) {
    uint64_t cache_bytes = shared_cache_bytes();
    for (int i = 0; i < 4; i++) {
        staging_ring *ring = &self->rings[i / 2][i % 2];
        ring->context = self;
        ring->slot_bytes = i % 2 ? LARGE_SLOT_BYTES : SMALL_SLOT_BYTES;
        ring->limit = (int)min_i64(2 * max_i64(self->pool->config.threads, 2), MAX_SLOTS);
        ring->stays_cached = (uint64_t)ring->limit * ring->slot_bytes <= cache_bytes / CACHE_SHARE;
        pthread_mutex_init(&ring->lock, NULL);
        pthread_cond_init(&ring->returned, NULL);
    }
}

static void pin_slot(void *shared, int64_t index) {
    staging_ring *ring = shared;
    const context *owner = ring->context;
    staging_slot *slot = &ring->slots[index];
    if (owner->table->event_create(owner->gpu, false, &slot->event) != BERTH_OK)
        slot->event = NULL;
    else if (owner->table->allocate_pinned(owner->gpu, ring->slot_bytes, &slot->memory) != BERTH_OK)
        slot->memory = NULL;
    if (slot->memory) memset(slot->memory, 0, ring->slot_bytes);
}

/* The threads that will copy do this, since a thread's first call into the driver is slow too. */
static void add_pinned_slots(staging_ring *ring, int count, int threads) {
    parallel_for(threads, count, pin_slot, ring);
    for (; ring->count < count; ring->count++) DL_APPEND(ring->idle, &ring->slots[ring->count]);
}

void staging_prepare(context *self) {
    for (int down = 0; down < 2; down++) {
        int threads = (int)min_i64(self->pool->config.threads,
                                   down ? MAX_DOWNLOAD_THREADS : MAX_COPY_THREADS);
        add_pinned_slots(&self->rings[down][0], 2, 1);
        add_pinned_slots(&self->rings[down][1], threads, threads);
    }
}

void staging_close(context *self) {
    for (int i = 0; i < 4; i++) {
        staging_ring *ring = &self->rings[i / 2][i % 2];
        for (staging_slot *slot = ring->slots; slot < ring->slots + ring->count; slot++) {
            if (slot->memory) self->table->release_pinned(self->gpu, slot->memory);
            if (slot->event) self->table->event_destroy(self->gpu, slot->event);
        }
        pthread_cond_destroy(&ring->returned);
        pthread_mutex_destroy(&ring->lock);
    }
}

static staging_slot *take_idle_or_new(staging_ring *ring, bool prefer_new, bool must) {
    staging_slot *slot = NULL;
    spin_to_lock(&ring->lock);
    while (must && !ring->idle && ring->count == ring->limit)
        pthread_cond_wait(&ring->returned, &ring->lock);
    if (ring->count < ring->limit && (prefer_new || !ring->idle)) {
        slot = &ring->slots[ring->count++];
    } else if (ring->idle && !prefer_new) {
        slot = ring->idle;
        DL_DELETE(ring->idle, slot);
    }
    pthread_mutex_unlock(&ring->lock);
    return slot;
}

static berth_status make_ready(staging_ring *ring, staging_slot *slot) {
    context *owner = ring->context;
    if (!slot->event) {
        TRY(CALL_DEVICE(owner, event_create, false, &slot->event));
        owner->allocations++;
        if (CALL_DEVICE(owner, allocate_pinned, ring->slot_bytes, &slot->memory) != BERTH_OK)
            slot->memory = NULL;
    }
    if (slot->in_flight) TRY(event_wait(owner, slot->event, NO_DEADLINE));
    slot->in_flight = false;
    return BERTH_OK;
}

berth_status staging_take(staging_ring *ring, bool must, staging_slot **out) {
    staging_slot *slot = *out = take_idle_or_new(ring, false, must);
    if (!slot) return BERTH_OK;
    if (slot->in_flight && event_wait(ring->context, slot->event, 0) == BERTH_OK)
        slot->in_flight = false;
    staging_slot *fresh = slot->in_flight ? take_idle_or_new(ring, true, false) : NULL;
    if (fresh) {
        staging_give(ring, slot);
        slot = fresh;
    }
    berth_status status = make_ready(ring, slot);
    if (status != BERTH_OK) staging_give(ring, slot);
    *out = status == BERTH_OK ? slot : NULL;
    return status;
}

void staging_give(staging_ring *ring, staging_slot *slot) {
    spin_to_lock(&ring->lock);
    DL_APPEND(ring->idle, slot);
    pthread_cond_signal(&ring->returned);
    pthread_mutex_unlock(&ring->lock);
}
