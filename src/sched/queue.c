#include "sched/queue.h"

#include <utlist.h>

#include "base/clock.h"
#include "sched/backlog.h"

enum { HELD_BACK_CHECK_NS = 1000000 };

void queue_insert(worker_queue *self, pending_task *ready) {
    assert_locked();
    assert(claimant_is_ready(&ready->claimant));
    pending_task *before =
        self->first && self->first->sequence < ready->sequence ? self->first->prev_in_queue : NULL;
    while (before && before->sequence > ready->sequence) before = before->prev_in_queue;
    DL_APPEND_ELEM2(self->first, before, ready, prev_in_queue, next_in_queue);
    ready->stage = STAGE_QUEUED;
    self->length++;
}

void queue_remove(worker_queue *self, pending_task *taken) {
    QUEUE_DELETE(self->first, taken);
    taken->stage = STAGE_RUNNING;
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
    if (found) queue_remove(self, found);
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
