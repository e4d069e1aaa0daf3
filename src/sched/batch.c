#include "sched/batch.h"

#include <utlist.h>

#include "base/thread.h"
#include "exec/execute.h"
#include "place/report.h"
#include "sched/backlog.h"
#include "sched/fusing.h"
#include "sched/pending.h"
#include "sched/placing.h"
#include "sched/workers.h"

enum { NO_THREAD };

/* Only the lock's holder writes it, so it needs no atomic addition. */
static void resize(open_batch *self, int size) {
    atomic_store_explicit(&self->size, size, memory_order_relaxed);
}

pending_task *batch_add(scheduler *self, const task *given, const placement *placed) {
    pending_task *added = blank_task(self);
    if (!added) return NULL;
    added->thread = thread_id();
    added->run.placement = *placed;
    added->run.placement.decision.batch.number = self->batch.closed_count + 1;
    task_copy(&added->run.task, given);
    enlist_task(self, added, ++self->last_sequence);
    resize(&self->batch, self->batch.size + 1);
    self->foreign_count += given->operation->foreign;
    return added;
}

void batch_remove(scheduler *self, pending_task *dropped) {
    QUEUE_DELETE(self->batch.members, dropped);
    resize(&self->batch, self->batch.size - 1);
    self->batch.dropped += dropped->run.task.call_count;
}

bool task_is_brief(const pending_task *ready) {
    const task *given = &ready->run.task;
    const decision *made = &ready->run.placement.decision;
    if (!ready->run.placement.is_committed || given->operation->foreign || made->spreading)
        return false;
    if (made->place != HOST)
        return !given->operation->waits && made->transfer_seconds <= BRIEF_TASK_SECONDS;
    FOR_EACH_OPERAND(used, given) {
        const storage *stored = &used->window.data->storage;
        if (used->access != BERTH_WRITE && !stored->blank &&
            !storage_host_has(stored, window_rect(used->window)))
            return false;
    }
    return made->compute_seconds <= BRIEF_TASK_SECONDS;
}

/* Runs or launches a ready task on the calling thread, unless a launch would have to wait. */
static void run_here_unlocks(scheduler *self, pending_task *ready, bool may_wait) {
    outcome result = {0};
    berth_status status;
    ready->stage = STAGE_RUNNING;
    backlog_note_start(&ready->run.task);
    if (may_wait || ready->run.placement.decision.place == HOST) {
        status = run_task_unlocks(self, ready, &result);
    } else if (!execute_without_waiting_unlocks(&self->executor, &ready->run, &status)) {
        dispatch_task(self, ready);
        return;
    }
    finish_task_unlocks(self, ready, status, &result);
}

/* True if the task is then ready. */
static bool let_go(pending_task *member) {
    member->stage = STAGE_WAITING;
    member->claimant.ungranted--;
    return claimant_is_ready(&member->claimant);
}

/* In call order, so each finds its inputs made if the ones before it were brief too. */
static void run_kept_unlocks(scheduler *self, pending_task *kept) {
    for (pending_task *each = kept, *following; each; each = following) {
        following = each->next_in_queue;
        if (!let_go(each)) continue;
        place_ready_task(self, each);
        bool has_no_worker = !self->queues[HOST].worker_count;
        if (has_no_worker || (task_is_brief(each) && backlog_admits(self, each)))
            run_here_unlocks(self, each, has_no_worker);
        else
            dispatch_task(self, each);
    }
}

static void join(scheduler *self, hold *joining) {
    DL_APPEND(self->holds, joining);
    claim_join(&joining->claim, &joining->claimant);
}

/* The tasks of `keeper` are left for that thread to run. */
static void close_unlocks(scheduler *self, uint64_t keeper, hold *joining) {
    open_batch *open = &self->batch;

    /* 1. Fuse its calls. The hold then joins, so that the planner sees what is wanted. */
    pending_task *replaced = fuse_open_batch(self), *members = open->members, *kept = NULL;
    if (joining) join(self, joining);
    if (!members) return;
    batch_facts facts = {++open->closed_count, open->size, open->dropped, .task_count = 0};
    open->members = NULL;
    open->dropped = 0;
    resize(open, 0);

    /* 2. Place its tasks together. */
    for (pending_task *each = members; each; each = each->next_in_queue) facts.task_count++;
    for (pending_task *each = members; each; each = each->next_in_queue) {
        facts.fused_with = each->run.placement.decision.batch.fused_with;
        each->run.placement.decision.batch = facts;
    }
    if (!self->placer.in_call_order) place_with_batch(self, members);
    decision first = members->run.placement.decision;

    /* 3. Give the workers what other threads called for. */
    int on_gpu_count = 0;
    for (pending_task *each = members, *following; each; each = following) {
        following = each->next_in_queue;
        if (each->run.placement.decision.place != HOST)
            on_gpu_count += task_weight(&each->run.task);
        each->stage = STAGE_KEPT;
        if (each->thread == keeper)
            QUEUE_APPEND(kept, each);
        else if (let_go(each))
            dispatch_task(self, each);
    }
    report_batch_unlocks(&self->placer, first, on_gpu_count);

    /* 4. Free what the fused calls had, and run or hand over the rest. */
    for (pending_task *each = replaced, *following; each; each = following) {
        following = each->next_in_queue;
        release_task_unlocks(self, each);
        recycle_task(self, each);
    }
    run_kept_unlocks(self, kept);
}

void batch_close_unlocks(scheduler *self) { close_unlocks(self, thread_id(), NULL); }
void batch_hand_over_unlocks(scheduler *self) { close_unlocks(self, NO_THREAD, NULL); }

void batch_close_before_unlocks(scheduler *self, hold *joining) {
    close_unlocks(self, thread_id(), joining);
}
