#include "place/timer.h"

#include <stdlib.h>
#include <utlist.h>

#include "base/clock.h"
#include "base/gate.h"

static bool make_events(timer *self) {
    for (int i = 0; i < TIMER_POINTS; i++)
        if (!self->events[i] &&
            CALL_DEVICE(self->lane->context, event_create, true, &self->events[i]) != BERTH_OK)
            return false;
    return true;
}

timer *timer_start_unlocks(placer *owner, lane *on) {
    timer **spares = &owner->spare_timers[on->context->index];
    timer *taken = *spares ? *spares : calloc(1, sizeof *taken);
    if (!taken) return NULL;
    *spares = taken->next;
    taken->lane = on;
    taken->points_noted = 0;
    taken->allocations_before = on->context->allocations;
    taken->was_idle = on->passed == on->issued;
    store_unlock(owner->store);
    taken->start_ns = clock_ns();
    if (make_events(taken)) timer_note(taken, TIMER_STARTED);
    store_lock(owner->store);
    return taken;
}

void timer_note(timer *self, timer_point point) {
    if (self && self->points_noted == (int)point &&
        CALL_DEVICE(self->lane->context, event_record, self->events[point], self->lane->stream) ==
            BERTH_OK)
        self->points_noted++;
}

void timer_recycle(placer *owner, timer *spent) {
    assert_locked();
    if (spent) LL_PREPEND(owner->spare_timers[spent->lane->context->index], spent);
}

bool timer_read(timer *self) {
    context *place = self->lane->context;
    device_event **events = self->events;
    return self->points_noted == TIMER_POINTS &&
           CALL_DEVICE(place, event_seconds, events[TIMER_STARTED], events[TIMER_FETCHED],
                       &self->fetch_seconds) == BERTH_OK &&
           CALL_DEVICE(place, event_seconds, events[TIMER_FETCHED], events[TIMER_ENDED],
                       &self->run_seconds) == BERTH_OK;
}

void timers_close(placer *owner) {
    bool may_call = !owner->pool->inherited && gate_enter(GATE_DEVICE) == BERTH_OK;
    for (int index = 0; index < owner->pool->context_count; index++) {
        const context *place = owner->pool->contexts[index];
        timer *spare, *following;
        LL_FOREACH_SAFE(owner->spare_timers[index], spare, following) {
            for (int i = 0; i < TIMER_POINTS && may_call && spare->events[i]; i++)
                place->table->event_destroy(place->gpu, spare->events[i]);
            free(spare);
        }
    }
    if (may_call) gate_leave(GATE_DEVICE);
}
