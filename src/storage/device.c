/* Bringing contents to a piece: from the host, from another piece, or as zeros. */
#include <utlist.h>

#include "base/status.h"
#include "pool/transfer.h"
#include "storage/storage.h"

berth_status piece_allocate_unlocks(piece *self, berth_lease *lease) {
    store *owner = self->storage->store;
    assert(self->pins > 0 && self->context == lease->lane->context);
    while (self->is_allocating) store_await_move_unlocks(owner);
    if (self->buffer) return BERTH_OK;

    buffer *taken = NULL;
    uint64_t bytes = storage_bytes_of(self->storage, self->area);
    self->is_allocating = true;
    berth_status status = WITHOUT_LOCK(owner, buffer_take(lease, bytes, &taken));
    self->is_allocating = false;
    pthread_cond_broadcast(&owner->moved);
    TRY(status);
    self->buffer = taken;
    /* Its earlier users may still be at work. */
    for (int i = 0; i < self->context->lane_count; i++) {
        fence earlier = {&self->context->lanes[i], taken->used[i]};
        if (!fence_known_passed(earlier)) piece_note_use(self, self->area, earlier, false);
    }
    return BERTH_OK;
}

static berth_status launch_zeros(lane *target, block out, const uint64_t *after) {
    static const expression zero = {.store_count = 1,
                                    .step_count = 1,
                                    .steps = {{MAP_COPY, SCALAR_VALUE, SCALAR_VALUE, 0, 0.0}}};
    kernel_call call = {KERNEL_EXPRESSION, .formula = &zero, .stores = &out, .rows = out.rows,
                        .cols = out.cols};
    TRY(lane_follow_all(target, target->stream, after));
    return lane_launch(target, &call);
}

static berth_status fill_from_host_unlocks(piece *self, lane *target, rect part,
                                           const uint64_t *after) {
    const storage *whole = self->storage;
    block out = piece_block(self, part), in = storage_host_block(whole, part);
    copy_shape shape = block_copy(out, in);
    bool is_zeros = whole->blank || !in.data;
    return WITHOUT_LOCK(whole->store, is_zeros ? launch_zeros(target, out, after)
                                               : transfer_upload(target, &shape, after));
}

/* False if the part has to go by way of the host. */
static bool fill_from_piece_unlocks(piece *self, lane *target, rect part, const uint64_t *after,
                                    piece *source) {
    uint64_t written[MAX_LANES] = {0};
    piece_ticks_before(source, part, false, written);
    copy_shape shape = block_copy(piece_block(self, part), piece_block(source, part));
    context *from = source->context;
    piece_pin(source);
    store_unlock(self->storage->store);
    bool is_done = (from == target->context || peer_copies_work(target->context, from)) &&
                   lanes_wait(from, written) == BERTH_OK &&
                   lane_follow_all(target, target->stream, after) == BERTH_OK &&
                   transfer_from_device(target, from, &shape) == BERTH_OK;
    store_lock(self->storage->store);
    piece_unpin(source);
    return is_done;
}

/* Narrows `part` to what one source has, and fills that. */
static berth_status fill_some_unlocks(piece *self, lane *target, rect *part,
                                      const uint64_t *after) {
    storage *whole = self->storage;
    rect on_host, on_device;
    piece *source = storage_find_source(whole, *part, piece_place(self), &on_device);
    bool is_near = source && source->context == self->context;
    if (whole->blank) return fill_from_host_unlocks(self, target, *part, after);
    if (!is_near && region_meets(&whole->on_host, *part, &on_host))
        return fill_from_host_unlocks(self, target, *part = on_host, after);
    if (!source) return storage_fail_lost(whole);
    if (fill_from_piece_unlocks(self, target, *part = on_device, after, source)) return BERTH_OK;
    TRY(storage_read_on_host_unlocks(whole, *part));
    return fill_from_host_unlocks(self, target, *part, after);
}

static berth_status fill_missing_unlocks(piece *self, lane *target, region *missing,
                                         const uint64_t *after) {
    for (bool has_memory = region_remove_all(missing, &self->valid); has_memory;) {
        if (!missing->count) return BERTH_OK;
        rect part = *region_rects(missing);
        TRY(fill_some_unlocks(self, target, &part, after));
        has_memory = region_remove(missing, part);
    }
    return fail_host_memory("the parts of a matrix");
}

/* Frees the pieces beside it that it has made needless. */
static void absorb_within(piece *self, rect part) {
    piece *each, *following;
    LL_FOREACH_SAFE2(self->storage->pieces, each, following, sibling)
    if (each != self && each->context == self->context && each->lru_list &&
        rect_contains(part, each->area))
        storage_forget(self->storage, each, each->area);
}

berth_status piece_fill_unlocks(piece *self, berth_lease *lease, rect part) {
    storage *whole = self->storage;
    assert(self->pins > 0 && self->buffer && rect_contains(self->area, part));
    storage_await_arrival_unlocks(whole, self, part);
    if (region_covers(&self->valid, part)) return BERTH_OK;

    transit arriving;
    uint64_t after[MAX_LANES] = {0};
    region missing = region_of(part);
    storage_begin_transit(whole, &arriving, self, part);
    piece_ticks_before(self, part, true, after);
    berth_status status = fill_missing_unlocks(self, lease->lane, &missing, after);
    region_clear(&missing);
    store_unlock(whole->store);
    fence done = lane_mark(lease->lane);
    store_lock(whole->store);
    piece_note_use(self, part, done, true);
    storage_end_transit(whole, &arriving);
    TRY(status);
    storage_note_current(whole, self, part);
    absorb_within(self, part);
    return BERTH_OK;
}
