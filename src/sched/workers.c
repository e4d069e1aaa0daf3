#include "sched/workers.h"

#include "base/clock.h"
#include "base/spin.h"
#include "base/status.h"
#include "base/thread.h"
#include "sched/execute.h"
#include "sched/scheduler.h"

void crews_init(scheduler *self) {
    for (int place = 0; place <= HOST; place++) {
        self->crews[place] = (crew){.scheduler = self};
        pthread_cond_init(&self->crews[place].called, NULL);
    }
}

static void idle(crew *self) {
    scheduler *owner = self->scheduler;
    scheduler_unlock(owner);
    for (int64_t end_ns = clock_ns() + SPIN_NS; !self->queued && spin_before(end_ns);) continue;
    scheduler_lock(owner);
    if (self->first) return;
    self->looking--;
    self->sleeping++;
    while (!self->calls && !self->ending) pthread_cond_wait(&self->called, &owner->store.lock);
    if (self->calls) self->calls--;
}

static void *work(void *argument) {
    crew *self = argument;
    scheduler *owner = self->scheduler;
    scheduler_lock(owner);
    while (!self->ending) {
        task *next = self->first;
        if (!next) {
            idle(self);
            continue;
        }
        self->first = next->next_in_crew;
        self->queued--;
        self->looking--;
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

berth_status crews_ensure_one(scheduler *self) {
    return self->crews[HOST].size ? BERTH_OK : hire(&self->crews[HOST]);
}

void crews_push(scheduler *self, task *ready) {
    crew *chosen = &self->crews[ready->decision.place];
    if (!chosen->size && hire(chosen) != BERTH_OK) chosen = &self->crews[HOST];
    ready->next_in_crew = NULL;
    ready->crew = place_bit((int)(chosen - self->crews));
    if (chosen->first)
        chosen->last->next_in_crew = ready;
    else
        chosen->first = ready;
    chosen->last = ready;
    if (++chosen->queued <= chosen->looking) return;
    if (chosen->sleeping) {
        chosen->sleeping--;
        chosen->looking++;
        chosen->calls++;
        pthread_cond_signal(&chosen->called);
    } else if (chosen->size < self->config->workers) {
        hire(chosen); /* if it cannot, the others get to the task in time */
    }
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
