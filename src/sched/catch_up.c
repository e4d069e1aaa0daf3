#include "sched/catch_up.h"

#include "base/clock.h"
#include "base/sizes.h"
#include "sched/batch.h"

enum {
    /* Without progress. A brief task may be queued behind long ones, or wait for this thread. */
    PATIENCE_NS = 100000000,
    LEAST_TIMEOUT_MS = 10, /* a caller that only tries for a lease still lets a batch through */
    CHECK_NS = 50000
};

void catch_up_with_batch(scheduler *self) {
    if (!self->batch.size) return;
    store_lock(&self->store);
    batch_close_unlocks(self);
    store_unlock(&self->store);
}

/* The oldest that is ready, up to `last`, by its sequence; or 0. */
static uint64_t oldest_brief_task(const scheduler *self, uint64_t last) {
    for (const pending_task *each = self->pending; each && each->sequence <= last;
         each = each->next)
        if (each->stage != STAGE_ENDED && !each->claimant.ungranted && task_is_brief(each))
            return each->sequence;
    return 0;
}

static void await_brief_tasks_unlocks(scheduler *self, int64_t deadline_ns) {
    uint64_t last = self->last_sequence, awaited = 0;
    int64_t end_ns = 0;
    for (uint64_t oldest; (oldest = oldest_brief_task(self, last)); awaited = oldest) {
        if (oldest != awaited) end_ns = min_i64(clock_ns() + PATIENCE_NS, deadline_ns);
        if (clock_ns() >= end_ns) return;
        store_unlock(&self->store);
        sleep_ns(CHECK_NS);
        store_lock(&self->store);
    }
}

void catch_up_for_fork(scheduler *self) {
    store_lock(&self->store);
    batch_hand_over_unlocks(self);
    await_brief_tasks_unlocks(self, NO_DEADLINE);
    store_unlock(&self->store);
}

void catch_up_for_lease(void *owner, bool may_wait, int64_t timeout_ms) {
    scheduler *self = owner;
    if (self->pending_count) {
        store_lock(&self->store);
        batch_close_unlocks(self);
        if (timeout_ms >= 0) timeout_ms = max_i64(timeout_ms, LEAST_TIMEOUT_MS);
        if (may_wait) await_brief_tasks_unlocks(self, deadline_after_ms(timeout_ms));
        store_unlock(&self->store);
    }
    if (may_wait) catch_up_with_rehearsal(self);
}

void catch_up_with_rehearsal(scheduler *self) {
    while (self->executor.rehearsal.is_running) sleep_ns(CHECK_NS);
}
