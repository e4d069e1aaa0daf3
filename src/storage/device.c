/* Bringing the contents to a context: from the host, from a peer, or as zeros. */
#include "base/status.h"
#include "pool/transfer.h"
#include "storage/storage.h"

static berth_status fill_with_zeros(lane *target, block whole, const buffer *held) {
    static const expression zero = {.store_count = 1,
                                    .step_count = 1,
                                    .steps = {{MAP_COPY, SCALAR_VALUE, SCALAR_VALUE, 0, 0.0}}};
    kernel_call call = {KERNEL_EXPRESSION, .formula = &zero, .stores = &whole, .rows = whole.rows,
                        .cols = whole.cols};
    TRY(lane_follow_all(target, target->stream, held->used));
    return lane_launch(target, &call);
}

/* Sets `done` unless there is no peer to copy from. */
static berth_status fill_from_peer_unlocks(storage *self, lane *target, bool *done) {
    place_set peers = storage_places(self) & ALL_CONTEXTS;
    if (!peers) return BERTH_OK;
    int index = first_place(peers);
    TRY(storage_pin(self, index));
    const buffer *from = self->copies[index].buffer;
    const buffer *to = self->copies[target->context->index].buffer;
    copy_shape shape =
        block_copy(storage_block(self, target->context->index), storage_block(self, index));
    fence written = from->written;

    store_unlock(self->store);
    *done = peer_copies_work(target->context, from->context) &&
            lane_follow_all(target, target->stream, to->used) == BERTH_OK &&
            transfer_from_peer(target, &shape, written) == BERTH_OK;
    store_lock(self->store);
    storage_unpin(self, index);
    return BERTH_OK;
}

static berth_status fill_unlocks(storage *self, lane *target) {
    int index = target->context->index;
    if (!self->blank && !(self->valid & HOST_BIT)) {
        bool done = false;
        TRY(fill_from_peer_unlocks(self, target, &done));
        if (done) return BERTH_OK;
        TRY(storage_read_on_host_unlocks(self, storage_whole(self)));
    }
    const buffer *held = self->copies[index].buffer;
    block whole = storage_block(self, index);
    copy_shape shape = block_copy(whole, storage_block(self, HOST));
    bool blank = self->blank;

    return WITHOUT_LOCK(self->store, blank ? fill_with_zeros(target, whole, held)
                                           : transfer_upload(target, &shape, held->used));
}

void storage_end_fill(storage *self, int index, fence done, bool succeeded) {
    device_copy *copy = &self->copies[index];
    assert(copy->filling && (copy->buffer || !succeeded));
    if (copy->buffer && done.lane) buffer_note_use(copy->buffer, done, true);
    if (succeeded) self->valid |= place_bit(index);
    copy->filling = false;
    pthread_cond_broadcast(&self->store->moved);
}

berth_status storage_bring_unlocks(storage *self, berth_lease *lease, bool with_contents) {
    int index = lease->lane->context->index;
    device_copy *copy = &self->copies[index];
    assert(copy->pins > 0);
    while (copy->filling) store_await_move_unlocks(self->store);
    if (self->valid >> index & 1 || (copy->buffer && !with_contents)) return BERTH_OK;

    copy->filling = true;
    berth_status status = BERTH_OK;
    if (!copy->buffer) {
        buffer *taken = NULL;
        status = WITHOUT_LOCK(self->store, buffer_take(lease, storage_bytes(self), &taken));
        copy->buffer = status == BERTH_OK ? taken : NULL;
    }
    fence done = {0};
    if (status == BERTH_OK && with_contents && storage_bytes(self)) {
        status = fill_unlocks(self, lease->lane);
        store_unlock(self->store);
        done = lane_mark(lease->lane);
        store_lock(self->store);
    }
    storage_end_fill(self, index, done, status == BERTH_OK && with_contents);
    return status;
}
