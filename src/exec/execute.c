#include "exec/execute.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/gate.h"
#include "base/sizes.h"
#include "base/status.h"
#include "base/text.h"
#include "exec/host.h"
#include "exec/on_gpu.h"
#include "place/feedback.h"
#include "place/place.h"
#include "place/report.h"

enum { EXTRA_TRIES = 2 }; /* for forced work, after every context has had a turn */

static berth_status run_with_workspace(const task *part, job *work) {
    assert_unlocked();
    work->workspace_bytes = task_workspace(part, part->extent, work->sizer);
    if (!work->workspace_bytes) return part->operation->run(work);
    if (work->workspace_bytes < PTRDIFF_MAX)
        work->workspace = aligned_alloc(DEVICE_ALIGNMENT, work->workspace_bytes);
    if (!work->workspace)
        return fail(BERTH_ERR_NO_MEMORY, "out of host memory for a workspace of %s",
                    size_text(work->workspace_bytes).text);
    berth_status status = part->operation->run(work);
    free(work->workspace);
    return status;
}

static berth_status run_on_cpu_unlocks(executor *self, const placement *placed, const task *part,
                                       outcome *out) {
    TRY(host_prepare_unlocks(self->placer, part, ~0U, out));
    job work;
    job_begin(&work, part, &self->cpu, NULL, part->extent, &out->report);
    for (int i = 0; i < part->operand_count; i++)
        work.blocks[i] = window_block(part->operands[i].window, NULL);

    store_unlock(part->store);
    int64_t start_ns = placed->timed ? clock_ns() : 0;
    berth_status status = run_with_workspace(part, &work);
    int64_t end_ns = placed->timed ? clock_ns() : 0;
    store_lock(part->store);

    if (placed->timed && status == BERTH_OK)
        feedback_from_cpu_unlocks(self->placer, part, placed, start_ns, end_ns - start_ns);
    return status;
}

bool execution_retry_unlocks(executor *self, execution *failed) {
    const berth_pool *pool = self->placer->pool;
    placement *placed = &failed->placement;
    place_set contexts = placed->allowed & pool->alive;
    failed->failed_places |= place_bit(placed->decision.place);
    if (failed->task.operation->is_hint || gate_is_shut(GATE_DEVICE)) return false;
    int place = HOST;
    if (!(placed->allowed & HOST_BIT)) {
        if (!contexts || ++failed->failures >= pool->context_count + EXTRA_TRIES) return false;
        place_set untried = contexts & ~failed->failed_places;
        place = first_place(untried ? untried : contexts);
    }
    place_unbook(self->placer, placed);
    placed->decision.reason = REASON_RETRY;
    placed->decision.place = place;
    placed->decision.places = place_bit(place);
    placed->decision.spreading = SPREAD_NOT;
    report_fallback_unlocks(self->placer, &failed->task, place);
    return true;
}

/* Replaces the part that failed by those of its tiles that did not reach the host. The others stay
 * as they are, so that no update is applied twice. The next tile to run is the last in the list. */
static berth_status keep_finished_tiles(execution *run, const task *part, const progress *so_far) {
    int64_t kept = run->tiles_left ? run->left_count - 1 : 0;
    box *tiles =
        realloc(run->tiles_left, (size_t)(kept + so_far->tiling.tile_count) * sizeof *tiles);
    if (!tiles) return fail_host_memory("the list of tiles");
    for (int64_t tile = so_far->tiling.tile_count - 1; tile >= 0; tile--) {
        if (so_far->committed[tile]) continue;
        tiles[kept] = tiling_tile(&so_far->tiling, part, tile);
        for (int i = 0; i < AXIS_COUNT; i++)
            tiles[kept].offset[i] += part->origin[i] - run->task.origin[i];
        kept++;
    }
    run->tiles_left = tiles;
    run->left_count = kept;
    run->placement.timed = false;
    return BERTH_OK;
}

/* Data that is lost only in other parts will do, unless all of it can still be recovered. */
static bool lacks_contents(const task *part, const claim *used) {
    if (!data_is_lost(used->data)) return false;
    FOR_EACH_OPERAND(each, part)
        if (each->window.data == used->data && operand_needs_contents(part, each) &&
            !storage_has(&used->data->storage, window_rect(each->window)))
            return true;
    return data_is_as_produced(used->data);
}

berth_status check_old_contents(const task *part, outcome *out) {
    FOR_EACH_CLAIM(used, part) {
        if (!used->needs_old || !(used->data->failure || lacks_contents(part, used))) continue;
        if (!used->data->failure) out->lost = used->data;
        return data_check(used->data);
    }
    return BERTH_OK;
}

/* What an operation finds wrong with its data, it would find anywhere. */
static bool is_verdict(const task *failed, berth_status status) {
    return !failed->operation->foreign &&
           (status == BERTH_ERR_NUMERIC || status == BERTH_ERR_ARGUMENT);
}

/* One try at the whole task or at one of its tiles. It succeeds if the task can go on, which it
 * also can after a GPU has failed it, if there is somewhere else to try. */
static berth_status try_part_unlocks(executor *self, execution *run, const task *part, outcome *out,
                                     bool *done) {
    TRY(check_old_contents(part, out));
    *done = true;
    if (run->placement.decision.place == HOST)
        return run_on_cpu_unlocks(self, &run->placement, part, out);
    progress so_far;
    berth_status status = run_on_gpu_unlocks(self, run, part, true, &so_far, out);
    run->has_written |= so_far.committed_count > 0;
    bool must_wait = status == BERTH_ERR_TIMEOUT && run->is_early && !so_far.has_lease;
    if (must_wait) out->awaits_turn = true;
    if (status != BERTH_OK && !out->lost && !must_wait && !is_verdict(part, status) &&
        execution_retry_unlocks(self, run)) {
        *done = false;
        status = so_far.committed_count ? keep_finished_tiles(run, part, &so_far) : BERTH_OK;
    }
    free(so_far.committed);
    return status;
}

/* A function of the engine's may count on a new matrix being zeros. */
void note_overwriting(const task *begun) {
    FOR_EACH_CLAIM(used, begun)
        used->data->storage.needs_no_zeros |= !used->needs_old && !begun->operation->foreign;
}

berth_status execute_unlocks(executor *self, execution *run, outcome *out) {
    note_overwriting(&run->task);
    bool done = false;
    out->lost = NULL;
    out->awaits_turn = false;
    while (!run->tiles_left && !done) TRY(try_part_unlocks(self, run, &run->task, out, &done));
    while (run->left_count) {
        task tile;
        task_narrow(&tile, &run->task, &run->tiles_left[run->left_count - 1]);
        TRY(try_part_unlocks(self, run, &tile, out, &done));
        run->left_count -= done;
        if (done) run->failures = 0; /* each tile has its own tries */
    }
    return BERTH_OK;
}

bool execute_without_waiting_unlocks(executor *self, execution *run, berth_status *status) {
    progress so_far;
    note_overwriting(&run->task);
    *status = run_on_gpu_unlocks(self, run, &run->task, false, &so_far, &(outcome){0});
    return *status == BERTH_OK || is_verdict(&run->task, *status) ||
           (*status != BERTH_ERR_TIMEOUT && !execution_retry_unlocks(self, run));
}

/* A mark that an input already had is passed on as it is. A new one says who failed. */
static berth_status name_the_task(const task *failed, berth_status status) {
    FOR_EACH_CLAIM(used, failed)
        if (used->needs_old && used->data->failure) return data_check(used->data);
    return fail(status, "%s: %s", failed->name, berth_last_error());
}

berth_status execution_end_unlocks(execution *ended, berth_status status) {
    const task *owner = &ended->task;
    free(ended->tiles_left);
    if (status != BERTH_OK) status = name_the_task(owner, status);
    if (!owner->operation->end) return status;
    saved_status saved; /* the engine's function may fail calls of its own */
    status_save(&saved, status);
    store_unlock(owner->store);
    owner->operation->end(owner, status);
    store_lock(owner->store);
    return status_restore(&saved);
}
