#include "exec/on_gpu.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/sizes.h"
#include "base/status.h"
#include "exec/attempt.h"
#include "exec/homes.h"
#include "exec/host.h"

#define BRIEF_SECONDS 12e-6 /* work shorter than a few launches shares its event with the next */
enum { TICKS_A_TASK = 2 * BERTH_MAX_OPERANDS };

/* A recomputation runs on the thread that needs the lost result, and is in no queue, so the search
 * for deadlocks cannot see that it waits for a lease. Its wait has a limit instead. */
enum { RECOMPUTATION_TIMEOUT_MS = 2000 };

/* A band that is streamed takes more than it was given only if it cannot run in that. */
static berth_status choose_tiling(attempt *self, tiling_request *request) {
    if (request->is_streamed) {
        tiling_request modest = *request;
        modest.capacity_bytes = size_min(request->capacity_bytes, self->execution->streaming_bytes);
        for (int i = 0; i < request->task->claim_count; i++)
            if (modest.claims[i].here) modest.claims[i].piece_bytes = 0;
        if (tiling_choose(&modest, self->tiling) == BERTH_OK) return BERTH_OK;
        request->is_streamed = false;
    }
    return tiling_choose(request, self->tiling);
}

static berth_status choose_tiling_unlocks(attempt *self, place_set contexts) {
    const task *placed = self->run.task;
    const execution *whole = self->execution;
    tiling_request request = {.task = placed,
                              .capacity_bytes = UINT64_MAX,
                              .sharers = __builtin_popcountll(contexts),
                              .fixed = whole->placement.fixed_tiles,
                              .is_streamed = whole->streaming_bytes > 0,
                              .sizer = context_sizer(self->context)};
    FOR_EACH_PLACE(index, contexts) {
        request.capacity_bytes =
            size_min(request.capacity_bytes, memory_capacity(self->placer->pool->contexts[index]));
    }
    choose_homes(whole, self->context->index, &request, self->homes);
    if (!placed->operation->workspace) return choose_tiling(self, &request);
    /* Sizing a workspace asks the device's library. */
    return WITHOUT_LOCK(placed->store, choose_tiling(self, &request));
}

/* Readies the host memory that boxes come from or go to. */
static berth_status prepare_host_unlocks(attempt *self, outcome *out) {
    const task *placed = self->run.task;
    progress *so_far = self->run.progress;
    unsigned claims = 0;
    for (int i = 0; i < placed->claim_count; i++) {
        if (self->tiling->modes[i] == FEED_RESIDENT) continue;
        claims |= 1U << i;
        if (!placed->claims[i].writes || so_far->committed) continue;
        so_far->committed = calloc((size_t)self->tiling->tile_count, 1);
        if (!so_far->committed) return fail_host_memory("the list of tiles");
    }
    return host_prepare_unlocks(self->placer, placed, claims, out);
}

/* A lane whose last work this task has to follow anyway, so that joining it costs nothing; or -1.
 */
static int lane_to_follow(const attempt *self) {
    uint64_t after[MAX_LANES];
    attempt_find_earlier_work(self, after);
    for (int index = 0; index < self->context->lane_count; index++) {
        const lane *each = &self->context->lanes[index];
        if (after[index] == each->issued && after[index] > each->passed) return index;
    }
    return -1;
}

static berth_status take_lease_unlocks(attempt *self, uint64_t bytes, int64_t deadline_ns,
                                       int preferred) {
    assert(!self->pinned || deadline_ns == 0);
    store_unlock(self->run.task->store);
    lease_request request = {.contexts = place_bit(self->context->index),
                             .bytes = bytes,
                             .deadline_ns = deadline_ns,
                             .lane = preferred >= 0 ? preferred : context_idle_lane(self->context),
                             .may_evict = self->may_wait,
                             .is_frugal = self->run.task->is_band,
                             .brief = self->run.brief,
                             .holds_up = self->execution->worker_place};
    berth_status status = lease_acquire(self->placer->pool, &request, &self->run.lease);
    if (status == BERTH_OK && !self->may_wait &&
        lane_is_full(self->run.lease->lane, TICKS_A_TASK)) {
        lease_release(self->run.lease);
        self->run.lease = NULL;
        status = BERTH_ERR_TIMEOUT;
    }
    store_lock(self->run.task->store);
    return status;
}

static void return_lease_unlocks(attempt *self) {
    if (!self->run.lease) return;
    bool calls_out =
        self->run.task->operation->foreign; /* only the engine leaves anything to undo */
    if (calls_out) store_unlock(self->run.task->store);
    lease_release(self->run.lease);
    if (calls_out) store_lock(self->run.task->store);
    self->run.lease = NULL;
}

/* Ends with a lease, the operands pinned, and the rest reserved. A task never waits while it has
 * pins, so two tasks cannot each keep the memory that the other needs. */
static berth_status admit_unlocks(attempt *self) {
    uint64_t missing_bytes, all_bytes;
    TRY(attempt_pin_unlocks(self, &missing_bytes, &all_bytes));
    int preferred = lane_to_follow(self);
    berth_status status = take_lease_unlocks(self, missing_bytes, 0, preferred);
    if (status == BERTH_OK) return status;
    if (!self->may_wait || self->execution->is_early) return BERTH_ERR_TIMEOUT;

    int64_t deadline_ns =
        deadline_after_ms(self->execution->recomputes ? RECOMPUTATION_TIMEOUT_MS : -1);
    for (uint64_t asked_bytes = missing_bytes;; asked_bytes = all_bytes) {
        attempt_unpin(self);
        TRY(take_lease_unlocks(self, asked_bytes, deadline_ns, preferred));
        TRY(attempt_pin_unlocks(self, &missing_bytes, &all_bytes));
        if (missing_bytes <= asked_bytes) return BERTH_OK;
        return_lease_unlocks(self); /* an operand was evicted meanwhile */
    }
}

/* What the feedback needs to know before it trusts the times. */
static void describe_timed_run(const attempt *self, timer *timed) {
    timed->parts_are_apart = self->tiling->all_resident;
    timed->was_alone =
        timed->was_idle && self->execution->placement.booking == self->placer->booked.last_number;
    timed->brought_results = self->run.progress->committed != NULL;
    timed->allocated = self->context->allocations != timed->allocations_before;
    timed->uploaded_bytes = self->uploaded_bytes;
}

static berth_status launch_unlocks(attempt *self, place_set helpers) {
    execution *whole = self->execution;
    if (!whole->tiles_left) {
        whole->was_split = self->tiling->tile_count > 1 || self->tiling->step_count > 1;
        whole->was_shared = helpers != 0;
    }
    if (whole->placement.timed)
        self->run.timer = timer_start_unlocks(self->placer, self->run.lease->lane);
    berth_status status = attempt_fetch_unlocks(self);
    if (status == BERTH_OK) {
        attempt_find_earlier_work(self, self->run.after);
        status = WITHOUT_LOCK(self->run.task->store, helpers ? run_boxes_shared(&self->run, helpers)
                                                             : run_boxes(&self->run));
        attempt_record_effects(self, status == BERTH_OK);
    }
    if (status != BERTH_OK) {
        timer_recycle(self->placer, self->run.timer);
        return status;
    }
    whole->launched = self->run.done;
    whole->timer = self->run.timer;
    if (whole->timer) describe_timed_run(self, whole->timer);
    return BERTH_OK;
}

berth_status run_on_gpu_unlocks(executor *self, execution *run, const task *part, bool may_wait,
                                progress *so_far, outcome *out) {
    const decision *made = &run->placement.decision;
    const berth_pool *pool = self->placer->pool;
    atomic_init(&so_far->next_turn, 0);
    atomic_init(&so_far->committed_count, 0);
    atomic_init(&so_far->failed, false);
    so_far->committed = NULL;
    so_far->has_lease = false;
    attempt trial; /* its arrays are large, and small tasks touch little of them */
    memset(&trial, 0, offsetof(attempt, homes));
    trial.run.executor = self;
    trial.run.task = part;
    trial.run.report = &out->report;
    trial.run.progress = so_far;
    trial.placer = self->placer;
    trial.execution = run;
    trial.tiling = &so_far->tiling;
    trial.context = pool->contexts[made->place];
    trial.may_wait = may_wait;
    place_set own = place_bit(made->place), helpers = made->places & pool->alive & ~own;
    TRY(context_check_alive(trial.context));
    FOR_EACH_CLAIM(used, part) {
        if (part->is_band || !storage_is_untidy(&used->data->storage)) continue;
        if (!may_wait) return BERTH_ERR_TIMEOUT;
        storage_tidy_unlocks(&used->data->storage);
    }
    TRY(choose_tiling_unlocks(&trial, own | helpers));
    if (!may_wait && attempt_would_wait(&trial)) return BERTH_ERR_TIMEOUT;
    if (!trial.tiling->all_resident) TRY(prepare_host_unlocks(&trial, out));

    trial.run.brief = trial.tiling->all_resident && !part->operation->foreign &&
                      !run->placement.timed && decision_own_seconds(made) < BRIEF_SECONDS;
    berth_status status = admit_unlocks(&trial);
    so_far->has_lease = status == BERTH_OK;
    if (status == BERTH_OK) status = launch_unlocks(&trial, helpers);
    attempt_unpin(&trial);
    return_lease_unlocks(&trial);
    return status;
}
