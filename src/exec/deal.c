/* A band goes where its piece is. What has no piece is dealt to the contexts in proportion to their
 * room, and the CPU takes the rest, or it is streamed. So a repeated scan keeps the pieces that it
 * has, and never displaces its own or those of the loop's other matrices. */
#include "exec/deal.h"

#include <math.h>
#include <string.h>

#include "backend/workspace.h"
#include "plan/spreading.h"

enum {
    BANDS_A_CONTEXT = 3, /* each costs a launch and a partial result, and is evicted whole */
    LEAST_BAND_SHARE = 32,
    CRUMB_SHARE = 64, /* of the largest band: less is not worth a piece, unless it closes a gap */
    ALIGNED_LINES = 64,
    LONGEST_SPAN_SCANS = 16,
    MOST_FOUND_BANDS = MAX_BANDS / 4
};

typedef struct dealer {
    const task *task;
    const banding *cut;
    const placement *placed;
    place_set contexts;
    const operand *guide; /* whose pieces the bands follow */
    double line_bytes;    /* of all that is cut, for each index along the axis */
    uint64_t room_bytes[MAX_CONTEXTS];
    deal *out;
} dealer;

static context *context_at(const dealer *self, int index) {
    return self->task->store->pool->contexts[index];
}

static storage *guide_storage(const dealer *self) { return &self->guide->window.data->storage; }
static int64_t length_of(const dealer *self) { return self->task->extent[self->cut->along]; }

static rect part_in_band(const dealer *self, const operand *used, int64_t offset, int64_t size) {
    box part = task_whole(self->task);
    part.offset[self->cut->along] = offset;
    part.size[self->cut->along] = size;
    return window_rect(operand_part(used, &part));
}

static bool has_bands(const dealer *self, const operand *used) {
    FOR_EACH_PIECE(each, &used->window.data->storage)
    if (each->is_band && self->contexts >> piece_place(each) & 1) return true;
    return false;
}

/* Of the operands that have bands, an input, and then the largest; or else the largest of all. */
static const operand *choose_guide(const dealer *self) {
    const operand *best = NULL;
    FOR_EACH_OPERAND(used, self->task) {
        if (!operand_runs_along(used, self->cut->along) || !has_bands(self, used)) continue;
        if (!best || (best->access == BERTH_WRITE && used->access != BERTH_WRITE) ||
            window_bytes(used->window) > window_bytes(best->window))
            best = used;
    }
    return best ? best : &self->task->operands[self->cut->lead];
}

/* The indices for which a piece has room for the guide. False if there are none. */
static bool find_span(const dealer *self, const piece *held, int64_t *first, int64_t *end) {
    rect all = window_rect(self->guide->window), common = rect_common(all, held->area);
    bool by_rows = (self->guide->row_axis == self->cut->along) != self->guide->window.transposed;
    *first = by_rows ? common.row - all.row : common.col - all.col;
    *end = *first + (by_rows ? common.rows : common.cols);
    return held->is_band && self->contexts >> piece_place(held) & 1 && *first < *end &&
           (by_rows ? common.cols == all.cols : common.rows == all.rows);
}

static band band_from(const dealer *self, int64_t offset) {
    band found = {offset, length_of(self) - offset, BAND_OPEN, HOST};
    int64_t first, end, reach = offset;
    if (self->placed->fixed_tiles || self->out->count >= MOST_FOUND_BANDS) return found;
    FOR_EACH_PIECE(each, guide_storage(self)) {
        if (!find_span(self, each, &first, &end)) continue;
        if (first <= offset && end > reach)
            found = (band){offset, (reach = end) - offset, BAND_THERE, piece_place(each)};
        else if (first > offset && found.kind == BAND_OPEN)
            found.size = min_i64(found.size, first - offset);
    }
    return found;
}

static void follow_pieces(dealer *self) {
    deal *out = self->out;
    out->count = 0;
    for (int64_t offset = 0; offset < length_of(self); offset += out->bands[out->count++].size)
        out->bands[out->count] = band_from(self, offset);
}

static int64_t open_length(const deal *self) {
    int64_t length = 0;
    for (const band *each = self->bands; each < self->bands + self->count; each++)
        length += each->kind == BAND_OPEN ? each->size : 0;
    return length;
}

static uint64_t bytes_of_lines(const dealer *self, int64_t count) {
    return (uint64_t)((double)count * self->line_bytes);
}

/* What a band needs for the operands that have no piece beside the guide's. */
static uint64_t missing_bytes(const dealer *self, const band *there) {
    uint64_t bytes = 0;
    unsigned counted = ~self->cut->claims;
    FOR_EACH_OPERAND(used, self->task) {
        const claim *shared = &self->task->claims[used->claim];
        rect part = part_in_band(self, used, there->offset, there->size);
        if (!(counted >> used->claim & 1) &&
            !storage_find_piece(&shared->data->storage, there->place, part))
            bytes += claim_footprint(shared, part);
        counted |= 1U << used->claim;
    }
    return bytes;
}

static uint64_t missing_on(const dealer *self, int place) {
    uint64_t bytes = 0;
    for (const band *each = self->out->bands; each < self->out->bands + self->out->count; each++)
        if (each->kind == BAND_THERE && each->place == place) bytes += missing_bytes(self, each);
    return bytes;
}

static int64_t most_lines(const dealer *self, int place) {
    double bytes = (double)memory_capacity(context_at(self, place)) / BANDS_A_CONTEXT;
    return max_i64((int64_t)(bytes / self->line_bytes), 1);
}

/* The workspace of the largest band. */
static uint64_t working_bytes(const dealer *self, int place) {
    task largest;
    matrix_data unused;
    task_of_band(&largest, self->task, self->cut, 0,
                 min_i64(most_lines(self, place), length_of(self)), &unused);
    return task_workspace(&largest, largest.extent, (sizer){expected_workspace, NULL});
}

static uint64_t count_scan(data_scans *self, uint64_t now) {
    if (self->left-- <= 0) {
        self->stale_before = self->span ? self->span_start : now + 1;
        self->span_start = now;
        self->left = self->span;
        self->span = (int)min_i64(2 * self->span + 1, LONGEST_SPAN_SCANS);
    }
    return self->stale_before;
}

/* Takes room from the pieces that have fallen out of use. */
static void find_rooms_unlocks(dealer *self) {
    store *owner = self->task->store;
    uint64_t stale_before = count_scan(&self->guide->window.data->scans, owner->clock);
    uint64_t wanted_bytes = bytes_of_lines(self, open_length(self->out));
    FOR_EACH_PLACE(index, self->contexts) {
        context *place = context_at(self, index);
        uint64_t own_bytes = missing_on(self, index) + working_bytes(self, index);
        uint64_t *room = &self->room_bytes[index];
        *room = place->info.available_bytes - place->memory.live_bytes;
        store_evict_stale_unlocks(owner, index, size_sub(wanted_bytes + own_bytes, *room),
                                  stale_before);
        bool may_grow =
            wanted_bytes && *room > own_bytes + memory_capacity(place) / LEAST_BAND_SHARE;
        store_unlock(owner);
        *room = memory_true_room(place, own_bytes + (may_grow ? wanted_bytes : 0));
        store_lock(owner);
        wanted_bytes = size_sub(wanted_bytes, size_sub(*room, own_bytes));
    }
}

/* Opens a context's last bands again, until the other operands of the rest have room. */
static void shed_bands(dealer *self, int place, uint64_t needed_bytes) {
    uint64_t *room = &self->room_bytes[place];
    for (band *each = self->out->bands + self->out->count;
         each-- > self->out->bands && needed_bytes > *room;) {
        if (each->kind != BAND_THERE || each->place != place) continue;
        piece *shed = storage_find_piece(guide_storage(self), place,
                                         part_in_band(self, self->guide, each->offset, each->size));
        crowding_note(&guide_storage(self)->crowding, needed_bytes - *room);
        needed_bytes -= missing_bytes(self, each);
        *room += shed->buffer ? shed->buffer->bytes : 0;
        *each = (band){each->offset, each->size, BAND_OPEN, HOST};
        piece_demote(shed);
    }
    *room = size_sub(*room, needed_bytes);
}

static uint64_t spare_bytes_on(const dealer *self, int place, uint64_t crowded_bytes) {
    return crowded_bytes + self->cut->common_bytes +
           spare_bytes_of(memory_capacity(context_at(self, place)));
}

static bool will_have_rest(const dealer *self, uint64_t crowded_bytes) {
    uint64_t free_bytes = 0;
    FOR_EACH_PLACE(index, self->contexts) {
        free_bytes +=
            size_sub(self->room_bytes[index], missing_on(self, index) + working_bytes(self, index) +
                                                  spare_bytes_on(self, index, crowded_bytes));
    }
    return free_bytes < bytes_of_lines(self, open_length(self->out));
}

/* Leaves in `room_bytes` what new bands may take. */
static void make_room_unlocks(dealer *self) {
    find_rooms_unlocks(self);
    follow_pieces(self);
    uint64_t crowded_bytes = crowding_scan(&guide_storage(self)->crowding);
    bool streams = self->placed->decision.streams_rest && will_have_rest(self, crowded_bytes);
    FOR_EACH_PLACE(index, self->contexts) {
        uint64_t streaming_bytes =
            streams ? streaming_bytes_of(memory_capacity(context_at(self, index))) : 0;
        shed_bands(self, index,
                   missing_on(self, index) + size_max(working_bytes(self, index), streaming_bytes));
        self->room_bytes[index] =
            size_sub(self->room_bytes[index], spare_bytes_on(self, index, crowded_bytes));
    }
    if (!open_length(self->out)) guide_storage(self)->ousted_count = 0;
    FOR_EACH_PLACE(index, self->contexts) {
        store_evict_stale_unlocks(self->task->store, index, UINT64_MAX, DEMOTED + 1);
    }
}

/* A fixed cut is the same for most tasks on one matrix, since their vectors count for nothing. */
static void fix_rooms(dealer *self) {
    double lead_bytes = (double)window_bytes(self->task->operands[self->cut->lead].window);
    double matrices = ceil((double)self->cut->banded_bytes / lead_bytes - 0.125);
    self->line_bytes = matrices * lead_bytes / (double)length_of(self);
    FOR_EACH_PLACE(index, self->contexts) {
        self->room_bytes[index] = memory_capacity(context_at(self, index)) / 4 * 3;
    }
}

/* Deals `length` indices of what is open to one place, in bands of up to `most`. */
static void deal_to(deal *self, int place, band_kind kind, int64_t length, int64_t most) {
    for (band *each = self->bands; each < self->bands + self->count && length > 0; each++) {
        if (each->kind != BAND_OPEN) continue;
        int64_t size = min_i64(min_i64(length, most), each->size);
        if (size < each->size) {
            if (kind == BAND_KEPT && (self->count >= MAX_BANDS / 2 || size < most / CRUMB_SHARE))
                return;
            memmove(each + 1, each, (size_t)(self->bands + self->count++ - each) * sizeof *each);
            each[1].offset += size;
            each[1].size -= size;
        }
        *each = (band){each->offset, size, kind, place};
        length -= size;
    }
}

static int64_t aligned_down(int64_t lines) {
    return lines < ALIGNED_LINES * ALIGNED_LINES ? lines : lines / ALIGNED_LINES * ALIGNED_LINES;
}

/* The length of the equal bands that make up a share. A first deal has as many whatever its size,
 * so that what a fold moves does not depend on that. */
static int64_t even_lines(const dealer *self, int place, int64_t share, bool is_first) {
    int64_t lines =
        divide_up(share, is_first ? BANDS_A_CONTEXT : divide_up(share, most_lines(self, place)));
    return aligned_down(lines) == lines ? lines : aligned_down(lines) + ALIGNED_LINES;
}

static void deal_new_bands(dealer *self) {
    int64_t fitting[MAX_CONTEXTS], all = 0;
    bool is_first = open_length(self->out) == length_of(self);
    uint64_t open_bytes = bytes_of_lines(self, open_length(self->out));
    FOR_EACH_PLACE(index, self->contexts) {
        uint64_t room = self->room_bytes[index];
        uint64_t least = memory_capacity(context_at(self, index)) / LEAST_BAND_SHARE;
        all += fitting[index] =
            room < size_min(least, open_bytes) ? 0 : (int64_t)((double)room / self->line_bytes);
    }
    FOR_EACH_PLACE(index, self->contexts) {
        if (!fitting[index]) continue;
        int64_t open = open_length(self->out), share = fitting[index];
        if (open < all) share = (int64_t)ceil((double)open * (double)share / (double)all);
        all -= fitting[index];
        if (!open) break;
        share = share < open ? aligned_down(share) : open;
        deal_to(self->out, index, BAND_KEPT, share, even_lines(self, index, share, is_first));
    }
}

/* What the splitter cannot cut is streamed in bands that fit, with room for their other operands.
 */
static int64_t most_streamed_lines(const dealer *self, int place) {
    if (place == HOST || self->task->cut_axes) return INT64_MAX;
    uint64_t bytes = streaming_bytes_of(memory_capacity(context_at(self, place))) / 4 * 3;
    return max_i64((int64_t)((double)bytes / self->line_bytes),
                   divide_up(length_of(self), MAX_BANDS / 4));
}

static void deal_rest(dealer *self) {
    place_set takers = self->placed->decision.streams_rest ? self->contexts : HOST_BIT;
    int count = __builtin_popcountll(takers);
    FOR_EACH_PLACE(place, takers) {
        deal_to(self->out, place, BAND_REST, divide_up(open_length(self->out), count--),
                most_streamed_lines(self, place));
    }
}

void deal_bands_unlocks(const task *whole, const banding *cut, const placement *placed,
                        place_set contexts, deal *out) {
    dealer self = {whole, cut, placed, contexts, .out = out};
    self.guide = choose_guide(&self);
    self.line_bytes = (double)cut->banded_bytes / (double)length_of(&self);
    follow_pieces(&self);
    if (placed->fixed_tiles)
        fix_rooms(&self);
    else if (placed->decision.spreading == SPREAD_TO_FIT)
        make_room_unlocks(&self);
    deal_new_bands(&self);
    deal_rest(&self);
}
