#include "sched/hold.h"

#include <stdlib.h>
#include <utlist.h>

#include "base/clock.h"
#include "base/thread.h"
#include "sched/batch.h"
#include "sched/wait.h"
#include "sched/workers.h"

berth_status hold_begin_unlocks(hold *self, bool on_host, int64_t deadline_ns) {
    scheduler *owner = scheduler_of(self->claim.data);
    self->thread = thread_id();
    self->claim.on_host = on_host;
    batch_close_before_unlocks(owner, self);
    berth_status status =
        wait_for_unlocks(owner, &(goal){.kind = AWAIT_HOLD, .hold = self}, deadline_ns);
    if (status != BERTH_OK) hold_end_unlocks(self);
    return status;
}

void hold_end_unlocks(hold *self) {
    if (self->forgotten) return;
    matrix_data *data = self->claim.data;
    scheduler *owner = scheduler_of(data);
    ready_list ready = {0};
    assert(!self->wrote || (self->claim.granted && self->claim.writes));
    if (self->wrote) data_note_write(data);
    DL_DELETE(owner->holds, self);
    claim_leave(&self->claim, &ready);
    dispatch_all(owner, ready);
    data_release_unlocks(data);
}

berth_status hold_open_unlocks(window view, berth_access access, bool on_host, hold **out) {
    hold *opened = malloc(sizeof *opened);
    if (!opened) return fail_host_memory("holding a matrix");
    *opened = (hold){.claim = {.data = view.data,
                               .writes = access != BERTH_READ,
                               .needs_old = access != BERTH_WRITE || !window_is_whole(view),
                               .part = window_rect(view)}};
    berth_status status = hold_begin_unlocks(opened, on_host, NO_DEADLINE);
    if (status == BERTH_OK)
        *out = opened;
    else
        free(opened);
    return status;
}

void hold_close_unlocks(hold *self) {
    hold_end_unlocks(self);
    free(self);
}
