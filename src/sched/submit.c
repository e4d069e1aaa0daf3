#include "sched/submit.h"

#include <stdlib.h>
#include <string.h>
#include <utlist.h>

#include "base/clock.h"
#include "base/sizes.h"
#include "base/text.h"
#include "exec/execute.h"
#include "exec/tiling.h"
#include "place/explain.h"
#include "place/place.h"
#include "sched/backlog.h"
#include "sched/wait.h"
#include "sched/workers.h"

#define INLINE_SECONDS 150e-6 /* a few times the cost of handing work to a worker and back */

/* Finds how small the task can be cut, if it is large enough for that to matter. */
static berth_status check_size(const task *given, placement *placed) {
    berth_pool *pool = given->store->pool;
    place_set contexts = pool->started ? pool->alive & placed->allowed : 0;
    placed->least_bytes = given->cut_axes ? 0 : given->estimate_bytes;
    if (!contexts || given->estimate_bytes <= pool->initial_budget / 2) return BERTH_OK;
    placed->least_bytes =
        tiling_least_bytes(given, context_sizer(pool->contexts[first_place(contexts)]));
    uint64_t most_bytes = 0;
    FOR_EACH_PLACE(index, contexts) {
        most_bytes = size_max(most_bytes, pool->contexts[index]->info.available_bytes);
    }
    if (placed->allowed & HOST_BIT || placed->least_bytes <= most_bytes) return BERTH_OK;
    return fail(BERTH_ERR_NO_MEMORY,
                "%s: it is forced to a GPU, where it needs %s and cannot be split any further; "
                "%s are available",
                given->name, size_text(placed->least_bytes).text, size_text(most_bytes).text);
}

static bool would_be_ready(const task *given) {
    FOR_EACH_CLAIM(used, given)
        if (!claim_would_be_granted(used)) return false;
    return true;
}

/* Makes a pending copy of a task, whose claims join their queues. NULL if there is no memory. */
static pending_task *pending_add(scheduler *self, const task *given, const placement *placed,
                                 reply *awaiting) {
    pending_task *added = self->spares ? self->spares : malloc(sizeof *added);
    if (!added) return NULL;
    if (added == self->spares) {
        self->spares = added->next;
        self->spare_count--;
    }
    memset(added, 0, offsetof(pending_task, run.placement));
    added->claimant.is_task = true;
    added->sequence = ++self->last_sequence;
    added->reply = awaiting;
    added->run.placement = *placed;
    task_copy(&added->run.task, given);
    if (awaiting) awaiting->awaited = added;
    DL_APPEND(self->pending, added);
    self->pending_count++;
    for (int i = 0; i < given->claim_count; i++)
        claim_join(&added->run.task.claims[i], &added->claimant);
    return added;
}

static bool runs_inline(const task *given, const decision *made) {
    if (!made->reason || given->operation->foreign) return false;
    if (made->place != HOST)
        return !given->operation->waits && made->transfer_seconds <= INLINE_SECONDS;
    /* No transfer is predicted for an input that another task is about to bring. */
    FOR_EACH_CLAIM(used, given) {
        const storage *stored = &used->data->storage;
        if (used->needs_old && !stored->blank && !(stored->valid & HOST_BIT)) return false;
    }
    return made->compute_seconds <= INLINE_SECONDS;
}

/* Runs or launches a ready task on the calling thread, unless a launch would have to wait. */
static void run_inline_unlocks(scheduler *self, pending_task *ready) {
    outcome result = {0};
    berth_status status;
    if (ready->run.placement.decision.place == HOST) {
        status = run_task_unlocks(self, ready, &result);
    } else if (execute_without_waiting_unlocks(&self->executor, &ready->run, &status)) {
        status = execution_end_unlocks(&ready->run, status);
    } else {
        dispatch_task(self, ready);
        return;
    }
    finish_task_unlocks(self, ready, status, &result);
}

static berth_status accept_unlocks(scheduler *self, const task *given, placement *placed,
                                   reply *awaiting) {
    TRY(backlog_wait_for_room_unlocks(self));
    bool ready = would_be_ready(given);
    if (ready || self->placer.in_call_order) place_task(&self->placer, given, placed);
    bool is_inline = ready && runs_inline(given, &placed->decision);
    berth_status status =
        is_inline && placed->decision.place == HOST ? BERTH_OK : workers_ensure_one(self);
    pending_task *added = status == BERTH_OK ? pending_add(self, given, placed, awaiting) : NULL;
    if (!added) {
        place_unbook(&self->placer, given, placed);
        return status == BERTH_OK ? fail_host_memory("a task") : status;
    }
    if (is_inline)
        run_inline_unlocks(self, added);
    else if (ready)
        dispatch_task(self, added);
    return BERTH_OK;
}

static berth_status accept_and_await_unlocks(scheduler *self, const task *given, placement *placed,
                                             berth_solve_report *report) {
    reply awaiting = {.report = report};
    TRY(accept_unlocks(self, given, placed, &awaiting));
    berth_status status =
        wait_for_unlocks(self, &(goal){.kind = AWAIT_REPLY, .reply = &awaiting}, NO_DEADLINE);
    if (awaiting.awaited) awaiting.awaited->reply = NULL;
    return status == BERTH_OK ? status_restore(&awaiting.result) : status;
}

berth_status submit_task(task *given, berth_solve_report *report) {
    scheduler *self = (scheduler *)given->store;
    placement placed;
    TRY(place_restrict(&self->placer, given, &placed));
    task_prepare(given);
    TRY(check_size(given, &placed));
    if (given->flags & BERTH_EXPLAIN) return explain_task(&self->placer, given, &placed);
    if (!given->operation->run) return BERTH_OK;

    return WITH_LOCK(&self->store, report ? accept_and_await_unlocks(self, given, &placed, report)
                                          : accept_unlocks(self, given, &placed, NULL));
}
