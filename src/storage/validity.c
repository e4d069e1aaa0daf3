/* What is current where, and what is on its way. */
#include <utlist.h>

#include "base/clock.h"
#include "base/status.h"
#include "storage/storage.h"

static region *region_in(storage *self, piece *holder) {
    return holder ? &holder->valid : &self->on_host;
}

/* Follows a change of `part`. It may free pieces that have no pins. */
static void sum_up(storage *self, rect part) {
    rect whole = storage_whole(self);
    assert_locked();
    self->valid = region_covers(&self->on_host, whole) ? HOST_BIT : 0;
    self->holders = 0;
    piece *each, *following;
    LL_FOREACH_SAFE2(self->pieces, each, following, sibling) {
        if (each->valid.count) self->holders |= place_bit(piece_place(each));
        if (region_covers(&each->valid, whole)) self->valid |= place_bit(piece_place(each));
        if (!each->pins && rects_overlap(each->area, part)) piece_relist(each);
    }
}

void storage_note_current(storage *self, piece *holder, rect part) {
    self->spoilt |= !region_add(region_in(self, holder), part);
    sum_up(self, part);
}

void storage_forget(storage *self, piece *holder, rect part) {
    self->spoilt |= !region_remove(region_in(self, holder), part);
    sum_up(self, part);
}

void storage_note_write(storage *self, piece *writer, rect part) {
    assert(!writer || (writer->pins && writer->buffer));
    if (!rect_area(part)) return;
    if (self->blank && !self->on_host.count) region_add(&self->on_host, storage_whole(self));
    self->blank = false;
    self->write_count++;
    if (writer && self->valid == place_bit(piece_place(writer)) && self->piece_count == 1 &&
        !self->on_host.count && !self->transits)
        return;
    if (rects_equal(part, storage_whole(self))) self->spoilt = false;
    for (transit *each = self->transits; each; each = each->next)
        each->is_stale |= rects_overlap(each->part, part);
    if (writer) self->spoilt |= !region_remove(&self->on_host, part);
    FOR_EACH_PIECE(each, self)
        if (each != writer) self->spoilt |= !region_remove(&each->valid, part);
    storage_note_current(self, writer, part);
}

bool storage_has(const storage *self, rect part) {
    if (self->blank || storage_places(self)) return true;
    region missing = region_of(part);
    bool is_known = region_remove_all(&missing, &self->on_host);
    FOR_EACH_PIECE(each, self)
        if (context_is_alive(each->context)) is_known &= region_remove_all(&missing, &each->valid);
    bool has_all = is_known && !missing.count;
    region_clear(&missing);
    return has_all;
}

berth_status storage_fail_lost(const storage *self) {
    place_set retired = self->holders & ~self->store->pool->alive;
    if (!retired)
        return fail(BERTH_ERR_DEVICE, "the matrix was spoilt by work that failed on a GPU");
    int index = first_place(retired);
    return fail(BERTH_ERR_DEVICE, "%sthe matrix was held only by context %d, which is retired: %s",
                self->valid ? "" : "a part of ", index,
                self->store->pool->contexts[index]->info.problem);
}

/* Pieces of one context seldom overlap, so their shares are added up. */
void storage_find_shares(const storage *self, rect part, double current[HOST + 1]) {
    double area = (double)max_i64(rect_area(part), 1);
    for (int i = 0; i < HOST; i++) current[i] = 0;
    current[HOST] = (double)region_area_in(&self->on_host, part) / area;
    FOR_EACH_PIECE(each, self) {
        double *share = &current[piece_place(each)];
        if (context_is_alive(each->context))
            *share += (double)region_area_in(&each->valid, part) / area;
        if (*share > 1) *share = 1;
    }
}

piece *storage_find_source(const storage *self, rect wanted, int near, rect *part) {
    piece *found = NULL;
    FOR_EACH_PIECE(each, self) {
        rect common;
        if (!context_is_alive(each->context) || !region_meets(&each->valid, wanted, &common))
            continue;
        found = each;
        *part = common;
        if (piece_place(each) == near) break;
    }
    return found;
}

bool storage_would_upload(const storage *self, rect part, int place) {
    if (!storage_host_has(self, part)) return false;
    rect unused;
    const piece *source = storage_find_source(self, part, place, &unused);
    return !source || piece_place(source) != place;
}

static void list_fence(fence_list *self, fence added) {
    int index = 0;
    while (index < self->count && self->at[index].lane != added.lane) index++;
    if (index == self->count || self->at[index].tick < added.tick) self->at[index] = added;
    self->count += index == self->count;
}

void storage_list_writes(const storage *self, rect part, fence_list *out) {
    out->count = 0;
    if (self->blank || storage_host_has(self, part)) return;
    FOR_EACH_PIECE(each, self) {
        uint64_t ticks[MAX_LANES] = {0};
        if (!context_is_alive(each->context) || !region_area_in(&each->valid, part)) continue;
        piece_ticks_before(each, part, false, ticks);
        for (int i = 0; i < each->context->lane_count; i++) {
            fence written = {&each->context->lanes[i], ticks[i]};
            if (!fence_known_passed(written)) list_fence(out, written);
        }
    }
}

void storage_await_writes_unlocks(storage *self, rect part) {
    fence_list writes;
    storage_list_writes(self, part, &writes);
    for (int i = 0; i < writes.count; i++)
        WITHOUT_LOCK(self->store, fence_wait(writes.at[i], NO_DEADLINE));
}

bool storage_is_arriving(const storage *self, const piece *target, rect part) {
    for (const transit *each = self->transits; each; each = each->next)
        if (each->target == target && rects_overlap(each->part, part)) return true;
    return false;
}

void storage_await_arrival_unlocks(storage *self, const piece *target, rect part) {
    while (storage_is_arriving(self, target, part)) store_await_move_unlocks(self->store);
}

void storage_begin_transit(storage *self, transit *begun, const piece *target, rect part) {
    assert(!storage_is_arriving(self, target, part));
    *begun = (transit){target, part, .next = self->transits};
    self->transits = begun;
}

void storage_end_transit(storage *self, transit *ended) {
    LL_DELETE(self->transits, ended);
    pthread_cond_broadcast(&self->store->moved);
}
