#include "sched/batch.h"

#include <stdlib.h>
#include <string.h>
#include <utlist.h>

#include "base/thread.h"
#include "exec/execute.h"
#include "place/report.h"
#include "sched/backlog.h"
#include "sched/placing.h"
#include "sched/workers.h"

enum { NO_THREAD };

/* Only the lock's holder writes it, so it needs no atomic addition. */
static void resize(open_batch *self, int size) {
    atomic_store_explicit(&self->size, size, memory_order_relaxed);
}

pending_task *batch_add(scheduler *self, const task *given, const placement *placed) {
    pending_task *added = self->spares ? self->spares : malloc(sizeof *added);
    if (!added) return NULL;
    if (added == self->spares) {
        self->spares = added->next;
        self->spare_count--;
    }
    memset(added, 0, offsetof(pending_task, run.placement));
    added->claimant = (claimant){.is_task = true, .ungranted = 1};
    added->sequence = ++self->last_sequence;
    added->thread = thread_id();
    added->run.placement = *placed;
    added->run.placement.decision.batch.number = self->batch.closed_count + 1;
    task_copy(&added->run.task, given);
    DL_APPEND(self->pending, added);
    self->pending_count++;
    QUEUE_APPEND(self->batch.members, added);
    resize(&self->batch, self->batch.size + 1);
    for (int i = 0; i < given->claim_count; i++)
        claim_join(&added->run.task.claims[i], &added->claimant);
    return added;
}

void batch_remove(scheduler *self, pending_task *dropped) {
    QUEUE_DELETE(self->batch.members, dropped);
    resize(&self->batch, self->batch.size - 1);
    self->batch.dropped += !dropped->run.task.uncounted;
}

bool task_is_brief(const pending_task *ready) {
    const task *given = &ready->run.task;
    const decision *made = &ready->run.placement.decision;
    if (!ready->run.placement.is_committed || given->operation->foreign) return false;
    if (made->place != HOST)
        return !given->operation->waits && made->transfer_seconds <= BRIEF_TASK_SECONDS;
    FOR_EACH_CLAIM(used, given) {
        const storage *stored = &used->data->storage;
        if (used->needs_old && !stored->blank && !(stored->valid & HOST_BIT)) return false;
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
    } else if (execute_without_waiting_unlocks(&self->executor, &ready->run, &status)) {
        status = execution_end_unlocks(&ready->run, status);
    } else {
        dispatch_task(self, ready);
        return;
    }
    finish_task_unlocks(self, ready, status, &result);
}

/* True if the task is then ready. */
static bool let_go(pending_task *member) {
    member->stage = STAGE_WAITING;
    return --member->claimant.ungranted == 0;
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

/* The tasks of `keeper` are left for that thread to run. */
static void close_unlocks(scheduler *self, uint64_t keeper) {
    open_batch *open = &self->batch;
    pending_task *members = open->members, *kept = NULL;
    if (!members) return;
    batch_facts facts = {++open->closed_count, open->size, open->dropped};
    open->members = NULL;
    open->dropped = 0;
    resize(open, 0);

    /* 1. Place them together. */
    for (pending_task *each = members; each; each = each->next_in_queue)
        each->run.placement.decision.batch = facts;
    if (!self->placer.in_call_order) place_with_batch(self, members);
    decision first = members->run.placement.decision;

    /* 2. Give the workers what other threads called for. */
    int on_gpu_count = 0;
    for (pending_task *each = members, *following; each; each = following) {
        following = each->next_in_queue;
        on_gpu_count += each->run.placement.decision.place != HOST;
        each->stage = STAGE_KEPT;
        if (each->thread == keeper)
            QUEUE_APPEND(kept, each);
        else if (let_go(each))
            dispatch_task(self, each);
    }
    report_batch_unlocks(&self->placer, first, on_gpu_count);

    /* 3. Run or hand over the rest. */
    run_kept_unlocks(self, kept);
}

void batch_close_unlocks(scheduler *self) { close_unlocks(self, thread_id()); }
void batch_hand_over_unlocks(scheduler *self) { close_unlocks(self, NO_THREAD); }
