#include "sched/queue.h"

#include "base/clock.h"
#include "sched/backlog.h"

enum { HELD_BACK_CHECK_NS = 1000000 };

void queue_insert(worker_queue *self, pending_task *ready) {
    assert_locked();
    assert(!ready->claimant.ungranted);
    bool is_youngest = self->last && self->last->sequence < ready->sequence;
    pending_task **link = is_youngest ? &self->last->next_in_queue : &self->first;
    while (*link && (*link)->sequence < ready->sequence) link = &(*link)->next_in_queue;
    ready->next_in_queue = *link;
    *link = ready;
    if (!ready->next_in_queue) self->last = ready;
    ready->is_queued = true;
    self->length++;
}

static void remove_task(worker_queue *self, pending_task *taken) {
    pending_task *before = NULL;
    for (pending_task *each = self->first; each != taken; each = each->next_in_queue) before = each;
    *(before ? &before->next_in_queue : &self->first) = taken->next_in_queue;
    if (taken == self->last) self->last = before;
    taken->is_queued = false;
    self->length--;
}

/* Nothing announces that a task which was held back may start, so then the sleep is short. */
static void idle_unlocks(worker_queue *self) {
    store *locked = &self->scheduler->store;
    if (!self->first) {
        store_unlock(locked);
        for (int64_t end_ns = clock_ns() + SPIN_NS; !self->length && spin_before(end_ns);) continue;
        store_lock(locked);
        if (self->first) return;
    }
    int64_t deadline_ns = self->first ? clock_ns() + HELD_BACK_CHECK_NS : NO_DEADLINE;
    self->looking--;
    self->sleeping++;
    while (!self->calls && !self->ending &&
           condition_wait_until(&self->called, &locked->lock, deadline_ns))
        continue;
    if (self->calls) { /* the caller has already counted this worker as looking */
        self->calls--;
    } else {
        self->sleeping--;
        self->looking++;
    }
}

pending_task *queue_take_unlocks(worker_queue *self) {
    pending_task *found = NULL;
    while (!self->ending && !(found = backlog_choose(self->scheduler, self->first)))
        idle_unlocks(self);
    if (found) remove_task(self, found);
    self->looking--;
    assert(self->looking >= 0 && self->sleeping >= 0);
    return found;
}

bool queue_call_worker(worker_queue *self) {
    if (self->length <= self->looking) return true;
    if (!self->sleeping) return false;
    self->sleeping--;
    self->looking++;
    self->calls++;
    pthread_cond_signal(&self->called);
    return true;
}
