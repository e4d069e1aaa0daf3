/* Only what a task uses is ever moved, so a piece larger than that costs nothing but memory. It is
 * made where the rest is likely to follow, since one piece serves any view. */
#include "exec/homes.h"

enum {
    LARGE_VIEW_SHARE = 4,
    MANY_PIECES = 32 /* a matrix that is used in so many views is likely to be used in more */
};

static bool is_borrowed(const storage *self, int place) {
    return self->borrowed && piece_place(self->borrowed) == place;
}

/* Under a fixed cut, a kernel has to see the same pitch whatever pieces there happen to be. */
static rect roomy_home(const claim *used, int place, bool is_band, bool is_fixed) {
    const storage *stored = &used->data->storage;
    rect whole = storage_whole(stored);
    if (rects_equal(used->part, whole) || is_borrowed(stored, place)) return whole;
    if (is_fixed) return is_band ? used->part : whole;
    const piece *found = storage_find_piece(stored, place, used->part);
    if (found) return found->area;
    bool is_large = LARGE_VIEW_SHARE * rect_area(used->part) >= rect_area(whole);
    return !is_band && (is_large || stored->piece_count >= MANY_PIECES) ? whole : used->part;
}

static uint64_t home_bytes(const claim *used, int place, rect home) {
    return is_borrowed(&used->data->storage, place) ? 0 : claim_footprint(used, home);
}

static void find_whereabouts(const claim *used, int place, const rect *home, whereabouts *out) {
    const storage *stored = &used->data->storage;
    const piece *found = storage_piece_at(stored, place, *home);
    out->piece_bytes = home_bytes(used, place, *home);
    out->here = found && region_covers(&found->valid, used->part);
    out->on_host = stored->host && storage_host_has(stored, used->part);
    out->can_land = out->on_host && !out->here && storage_would_upload(stored, used->part, place);
}

/* Gives what is left of `bytes`. */
static uint64_t narrow_homes(const tiling_request *request, int place, bool even_if_there,
                             rect *homes, uint64_t bytes) {
    for (int i = 0; i < request->task->claim_count; i++) {
        if (bytes <= request->capacity_bytes) break;
        const claim *used = &request->task->claims[i];
        const storage *stored = &used->data->storage;
        bool is_there = !request->fixed && storage_piece_at(stored, place, homes[i]);
        if (is_borrowed(stored, place) || (is_there && !even_if_there)) continue;
        bytes -= claim_footprint(used, homes[i]) - claim_footprint(used, used->part);
        homes[i] = used->part;
    }
    return bytes;
}

/* If the roomy pieces would not fit together, each that is not there yet is only as large as its
 * part; and failing that, each of the others too. */
void choose_homes(const execution *run, int place, tiling_request *request, rect *homes) {
    const task *owner = request->task;
    const claim *claims = owner->claims;
    uint64_t bytes = owner->estimate_bytes; /* which has the workspace and the parts themselves */
    for (int i = 0; i < owner->claim_count; i++) {
        homes[i] = claims[i].part;
        if (claims[i].is_whole) continue;
        homes[i] = roomy_home(&claims[i], place, owner->is_band, request->fixed);
        bytes += size_sub(home_bytes(&claims[i], place, homes[i]),
                          claim_footprint(&claims[i], claims[i].part));
    }
    bytes = narrow_homes(request, place, false, homes, bytes);
    narrow_homes(request, place, true, homes, bytes);
    for (int i = 0; i < owner->claim_count; i++) {
        find_whereabouts(&claims[i], place, &homes[i], &request->claims[i]);
        request->claims[i].wanted_on_host = run->placement.notes.wanted_on_host >> i & 1;
    }
}

rect choose_held_home(const claim *held, int place) {
    const storage *stored = &held->data->storage;
    rect home = roomy_home(held, place, false, false);
    const context *owner = stored->store->pool->contexts[place];
    bool fits = storage_piece_at(stored, place, home) ||
                claim_footprint(held, home) <= memory_unleased(owner) / 2;
    return fits ? home : held->part;
}
