/* The scheduler's beginning and end, and what is left of it after a fork. */
#include "sched/scheduler.h"

#include <stdlib.h>
#include <utlist.h>

#include "base/clock.h"
#include "base/thread.h"
#include "exec/rehearsal.h"
#include "place/describe.h"
#include "sched/batch.h"
#include "sched/catch_up.h"
#include "sched/in_flight.h"
#include "sched/wait.h"
#include "sched/watcher.h"
#include "sched/workers.h"

void scheduler_init(scheduler *self, berth_pool *pool, const blas_table *blas) {
    self->store.pool = pool;
    self->config = &pool->config;
    self->executor.placer = &self->placer;
    self->executor.cpu = (cpu_lane){blas, pool->config.threads};
    pthread_mutex_init(&self->store.lock, NULL);
    pthread_cond_init(&self->store.moved, NULL);
    placer_init(&self->placer, &self->store);
    workers_init(self);
    watcher_init(self);
    pool->reclaim = store_reclaim;
    pool->before_lease = catch_up_for_lease;
    pool->owner = &self->store;
}

berth_status scheduler_wait_for_all(scheduler *self) {
    store_lock(&self->store);
    goal wanted = {.kind = AWAIT_TASKS, .sequence = self->last_sequence};
    batch_close_unlocks(self);
    berth_status status = wait_for_unlocks(self, &wanted, NO_DEADLINE);
    if (status == BERTH_OK) status = in_flight_await_unlocks(self);
    store_unlock(&self->store);
    return status;
}

void scheduler_close(scheduler *self) {
    watcher_close(self);
    workers_close(self);
    rehearsal_join(&self->executor);
    if (self->placer.has_starter) pthread_join(self->placer.starter, NULL);
    in_flight_close(self);
    timers_close(&self->placer);
    memo_clear(&self->placer.memo);
    model_clear(&self->placer.model);
    free(self->fusing);
    pthread_cond_destroy(&self->store.moved);
    pthread_mutex_destroy(&self->store.lock);
}

/* Tasks and holds of other threads may live on stacks that the child reuses, so none is kept. An
 * acquire that another thread made stays with its handle, but no longer holds anything back. */
void scheduler_reset_after_fork(scheduler *self) {
    for (matrix_data *each = self->data.first; each; each = each->next) data_reset_after_fork(each);
    hold *all = self->holds, *each, *following;
    self->holds = NULL;
    LL_FOREACH_SAFE(all, each, following) {
        each->forgotten = each->thread != thread_id();
        if (each->forgotten) continue;
        DL_APPEND(self->holds, each);
        claim_join_first(&each->claim, &each->claimant);
        data_unreference(each->claim.data); /* the one from when it first joined */
    }
    self->pending = NULL;
    self->pending_count = self->foreign_count = 0;
    self->batch = (open_batch){.closed_count = self->batch.closed_count + 1};
    self->executor.rehearsal.has_thread = false;
    self->executor.rehearsal.is_running = false;
    self->waiters = NULL;
    self->placer.has_starter = false;
    self->placer.summary.logged = true; /* the parent tells of the run */
    self->placer.booked = (bookings){0};
    pthread_cond_init(&self->store.moved, NULL);
    workers_init(self);
    watcher_init(self);
}
