/* A thread's own use of a matrix: acquiring it, reading from it, waiting for it, leasing it. */
#include <inttypes.h>
#include <stdlib.h>
#include <utlist.h>

#include "base/clock.h"
#include "base/status.h"
#include "base/thread.h"
#include "pool/engine.h"
#include "sched/explain.h"
#include "sched/flight.h"
#include "sched/scheduler.h"
#include "sched/wait.h"

berth_status hold_begin(hold *self, int64_t deadline_ns) {
    scheduler *owner = self->claim.body->scheduler;
    self->thread = thread_id();
    DL_APPEND(owner->holds, self);
    claim_join(&self->claim, &self->party);
    berth_status status =
        scheduler_wait(owner, &(goal){.kind = AWAIT_HOLD, .hold = self}, deadline_ns);
    if (status != BERTH_OK) hold_end(self);
    return status;
}

void hold_end(hold *self) {
    if (self->forgotten) return;
    body *subject = self->claim.body;
    if (self->claim.granted && self->claim.writes && !self->changes_nothing)
        body_note_write(subject);
    DL_DELETE(subject->scheduler->holds, self);
    claim_leave(&self->claim);
    scheduler_wake(subject->scheduler);
    body_drop(subject);
}

static berth_status check_access(const char *call, const berth_matrix *matrix, berth_access access,
                                 const void *out) {
    if (!matrix || !out) return fail(BERTH_ERR_ARGUMENT, "%s: the matrix or out is NULL", call);
    if (access < BERTH_READ || access > BERTH_READ_WRITE)
        return fail(BERTH_ERR_ARGUMENT, "%s: %d is not a berth_access", call, (int)access);
    if (access != BERTH_READ && matrix->read_only)
        return fail(BERTH_ERR_ARGUMENT, "%s: the matrix is read-only", call);
    return BERTH_OK;
}

/* A hold that outlives the call. It changes nothing until the caller says it has its memory. */
static berth_status open_hold(window view, berth_access access, bool on_host, hold **out) {
    hold *opened = malloc(sizeof *opened);
    if (!opened) return fail_host_memory("an acquire");
    *opened = (hold){.claim = {.body = view.body, .writes = access != BERTH_READ},
                     .changes_nothing = true,
                     .on_host = on_host,
                     .part = window_rect(view)};
    berth_status status = hold_begin(opened, NO_DEADLINE);
    if (status == BERTH_OK)
        *out = opened;
    else
        free(opened);
    return status;
}

/* Puts the hold on `list` if it got its memory, and otherwise ends it. */
static berth_status settle_hold(hold *opened, berth_status status, int place, bool needs_old,
                                hold **list) {
    if (status != BERTH_OK) {
        hold_end(opened);
        free(opened);
        return status;
    }
    if (!needs_old) body_clear_failure(opened->claim.body);
    body_plan_use(opened->claim.body, place, opened->claim.writes);
    opened->changes_nothing = false;
    opened->sibling = *list;
    *list = opened;
    return BERTH_OK;
}

/* Waits for the GPU work that writes the contents, before a download would. An interrupt can end
 * this wait, and cannot end that one. If the context is lost, reading says so. */
static berth_status await_contents(body *subject) {
    fence ready = storage_ready(&subject->storage);
    if (fence_known_passed(ready) || !subject->scheduler->config->interrupt_check) return BERTH_OK;
    scheduler_unlock(subject->scheduler);
    berth_status status = fence_wait_interruptible(ready, NO_DEADLINE);
    scheduler_lock(subject->scheduler);
    return status == BERTH_ERR_INTERRUPTED ? status : BERTH_OK;
}

static berth_status acquire(berth_matrix *matrix, berth_access access, void **data, int64_t *ld) {
    window view = matrix->window;
    bool needs_old = access != BERTH_WRITE || !window_is_whole(view);
    hold *opened = NULL;
    TRY(open_hold(view, access, true, &opened));
    berth_status status = needs_old ? await_contents(view.body) : BERTH_OK;
    if (status == BERTH_OK)
        status = access == BERTH_READ ? body_read_on_host(view.body, opened->part)
                                      : body_write_on_host(view.body, needs_old);
    TRY(settle_hold(opened, status, HOST, needs_old, &matrix->holds));
    block on_host = window_block(view, HOST);
    *data = on_host.data;
    if (ld) *ld = on_host.ld;
    flights_retire(view.body->scheduler);
    return BERTH_OK;
}

berth_status berth_matrix_acquire(berth_matrix *matrix, berth_access access, void **data,
                                  int64_t *ld) {
    TRY(check_access("matrix_acquire", matrix, access, data));
    scheduler *owner = matrix->window.body->scheduler;
    scheduler_lock(owner);
    berth_status status = acquire(matrix, access, data, ld);
    scheduler_unlock(owner);
    return status;
}

berth_status berth_matrix_release(berth_matrix *matrix) {
    if (!matrix) return fail(BERTH_ERR_ARGUMENT, "matrix_release: the matrix is NULL");
    scheduler *owner = matrix->window.body->scheduler;
    scheduler_lock(owner);
    hold **link = &matrix->holds; /* the caller's own, or else one made by another thread */
    while (*link && (*link)->thread != thread_id() && (*link)->sibling) link = &(*link)->sibling;
    hold *ended = *link;
    if (ended) {
        *link = ended->sibling;
        hold_end(ended);
    }
    scheduler_unlock(owner);
    if (!ended) return fail(BERTH_ERR_ARGUMENT, "matrix_release: the matrix is not acquired");
    free(ended);
    return BERTH_OK;
}

static berth_status read_element(body *subject, rect element, void *out) {
    subject->read_on_host = true;
    TRY(await_contents(subject));
    for (;;) {
        TRY(body_check(subject));
        berth_status status =
            storage_read_element(&subject->storage, element.row, element.col, out);
        if (status == BERTH_OK || storage_places(&subject->storage)) return status;
    }
}

berth_status berth_matrix_get(berth_matrix *matrix, int64_t row, int64_t col, double *out) {
    TRY(check_access("matrix_get", matrix, BERTH_READ, out));
    window view = matrix->window;
    if (row < 0 || row >= view.rows || col < 0 || col >= view.cols)
        return fail(BERTH_ERR_ARGUMENT,
                    "matrix_get: (%" PRId64 ", %" PRId64 ") is outside the %" PRId64 "x%" PRId64
                    " matrix",
                    row, col, view.rows, view.cols);
    hold reading = {.claim.body = view.body,
                    .on_host = true,
                    .part = window_rect(window_part(view, row, col, 1, 1))};
    union {
        double f64;
        float f32;
    } value;
    scheduler *owner = view.body->scheduler;
    scheduler_lock(owner);
    berth_status status = hold_begin(&reading, NO_DEADLINE);
    if (status == BERTH_OK) {
        status = read_element(view.body, reading.part, &value);
        hold_end(&reading);
        flights_retire(owner);
    }
    scheduler_unlock(owner);
    if (status == BERTH_OK) *out = window_dtype(view) == BERTH_F64 ? value.f64 : value.f32;
    return status;
}

/* Waits until the writes submitted so far are launched. Needs the lock. */
static berth_status await_launch(body *subject, int64_t deadline_ns, fence *ready, decision *made) {
    hold waiting = {.claim.body = subject, .on_host = true};
    TRY(hold_begin(&waiting, deadline_ns));
    berth_status status = body_check(subject);
    *ready = storage_ready(&subject->storage);
    *made = subject->decision;
    hold_end(&waiting);
    return status;
}

berth_status berth_matrix_wait(berth_matrix *matrix, int64_t timeout_ms) {
    if (!matrix) return fail(BERTH_ERR_ARGUMENT, "matrix_wait: the matrix is NULL");
    scheduler *owner = matrix->window.body->scheduler;
    int64_t deadline_ns = deadline_after_ms(timeout_ms);
    berth_status status;
    scheduler_lock(owner);
    for (;;) {
        fence ready;
        decision unused;
        status = await_launch(matrix->window.body, deadline_ns, &ready, &unused);
        if (status != BERTH_OK || fence_known_passed(ready)) break;
        scheduler_unlock(owner);
        status = fence_wait_interruptible(ready, deadline_ns);
        scheduler_lock(owner);
        if (status == BERTH_OK || status == BERTH_ERR_INTERRUPTED ||
            context_is_alive(ready.lane->context))
            break;
    }
    flights_retire(owner);
    scheduler_unlock(owner);
    return status;
}

berth_status berth_matrix_decision(berth_matrix *matrix, berth_decision *out) {
    if (!matrix) return fail(BERTH_ERR_ARGUMENT, "matrix_decision: the matrix is NULL");
    scheduler *owner = matrix->window.body->scheduler;
    fence unused;
    decision made;
    scheduler_lock(owner);
    berth_status status = await_launch(matrix->window.body, NO_DEADLINE, &unused, &made);
    scheduler_unlock(owner);
    return status == BERTH_OK ? give_decision(out, &made, 0) : status;
}

static void end_leased_holds(void *guest, fence after) {
    hold *each = guest, *following;
    scheduler *owner = each->claim.body->scheduler;
    int place = after.lane->context->index;
    scheduler_lock(owner);
    for (; each; each = following) {
        following = each->sibling;
        storage *stored = &each->claim.body->storage;
        buffer_note_use(stored->copies[place].buffer, after, each->claim.writes);
        storage_unpin(stored, place);
        hold_end(each);
        free(each);
    }
    scheduler_unlock(owner);
}

static berth_status bring_under_lease(berth_lease *lease, const claim *held, bool needs_old) {
    storage *stored = &held->body->storage;
    lane *own = lease->lane;
    int place = own->context->index;
    if (needs_old) TRY(body_check(held->body));
    TRY(storage_pin(stored, place, held->writes));
    berth_status status = storage_bring(stored, lease, needs_old);
    if (status == BERTH_OK) {
        const buffer *memory = stored->copies[place].buffer;
        scheduler_unlock(held->body->scheduler);
        status = held->writes ? lane_follow_all(own, own->stream, memory->used)
                              : lane_follow(own, own->stream, memory->written);
        scheduler_lock(held->body->scheduler);
    }
    if (status != BERTH_OK)
        storage_unpin(stored, place);
    else if (held->writes)
        storage_keep_only(stored, place);
    return status;
}

static berth_status lease_matrix(berth_lease *lease, window view, berth_access access, block *out) {
    int place = lease->lane->context->index;
    bool needs_old = access != BERTH_WRITE || !window_is_whole(view);
    hold *opened = NULL, *list = lease->guest;
    TRY(open_hold(view, access, false, &opened));
    berth_status status = bring_under_lease(lease, &opened->claim, needs_old);
    TRY(settle_hold(opened, status, place, needs_old, &list));
    lease->guest = list;
    lease->dismiss_guest = end_leased_holds;
    *out = window_block(view, place);
    return BERTH_OK;
}

berth_status berth_lease_matrix(berth_lease *lease, berth_matrix *matrix, berth_access access,
                                void **device_pointer, int64_t *ld) {
    TRY(lease_begin_work("lease_matrix", lease));
    TRY(check_access("lease_matrix", matrix, access, device_pointer));
    scheduler *owner = matrix->window.body->scheduler;
    if (owner->pool != lease->lane->context->pool)
        return fail(BERTH_ERR_ARGUMENT, "lease_matrix: the lease is not from the matrix's runtime");
    TRY(context_check_alive(lease->lane->context));
    block on_device;
    scheduler_lock(owner);
    berth_status status = lease_matrix(lease, matrix->window, access, &on_device);
    scheduler_unlock(owner);
    TRY(status);
    *device_pointer = on_device.data;
    if (ld) *ld = on_device.ld;
    return BERTH_OK;
}
