#include "sched/flight.h"

#include <stdlib.h>
#include <utlist.h>

#include "base/clock.h"
#include "base/gate.h"
#include "base/sizes.h"
#include "sched/lessons.h"
#include "sched/scheduler.h"
#include "sched/wait.h"

static bool make_events(timer *self) {
    for (int i = 0; i < TIMER_POINTS; i++)
        if (!self->events[i] &&
            CALL_DEVICE(self->context, event_create, true, &self->events[i]) != BERTH_OK)
            return false;
    return true;
}

timer *timer_start(scheduler *self, lane *on) {
    timer **spares = &self->spare_timers[on->context->index];
    timer *taken = *spares ? *spares : calloc(1, sizeof *taken);
    if (!taken) return NULL;
    *spares = taken->next;
    taken->context = on->context;
    taken->points_noted = 0;
    taken->allocations_before = on->context->allocations;
    taken->was_idle = on->passed == on->issued;
    scheduler_unlock(self);
    taken->start_ns = clock_ns();
    if (make_events(taken)) timer_note(taken, on, TIMER_STARTED);
    scheduler_lock(self);
    return taken;
}

void timer_note(timer *self, lane *on, timer_point point) {
    if (self && self->points_noted == (int)point &&
        CALL_DEVICE(on->context, event_record, self->events[point], on->stream) == BERTH_OK)
        self->points_noted++;
}

void timer_recycle(scheduler *self, timer *spent) {
    if (spent) LL_PREPEND(self->spare_timers[spent->context->index], spent);
}

static bool timer_read(timer *self) {
    device_event **events = self->events;
    return self->points_noted == TIMER_POINTS &&
           CALL_DEVICE(self->context, event_seconds, events[TIMER_STARTED], events[TIMER_FETCHED],
                       &self->fetch_seconds) == BERTH_OK &&
           CALL_DEVICE(self->context, event_seconds, events[TIMER_FETCHED], events[TIMER_ENDED],
                       &self->run_seconds) == BERTH_OK;
}

/* A span starts when its task was launched, or when the lane's last one ended if that was later. */
static void account_for(scheduler *self, task *ended) {
    timer *timed = ended->timer;
    const lane *on = ended->launched.lane;
    scheduler_unlock(self);
    bool readable = timer_read(timed);
    scheduler_lock(self);
    if (!readable) return;
    lessons_take_from_gpu(self, ended);
    if (!report_wants_times(self)) return;
    int64_t *free_ns = &self->lane_free_ns[on->context->index][on->index];
    int64_t start_ns = max_i64(timed->start_ns, *free_ns);
    int64_t duration_ns = (int64_t)(1e9 * (timed->fetch_seconds + timed->run_seconds));
    *free_ns = start_ns + duration_ns;
    report_count(self, ended, duration_ns);
    scheduler_unlock(self);
    report_task(self, ended, on->index, start_ns, duration_ns);
    scheduler_lock(self);
}

static void let_go(scheduler *self, task *ended) {
    for (claim *used = ended->claims; used < ended->claims + ended->claim_count; used++) {
        if (used->body->producer == ended) used->body->producer = NULL;
        body_drop_ghost(used->body);
    }
    timer_recycle(self, ended->timer);
    scheduler_recycle(self, ended);
}

static void retire_on(scheduler *self, int place) {
    bool idle = true;
    for (int i = 0; i < self->config->lanes; i++) {
        task **flights = &self->flights[place][i];
        while (*flights && fence_known_passed((*flights)->launched)) {
            task *ended = *flights;
            DL_DELETE(*flights, ended);
            if (ended->timer) account_for(self, ended);
            let_go(self, ended);
        }
        idle &= !*flights;
    }
    if (idle) self->busy_until_ns[place] = 0;
}

static bool can_run_again(const task *launched) {
    if (launched->operation->foreign || !launched->claim_count) return false;
    for (int i = 1; i < launched->claim_count; i++)
        if (launched->claims[i].writes) return false;
    const claim *output = &launched->claims[0];
    return output->writes && !output->needs_old && output->operand_count == 1;
}

void flight_prepare(scheduler *self, task *launched) {
    int64_t *busy_until_ns = &self->busy_until_ns[launched->launched.lane->context->index];
    if (launched->decision.compute_seconds > 0 && !fence_known_passed(launched->launched))
        *busy_until_ns = max_i64(*busy_until_ns, clock_ns()) +
                         (int64_t)(1e9 * launched->decision.compute_seconds);
    for (claim *used = launched->claims; used < launched->claims + launched->claim_count; used++) {
        used->body->ghosts++;
        if (used->writes) used->body->ready_ns = *busy_until_ns;
    }
    if (can_run_again(launched)) launched->claims[0].body->producer = launched;
}

void flight_begin(scheduler *self, task *launched) {
    const lane *on = launched->launched.lane;
    task **flights = &self->flights[on->context->index][on->index];
    /* Tasks give up their leases before they get here, so they may arrive out of turn. */
    task *before = *flights ? (*flights)->prev : NULL;
    while (before && before->launched.tick > launched->launched.tick)
        before = before == *flights ? NULL : before->prev;
    DL_APPEND_ELEM(*flights, before, launched);
    scheduler_wake(self);
    retire_on(self, on->context->index);
}

void flights_retire(scheduler *self) {
    place_set alive = self->pool->alive;
    FOR_EACH_PLACE(place, alive) retire_on(self, place);
}

berth_status flights_await_all(scheduler *self) {
    fence lasts[MAX_CONTEXTS * MAX_LANES];
    int count = 0;
    place_set alive = self->pool->alive;
    FOR_EACH_PLACE(place, alive) {
        for (int i = 0; i < self->config->lanes; i++)
            if (self->flights[place][i]) lasts[count++] = self->flights[place][i]->prev->launched;
    }
    scheduler_unlock(self);
    bool interrupted = false; /* any other failure is a loss, which stays with its data */
    for (int i = 0; i < count && !interrupted; i++)
        interrupted = fence_wait_interruptible(lasts[i], NO_DEADLINE) == BERTH_ERR_INTERRUPTED;
    scheduler_lock(self);
    flights_retire(self);
    return interrupted ? BERTH_ERR_INTERRUPTED : BERTH_OK;
}

void flights_close(scheduler *self) {
    bool may_call = !self->pool->inherited && gate_enter(GATE_DEVICE) == BERTH_OK;
    for (int place = 0; place < self->pool->context_count; place++) {
        task *left, *next_task;
        for (int i = 0; i < MAX_LANES; i++)
            DL_FOREACH_SAFE(self->flights[place][i], left, next_task) let_go(self, left);
        timer *spare, *next_timer;
        LL_FOREACH_SAFE(self->spare_timers[place], spare, next_timer) {
            for (int i = 0; i < TIMER_POINTS && may_call && spare->events[i]; i++)
                spare->context->table->event_destroy(spare->context->gpu, spare->events[i]);
            free(spare);
        }
    }
    if (may_call) gate_leave(GATE_DEVICE);
}
