#include "exec/on_gpu.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/sizes.h"
#include "base/status.h"
#include "exec/host.h"
#include "place/describe.h"

#define BRIEF_SECONDS 12e-6 /* work shorter than a few launches shares its event with the next */
enum { TICKS_A_TASK = 2 * BERTH_MAX_OPERANDS };

/* A recomputation runs on the thread that needs the lost result, and is in no queue, so the search
 * for deadlocks cannot see that it waits for a lease. Its wait has a limit instead. */
enum { RECOMPUTATION_TIMEOUT_MS = 2000 };

typedef struct attempt {
    box_run run;
    placer *placer;
    execution *execution;
    tiling *tiling;
    context *context;
    bool may_wait;
    unsigned pinned, landing; /* a bit for each claim; landing: this attempt is filling its copy */
    uint64_t uploaded_bytes;
} attempt;

static storage *storage_of(const attempt *self, int index) {
    return &self->run.task->claims[index].data->storage;
}

static device_copy *copy_of(const attempt *self, int index) {
    return &storage_of(self, index)->copies[self->context->index];
}

static bool is_here(const attempt *self, int index) {
    return storage_of(self, index)->valid >> self->context->index & 1;
}

static berth_status choose_tiling_unlocks(attempt *self, place_set contexts) {
    const task *placed = self->run.task;
    tiling_request request = {.task = placed,
                              .capacity_bytes = UINT64_MAX,
                              .sharers = __builtin_popcountll(contexts),
                              .fixed = self->execution->placement.fixed_tiles,
                              .sizer = context_sizer(self->context)};
    FOR_EACH_PLACE(index, contexts) {
        request.capacity_bytes =
            size_min(request.capacity_bytes, memory_capacity(self->placer->pool->contexts[index]));
    }
    for (int i = 0; i < placed->claim_count; i++) {
        uint64_t unused_bytes;
        if (storage_of(self, i)->borrowed >> self->context->index & 1) request.borrowed |= 1U << i;
        request.claims[i] = (whereabouts){
            .here = is_here(self, i),
            .on_host = storage_of(self, i)->valid & HOST_BIT,
            .small_view = claim_is_small_view(self->placer, placed, i, &unused_bytes),
            .wanted_on_host = self->execution->placement.notes.wanted_on_host >> i & 1};
    }
    if (!placed->operation->workspace) return tiling_choose(&request, self->tiling);
    /* Sizing a workspace asks the device's library. */
    return WITHOUT_LOCK(placed->store, tiling_choose(&request, self->tiling));
}

static bool would_wait(const attempt *self) {
    const task *placed = self->run.task;
    for (int i = 0; i < placed->claim_count; i++) {
        const storage *stored = storage_of(self, i);
        bool at_hand = is_here(self, i) || stored->valid & HOST_BIT || stored->blank;
        if (placed->claims[i].needs_old && (placed->claims[i].data->failure || !at_hand))
            return true;
        if (stored->host_filling || (stored->copies && copy_of(self, i)->filling)) return true;
    }
    return !self->tiling->all_resident;
}

/* Readies the host copies that boxes come from or go to. */
static berth_status prepare_host_unlocks(attempt *self, outcome *out) {
    const task *placed = self->run.task;
    progress *so_far = self->run.progress;
    FOR_EACH_OPERAND(used, placed) {
        const claim *shared = &placed->claims[used->claim];
        if (self->tiling->modes[used->claim] == FEED_RESIDENT) continue;
        shared->data->history.streamed_bytes += window_bytes(used->window);
        if (shared->writes && !so_far->committed) {
            so_far->committed = calloc((size_t)self->tiling->tile_count, 1);
            if (!so_far->committed) return fail_host_memory("the list of tiles");
        }
        TRY(host_prepare_unlocks(self->placer, placed, used, out));
    }
    return BERTH_OK;
}

static void unpin_all(attempt *self) {
    for (int i = 0; self->pinned >> i; i++)
        if (self->pinned >> i & 1) storage_unpin(storage_of(self, i), self->context->index);
    self->pinned = 0;
}

/* Also gives the memory that the attempt still has to get, and would if nothing were here. */
static berth_status pin_all_unlocks(attempt *self, uint64_t *missing_bytes, uint64_t *all_bytes) {
    const task *placed = self->run.task;
    *missing_bytes = *all_bytes = self->tiling->workspace_bytes + self->tiling->scratch_bytes;
    for (int i = 0; i < placed->claim_count; i++) {
        if (self->tiling->modes[i] == FEED_SCRATCH) continue;
        TRY(storage_pin_unlocks(storage_of(self, i), self->context->index,
                                placed->claims[i].writes));
        self->pinned |= 1U << i;
        if (self->tiling->borrowed >> i & 1) continue;
        uint64_t bytes = buffer_footprint(storage_bytes(storage_of(self, i)));
        *all_bytes += bytes;
        if (!copy_of(self, i)->buffer) *missing_bytes += bytes;
    }
    return BERTH_OK;
}

/* A lane whose last work this task has to follow anyway, so that joining it costs nothing; or -1.
 */
static int lane_to_follow(const attempt *self) {
    for (int i = 0; self->pinned >> i; i++) {
        const buffer *held =
            self->pinned >> i & 1 && is_here(self, i) ? copy_of(self, i)->buffer : NULL;
        if (!held) continue;
        for (int index = 0; index < self->context->lane_count; index++) {
            const lane *each = &self->context->lanes[index];
            uint64_t tick = self->run.task->claims[i].writes ? held->used[index]
                            : held->written.lane == each     ? held->written.tick
                                                             : 0;
            if (tick == each->issued && tick > each->passed) return index;
        }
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
    TRY(pin_all_unlocks(self, &missing_bytes, &all_bytes));
    int preferred = lane_to_follow(self);
    berth_status status = take_lease_unlocks(self, missing_bytes, 0, preferred);
    if (status == BERTH_OK) return status;
    if (!self->may_wait) return BERTH_ERR_TIMEOUT;

    int64_t deadline_ns =
        deadline_after_ms(self->execution->recomputes ? RECOMPUTATION_TIMEOUT_MS : -1);
    for (uint64_t asked_bytes = missing_bytes;; asked_bytes = all_bytes) {
        unpin_all(self);
        TRY(take_lease_unlocks(self, asked_bytes, deadline_ns, preferred));
        TRY(pin_all_unlocks(self, &missing_bytes, &all_bytes));
        if (missing_bytes <= asked_bytes) return BERTH_OK;
        return_lease_unlocks(self); /* an operand was evicted meanwhile */
    }
}

/* A claim that was to land, but whose copy another reader has filled or is filling; or -1. */
static int overtaken_landing(const attempt *self) {
    for (int i = 0; i < self->run.task->claim_count; i++)
        if (self->tiling->modes[i] == FEED_LANDING &&
            (is_here(self, i) || copy_of(self, i)->filling))
            return i;
    return -1;
}

/* Brings the resident operands, and takes on the filling of those that land. It takes them on all
 * at once and waits for nothing afterwards, so two tasks never wait for each other's. */
static berth_status fetch_unlocks(attempt *self) {
    const task *placed = self->run.task;
    for (int i = 0; i < placed->claim_count; i++) {
        if (self->tiling->modes[i] == FEED_SCRATCH) continue;
        storage *stored = storage_of(self, i);
        bool resident = self->tiling->modes[i] == FEED_RESIDENT;
        bool with_contents = resident && placed->claims[i].needs_old;
        if (with_contents && !is_here(self, i) && stored->valid & HOST_BIT && !stored->blank)
            self->uploaded_bytes += storage_bytes(stored);
        TRY(storage_bring_unlocks(stored, self->run.lease, with_contents));
    }
    if (!self->tiling->lands) return BERTH_OK;
    for (int i = overtaken_landing(self); i >= 0; i = overtaken_landing(self)) {
        self->tiling->modes[i] = FEED_RESIDENT;
        TRY(storage_bring_unlocks(storage_of(self, i), self->run.lease, true));
    }
    for (int i = 0; i < placed->claim_count; i++) {
        if (self->tiling->modes[i] != FEED_LANDING) continue;
        copy_of(self, i)->filling = true;
        self->landing |= 1U << i;
    }
    return BERTH_OK;
}

/* Whether a run that failed may have overwritten what another would have to read. */
static bool spoils(const task *failed, int index) {
    if (failed->operation->all_or_nothing) return false;
    FOR_EACH_OPERAND(used, failed)
        if (used->claim == index && used->access == BERTH_READ_WRITE) return true;
    return failed->operation->foreign && failed->claims[index].writes &&
           failed->claims[index].reads;
}

static void record_effects(const attempt *self, bool succeeded) {
    const task *placed = self->run.task;
    int place = self->context->index;
    for (int i = 0; i < placed->claim_count; i++) {
        const claim *used = &placed->claims[i];
        if (self->landing >> i & 1)
            storage_end_fill(storage_of(self, i), place, self->run.done, succeeded);
        if (self->tiling->modes[i] != FEED_RESIDENT) continue;
        buffer_note_use(copy_of(self, i)->buffer, self->run.done, used->writes);
        if (used->writes && succeeded)
            storage_keep_only(storage_of(self, i), place);
        else if (self->run.ran && spoils(placed, i))
            storage_invalidate(storage_of(self, i), place_bit(place));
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
    berth_status status = fetch_unlocks(self);
    if (status == BERTH_OK) {
        status = WITHOUT_LOCK(self->run.task->store, helpers ? run_boxes_shared(&self->run, helpers)
                                                             : run_boxes(&self->run));
        record_effects(self, status == BERTH_OK);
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
    attempt trial = {.run = {self, part, &out->report, .progress = so_far},
                     .placer = self->placer,
                     .execution = run,
                     .tiling = &so_far->tiling,
                     .context = pool->contexts[made->place],
                     .may_wait = may_wait};
    place_set own = place_bit(made->place), helpers = made->places & pool->alive & ~own;
    TRY(context_check_alive(trial.context));
    TRY(choose_tiling_unlocks(&trial, own | helpers));
    if (!may_wait && would_wait(&trial)) return BERTH_ERR_TIMEOUT;
    if (!trial.tiling->all_resident) TRY(prepare_host_unlocks(&trial, out));

    trial.run.brief = trial.tiling->all_resident && !part->operation->foreign &&
                      !run->placement.timed && decision_own_seconds(made) < BRIEF_SECONDS;
    berth_status status = admit_unlocks(&trial);
    if (status == BERTH_OK) status = launch_unlocks(&trial, helpers);
    unpin_all(&trial);
    return_lease_unlocks(&trial);
    return status;
}
