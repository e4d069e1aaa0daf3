#include "sched/exchange.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/status.h"
#include "sched/scheduler.h"

static bool stream_exists(const context *place, const device_stream *stream) {
    return stream || !place->table->lane_simulate;
}

/* Makes the foreign work before `event` one more use of the buffer. False if that would take a
 * wait for a lane, which a deleter cannot afford: its thread may hold them all. */
static bool note_foreign_use(scheduler *owner, buffer *shared, device_event *event, bool wrote) {
    context *place = shared->context;
    lease_request request = {.contexts = place_bit(place->index), .lane = context_idle_lane(place)};
    berth_lease *lease;
    if (lease_acquire(owner->pool, &request, &lease) != BERTH_OK) return false;
    bool follows = CALL_DEVICE(place, stream_wait, lease->lane->stream, event) == BERTH_OK;
    if (follows) {
        fence after = lane_mark(lease->lane);
        scheduler_lock(owner);
        buffer_note_use(shared, after, wrote);
        scheduler_unlock(owner);
    }
    lease_release(lease);
    return follows;
}

/* Orders berth's later use of a pinned buffer after the work now on `stream`. Needs no lock. */
static berth_status follow_stream(scheduler *owner, buffer *shared, device_stream *stream,
                                  bool wrote) {
    context *place = shared->context;
    if (!stream_exists(place, stream)) return BERTH_OK;
    device_event *event;
    TRY(CALL_DEVICE(place, event_create, false, &event));
    berth_status status = CALL_DEVICE(place, event_record, event, stream);
    if (status == BERTH_OK && !note_foreign_use(owner, shared, event, wrote))
        status = event_wait(place, event, NO_DEADLINE);
    if (device_call_begin(place) == BERTH_OK) {
        place->table->event_destroy(place->gpu, event);
        device_call_end(place, BERTH_OK);
    }
    return status;
}

/* Holds `stream` back until the buffer may be read, or written. Waits. */
static berth_status lead_stream(scheduler *owner, const buffer *shared, device_stream *stream,
                                bool writes) {
    context *place = shared->context;
    buffer seen = *shared;
    berth_status status = BERTH_OK;
    scheduler_unlock(owner);
    for (int i = 0; i < (writes ? place->lane_count : 1) && status == BERTH_OK; i++) {
        fence earlier = writes ? (fence){&place->lanes[i], seen.used[i]} : seen.written;
        status = stream_exists(place, stream) ? lane_follow(earlier.lane, stream, earlier)
                                              : fence_wait(earlier, NO_DEADLINE);
    }
    scheduler_lock(owner);
    return status;
}

berth_status matrix_borrow(scheduler *owner, const matrix_recipe *recipe, int place,
                           device_stream *stream, berth_matrix **out) {
    berth_matrix *made;
    TRY(matrix_new(owner, recipe, &made));
    berth_status status = BERTH_OK;
    if (place != HOST) {
        body *subject = made->window.body;
        storage *stored = &subject->storage;
        scheduler_lock(owner);
        stored->wrapped = subject->read_on_host = false;
        stored->host = NULL;
        stored->host_ld = stored->rows ? stored->rows : 1;
        subject->planned = place_bit(place);
        status = storage_borrow(stored, place, recipe->data, recipe->ld);
        scheduler_unlock(owner);
        if (status == BERTH_OK)
            status = follow_stream(owner, stored->copies[place].buffer, stream, true);
    }
    if (status == BERTH_OK)
        *out = made;
    else
        berth_matrix_discard(made, NULL, NULL);
    return status;
}

/* Ends with the contents on the context, and pinned there. Waits. */
static berth_status pin_contents(body *subject, int place, bool writes) {
    scheduler *owner = subject->scheduler;
    storage *stored = &subject->storage;
    TRY(body_check(subject));
    TRY(context_check_alive(owner->pool->contexts[place]));
    if (stored->valid >> place & 1 && !(writes && stored->host_filling))
        return storage_pin(stored, place, false);

    berth_lease *lease;
    bool needs_room = !(stored->borrowed >> place & 1) && !(stored->valid >> place & 1);
    uint64_t bytes = needs_room ? storage_bytes(stored) : 0;
    scheduler_unlock(owner);
    berth_status status = berth_lease_acquire(owner->pool, bytes, -1, BERTH_ON(place), &lease);
    scheduler_lock(owner);
    TRY(status);
    status = storage_pin(stored, place, writes);
    if (status == BERTH_OK) {
        status = storage_bring(stored, lease, true);
        if (status != BERTH_OK) storage_unpin(stored, place);
    }
    scheduler_unlock(owner);
    lease_release(lease);
    scheduler_lock(owner);
    return status;
}

berth_status body_bring_home(body *self) {
    int home = first_place(self->storage.borrowed);
    TRY(pin_contents(self, home, false));
    fence written = self->storage.copies[home].buffer->written;
    storage_unpin(&self->storage, home);
    scheduler_unlock(self->scheduler);
    berth_status status = fence_wait(written, NO_DEADLINE);
    scheduler_lock(self->scheduler);
    return status;
}

static int likeliest_place(const storage *stored, place_set allowed) {
    place_set current = storage_places(stored) & allowed;
    if (stored->borrowed & allowed) return first_place(stored->borrowed);
    if (allowed & HOST_BIT && (stored->wrapped || current & HOST_BIT || !current)) return HOST;
    return first_place(current ? current : allowed);
}

berth_status loan_choose_place(berth_matrix *matrix, berth_flags flags, int *out) {
    scheduler *owner = matrix->window.body->scheduler;
    place_set allowed;
    TRY(check_flags("dlpack", flags, BERTH_FORCE_GPU | BERTH_FORCE_CPU | FLAG_ON, &allowed));
    if (flags & BERTH_FORCE_CPU) {
        allowed = HOST_BIT;
    } else if (!flags) {
        allowed |= HOST_BIT;
    } else {
        if (!(pool_start(owner->pool) & allowed)) return pool_explain_absence(owner->pool, allowed);
        allowed &= owner->pool->alive;
    }
    hold waiting = {.claim.body = matrix->window.body, .on_host = true};
    scheduler_lock(owner);
    berth_status status = allowed ? hold_begin(&waiting, NO_DEADLINE)
                                  : fail(BERTH_ERR_DEVICE, "dlpack: the context was retired");
    if (status == BERTH_OK) {
        *out = likeliest_place(&matrix->window.body->storage, allowed);
        hold_end(&waiting);
    }
    scheduler_unlock(owner);
    return status;
}

/* The hold is left with the view, whose destruction ends it. */
static berth_status lend_device_copy(loan *self, device_stream *first_stream) {
    body *subject = self->view->window.body;
    storage *stored = &subject->storage;
    hold *opened = malloc(sizeof *opened);
    if (!opened) return fail_host_memory("an export");
    *opened = (hold){.claim = {.body = subject, .writes = self->writes}, .changes_nothing = true};
    berth_status status = hold_begin(opened, NO_DEADLINE);
    if (status != BERTH_OK) {
        free(opened);
        return status;
    }
    self->view->holds = opened;

    TRY(pin_contents(subject, self->place, self->writes));
    status = lead_stream(subject->scheduler, stored->copies[self->place].buffer, first_stream,
                         self->writes);
    if (status != BERTH_OK) {
        storage_unpin(stored, self->place);
        return status;
    }
    storage_anchor(stored, self->place);
    if (self->writes) storage_keep_only(stored, self->place);
    body_plan_use(subject, self->place, self->writes);
    opened->changes_nothing = false;
    return BERTH_OK;
}

berth_status loan_begin(loan *self, berth_matrix *matrix, berth_access access, berth_flags flags,
                        device_stream *first_stream, device_stream *last_stream) {
    scheduler *owner = matrix->window.body->scheduler;
    *self = (loan){.writes = access != BERTH_READ, .last_stream = last_stream};
    TRY(loan_choose_place(matrix, flags, &self->place));
    TRY(berth_matrix_view(matrix, 0, 0, matrix->window.rows, matrix->window.cols, &self->view));
    void *unused;
    berth_status status =
        self->place == HOST ? berth_matrix_acquire(self->view, access, &unused, NULL) : BERTH_OK;
    scheduler_lock(owner);
    if (self->place != HOST) status = lend_device_copy(self, first_stream);
    if (status == BERTH_OK) {
        self->memory = window_block(self->view->window, self->place);
        self->view->holds->is_export = true;
    }
    scheduler_unlock(owner);
    if (status != BERTH_OK) berth_matrix_discard(self->view, NULL, NULL);
    return status;
}

void loan_end(loan *self) {
    body *subject = self->view->window.body;
    if (self->place != HOST) {
        berth_status status =
            follow_stream(subject->scheduler, subject->storage.copies[self->place].buffer,
                          self->last_stream, self->writes);
        scheduler_lock(subject->scheduler);
        if (status != BERTH_OK && self->writes) body_mark_failed(subject, status);
        storage_unanchor(&subject->storage, self->place);
        scheduler_unlock(subject->scheduler);
    }
    berth_matrix_destroy(self->view);
}
