#include "sched/workers.h"

#include <stdlib.h>
#include <utlist.h>

#include "base/clock.h"
#include "base/thread.h"
#include "exec/apart.h"
#include "exec/execute.h"
#include "exec/spread.h"
#include "place/place.h"
#include "sched/backlog.h"
#include "sched/in_flight.h"
#include "sched/pending.h"
#include "sched/placing.h"
#include "sched/queue.h"
#include "sched/recovery.h"
#include "sched/wait.h"

typedef struct early_result {
    saved_status status;
    outcome outcome;
} early_result;

static void *work(void *argument);

static berth_status start_worker(worker_queue *queue) {
    TRY(thread_start(&queue->workers[queue->worker_count], "berth-worker", work, queue));
    queue->worker_count++;
    queue->looking++;
    return BERTH_OK;
}

/* If no more can be started, the workers that there are get to the task in time. */
static void find_worker(worker_queue *queue) {
    if (!queue_call_worker(queue) && queue->worker_count < queue->scheduler->config->workers)
        start_worker(queue);
}

berth_status workers_ensure_one(scheduler *self) {
    return self->queues[HOST].worker_count ? BERTH_OK : start_worker(&self->queues[HOST]);
}

/* A task that cannot be placed goes to the CPU's queue, where trying again reports the error. */
void dispatch_task(scheduler *self, pending_task *ready) {
    place_ready_task(self, ready);
    int place = ready->run.placement.decision.place;
    if (!self->queues[place].worker_count && start_worker(&self->queues[place]) != BERTH_OK)
        place = HOST;
    ready->run.worker_place = place_bit(place);
    queue_insert(&self->queues[place], ready);
    find_worker(&self->queues[place]);
}

void dispatch_all(scheduler *self, ready_list ready) {
    for (claimant *each = ready.first; each; each = each->next_ready)
        dispatch_task(self, (pending_task *)each);
    wake_waiters(self);
}

berth_status check_contents_unlocks(matrix_data *data) {
    if (data->failure || !data_is_lost(data)) return data_check(data);
    recovery done = {0};
    berth_status status = recover_unlocks(data, &done);
    dispatch_all(scheduler_of(data), done.ready);
    recovery_end_unlocks(&done);
    return status;
}

static berth_status run_apart_unlocks(scheduler *self, execution *failed, berth_status status) {
    saved_status cause;
    status_save(&cause, status);
    unsigned unsound = 0;
    for (int i = 0; i < failed->task.claim_count; i++) {
        const claim *used = &failed->task.claims[i];
        if (used->needs_old && check_contents_unlocks(used->data) != BERTH_OK) unsound |= 1U << i;
    }
    if (unsound) execute_sound_part_unlocks(&self->executor, failed, unsound);
    status_restore(&cause);
    if (unsound || status != BERTH_ERR_NO_MEMORY || failed->task.cut_axes) return status;
    return execute_in_two_unlocks(&self->executor, failed);
}

berth_status run_task_unlocks(scheduler *self, pending_task *ready, outcome *out) {
    execution *run = &ready->run;
    berth_status status = place_finally_unlocks(self, ready);
    while (status == BERTH_OK) {
        bool is_spread = run->placement.decision.spreading;
        run->is_early = ready->claimant.ungranted;
        out->awaits_turn = run->is_early && is_spread;
        if (!out->awaits_turn)
            status =
                (is_spread ? execute_spread_unlocks : execute_unlocks)(&self->executor, run, out);
        if (out->awaits_turn && ready->claimant.ungranted) return BERTH_OK;
        if (!out->awaits_turn && !out->lost) break;
        status = out->awaits_turn ? BERTH_OK : check_contents_unlocks(out->lost);
    }
    if (status != BERTH_OK && can_take_apart(run)) status = run_apart_unlocks(self, run, status);
    return status;
}

static void count_task(scheduler *self, const execution *ended, berth_status status) {
    counters *all = &self->store.pool->counters;
    const decision *made = &ended->placement.decision;
    int calls = ended->task.call_count, ran = status == BERTH_OK ? calls : ended->spared_calls;
    count_ending(self, made, BERTH_OK, ran);
    if (ran < calls) count_ending(self, made, status, calls - ran);
    if (ran > 1) counter_step(all, OPS_FUSED, ran - 1);
    if (status != BERTH_OK || made->place == HOST) return;
    if (ended->was_split || ended->task.is_part) counter_step(all, OPS_SPLIT, calls);
    if (ended->was_shared) counter_step(all, OPS_SHARED, calls);
}

static void send_reply(reply *awaiting, berth_status status, const outcome *result) {
    awaiting->awaited = NULL;
    status_save(&awaiting->result, status);
    *awaiting->report = result->report;
}

void leave_claims(scheduler *self, pending_task *ended) {
    task *owner = &ended->run.task;
    ready_list ready = {0};
    ended->stage = STAGE_ENDED;
    for (int i = 0; i < owner->claim_count; i++) claim_leave(&owner->claims[i], &ready);
    dispatch_all(self, ready);
}

/* The data goes while the task is still pending, so that a wait for the task also covers the user's
 * callbacks. */
void release_task_unlocks(scheduler *self, pending_task *ended) {
    FOR_EACH_CLAIM(used, &ended->run.task) data_release_unlocks(used->data);
    DL_DELETE(self->pending, ended);
    self->foreign_count -= ended->run.task.operation->foreign;
    self->pending_count -= task_weight(&ended->run.task);
    wake_waiters(self);
}

/* Without memory to remember how it ended, it counts as having failed for that reason. */
static void put_aside(scheduler *self, pending_task *ran, berth_status status,
                      const outcome *result) {
    ran->claimant.awaits_turn = true;
    if (result->awaits_turn) return;
    place_unbook(&self->placer, &ran->run.placement);
    ran->has_run = true;
    ran->early = malloc(sizeof *ran->early);
    if (!ran->early) return;
    status_save(&ran->early->status, status);
    ran->early->outcome = *result;
}

/* The writes that it overtook may have left marks, which count as if it had waited for them. */
static berth_status check_marks(execution *ran, berth_status status) {
    unsigned marked = 0;
    for (int i = 0; i < ran->task.claim_count; i++) {
        const claim *used = &ran->task.claims[i];
        if (used->needs_old && used->data->failure) marked |= 1U << i;
    }
    if (!marked || (status != BERTH_OK && !ran->spared)) return status;
    spare_sound_results(ran, marked, status == BERTH_OK);
    return data_check(ran->task.claims[__builtin_ctz(marked)].data);
}

static berth_status take_up_again(pending_task *ran, outcome *out) {
    if (!ran->early) return fail_host_memory("the status of a task");
    berth_status status = status_restore(&ran->early->status);
    *out = ran->early->outcome;
    free(ran->early);
    return status;
}

void finish_task_unlocks(scheduler *self, pending_task *ended, berth_status status,
                         const outcome *result) {
    execution *run = &ended->run;
    task *owner = &run->task;
    if (ended->claimant.ungranted) {
        put_aside(self, ended, status, result);
        return;
    }
    status = execution_end_unlocks(run, check_marks(run, status));
    bool is_launched = (status == BERTH_OK || run->spared) && run->launched.lane;

    /* 1. Tell how it ended. */
    place_unbook(&self->placer, &run->placement);
    FOR_EACH_CLAIM(used, owner) {
        if (!used->writes) continue;
        bool is_spared = run->spared >> (used - owner->claims) & 1;
        if (!used->needs_old || is_spared) data_clear_failure(used->data);
        publish_write(used->data, &run->placement.decision, is_spared ? BERTH_OK : status);
    }
    count_task(self, run, status);
    if (ended->reply) send_reply(ended->reply, status, result);
    if (is_launched)
        in_flight_prepare(self, ended);
    else /* it may have been launched early, and have met a mark since */
        timer_recycle(&self->placer, run->timer);

    /* 2. Let the next claims through. On a GPU, fences keep the order from here. */
    leave_claims(self, ended);

    /* 3. Give up the data. */
    release_task_unlocks(self, ended);
    if (is_launched)
        in_flight_add_unlocks(self, ended);
    else
        recycle_task(self, ended);
}

static void *work(void *argument) {
    worker_queue *queue = argument;
    scheduler *self = queue->scheduler;
    store_lock(&self->store);
    for (pending_task *next = queue_take_unlocks(queue); next; next = queue_take_unlocks(queue)) {
        outcome result = {0};
        find_worker(queue);
        backlog_note_start(&next->run.task);
        berth_status status =
            next->has_run ? take_up_again(next, &result) : run_task_unlocks(self, next, &result);
        queue->looking++; /* before finishing, so that a successor wakes nobody */
        finish_task_unlocks(self, next, status, &result);
    }
    store_unlock(&self->store);
    return NULL;
}

void workers_init(scheduler *self) {
    for (int place = 0; place <= HOST; place++) {
        self->queues[place] = (worker_queue){.scheduler = self};
        condition_init(&self->queues[place].called);
    }
}

void workers_close(scheduler *self) {
    for (worker_queue *each = self->queues; each <= self->queues + HOST; each++) {
        store_lock(&self->store);
        each->ending = true;
        pthread_cond_broadcast(&each->called);
        store_unlock(&self->store);
        for (int i = 0; i < each->worker_count; i++) pthread_join(each->workers[i], NULL);
        pthread_cond_destroy(&each->called);
    }
}
