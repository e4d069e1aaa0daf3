/* The scheduler's beginning and end, and what is left of it after a fork. */
#include "sched/scheduler.h"

#include <stdlib.h>
#include <string.h>
#include <utlist.h>

#include "base/clock.h"
#include "base/status.h"
#include "base/thread.h"
#include "sched/flight.h"
#include "sched/wait.h"

void scheduler_init(scheduler *self, berth_pool *pool, const blas_table *blas) {
    const berth_config *config = &pool->config;
    self->pool = self->store.pool = pool;
    self->config = config;
    self->cpu = (cpu_lane){blas, config->threads};
    pthread_mutex_init(&self->store.lock, NULL);
    pthread_cond_init(&self->store.moved, NULL);
    crews_init(self);
    self->has_short_way = config->policy == POLICY_COST && config->force == FORCE_NONE &&
                          !config->deterministic && !report_wants_times(self);
    self->machine.cpu = describe_cpu(config->threads);
    self->machine.started = config->backend == BACKEND_NONE || config->max_gpus == 0;
    self->machine.contexts = self->machine.started ? 0 : place_bit(0);
    self->machine.gpus[0] = describe_typical_gpu(config->threads);
    pool->reclaim = store_reclaim;
    pool->reclaim_owner = &self->store;
}

berth_status scheduler_drain(scheduler *self) {
    scheduler_lock(self);
    berth_status status = scheduler_wait(
        self, &(goal){.kind = AWAIT_TASKS, .sequence = self->last_sequence}, NO_DEADLINE);
    if (status == BERTH_OK) status = flights_await_all(self);
    scheduler_unlock(self);
    return status;
}

void scheduler_close(scheduler *self) {
    crews_close(self);
    if (self->has_starter) pthread_join(self->starter, NULL);
    flights_close(self);
    while (self->spare_tasks) {
        task *spare = self->spare_tasks;
        self->spare_tasks = spare->next;
        free(spare);
    }
    model_clear(&self->model);
    pthread_cond_destroy(&self->store.moved);
    pthread_mutex_destroy(&self->store.lock);
}

static void reset_body(body *self) {
    for (int i = 0; i < 2; i++)
        for (const claim *other = i ? self->waiting : self->granted; other; other = other->next)
            if (other->writes && other->party->kind != PARTY_HOLD)
                body_mark_failed(self, fail(BERTH_ERR_SYSTEM,
                                            "the matrix was unfinished when the process forked"));
    self->granted = self->waiting = NULL;
    self->granted_writers = self->claimed_writes = self->claimed_reads = 0;
    self->users = self->handles;
    body_set_temporary(self, false);
    self->producer = NULL;
    self->recovering = false;
    storage_reset_after_fork(&self->storage);
}

/* Tasks and holds of other threads may live on stacks that the child reuses, so none is kept. An
 * acquire that another thread made stays with its handle, but no longer holds anything back. */
void scheduler_reset_after_fork(scheduler *self) {
    for (body *each = self->bodies; each; each = each->next) reset_body(each);
    hold *each = self->holds, *following;
    self->holds = NULL;
    for (; each; each = following) {
        following = each->next;
        each->forgotten = each->thread != thread_id();
        if (each->forgotten) continue;
        DL_APPEND(self->holds, each);
        claim_barge(&each->claim, &each->party);
    }
    self->pending = NULL;
    self->pending_count = 0;
    self->waiters = NULL;
    self->has_starter = false;
    self->booked_count = 0;
    memset(self->booked_seconds, 0, sizeof self->booked_seconds);
    pthread_cond_init(&self->store.moved, NULL);
    crews_init(self);
}
