#include "sched/place.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/sizes.h"
#include "base/status.h"
#include "base/thread.h"
#include "sched/lessons.h"
#include "sched/scheduler.h"

#define ENGAGED_SECONDS 1.0 /* a guess at how long the engine keeps a whole context */
enum { SMALL_VIEW_SHARE = 4 };

bool claim_is_small_view(const task *owner, int index, uint64_t *bytes) {
    const body *subject = owner->claims[index].body;
    uint64_t whole_bytes = storage_bytes(&subject->storage);
    *bytes = 0;
    for (const operand *used = owner->operands; used < owner->operands + owner->operand_count;
         used++)
        if (used->claim == index) *bytes += window_bytes(used->window);
    return *bytes < whole_bytes / SMALL_VIEW_SHARE &&
           (subject->scheduler->config->deterministic || subject->streamed_bytes < whole_bytes);
}

static void refresh_machine(scheduler *self, int64_t now_ns) {
    machine *hardware = &self->machine;
    berth_pool *pool = self->pool;
    bool sees_load = !self->config->deterministic;
    hardware->cpu_queue_seconds = sees_load ? self->booked_seconds[HOST] : 0;
    if (!pool->started) return;
    if (!hardware->started)
        for (int i = 0; i < pool->context_count; i++)
            hardware->gpus[i] = describe_gpu(&pool->contexts[i]->info, self->config->threads);
    hardware->started = true;
    hardware->budget_bytes = pool->initial_budget;
    hardware->contexts = pool->alive;
    FOR_EACH_PLACE(index, hardware->contexts) {
        gpu_description *gpu = &hardware->gpus[index];
        const context *described = pool->contexts[index];
        gpu->capacity_bytes = memory_capacity(described);
        if (!sees_load) continue;
        gpu->room_bytes = described->info.available_bytes - described->memory.live_bytes;
        gpu->queue_seconds = self->booked_seconds[index] +
                             1e-9 * (double)max_i64(self->busy_until_ns[index] - now_ns, 0) +
                             (pool->engaged >> index & 1 ? ENGAGED_SECONDS : 0);
    }
}

static plan_operand describe_claim(const scheduler *self, const task *owner, int index) {
    const claim *used = &owner->claims[index];
    const body *subject = used->body;
    const storage *stored = &subject->storage;
    bool by_plan = self->config->deterministic;
    plan_operand out = {
        .places = by_plan ? subject->planned : storage_places(stored) | subject->incoming,
        .reads = used->needs_old && (by_plan ? subject->planned != 0 : !stored->blank),
        .writes = used->writes,
        .wanted_on_host = by_plan ? stored->wrapped : subject->read_on_host,
        .rent_seconds = {subject->rent_seconds[0], subject->rent_seconds[1]},
        .queued_reads =
            by_plan || subject->claimed_writes ? 0 : subject->claimed_reads - used->granted};
    if (!claim_is_small_view(owner, index, &out.bytes)) out.bytes = storage_bytes(stored);
    return out;
}

static void describe_task(scheduler *self, const task *owner, plan_request *out) {
    int64_t now_ns = self->pool->started ? clock_ns() : 0;
    refresh_machine(self, now_ns);
    bool deterministic = self->config->deterministic;
    out->work = owner->work;
    out->estimate_bytes = owner->estimate_bytes;
    out->least_bytes = owner->least_bytes;
    out->shareable = !deterministic && task_kept_axes(owner) & owner->operation->cut_axes;
    out->allowed = owner->allowed;
    out->restriction = owner->restriction;
    out->policy = self->config->policy;
    out->may_experiment = !deterministic;
    out->ready_seconds = 0;
    out->operand_count = owner->claim_count;
    for (int i = 0; i < owner->claim_count; i++) {
        const body *subject = owner->claims[i].body;
        out->operands[i] = describe_claim(self, owner, i);
        if (!deterministic && subject->ready_ns > now_ns &&
            !fence_known_passed(storage_ready(&subject->storage)))
            out->ready_seconds =
                fmax(out->ready_seconds, 1e-9 * (double)(subject->ready_ns - now_ns));
    }
}

static bool inputs_are_in(const scheduler *self, const task *owner, int place) {
    for (const claim *used = owner->claims; used < owner->claims + owner->claim_count; used++) {
        const body *subject = used->body;
        bool is_there = self->config->deterministic
                            ? !subject->planned || subject->planned >> place & 1
                            : subject->storage.valid >> place & 1 || subject->storage.blank;
        if (used->needs_old && !is_there) return false;
    }
    return true;
}

plan_reason too_small_reason(const scheduler *self) {
    bool no_gpu = self->pool->started ? !self->pool->alive : !self->machine.contexts;
    return no_gpu ? REASON_NO_GPU : REASON_TOO_SMALL;
}

/* The smallest work is not worth planning if its inputs are on the host, or if it has no choice and
 * they are where it must go. */
static bool place_if_too_small(const scheduler *self, task *ready) {
    const estimate *work = &ready->work;
    if (!cpu_ends_within(&self->machine, TOO_SMALL_SECONDS, work->dtype, work->flops, work->bytes))
        return false;
    place_set places = ready->allowed & (self->pool->alive | HOST_BIT);
    int place = places & HOST_BIT || !places ? HOST : first_place(places);
    bool is_settled =
        ready->restriction ? places == place_bit(place) : self->config->policy == POLICY_COST;
    if (!is_settled || (place != HOST && !self->machine.started) ||
        !inputs_are_in(self, ready, place))
        return false;
    ready->decision =
        (decision){.reason = ready->restriction ? ready->restriction : too_small_reason(self),
                   .place = place,
                   .places = place_bit(place),
                   .estimate_bytes = ready->estimate_bytes,
                   .budget_bytes = self->machine.budget_bytes};
    return true;
}

static void *start_gpus(void *pool) {
    pool_start(pool);
    return NULL;
}

static void pay_rent(scheduler *self, task *placed, const plan *made) {
    /* Until the GPUs start, a move that would pay is still owed. */
    bool towards_host = made->rival && made->rival->place == HOST;
    bool stays = made->decision.reason != REASON_MOVE_PAYS && made->decision.reason != REASON_TRIAL;
    for (int i = 0; i < placed->claim_count && stays; i++) {
        placed->claims[i].rent_seconds = made->rent_seconds[i];
        placed->claims[i].body->rent_seconds[towards_host] += made->rent_seconds[i];
    }
    self->start_rent_seconds += made->start_rent_seconds;
    if (!self->machine.started && !self->has_starter &&
        self->start_rent_seconds >= GPU_START_SECONDS)
        self->has_starter =
            thread_start(&self->starter, "berth-start", start_gpus, self->pool) == BERTH_OK;
}

static void note_whereabouts(const task *placed) {
    place_set place = place_bit(placed->decision.place);
    for (const claim *used = placed->claims; used < placed->claims + placed->claim_count; used++) {
        body_plan_use(used->body, placed->decision.place, used->writes);
        if (!used->writes && placed->decision.transfer_seconds > 0) used->body->incoming |= place;
    }
}

static void book(scheduler *self, task *placed) {
    int place = placed->decision.place;
    placed->booked = true;
    placed->trip.booking = ++self->last_booking;
    self->booked_count++;
    self->booked_seconds[place] += decision_own_seconds(&placed->decision);
    if (place != HOST) self->machine.next_in_turn = place + 1;
}

berth_status place_task(scheduler *self, task *ready) {
    ready->timed = report_wants_times(self);
    if (!place_if_too_small(self, ready)) {
        plan_request request;
        plan made;
        describe_task(self, ready, &request);
        if (ready->restriction && !(ready->allowed & (self->machine.contexts | HOST_BIT)))
            return pool_explain_absence(self->pool, ready->allowed);
        TRY(plan_operation(&self->machine, &self->model, &request, &made));
        ready->decision = made.decision;
        pay_rent(self, ready, &made);
        ready->timed |= lessons_plan(self, ready, &made);
        book(self, ready);
    }
    note_whereabouts(ready);
    return BERTH_OK;
}

void place_unbook(scheduler *self, task *placed) {
    if (!placed->booked) return;
    placed->booked = false;

    int place = placed->decision.place;
    self->booked_seconds[place] =
        fmax(self->booked_seconds[place] - decision_own_seconds(&placed->decision), 0);
    if (--self->booked_count == 0) /* or rounding would leave a queue that never empties */
        memset(self->booked_seconds, 0, sizeof self->booked_seconds);
    for (int i = 0; i < placed->claim_count; i++)
        placed->claims[i].body->incoming &= ~place_bit(place);
}

void place_reconsider(scheduler *self, task *placed) {
    plan_request request;
    plan made;
    place_unbook(self, placed);
    describe_task(self, placed, &request);
    for (int i = 0; i < placed->claim_count; i++) {
        double *rent_seconds = &request.operands[i].rent_seconds[TOWARDS_GPU];
        *rent_seconds = fmax(*rent_seconds - placed->claims[i].rent_seconds, 0);
    }
    request.may_experiment = false;
    if (plan_operation(&self->machine, &self->model, &request, &made) == BERTH_OK &&
        made.decision.place != HOST) {
        placed->decision = made.decision;
        placed->timed = lessons_plan(self, placed, &made) || report_wants_times(self);
    }
    note_whereabouts(placed);
    book(self, placed);
}

berth_status place_explain(scheduler *self, const task *imagined, plan *out) {
    plan_request request;
    describe_task(self, imagined, &request);
    for (int i = 0; i < imagined->claim_count; i++) {
        const claim *used = &imagined->claims[i];
        if (!used->body->storage.blank || used->body->claimed_writes) continue;
        request.operands[i].places = HOST_BIT;
        request.operands[i].reads = used->needs_old;
        request.operands[i].wanted_on_host = true;
    }
    return plan_operation(&self->machine, &self->model, &request, out);
}
