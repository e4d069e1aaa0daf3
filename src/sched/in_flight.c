#include "sched/in_flight.h"

#include <stdlib.h>
#include <utlist.h>

#include "base/clock.h"
#include "place/feedback.h"
#include "place/place.h"
#include "sched/pending.h"

static void forget(scheduler *self, pending_task *ended) {
    FOR_EACH_CLAIM(used, &ended->run.task) {
        if (used->data->recovery.producer == ended) used->data->recovery.producer = NULL;
        data_unreference(used->data);
    }
    timer_recycle(&self->placer, ended->run.timer);
    recycle_task(self, ended);
}

static void retire_on_unlocks(scheduler *self, int place) {
    bool idle = true;
    for (int i = 0; i < self->config->lanes; i++) {
        pending_task **list = &self->in_flight[place][i];
        while (*list && fence_known_passed((*list)->run.launched)) {
            pending_task *ended = *list;
            const execution *run = &ended->run;
            DL_DELETE(*list, ended);
            if (run->timer)
                feedback_from_gpu_unlocks(&self->placer, &run->task, &run->placement, run->timer);
            forget(self, ended);
        }
        idle &= !*list;
    }
    if (idle) self->placer.booked.busy_until_ns[place] = 0;
}

void in_flight_prepare(scheduler *self, pending_task *launched) {
    const task *owner = &launched->run.task;
    place_note_launch(&self->placer, owner, &launched->run.placement, launched->run.launched);
    for (int i = 0; i < owner->claim_count; i++) {
        owner->claims[i].data->references++;
        launched->versions[i] = owner->claims[i].data->recovery.version;
        if (!owner->claims[i].writes) continue;
        owner->claims[i].data->recovery.producer = launched;
        owner->claims[i].data->recovery.write_count = owner->claims[i].data->storage.write_count;
    }
}

void in_flight_add_unlocks(scheduler *self, pending_task *launched) {
    fence end = launched->run.launched;
    pending_task **list = &self->in_flight[end.lane->context->index][end.lane->index];
    /* Tasks give up their leases before they get here, so they may arrive out of turn. */
    pending_task *before = *list ? (*list)->prev : NULL;
    while (before && before->run.launched.tick > end.tick)
        before = before == *list ? NULL : before->prev;
    DL_APPEND_ELEM(*list, before, launched);
    retire_on_unlocks(self, end.lane->context->index);
}

/* Nothing else asks about a lane that has fallen out of use, whose last tasks would then keep the
 * context looking busy. */
static void poll_lanes_unlocks(scheduler *self, int place) {
    for (int i = 0; i < self->config->lanes; i++) {
        const pending_task *first = self->in_flight[place][i];
        if (!first) continue;
        fence last = first->prev->run.launched;
        if (fence_known_passed(last)) continue;
        store_unlock(&self->store);
        fence_poll(last);
        store_lock(&self->store);
    }
}

void in_flight_retire_unlocks(scheduler *self) {
    assert_locked();
    place_set alive = self->store.pool->alive;
    FOR_EACH_PLACE(place, alive) {
        if (self->placer.booked.busy_until_ns[place]) poll_lanes_unlocks(self, place);
        retire_on_unlocks(self, place);
    }
}

berth_status in_flight_await_unlocks(scheduler *self) {
    fence lasts[MAX_CONTEXTS * MAX_LANES];
    int count = 0;
    place_set alive = self->store.pool->alive;
    FOR_EACH_PLACE(place, alive) {
        for (int i = 0; i < self->config->lanes; i++)
            if (self->in_flight[place][i])
                lasts[count++] = self->in_flight[place][i]->prev->run.launched;
    }
    store_unlock(&self->store);
    bool interrupted = false; /* any other failure is a loss, which stays with its data */
    for (int i = 0; i < count && !interrupted; i++)
        interrupted = fence_wait_interruptible(lasts[i], NO_DEADLINE) == BERTH_ERR_INTERRUPTED;
    store_lock(&self->store);
    in_flight_retire_unlocks(self);
    return interrupted ? BERTH_ERR_INTERRUPTED : BERTH_OK;
}

void in_flight_close(scheduler *self) {
    pending_task *left, *following;
    store_lock(&self->store);
    for (int place = 0; place < self->store.pool->context_count; place++)
        for (int i = 0; i < MAX_LANES; i++)
            DL_FOREACH_SAFE(self->in_flight[place][i], left, following) forget(self, left);
    LL_FOREACH_SAFE(self->spares, left, following) free(left);
    store_unlock(&self->store);
}
