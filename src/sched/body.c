#include "sched/body.h"

#include <stdlib.h>
#include <string.h>
#include <utlist.h>

#include "base/clock.h"
#include "base/status.h"
#include "base/thread.h"
#include "sched/execute.h"
#include "sched/lessons.h"
#include "sched/scheduler.h"

void body_drop_ghost(body *self) {
    if (--self->ghosts == 0 && self->users == 0) free(self);
}

void body_set_temporary(body *self, bool is_temporary) {
    int change = is_temporary - self->is_temporary;
    self->is_temporary = is_temporary;
    self->scheduler->temporaries.count += change;
    self->scheduler->temporaries.bytes += (uint64_t)change * storage_bytes(&self->storage);
}

void body_drop(body *self) {
    if (--self->users) return;
    scheduler *owner = self->scheduler;
    self->ghosts++; /* the lock is let go below */
    DL_DELETE(owner->bodies, self);
    body_set_temporary(self, false);
    storage_close(&self->storage);
    body_clear_failure(self);
    if (self->done || self->give_back.function || (self->storage.host && !self->storage.wrapped)) {
        scheduler_unlock(owner);
        storage_free_host(&self->storage);
        bool was_in_callback = thread_in_callback;
        thread_in_callback = true;
        if (self->give_back.function) self->give_back.function(self->give_back.user);
        if (self->done) self->done(self->done_user);
        thread_in_callback = was_in_callback;
        scheduler_lock(owner);
    }
    body_drop_ghost(self);
}

void body_note_write(body *self) {
    self->version++;
    self->producer = NULL;
}

void body_note_result(body *self, const decision *made, berth_status status) {
    body_note_write(self);
    self->decision = *made;
    self->read_on_host = false;
    if (status != BERTH_OK) body_mark_failed(self, status);
}

void body_mark_failed(body *self, berth_status status) {
    if (self->failure) return;
    size_t bytes = strlen(berth_last_error()) + 1;
    self->failure = status;
    self->failure_message = malloc(bytes);
    if (self->failure_message) memcpy(self->failure_message, berth_last_error(), bytes);
}

void body_clear_failure(body *self) {
    if (!self->failure) return;
    free(self->failure_message);
    self->failure_message = NULL;
    self->failure = BERTH_OK;
}

berth_status body_check(body *self) {
    if (self->failure)
        return fail(self->failure, "%s",
                    self->failure_message ? self->failure_message : "an operation failed");
    return self->storage.blank || storage_places(&self->storage) ? BERTH_OK : recover(self);
}

/* A download of the whole, with nothing else to wait for, tells the model how fast the link is. */
static berth_status download(body *self, rect part) {
    scheduler *owner = self->scheduler;
    storage *stored = &self->storage;
    fence ready = storage_ready(stored);
    if (!fence_known_passed(ready)) {
        scheduler_unlock(owner);
        fence_wait(ready, NO_DEADLINE); /* if the context is lost, reading says so */
        scheduler_lock(owner);
    }
    bool teaches = ready.lane && scheduler_learns(owner) && !stored->host_filling &&
                   !stored->host_part_count && !(stored->valid & HOST_BIT);
    unsigned allocations = teaches ? ready.lane->context->allocations : 0;
    int64_t start_ns = clock_ns();
    TRY(storage_read_on_host(stored, part));
    if (teaches && stored->valid & HOST_BIT && owner->machine.started &&
        allocations == ready.lane->context->allocations) {
        estimate copy = copy_estimate(true, storage_bytes(stored));
        model_learn(&owner->model, &owner->machine.gpus[ready.lane->context->index].link, &copy,
                    seconds_since(start_ns), false);
    }
    return BERTH_OK;
}

berth_status body_read_on_host(body *self, rect part) {
    self->read_on_host = true;
    for (;;) {
        TRY(body_check(self));
        if (self->storage.valid & HOST_BIT) return BERTH_OK;
        berth_status status = download(self, part);
        if (status == BERTH_OK || self->storage.blank || storage_places(&self->storage))
            return status;
    }
}

berth_status body_write_on_host(body *self, bool keep_contents) {
    store *all = self->storage.store;
    while (self->recovering) pthread_cond_wait(&all->moved, &all->lock); /* for a mere waiter */
    if (keep_contents) TRY(body_read_on_host(self, storage_whole(&self->storage)));
    return storage_write_on_host(&self->storage, keep_contents);
}
