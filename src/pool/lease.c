#include "pool/lease.h"

#include <utlist.h>

#include "base/clock.h"
#include "base/gate.h"
#include "base/interrupt.h"
#include "base/sizes.h"
#include "base/status.h"
#include "base/thread.h"
#include "pool/pool.h"

enum { PIN_POLL_NS = 1000000 }; /* the end of a pin outside any lease sends no signal */

typedef struct lease_waiter {
    const lease_request *request;
    uint64_t thread;
    uint64_t epoch;         /* the two sets below are true of this epoch */
    place_set bare, pinned; /* contexts with nothing to evict: at all, or just now */
    bool asleep;
    struct lease_waiter *prev, *next;
} lease_waiter;

static bool has_lane(const context *self, const lease_request *request) {
    return !self->exclusive && self->leases_out < (request->exclusive ? 1 : self->lane_count);
}

/* The least used of `candidates` that has a lane, and also room if `needs_room`. */
static context *choose_context(berth_pool *pool, const lease_request *request, place_set candidates,
                               bool needs_room) {
    context *best = NULL;
    FOR_EACH_PLACE(index, candidates) {
        context *candidate = pool->contexts[index];
        uint64_t room = needs_room ? memory_room(candidate) : memory_capacity(candidate);
        if (has_lane(candidate, request) && room >= request->bytes &&
            (!best || candidate->leases_out < best->leases_out))
            best = candidate;
    }
    return best;
}

static void update_engaged(context *self) {
    bool engaged = self->exclusive || self->engine_leases_out == self->lane_count;
    if (engaged != (self->pool->engaged >> self->index & 1))
        self->pool->engaged ^= place_bit(self->index);
}

/* Also gives the ticks that the new holder's work must follow. */
static berth_lease *grant(context *self, const lease_request *request, uint64_t after[MAX_LANES]) {
    berth_lease *lease = &self->leases[max_i64(request->lane, 0)];
    for (int i = 0; lease->owner; i++) lease = &self->leases[i];
    atomic_store_explicit(&lease->owner, thread_id(), memory_order_relaxed);
    lease->asked_bytes = lease->reserved_bytes = request->bytes;
    lease->by_engine = request->by_engine;
    lease->is_frugal = request->is_frugal;
    lease->exclusive = self->exclusive = request->exclusive;
    self->memory.reserved_bytes += request->bytes;
    self->leases_out++;
    if (request->by_engine) {
        self->engine_leases_out++;
        self->memory.leased_bytes += lease->asked_bytes;
        update_engaged(self);
        for (int i = 0; i < self->lane_count; i++)
            after[i] = request->exclusive ? self->lanes[i].issued : self->engine_ticks[i];
    }
    fence barrier = self->last_exclusive;
    if (barrier.lane)
        after[barrier.lane->index] = size_max(after[barrier.lane->index], barrier.tick);
    return lease;
}

/* The contexts that this waiter may be served from: those that no earlier waiter wants. */
static place_set in_turn(const berth_pool *pool, const lease_waiter *self) {
    place_set contexts = self->request->contexts & pool->alive;
    for (const lease_waiter *ahead = pool->waiters; ahead && ahead != self; ahead = ahead->next)
        contexts &= ~ahead->request->contexts;
    return contexts;
}

static reclaim_result reclaim_unlocks(context *self, uint64_t bytes) {
    berth_pool *pool = self->pool;
    if (!pool->reclaim) return RECLAIMED_NOTHING;
    uint64_t shortfall = bytes - memory_room(self);
    pthread_mutex_unlock(&pool->lock);
    reclaim_result result = pool->reclaim(pool->owner, self->index, shortfall);
    pthread_mutex_lock(&pool->lock);
    return result;
}

/* Fails if no amount of waiting would help. */
static berth_status check_prospects(berth_pool *pool, const lease_waiter *self) {
    place_set contexts = self->request->contexts & pool->alive;
    if (!contexts) return pool_explain_absence(pool, self->request->contexts);
    FOR_EACH_PLACE(index, contexts) {
        const context *candidate = pool->contexts[index];
        uint64_t most = candidate->engine_leases_out ? candidate->info.available_bytes
                                                     : memory_capacity(candidate);
        if (self->request->bytes <= most && (candidate->leases_out || !(self->bare >> index & 1)))
            return BERTH_OK;
    }
    return memory_refuse(pool->contexts[first_place(contexts)], self->request->bytes);
}

static berth_status wait_for_turn_unlocks(berth_pool *pool, lease_waiter *self, context **out) {
    const lease_request *request = self->request;
    for (;;) {
        if (self->epoch != pool->epoch) self->bare = self->pinned = 0;
        self->epoch = pool->epoch;
        place_set contexts = in_turn(pool, self);
        if ((*out = choose_context(pool, request, contexts, true))) return BERTH_OK;

        context *crowded =
            choose_context(pool, request, contexts & ~self->bare & ~self->pinned, false);
        if (crowded && request->may_evict) {
            reclaim_result result = reclaim_unlocks(crowded, request->bytes);
            if (result == RECLAIMED_NOTHING) self->bare |= place_bit(crowded->index);
            if (result == RECLAIM_LATER) self->pinned |= place_bit(crowded->index);
            continue;
        }
        TRY(check_prospects(pool, self));
        int64_t now_ns = clock_ns();
        if (now_ns >= request->deadline_ns)
            return fail(BERTH_ERR_TIMEOUT, "no lane with enough memory came free in time");
        int64_t wake_ns =
            min_i64(request->deadline_ns, self->pinned ? now_ns + PIN_POLL_NS : NO_DEADLINE);
        if (request->by_engine) wake_ns = interrupt_deadline(&pool->config, wake_ns);
        self->asleep = true;
        condition_wait_until(&pool->changed, &pool->lock, wake_ns);
        self->asleep = false;
        self->pinned = 0;
        if (!request->by_engine || !pool->config.interrupt_check) continue;
        pthread_mutex_unlock(&pool->lock);
        berth_status status = interrupt_check(&pool->config);
        pthread_mutex_lock(&pool->lock);
        TRY(status);
    }
}

/* If this fails when a lease is released, each later holder tries again before it does any work. */
static berth_status reset_handles(berth_lease *lease) {
    if (!lease->lent_handles) return BERTH_OK;
    context *self = lease->lane->context;
    TRY(device_call_begin(self));
    TRY(device_call_end(self, self->table->lane_reset(lease->lane->handles)));
    lease->lent_handles = false;
    return BERTH_OK;
}

berth_status lease_acquire(berth_pool *pool, const lease_request *request, berth_lease **out) {
    lease_waiter waiter = {.request = request, .thread = thread_id()};
    uint64_t after[MAX_LANES] = {0};
    berth_status status = BERTH_OK;

    pthread_mutex_lock(&pool->lock);
    context *chosen = choose_context(pool, request, in_turn(pool, &waiter), true);
    if (!chosen) {
        DL_APPEND(pool->waiters, &waiter);
        status = wait_for_turn_unlocks(pool, &waiter, &chosen);
        DL_DELETE(pool->waiters, &waiter);
        pool_notify(pool);
    }
    berth_lease *lease = status == BERTH_OK ? grant(chosen, request, after) : NULL;
    pthread_mutex_unlock(&pool->lock);
    if (!lease) return status;

    if (!request->brief) lane_keep_promise(lease->lane);
    status = reset_handles(lease);
    if (status == BERTH_OK) status = lane_follow_all(lease->lane, lease->lane->stream, after);
    if (status == BERTH_OK)
        *out = lease;
    else
        lease_release(lease);
    return status;
}

berth_status lease_reserve(berth_lease *lease, uint64_t bytes) {
    if (lease->reserved_bytes >= bytes) return BERTH_OK;
    context *self = lease->lane->context;
    uint64_t extra = bytes - lease->reserved_bytes;
    pthread_mutex_lock(&self->pool->lock);
    while (memory_room(self) < extra && bytes <= memory_capacity(self) &&
           reclaim_unlocks(self, extra) == RECLAIMED_SOME)
        continue;
    berth_status status = memory_room(self) < extra ? memory_refuse(self, bytes) : BERTH_OK;
    if (status == BERTH_OK) {
        self->memory.reserved_bytes += extra;
        lease->reserved_bytes = bytes;
    }
    pthread_mutex_unlock(&self->pool->lock);
    return status;
}

berth_status lease_enter(berth_lease *lease) {
    if (!lease->entered)
        TRY(CALL_DEVICE(lease->lane->context, enter, !lease->by_engine, &lease->previous));
    lease->entered = true;
    return BERTH_OK;
}

/* A lost device is still left, so that the thread gets its own back. */
static void restore_thread_and_handles(berth_lease *lease) {
    context *self = lease->lane->context;
    reset_handles(lease);
    if (lease->entered && !self->pool->inherited && gate_enter(GATE_DEVICE) == BERTH_OK) {
        self->table->leave(self->gpu, &lease->previous);
        gate_leave(GATE_DEVICE);
    }
    lease->entered = false;
}

static void vacate(berth_lease *lease) {
    context *self = lease->lane->context;
    self->memory.reserved_bytes -= lease->reserved_bytes;
    self->leases_out--;
    self->exclusive = false;
    if (lease->by_engine) {
        self->engine_leases_out--;
        self->memory.leased_bytes -= lease->asked_bytes;
        update_engaged(self);
    }
    atomic_store_explicit(&lease->owner, 0, memory_order_relaxed);
}

void lease_release(berth_lease *lease) {
    context *self = lease->lane->context;
    berth_pool *pool = self->pool;
    fence after = lease->queued_work ? lane_mark(lease->lane) : (fence){0};
    restore_thread_and_handles(lease);
    if (lease->attachment) lease->release_attachment(lease->attachment, after);
    lease->attachment = NULL;
    lease->queued_work = false;

    pthread_mutex_lock(&pool->lock);
    if (after.lane && lease->by_engine) self->engine_ticks[after.lane->index] = after.tick;
    if (after.lane && lease->exclusive) self->last_exclusive = after;
    vacate(lease);
    pool_notify(pool);
    pthread_mutex_unlock(&pool->lock);
}

berth_lease *pool_lease_of(berth_pool *pool, uint64_t thread) {
    if (!pool->started) return NULL;
    for (int index = 0; index < pool->context_count; index++) {
        context *candidate = pool->contexts[index];
        for (int i = 0; i < candidate->lane_count; i++) {
            uint64_t owner = candidate->leases[i].owner;
            if (owner && (!thread || owner == thread)) return &candidate->leases[i];
        }
    }
    return NULL;
}

/* True of an idle context too: no lease will come back there either. */
static bool all_holders_parked(const context *self, bool (*is_parked)(void *, uint64_t),
                               void *user) {
    for (int i = 0; i < self->lane_count; i++)
        if (self->leases[i].owner && !is_parked(user, self->leases[i].owner)) return false;
    return true;
}

uint64_t pool_starved_contexts(berth_pool *pool, uint64_t thread,
                               bool (*is_parked)(void *user, uint64_t holder), void *user) {
    place_set parked = 0, idle = 0, starved = 0, alive = pool->alive;
    pthread_mutex_lock(&pool->lock);
    FOR_EACH_PLACE(index, alive) {
        if (all_holders_parked(pool->contexts[index], is_parked, user)) parked |= place_bit(index);
        if (!pool->contexts[index]->leases_out) idle |= place_bit(index);
    }
    for (const lease_waiter *waiter = pool->waiters; waiter; waiter = waiter->next) {
        place_set wanted = waiter->request->contexts & alive;
        if (!waiter->asleep || waiter->epoch != pool->epoch ||
            waiter->request->deadline_ns != NO_DEADLINE || wanted & ~parked ||
            waiter->pinned & idle)
            parked &= ~wanted; /* it may yet move, and those behind it with it */
        else if (!thread || waiter->thread == thread)
            starved |= wanted | waiter->request->holds_up;
    }
    pthread_mutex_unlock(&pool->lock);
    return starved;
}

void leases_reset_after_fork(context *self) {
    for (int i = 0; i < self->lane_count; i++) {
        berth_lease *lease = &self->leases[i];
        pthread_mutex_init(&self->lanes[i].mark_lock, NULL);
        if (lease->owner && lease->owner != thread_id()) vacate(lease);
    }
}
