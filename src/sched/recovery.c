#include "sched/recovery.h"

#include <stdlib.h>
#include <utlist.h>

#include "base/status.h"
#include "exec/execute.h"
#include "task/pass.h"

enum { MAX_RECOVERY_DEPTH = 32 }; /* each lost input costs the caller's stack about 1 KiB more */

/* It can if it has one output, which it overwrites whole and does not read. */
static bool can_run_again(const task *launched) {
    if (launched->operation->foreign) return false;
    for (int i = 1; i < launched->claim_count; i++)
        if (launched->claims[i].writes) return false;
    return !launched->claims[0].needs_old && launched->claims[0].operand_count == 1;
}

static bool inputs_are_unchanged(const task *again, const pending_task *producer) {
    for (int i = 1; i < again->claim_count; i++) {
        const matrix_data *input = again->claims[i].data;
        int index = task_claim_on(&producer->run.task, input);
        if (input->closed || input->recovery.version != producer->versions[index] ||
            input->claims.granted_writers || input->claims.early_writers ||
            producer->run.task.claims[index].writes)
            return false;
    }
    return true;
}

/* The task writes other data, which only wraps the lost data's host memory. The lost data stays
 * lost until the end, so whoever else comes to it meanwhile waits, and never sees it half written.
 */
static berth_status run_again_unlocks(matrix_data *lost, execution *again, recovery *out) {
    executor *runner = &scheduler_of(lost)->executor;
    const storage *stored = &lost->storage;
    matrix_data output;
    window_wrapping(&output, stored->store, storage_host_block(stored, storage_whole(stored)));
    again->task.claims[0].data = again->task.operands[0].window.data = &output;
    berth_status status = storage_fail_lost(stored);
    outcome result = {0};
    if (execution_retry_unlocks(runner, again)) {
        do status = execute_unlocks(runner, again, &result);
        while (result.lost && (status = recover_unlocks(result.lost, out)) == BERTH_OK);
    }
    free(again->tiles_left);
    if (status == BERTH_OK)
        status = storage_read_on_host_unlocks(&output.storage, storage_whole(stored));
    storage_close_unlocks(&output.storage);
    return status;
}

/* It is not on the stack, since the producer's inputs may be lost too. Of a fused task, it has
 * only what leads to the lost data. */
static pending_task *copy_for_recomputing(const execution *first, const matrix_data *lost) {
    pending_task *again = calloc(1, sizeof *again);
    if (!again) return NULL;
    again->claimant.is_task = true;
    again->run = (execution){first->worker_place, .recomputes = true, .failures = first->failures,
                             .failed_places = first->failed_places, .placement = first->placement};
    again->stage = STAGE_RUNNING;
    again->run.placement.timed = false;
    if (first->placement.decision.batch.fused_with)
        task_select_outputs(&again->run.task, &first->task,
                            1U << task_claim_on(&first->task, lost));
    else
        task_copy(&again->run.task, &first->task);
    return again;
}

berth_status recover_unlocks(matrix_data *lost, recovery *out) {
    static _Thread_local int depth;
    storage *stored = &lost->storage;
    data_recovery *state = &lost->recovery;
    while (state->under_way || stored->transits) store_await_move_unlocks(stored->store);
    if (!data_is_lost(lost)) return BERTH_OK;
    if (depth == MAX_RECOVERY_DEPTH || !data_is_as_produced(lost)) return storage_fail_lost(stored);
    pending_task *again = copy_for_recomputing(&state->producer->run, lost);
    if (!again) return fail_host_memory("a task");
    berth_status status =
        can_run_again(&again->run.task) && inputs_are_unchanged(&again->run.task, state->producer)
            ? storage_allocate_host(stored)
            : storage_fail_lost(stored);
    if (status != BERTH_OK) {
        free(again);
        return status;
    }

    /* Its claims go ahead of any writers that wait, which come later in call order. */
    claim *claims = again->run.task.claims;
    int count = again->run.task.claim_count;
    for (int i = 1; i < count; i++) claim_join_first(&claims[i], &again->claimant);
    state->producer = NULL;
    state->under_way = true;
    depth++;
    status = run_again_unlocks(lost, &again->run, out);
    depth--;
    if (status == BERTH_OK && stored->write_count != state->write_count)
        status = storage_fail_lost(stored);
    if (status == BERTH_OK) storage_note_write(stored, NULL, storage_whole(stored));
    state->under_way = false;
    pthread_cond_broadcast(&stored->store->moved);
    for (int i = 1; i < count; i++) claim_leave(&claims[i], &out->ready);
    LL_PREPEND(out->recomputed, again);
    return status;
}

void recovery_end_unlocks(recovery *self) {
    pending_task *each, *following;
    LL_FOREACH_SAFE(self->recomputed, each, following) {
        const task *ran = &each->run.task;
        for (int i = 1; i < ran->claim_count; i++) data_release_unlocks(ran->claims[i].data);
        free(each);
    }
}
