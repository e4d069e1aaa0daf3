#include "exec/attempt.h"

#include <string.h>

#include "base/status.h"

enum { MANY_FRAGMENTS = 128 };

static storage *storage_of(const attempt *self, int index) {
    return &self->run.task->claims[index].data->storage;
}

/* Anything but an upload waits for its source. */
static bool is_at_hand(const attempt *self, const operand *used) {
    const storage *stored = &used->window.data->storage;
    int place = self->context->index;
    rect part = window_rect(used->window);
    const piece *home = storage_piece_at(stored, place, self->homes[used->claim]);
    if (stored->transits || (home && home->is_allocating)) return false;
    if (!operand_needs_contents(self->run.task, used) || stored->blank ||
        (home && region_covers(&home->valid, part)))
        return true;
    return storage_would_upload(stored, part, place);
}

bool attempt_would_wait(const attempt *self) {
    const task *placed = self->run.task;
    FOR_EACH_CLAIM(used, placed)
        if (used->needs_old && (used->data->failure || data_is_lost(used->data))) return true;
    FOR_EACH_OPERAND(used, placed)
        if (!is_at_hand(self, used)) return true;
    return !self->tiling->all_resident;
}

void attempt_unpin(attempt *self) {
    for (int i = 0; self->pinned >> i; i++)
        if (self->pinned >> i & 1) piece_unpin(self->run.pieces[i]);
    self->pinned = 0;
}

berth_status attempt_pin_unlocks(attempt *self, uint64_t *missing_bytes, uint64_t *all_bytes) {
    const task *placed = self->run.task;
    *missing_bytes = *all_bytes = self->tiling->workspace_bytes + self->tiling->scratch_bytes;
    for (int i = 0; i < placed->claim_count; i++) {
        if (self->tiling->modes[i] == FEED_SCRATCH) continue;
        storage *stored = storage_of(self, i);
        piece **home = &self->run.pieces[i];
        storage_await_arrival_unlocks(stored, NULL, placed->claims[i].written);
        TRY(storage_pin(stored, self->context->index, self->homes[i], home));
        self->pinned |= 1U << i;
        if (*home == stored->borrowed) continue;
        uint64_t bytes = claim_footprint(&placed->claims[i], self->homes[i]);
        *all_bytes += bytes;
        if ((*home)->buffer) continue;
        *missing_bytes += bytes;
        (*home)->is_band = placed->is_band && !rects_equal(self->homes[i], storage_whole(stored));
    }
    return BERTH_OK;
}

void attempt_find_earlier_work(const attempt *self, uint64_t after[MAX_LANES]) {
    const claim *claims = self->run.task->claims;
    memset(after, 0, MAX_LANES * sizeof *after);
    for (int i = 0; self->pinned >> i; i++)
        if (self->pinned >> i & 1)
            piece_ticks_before(self->run.pieces[i], claims[i].part,
                               claims[i].writes || self->landing >> i & 1, after);
}

/* A claim that was to land, but of which another reader has brought or is bringing some; or -1. */
static int overtaken_landing(const attempt *self) {
    for (int i = 0; i < self->run.task->claim_count; i++) {
        const claim *used = &self->run.task->claims[i];
        const piece *home = self->run.pieces[i];
        if (self->tiling->modes[i] == FEED_LANDING &&
            (region_area_in(&home->valid, used->part) ||
             storage_is_arriving(home->storage, home, used->part)))
            return i;
    }
    return -1;
}

/* A piece that has been used in many scattered views is likely to be used in all. Filling it goes
 * beyond the claim, so that has to be widened, and no task may be writing some other part. */
static berth_status fill_gaps_unlocks(attempt *self, int index) {
    piece *home = self->run.pieces[index];
    claim *own = &self->execution->task.claims[index];
    if (self->run.task != &self->execution->task || !own->granted ||
        own->data->claims.early_writers || data_is_lost(own->data))
        return BERTH_OK;
    own->part = home->area;
    return piece_fill_unlocks(home, self->run.lease, home->area);
}

static berth_status fill_claim_unlocks(attempt *self, int index) {
    piece *home = self->run.pieces[index];
    const storage *stored = home->storage;
    const claim *shared = &self->run.task->claims[index];
    if (home->valid.count > MANY_FRAGMENTS) TRY(fill_gaps_unlocks(self, index));
    if (!shared->needs_old || region_covers(&home->valid, shared->part)) return BERTH_OK;
    FOR_EACH_OPERAND(used, self->run.task) {
        rect part = window_rect(used->window);
        if (used->claim != index || !operand_needs_contents(self->run.task, used) ||
            region_covers(&home->valid, part))
            continue;
        if (stored->piece_count == 1 && !home->valid.count && stored->host && !stored->blank)
            self->uploaded_bytes += window_bytes(used->window);
        TRY(piece_fill_unlocks(home, self->run.lease, part));
    }
    return BERTH_OK;
}

berth_status attempt_fetch_unlocks(attempt *self) {
    const task *placed = self->run.task;
    for (int i = 0; i < placed->claim_count; i++) {
        if (self->tiling->modes[i] == FEED_SCRATCH) continue;
        if (!self->run.pieces[i]->buffer)
            TRY(piece_allocate_unlocks(self->run.pieces[i], self->run.lease));
        if (self->tiling->modes[i] == FEED_RESIDENT) TRY(fill_claim_unlocks(self, i));
    }
    if (!self->tiling->lands) return BERTH_OK;
    for (int i = overtaken_landing(self); i >= 0; i = overtaken_landing(self)) {
        /* The host has become the only place of what is written. */
        assert(!placed->claims[i].writes);
        self->tiling->modes[i] = FEED_RESIDENT;
        TRY(fill_claim_unlocks(self, i));
    }
    for (int i = 0; i < placed->claim_count; i++) {
        if (self->tiling->modes[i] != FEED_LANDING) continue;
        storage_begin_transit(storage_of(self, i), &self->landings[i], self->run.pieces[i],
                              placed->claims[i].part);
        self->landing |= 1U << i;
    }
    return BERTH_OK;
}

/* Whether a run that failed may have overwritten what another would have to read. */
static bool spoils(const task *failed, const operand *output) {
    return !failed->operation->all_or_nothing &&
           (output->access == BERTH_READ_WRITE ||
            (failed->operation->foreign && failed->claims[output->claim].reads));
}

void attempt_record_effects(attempt *self, bool succeeded) {
    const task *placed = self->run.task;
    FOR_EACH_OPERAND(used, placed) {
        if (!(self->pinned >> used->claim & 1)) continue;
        piece *home = self->run.pieces[used->claim];
        storage *stored = home->storage;
        rect part = window_rect(used->window);
        bool writes = used->access != BERTH_READ, lands = self->landing >> used->claim & 1;
        piece_note_use(home, part, self->run.done, writes || lands);
        if (lands) {
            storage_end_transit(stored, &self->landings[used->claim]);
            if (succeeded) storage_note_current(stored, home, part);
        } else if (writes && succeeded) {
            storage_note_write(stored, home, part);
        } else if (writes && self->run.ran && spoils(placed, used)) {
            stored->spoilt = true;
            storage_forget(stored, home, part);
        }
    }
}
