#include "sched/workers.h"

#include "base/clock.h"
#include "base/spin.h"
#include "base/status.h"
#include "base/thread.h"
#include "sched/backlog.h"
#include "sched/execute.h"
#include "sched/scheduler.h"

enum { HELD_BACK_CHECK_NS = 1000000 };

void crews_init(scheduler *self) {
    for (int place = 0; place <= HOST; place++) {
        self->crews[place] = (crew){.scheduler = self};
        condition_init(&self->crews[place].called);
    }
}

/* Nothing announces that a task which was held back may start, so then the sleep is short. */
static void idle(crew *self) {
    scheduler *owner = self->scheduler;
    if (!self->first) {
        scheduler_unlock(owner);
        for (int64_t end_ns = clock_ns() + SPIN_NS; !self->queued && spin_before(end_ns);) continue;
        scheduler_lock(owner);
        if (self->first) return;
    }
    int64_t deadline_ns = self->first ? clock_ns() + HELD_BACK_CHECK_NS : NO_DEADLINE;
    self->looking--;
    self->sleeping++;
    while (!self->calls && !self->ending &&
           condition_wait_until(&self->called, &owner->store.lock, deadline_ns))
        continue;
    if (self->calls) {
        self->calls--;
    } else {
        self->sleeping--;
        self->looking++;
    }
}

/* The oldest task that is not held back; NULL if there is none. */
static task *take(crew *self) {
    task *before = NULL, *found = self->first;
    for (; found && backlog_holds_back(self->scheduler, found); found = found->next_in_crew)
        before = found;
    if (!found) return NULL;
    *(before ? &before->next_in_crew : &self->first) = found->next_in_crew;
    if (found == self->last) self->last = before;
    self->queued--;
    return found;
}

static void call_worker(crew *self);

static void *work(void *argument) {
    crew *self = argument;
    scheduler *owner = self->scheduler;
    scheduler_lock(owner);
    while (!self->ending) {
        task *next = take(self);
        if (!next) {
            idle(self);
            continue;
        }
        self->looking--;
        call_worker(self);
        backlog_note_start(next);
        berth_status status = execute(owner, next);
        self->looking++; /* before finishing, so that a successor wakes nobody */
        scheduler_finish_and_keep(owner, next, status);
    }
    scheduler_unlock(owner);
    return NULL;
}

static berth_status hire(crew *self) {
    TRY(thread_start(&self->threads[self->size], "berth-worker", work, self));
    self->size++;
    self->looking++;
    return BERTH_OK;
}

/* Wakes or starts one more worker, if there are more tasks than workers looking for one. */
static void call_worker(crew *self) {
    if (self->queued <= self->looking) return;
    if (self->sleeping) {
        self->sleeping--;
        self->looking++;
        self->calls++;
        pthread_cond_signal(&self->called);
    } else if (self->size < self->scheduler->config->workers) {
        hire(self); /* if it cannot, the others get to the task in time */
    }
}

berth_status crews_ensure_one(scheduler *self) {
    return self->crews[HOST].size ? BERTH_OK : hire(&self->crews[HOST]);
}

void crews_push(scheduler *self, task *ready) {
    crew *chosen = &self->crews[ready->decision.place];
    if (!chosen->size && hire(chosen) != BERTH_OK) chosen = &self->crews[HOST];
    ready->crew = place_bit((int)(chosen - self->crews));
    bool is_youngest = chosen->last && chosen->last->sequence < ready->sequence;
    task **link = is_youngest ? &chosen->last->next_in_crew : &chosen->first;
    while (*link && (*link)->sequence < ready->sequence) link = &(*link)->next_in_crew;
    ready->next_in_crew = *link;
    *link = ready;
    if (!ready->next_in_crew) chosen->last = ready;
    chosen->queued++;
    call_worker(chosen);
}

void crews_close(scheduler *self) {
    for (crew *each = self->crews; each <= self->crews + HOST; each++) {
        scheduler_lock(self);
        each->ending = true;
        pthread_cond_broadcast(&each->called);
        scheduler_unlock(self);
        for (int i = 0; i < each->size; i++) pthread_join(each->threads[i], NULL);
        pthread_cond_destroy(&each->called);
    }
}
