#include "sched/on_gpu.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/sizes.h"
#include "base/status.h"
#include "sched/flight.h"
#include "sched/place.h"
#include "sched/scheduler.h"

#define BRIEF_SECONDS 12e-6
enum {
    STAND_IN_PATIENCE_MS = 2000, /* nobody searches for deadlocks through a task that stands in */
    TICKS_A_TASK = 2 * BERTH_MAX_OPERANDS
};

typedef struct attempt {
    box_run run;
    layout *layout;
    context *context;
    bool may_wait;
    unsigned pinned, landing; /* a bit for each claim; landing: this attempt is filling its copy */
    uint64_t uploaded_bytes;
} attempt;

static storage *storage_of(const attempt *self, int index) {
    return &self->run.task->claims[index].body->storage;
}

static device_copy *copy_of(const attempt *self, int index) {
    return &storage_of(self, index)->copies[self->context->index];
}

static bool is_here(const attempt *self, int index) {
    return storage_of(self, index)->valid >> self->context->index & 1;
}

static berth_status choose_layout(attempt *self, place_set contexts) {
    scheduler *owner = self->run.scheduler;
    const task *placed = self->run.task;
    layout_request request = {.task = placed,
                              .capacity_bytes = UINT64_MAX,
                              .sharers = __builtin_popcountll(contexts),
                              .fixed = owner->config->deterministic || placed->operation->is_hint,
                              .sizer = context_sizer(self->context)};
    FOR_EACH_PLACE(index, contexts) {
        request.capacity_bytes =
            size_min(request.capacity_bytes, memory_capacity(owner->pool->contexts[index]));
    }
    for (int i = 0; i < placed->claim_count; i++) {
        uint64_t unused_bytes;
        if (storage_of(self, i)->borrowed >> self->context->index & 1) request.borrowed |= 1U << i;
        request.claims[i] =
            (whereabouts){.here = is_here(self, i),
                          .on_host = storage_of(self, i)->valid & HOST_BIT,
                          .small_view = claim_is_small_view(placed, i, &unused_bytes),
                          .wanted_on_host = placed->claims[i].body->read_on_host};
    }
    if (!placed->operation->workspace) return layout_choose(&request, self->layout);
    scheduler_unlock(owner); /* sizing a workspace asks the device's library */
    berth_status status = layout_choose(&request, self->layout);
    scheduler_lock(owner);
    return status;
}

static bool would_wait(const attempt *self) {
    const task *placed = self->run.task;
    for (int i = 0; i < placed->claim_count; i++) {
        const storage *stored = storage_of(self, i);
        bool at_hand = is_here(self, i) || stored->valid & HOST_BIT || stored->blank;
        if (placed->claims[i].needs_old && (placed->claims[i].body->failure || !at_hand))
            return true;
        if (stored->host_filling || (stored->copies && copy_of(self, i)->filling)) return true;
    }
    return !self->layout->all_resident;
}

/* Readies the host copies that boxes come from or go to. */
static berth_status prepare_host(attempt *self) {
    const task *placed = self->run.task;
    progress *so_far = self->run.progress;
    for (const operand *used = placed->operands; used < placed->operands + placed->operand_count;
         used++) {
        const claim *shared = &placed->claims[used->claim];
        if (self->layout->modes[used->claim] == FEED_RESIDENT) continue;
        shared->body->streamed_bytes += window_bytes(used->window);
        if (!shared->writes) {
            TRY(body_read_on_host(shared->body, window_rect(used->window)));
            continue;
        }
        if (!so_far->committed) so_far->committed = calloc((size_t)self->layout->tile_count, 1);
        if (!so_far->committed) return fail_host_memory("the list of tiles");
        TRY(body_write_on_host(shared->body, shared->needs_old));
    }
    return BERTH_OK;
}

static void unpin_all(attempt *self) {
    for (int i = 0; self->pinned >> i; i++)
        if (self->pinned >> i & 1) storage_unpin(storage_of(self, i), self->context->index);
    self->pinned = 0;
}

/* Also gives the memory that the attempt still has to get, and would if nothing were here. */
static berth_status pin_all(attempt *self, uint64_t *missing_bytes, uint64_t *all_bytes) {
    const task *placed = self->run.task;
    *missing_bytes = *all_bytes = self->layout->workspace_bytes + self->layout->scratch_bytes;
    for (int i = 0; i < placed->claim_count; i++) {
        if (self->layout->modes[i] == FEED_SCRATCH) continue;
        TRY(storage_pin(storage_of(self, i), self->context->index, placed->claims[i].writes));
        self->pinned |= 1U << i;
        if (self->layout->borrowed >> i & 1) continue;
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

static berth_status take_lease(attempt *self, uint64_t bytes, int64_t deadline_ns, int preferred) {
    scheduler *owner = self->run.scheduler;
    scheduler_unlock(owner);
    lease_request request = {.contexts = place_bit(self->context->index),
                             .bytes = bytes,
                             .deadline_ns = deadline_ns,
                             .lane = preferred >= 0 ? preferred : context_idle_lane(self->context),
                             .may_evict = self->may_wait,
                             .brief = self->run.brief,
                             .holds_up = self->run.task->crew};
    berth_status status = lease_acquire(owner->pool, &request, &self->run.lease);
    if (status == BERTH_OK && !self->may_wait &&
        lane_is_full(self->run.lease->lane, TICKS_A_TASK)) {
        lease_release(self->run.lease);
        self->run.lease = NULL;
        status = BERTH_ERR_TIMEOUT;
    }
    scheduler_lock(owner);
    return status;
}

static void return_lease(attempt *self) {
    if (!self->run.lease) return;
    bool calls_out =
        self->run.task->operation->foreign; /* only the engine leaves anything to undo */
    if (calls_out) scheduler_unlock(self->run.scheduler);
    lease_release(self->run.lease);
    if (calls_out) scheduler_lock(self->run.scheduler);
    self->run.lease = NULL;
}

/* Ends with a lease, the operands pinned, and the rest reserved. A task never waits while it has
 * pins, so two tasks cannot each keep the memory that the other needs. */
static berth_status admit(attempt *self) {
    uint64_t missing_bytes, all_bytes;
    TRY(pin_all(self, &missing_bytes, &all_bytes));
    int preferred = lane_to_follow(self);
    berth_status status = take_lease(self, missing_bytes, 0, preferred);
    if (status == BERTH_OK) return status;
    if (!self->may_wait) return BERTH_ERR_TIMEOUT;

    int64_t deadline_ns = deadline_after_ms(self->run.task->stands_in ? STAND_IN_PATIENCE_MS : -1);
    for (uint64_t asked_bytes = missing_bytes;; asked_bytes = all_bytes) {
        unpin_all(self);
        TRY(take_lease(self, asked_bytes, deadline_ns, preferred));
        TRY(pin_all(self, &missing_bytes, &all_bytes));
        if (missing_bytes <= asked_bytes) return BERTH_OK;
        return_lease(self); /* an operand was evicted meanwhile */
    }
}

/* Brings the resident operands, and takes on the filling of those that land. It takes them on all
 * at once and waits for nothing afterwards, so two tasks never wait for each other's. */
static berth_status fetch(attempt *self) {
    const task *placed = self->run.task;
    for (int i = 0; i < placed->claim_count; i++) {
        if (self->layout->modes[i] == FEED_SCRATCH) continue;
        storage *stored = storage_of(self, i);
        bool resident = self->layout->modes[i] == FEED_RESIDENT;
        bool with_contents = resident && placed->claims[i].needs_old;
        if (with_contents && !is_here(self, i) && stored->valid & HOST_BIT && !stored->blank)
            self->uploaded_bytes += storage_bytes(stored);
        TRY(storage_bring(stored, self->run.lease, with_contents));
    }
    if (!self->layout->lands) return BERTH_OK;
    for (int i = 0; i < placed->claim_count; i++) {
        if (self->layout->modes[i] != FEED_LANDING ||
            (!is_here(self, i) && !copy_of(self, i)->filling))
            continue;
        self->layout->modes[i] = FEED_RESIDENT; /* another reader got there first */
        TRY(storage_bring(storage_of(self, i), self->run.lease, true));
        i = -1;
    }
    for (int i = 0; i < placed->claim_count; i++) {
        if (self->layout->modes[i] != FEED_LANDING) continue;
        copy_of(self, i)->filling = true;
        self->landing |= 1U << i;
    }
    return BERTH_OK;
}

/* Whether a run that failed may have overwritten what another would have to read. */
static bool spoils(const task *failed, int index) {
    if (failed->operation->all_or_nothing) return false;
    for (const operand *used = failed->operands; used < failed->operands + failed->operand_count;
         used++)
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
        if (self->layout->modes[i] != FEED_RESIDENT) continue;
        buffer_note_use(copy_of(self, i)->buffer, self->run.done, used->writes);
        if (used->writes && succeeded)
            storage_keep_only(storage_of(self, i), place);
        else if (self->run.ran && spoils(placed, i))
            storage_invalidate(storage_of(self, i), place_bit(place));
    }
}

static berth_status launch(attempt *self, place_set helpers) {
    scheduler *owner = self->run.scheduler;
    task *placed = self->run.task;
    placed->was_split = self->layout->tile_count > 1 || self->layout->step_count > 1;
    placed->was_shared = helpers != 0;
    if (placed->timed) self->run.timer = timer_start(owner, self->run.lease->lane);
    berth_status status = fetch(self);
    if (status == BERTH_OK) {
        scheduler_unlock(owner);
        status = helpers ? run_boxes_shared(&self->run, helpers) : run_boxes(&self->run);
        scheduler_lock(owner);
        record_effects(self, status == BERTH_OK);
    }
    if (status != BERTH_OK) {
        timer_recycle(owner, self->run.timer);
        return status;
    }
    placed->launched = self->run.done;
    timer *timed = placed->timer = self->run.timer;
    if (timed) {
        timed->parts_are_apart = self->layout->all_resident;
        timed->was_alone =
            timed->was_idle && placed->booked && placed->trip.booking == owner->last_booking;
        timed->brought_results = self->run.progress->committed != NULL;
        timed->allocated = self->context->allocations != timed->allocations_before;
        timed->uploaded_bytes = self->uploaded_bytes;
    }
    return BERTH_OK;
}

berth_status run_on_gpu(scheduler *self, task *placed, bool may_wait, progress *out) {
    atomic_init(&out->next_turn, 0);
    atomic_init(&out->committed_count, 0);
    atomic_init(&out->failed, false);
    out->committed = NULL;
    attempt trial = {.run = {.scheduler = self, .task = placed, .progress = out},
                     .layout = &out->layout,
                     .context = self->pool->contexts[placed->decision.place],
                     .may_wait = may_wait};
    place_set own = place_bit(placed->decision.place);
    place_set helpers = placed->decision.places & self->pool->alive & ~own;
    TRY(context_check_alive(trial.context));
    TRY(choose_layout(&trial, own | helpers));
    if (!may_wait && would_wait(&trial)) return BERTH_ERR_TIMEOUT;
    if (!out->layout.all_resident) TRY(prepare_host(&trial));

    trial.run.brief =
        out->layout.all_resident && !placed->operation->foreign && !placed->timed &&
        placed->decision.compute_seconds + placed->decision.transfer_seconds < BRIEF_SECONDS;
    berth_status status = admit(&trial);
    if (status == BERTH_OK) status = launch(&trial, helpers);
    unpin_all(&trial);
    return_lease(&trial);
    return status;
}
