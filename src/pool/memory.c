#include "pool/memory.h"

#include <sched.h>
#include <stdlib.h>
#include <utlist.h>

#include "base/clock.h"
#include "base/sizes.h"
#include "base/status.h"
#include "base/text.h"
#include "pool/pool.h"

enum { CANDIDATES_TRIED = 16 };

/* Rounds up by at most an eighth, so that near sizes share buffers. */
static uint64_t class_bytes(uint64_t bytes) {
    uint64_t doubling = UINT64_C(1) << (63 - __builtin_clzll(bytes));
    return size_round_up(bytes, size_max(doubling / CLASSES_A_DOUBLING, DEVICE_ALIGNMENT));
}

static buffer **class_list(context *self, uint64_t bytes) {
    uint64_t rounded = class_bytes(bytes);
    int doubling = 63 - __builtin_clzll(rounded);
    int step = (int)((rounded >> (doubling - 3)) % CLASSES_A_DOUBLING);
    return &self->memory.cache[doubling * CLASSES_A_DOUBLING + step];
}

uint64_t memory_room(const context *self) {
    return self->info.available_bytes - self->memory.live_bytes - self->memory.reserved_bytes;
}

uint64_t memory_capacity(const context *self) {
    return self->info.available_bytes - self->memory.lent_bytes;
}

uint64_t memory_unleased(const context *self) {
    return self->info.available_bytes -
           size_min(size_max(self->memory.lent_bytes, self->memory.leased_bytes),
                    self->info.available_bytes);
}

uint64_t memory_true_room(context *self, uint64_t wanted_bytes) {
    pthread_mutex_lock(&self->pool->lock);
    uint64_t room = memory_room(self), cached_bytes = self->memory.cached_bytes, free_bytes;
    pthread_mutex_unlock(&self->pool->lock);
    if (size_min(room, wanted_bytes) <= cached_bytes ||
        CALL_DEVICE(self, free_memory, &free_bytes) != BERTH_OK)
        return room;
    return size_min(room, cached_bytes + free_bytes);
}

berth_status memory_refuse(const context *self, uint64_t bytes) {
    return fail(BERTH_ERR_NO_MEMORY,
                "context %d has no room: requested %s, live %s, reserved %s, cached %s, limit %s",
                self->index, size_text(bytes).text, size_text(self->memory.live_bytes).text,
                size_text(self->memory.reserved_bytes).text,
                size_text(self->memory.cached_bytes).text,
                size_text(self->info.available_bytes).text);
}

static bool busy_on_another_lane(const buffer *candidate, const lane *own) {
    context *owner = candidate->context;
    for (int i = 0; i < owner->lane_count; i++)
        if (i != own->index && candidate->used[i] > owner->lanes[i].passed) return true;
    return false;
}

/* One that another lane still uses would tie unrelated work together, so it is a last resort. */
static buffer *take_cached(const lane *user, uint64_t least_bytes, uint64_t most_bytes,
                           bool roomy) {
    buffer **list = class_list(user->context, least_bytes), *chosen = NULL, *candidate = *list;
    for (int tried = 0; candidate && tried < CANDIDATES_TRIED;
         candidate = candidate->next, tried++) {
        if (candidate->bytes < least_bytes || candidate->bytes > most_bytes) continue;
        bool busy = busy_on_another_lane(candidate, user);
        if (!busy || !roomy || tried == CANDIDATES_TRIED - 1) chosen = candidate;
        if (!busy) break;
    }
    if (chosen) {
        DL_DELETE(*list, chosen); /* NOLINT(clang-analyzer-core.NullDereference): it is listed */
        user->context->memory.cached_bytes -= chosen->bytes;
    }
    return chosen;
}

/* Frees the largest cached buffer, letting go of the pool's lock meanwhile. */
static bool free_one_cached(context *self) {
    buffer **list = self->memory.cache + SIZE_CLASSES - 1;
    while (!*list && list > self->memory.cache) list--;
    buffer *victim = *list;
    if (!victim || !context_is_alive(self)) return false;
    DL_DELETE(*list, victim);
    pthread_mutex_unlock(&self->pool->lock);

    berth_status status = lanes_wait(self, victim->used);
    if (status == BERTH_OK) status = device_call_begin(self);
    if (status == BERTH_OK) {
        self->table->release(self->gpu, victim->memory);
        device_call_end(self, BERTH_OK);
    }

    pthread_mutex_lock(&self->pool->lock);
    if (status != BERTH_OK) {
        DL_PREPEND(*list, victim);
        return false;
    }
    self->memory.cached_bytes -= victim->bytes;
    self->memory.held_bytes -= victim->bytes;
    free(victim);
    return true;
}

void memory_trim(context *self) {
    pthread_mutex_lock(&self->pool->lock);
    while (free_one_cached(self)) continue;
    pthread_mutex_unlock(&self->pool->lock);
}

static void trim_to_fit(context *self) {
    const device_memory *memory = &self->memory;
    while (memory->live_bytes + memory->cached_bytes > self->info.available_bytes &&
           context_is_alive(self)) {
        if (free_one_cached(self)) continue;
        pthread_mutex_unlock(&self->pool->lock); /* another thread is freeing the rest */
        sched_yield();
        pthread_mutex_lock(&self->pool->lock);
    }
}

/* The driver may refuse what our books allow, when another process has taken the memory. */
static berth_status ask_driver(context *self, uint64_t bytes, void **out) {
    berth_pool *pool = self->pool;
    self->allocations++;
    berth_status status = CALL_DEVICE(self, allocate, bytes, out);
    for (bool gained = true; status == BERTH_ERR_NO_MEMORY && gained;) {
        memory_trim(self);
        status = CALL_DEVICE(self, allocate, bytes, out);
        gained = status == BERTH_ERR_NO_MEMORY && pool->reclaim &&
                 pool->reclaim(pool->owner, self->index, bytes) == RECLAIMED_SOME;
    }
    return status;
}

/* `bytes` is already counted as live. */
static berth_status allocate_fresh(context *self, uint64_t bytes, buffer **out) {
    buffer *fresh = calloc(1, sizeof *fresh);
    berth_status status =
        fresh ? ask_driver(self, bytes, &fresh->memory) : fail_host_memory("a device buffer");
    pthread_mutex_lock(&self->pool->lock);
    if (status == BERTH_OK) {
        fresh->context = self;
        fresh->bytes = bytes;
        self->memory.held_bytes += bytes;
        atomic_raise(&self->pool->counters.values[PEAK_DEVICE_BYTES], self->memory.held_bytes);
        *out = fresh;
    } else {
        self->memory.live_bytes -= bytes;
        pool_notify(self->pool);
        if (fresh && status == BERTH_ERR_NO_MEMORY) {
            memory_refuse(self, bytes);
            fail(status, "%s; the driver refused it", berth_last_error());
        }
        free(fresh);
    }
    pthread_mutex_unlock(&self->pool->lock);
    return status;
}

berth_status buffer_take(berth_lease *lease, uint64_t bytes, buffer **out) {
    context *self = lease->lane->context;
    device_memory *memory = &self->memory;
    bytes = buffer_footprint(bytes);
    TRY(lease_reserve(lease, bytes));

    pthread_mutex_lock(&self->pool->lock);
    /* Rounding up is a luxury, so that whatever fits by the books also fits in fact. */
    uint64_t half = self->info.available_bytes / 2;
    uint64_t rounded_bytes = lease->is_frugal ? bytes : class_bytes(bytes);
    uint64_t most_bytes = memory_room(self) >= half ? rounded_bytes : bytes;
    bool roomy = memory->live_bytes + memory->cached_bytes + most_bytes <= half;
    *out =
        take_cached(lease->lane, bytes, size_min(rounded_bytes, bytes + memory_room(self)), roomy);
    lease->reserved_bytes -= bytes;
    memory->reserved_bytes -= bytes;
    memory->live_bytes += *out ? (*out)->bytes : most_bytes;
    if (!*out) trim_to_fit(self);
    pthread_mutex_unlock(&self->pool->lock);
    return *out ? BERTH_OK : allocate_fresh(self, most_bytes, out);
}

berth_status buffer_take_in_order(berth_lease *lease, uint64_t bytes, buffer **out) {
    TRY(buffer_take(lease, bytes, out));
    return lane_follow_all(lease->lane, lease->lane->stream, (*out)->used);
}

void buffer_give(buffer *self) { buffer_give_to_lease(self, NULL); }

void buffer_give_after(buffer *self, fence done) {
    if (!self) return;
    buffer_note_use(self, done);
    buffer_give(self);
}

void buffer_give_to_lease(buffer *self, berth_lease *lease) {
    context *owner = self->context;
    buffer **list = class_list(owner, self->bytes);
    pthread_mutex_lock(&owner->pool->lock);
    owner->memory.live_bytes -= self->bytes;
    owner->memory.cached_bytes += self->bytes;
    if (lease) {
        uint64_t refill =
            size_min(self->bytes, size_sub(lease->asked_bytes, lease->reserved_bytes));
        owner->memory.reserved_bytes += refill;
        lease->reserved_bytes += refill;
    }
    DL_PREPEND(*list, self);
    pool_notify(owner->pool);
    pthread_mutex_unlock(&owner->pool->lock);
}

static void release(buffer *self) {
    self->context->table->release(self->context->gpu, self->memory);
    free(self);
}

void memory_close(context *self) {
    buffer *item = self->memory.lent, *following;
    HASH_CLEAR(hh, self->memory.lent);
    for (; item; item = following) {
        following = item->hh.next;
        release(item);
    }
    for (int i = 0; i < SIZE_CLASSES; i++)
        DL_FOREACH_SAFE(self->memory.cache[i], item, following) release(item);
}
