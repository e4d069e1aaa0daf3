#include "sched/execute.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/gate.h"
#include "base/sizes.h"
#include "base/spin.h"
#include "base/status.h"
#include "base/text.h"
#include "sched/lessons.h"
#include "sched/on_gpu.h"
#include "sched/place.h"
#include "sched/scheduler.h"
#include "sched/wait.h"

enum { SECOND_LOOK_NS = 20000 };
enum { MAX_RECOVERY_DEPTH = 32 }; /* each lost input costs the caller's stack 2 KiB more */
enum { EXTRA_TRIES = 2 };         /* for forced work, after every context has had a turn */

static berth_status bring_to_host(const task *placed) {
    for (const operand *used = placed->operands; used < placed->operands + placed->operand_count;
         used++) {
        const claim *shared = &placed->claims[used->claim];
        TRY(shared->writes ? body_write_on_host(shared->body, shared->needs_old)
                           : body_read_on_host(shared->body, window_rect(used->window)));
    }
    return BERTH_OK;
}

static berth_status run_with_workspace(const task *placed, job *work) {
    work->workspace_bytes = task_workspace(placed, placed->extent, work->sizer);
    if (!work->workspace_bytes) return placed->operation->run(work);
    if (work->workspace_bytes < PTRDIFF_MAX)
        work->workspace = aligned_alloc(DEVICE_ALIGNMENT, work->workspace_bytes);
    if (!work->workspace)
        return fail(BERTH_ERR_NO_MEMORY, "out of host memory for a workspace of %s",
                    size_text(work->workspace_bytes).text);
    berth_status status = placed->operation->run(work);
    free(work->workspace);
    return status;
}

static berth_status run_on_cpu(scheduler *self, task *placed) {
    TRY(bring_to_host(placed));
    job work;
    job_begin(&work, placed, &self->cpu, NULL, placed->extent);
    for (int i = 0; i < placed->operand_count; i++)
        work.blocks[i] = window_block(placed->operands[i].window, HOST);

    scheduler_unlock(self);
    int64_t start_ns = placed->timed ? clock_ns() : 0;
    berth_status status = run_with_workspace(placed, &work);
    bool measured = placed->timed && status == BERTH_OK;
    int64_t duration_ns = measured ? clock_ns() - start_ns : 0;
    if (measured) report_task(self, placed, 0, start_ns, duration_ns);
    scheduler_lock(self);

    if (measured) report_count(self, placed, duration_ns);
    if (measured && scheduler_learns(self))
        model_learn(&self->model, &self->machine.cpu, &placed->work, 1e-9 * (double)duration_ns,
                    false);
    return status;
}

/* Chooses where a task goes after a GPU has failed it: the CPU, or if it is forced, a context that
 * has not failed it yet. False if there is nowhere. */
static bool place_retry(scheduler *self, task *failed) {
    place_set contexts = failed->allowed & self->pool->alive;
    failed->failed_places |= place_bit(failed->decision.place);
    if (failed->operation->is_hint || gate_is_shut(GATE_DEVICE)) return false;
    int place = HOST;
    if (!(failed->allowed & HOST_BIT)) {
        if (!contexts || ++failed->failures >= self->pool->context_count + EXTRA_TRIES)
            return false;
        place_set untried = contexts & ~failed->failed_places;
        place = first_place(untried ? untried : contexts);
    }
    place_unbook(self, failed);
    failed->decision.reason = REASON_RETRY;
    failed->decision.place = place;
    failed->decision.places = place_bit(place);
    report_fallback(self, failed);
    return true;
}

static berth_status check_inputs(const task *placed) {
    for (const claim *used = placed->claims; used < placed->claims + placed->claim_count; used++)
        if (used->needs_old) TRY(body_check(used->body));
    return BERTH_OK;
}

static berth_status run_somewhere(scheduler *self, task *placed);

/* Tiles that reached the host stay as they are, so that no update is applied twice. */
static berth_status run_remaining_tiles(scheduler *self, task *placed, const progress *so_far) {
    /* An output that is being overwritten whole has lost its old mark with its first tile. */
    for (int i = 0; i < placed->claim_count; i++)
        if (!placed->claims[i].needs_old) body_clear_failure(placed->claims[i].body);
    for (int64_t tile = 0; tile < so_far->layout.tile_count; tile++) {
        if (so_far->committed[tile]) continue;
        box part = layout_tile(&so_far->layout, placed, tile);
        task rest;
        task_narrow(&rest, placed, &part);
        TRY(run_somewhere(self, &rest));
        placed->decision = rest.decision;
        placed->launched = rest.launched;
    }
    return BERTH_OK;
}

static berth_status run_somewhere(scheduler *self, task *placed) {
    for (;;) {
        TRY(check_inputs(placed));
        if (placed->decision.place == HOST) return run_on_cpu(self, placed);
        progress so_far;
        berth_status status = run_on_gpu(self, placed, true, &so_far);
        bool again = status != BERTH_OK && place_retry(self, placed);
        if (again && so_far.committed_count) {
            status = run_remaining_tiles(self, placed, &so_far);
            again = false;
        }
        free(so_far.committed);
        if (!again) return status;
    }
}

/* The first use of a matrix is placed before its caller has submitted the next ones. If it is long,
 * and on the CPU only for want of a move, a moment's pause may show that the move will pay. */
static bool deserves_second_look(const scheduler *self, const task *placed) {
    const decision *made = &placed->decision;
    return made->reason == REASON_EARLIEST && made->place == HOST && made->pays_rent &&
           1e9 * made->compute_seconds >= 50.0 * SECOND_LOOK_NS && !self->config->deterministic;
}

static bool has_more_readers(const task *placed) {
    for (int i = 0; i < placed->claim_count; i++)
        if (placed->claims[i].body->claimed_reads > 1) return true;
    return false;
}

static berth_status settle_place(scheduler *self, task *placed) {
    if (deserves_second_look(self, placed)) {
        scheduler_unlock(self);
        for (int64_t end_ns = clock_ns() + SECOND_LOOK_NS; spin_before(end_ns);) continue;
        scheduler_lock(self);
        if (has_more_readers(placed)) place_reconsider(self, placed);
    }
    if (placed->decision.reason == REASON_START_PAYS) {
        place_unbook(self, placed);
        scheduler_unlock(self);
        pool_start(self->pool);
        scheduler_lock(self);
        placed->decision.reason = REASON_NONE;
    }
    return placed->decision.reason ? BERTH_OK : place_task(self, placed);
}

/* A mark that an input already had is passed on as it is; a new one says who failed. */
static berth_status name_the_task(const task *failed, berth_status status) {
    for (const claim *used = failed->claims; used < failed->claims + failed->claim_count; used++)
        if (used->needs_old && used->body->failure) return body_check(used->body);
    return fail(status, "%s: %s", failed->name, berth_last_error());
}

berth_status execute(scheduler *self, task *placed) {
    berth_status status = settle_place(self, placed);
    if (status == BERTH_OK) status = run_somewhere(self, placed);
    if (status != BERTH_OK) status = name_the_task(placed, status);
    if (placed->operation->end) {
        char message[MESSAGE_CAPACITY];
        snprintf(message, sizeof message, "%s", berth_last_error());
        scheduler_unlock(self);
        placed->operation->end(placed, status);
        scheduler_lock(self);
        if (status != BERTH_OK) fail(status, "%s", message);
    }
    return status;
}

bool execute_without_waiting(scheduler *self, task *placed, berth_status *status) {
    progress unused;
    *status = run_on_gpu(self, placed, false, &unused);
    if (*status == BERTH_OK) return true;
    if (*status == BERTH_ERR_TIMEOUT || place_retry(self, placed)) return false;
    *status = name_the_task(placed, *status);
    return true;
}

static bool inputs_still_exist(const task *producer) {
    for (int i = 1; i < producer->claim_count; i++) {
        const body *input = producer->claims[i].body;
        if (!input->users || input->version != producer->claims[i].version ||
            input->granted_writers)
            return false;
    }
    return true;
}

/* The task writes a stand-in body that wraps the lost one's host memory. Others who find the body
 * lost meanwhile therefore never see it half written. */
static berth_status run_again(body *lost, task *again) {
    scheduler *owner = lost->scheduler;
    const storage *stored = &lost->storage;
    body stand_in = {.scheduler = owner,
                     .storage = {.store = stored->store,
                                 .dtype = stored->dtype,
                                 .rows = stored->rows,
                                 .cols = stored->cols,
                                 .wrapped = true,
                                 .host = stored->host,
                                 .host_ld = stored->host_ld}};
    again->claims[0].body = again->operands[0].window.body = &stand_in;
    again->stands_in = true;
    again->timed = false;
    berth_status status = storage_fail_lost(stored);
    if (place_retry(owner, again)) status = run_somewhere(owner, again);
    if (status == BERTH_OK) status = storage_read_on_host(&stand_in.storage, storage_whole(stored));
    storage_close(&stand_in.storage);
    return status;
}

berth_status recover(body *lost) {
    storage *stored = &lost->storage;
    while (lost->recovering || stored->host_filling)
        pthread_cond_wait(&stored->store->moved, &stored->store->lock);
    if (storage_places(stored)) return BERTH_OK;
    static _Thread_local int depth;
    if (depth == MAX_RECOVERY_DEPTH || !lost->producer || !inputs_still_exist(lost->producer))
        return storage_fail_lost(stored);
    TRY(storage_allocate_host(stored));

    task *again = malloc(sizeof *again); /* not on the stack, as its inputs may be lost too */
    if (!again) return fail_host_memory("a task");
    task_copy(again, lost->producer);
    lost->producer = NULL;
    lost->recovering = true;
    for (int i = 1; i < again->claim_count; i++) claim_barge(&again->claims[i], &again->party);
    depth++;
    berth_status status = run_again(lost, again);
    depth--;
    if (status == BERTH_OK) storage_host_is_current(stored);
    lost->recovering = false;
    pthread_cond_broadcast(&stored->store->moved);
    for (int i = 1; i < again->claim_count; i++) claim_leave(&again->claims[i]);
    scheduler_wake(lost->scheduler);
    for (int i = 1; i < again->claim_count; i++) body_drop(again->claims[i].body);
    free(again);
    return status;
}
