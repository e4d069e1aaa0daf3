/* Bringing the contents to a context: from the host, from a peer, or as zeros. */
#include "base/status.h"
#include "pool/transfer.h"
#include "storage/storage.h"

static berth_status fill_with_zeros(lane *target, block whole, const buffer *held) {
    kernel_call call = {.kind = KERNEL_MAP, .map = MAP_COPY, .out = whole, .a.dtype = whole.dtype};
    TRY(lane_follow_all(target, target->stream, held->used));
    return lane_launch(target, &call);
}

/* Sets `done` unless there is no peer to copy from. */
static berth_status fill_from_peer(storage *self, lane *target, bool *done) {
    place_set peers = storage_places(self) & ALL_CONTEXTS;
    if (!peers) return BERTH_OK;
    int index = first_place(peers);
    TRY(storage_pin(self, index, false));
    const buffer *from = self->copies[index].buffer;
    const buffer *to = self->copies[target->context->index].buffer;
    copy_shape shape =
        block_copy(storage_block(self, target->context->index), storage_block(self, index));
    fence written = from->written;

    pthread_mutex_unlock(&self->store->lock);
    *done = peer_copies_work(target->context, from->context) &&
            lane_follow_all(target, target->stream, to->used) == BERTH_OK &&
            transfer_from_peer(target, &shape, written) == BERTH_OK;
    pthread_mutex_lock(&self->store->lock);
    storage_unpin(self, index);
    return BERTH_OK;
}

static berth_status fill(storage *self, lane *target) {
    int index = target->context->index;
    if (!self->blank && !(self->valid & HOST_BIT)) {
        bool done = false;
        TRY(fill_from_peer(self, target, &done));
        if (done) return BERTH_OK;
        TRY(storage_read_on_host(self, storage_whole(self)));
    }
    const buffer *held = self->copies[index].buffer;
    block whole = storage_block(self, index);
    copy_shape shape = block_copy(whole, storage_block(self, HOST));
    bool blank = self->blank;

    pthread_mutex_unlock(&self->store->lock);
    berth_status status =
        blank ? fill_with_zeros(target, whole, held) : transfer_upload(target, &shape, held->used);
    pthread_mutex_lock(&self->store->lock);
    return status;
}

void storage_end_fill(storage *self, int index, fence done, bool succeeded) {
    device_copy *copy = &self->copies[index];
    if (copy->buffer && done.lane) buffer_note_use(copy->buffer, done, true);
    if (succeeded) self->valid |= place_bit(index);
    copy->filling = false;
    pthread_cond_broadcast(&self->store->moved);
}

berth_status storage_bring(storage *self, berth_lease *lease, bool with_contents) {
    int index = lease->lane->context->index;
    device_copy *copy = &self->copies[index];
    while (copy->filling) pthread_cond_wait(&self->store->moved, &self->store->lock);
    if (self->valid >> index & 1 || (copy->buffer && !with_contents)) return BERTH_OK;

    copy->filling = true;
    berth_status status = BERTH_OK;
    if (!copy->buffer) {
        buffer *taken = NULL;
        pthread_mutex_unlock(&self->store->lock);
        status = buffer_take(lease, storage_bytes(self), &taken);
        pthread_mutex_lock(&self->store->lock);
        copy->buffer = status == BERTH_OK ? taken : NULL;
    }
    fence done = {0};
    if (status == BERTH_OK && with_contents && storage_bytes(self)) {
        status = fill(self, lease->lane);
        pthread_mutex_unlock(&self->store->lock);
        done = lane_mark(lease->lane);
        pthread_mutex_lock(&self->store->lock);
    }
    storage_end_fill(self, index, done, status == BERTH_OK && with_contents);
    return status;
}
