#include "exec/tiling.h"

#include "base/sizes.h"
#include "base/status.h"
#include "base/text.h"
#include "plan/candidates.h"

/* Less than this crosses the bus too soon to be worth hiding. */
#define PIPELINED_UPLOAD_BYTES (4 * MIB)
enum {
    PIPELINED_TILES = 16, /* 4 x 4 tiles of an 8192^2 product each still fill the card */
    LEAST_TILE_SIDE = 512,
    FLOPS_A_BYTE_TO_HIDE = 200,
    /* Cutting a folded axis moves no more data, so it goes first, down to where kernels slow. */
    FOLDED_WEIGHT = 8,
    EFFICIENT_FOLD = 512,
    MOST_DEEPENED_FOLD = 2048,
    TILES_A_SHARER = 4
};

static int64_t cuts_along(const tiling *self, axis along) {
    return along == AXIS_NONE ? 1 : self->cuts[along];
}

int tiling_slot_count(const tiling *self, const operand *used) {
    return cuts_along(self, used->row_axis) * cuts_along(self, used->col_axis) > 1 ? 2 : 1;
}

uint64_t tiling_slot_bytes(const tiling *self, const operand *used) {
    box largest = {{0, 0, 0}, {self->size[0], self->size[1], self->size[2]}};
    return buffer_footprint(window_bytes(operand_part(used, &largest)));
}

/* Works out all that follows from the modes and the size, and returns the memory that it needs. */
static uint64_t settle(tiling *self, const tiling_request *request) {
    const task *owner = request->task;
    self->tile_count = self->step_count = 1;
    for (int i = 0; i < AXIS_COUNT; i++) {
        self->cuts[i] =
            self->size[i] < owner->extent[i] ? divide_up(owner->extent[i], self->size[i]) : 1;
        int64_t *count = self->kept_axes >> i & 1 ? &self->tile_count : &self->step_count;
        *count = (int64_t)size_min(size_mul((uint64_t)*count, (uint64_t)self->cuts[i]), INT64_MAX);
    }
    self->workspace_bytes = task_workspace(owner, self->size, request->sizer);
    self->scratch_bytes = 0;
    FOR_EACH_OPERAND(used, owner)
        if (self->modes[used->claim] == FEED_SCRATCH)
            self->scratch_bytes = size_add(
                self->scratch_bytes,
                size_mul(tiling_slot_bytes(self, used), (uint64_t)tiling_slot_count(self, used)));

    uint64_t bytes = size_add(self->workspace_bytes, self->scratch_bytes);
    self->all_resident = true;
    self->lands = false;
    for (int i = 0; i < owner->claim_count; i++) {
        if (self->modes[i] != FEED_SCRATCH) bytes = size_add(bytes, request->claims[i].piece_bytes);
        self->all_resident &= self->modes[i] == FEED_RESIDENT;
        self->lands |= self->modes[i] == FEED_LANDING;
    }
    return bytes;
}

static void begin(tiling *self, const task *owner, feed_mode mode) {
    for (int i = 0; i < owner->claim_count; i++) self->modes[i] = mode;
    for (int i = 0; i < AXIS_COUNT; i++) self->size[i] = owner->extent[i];
    self->kept_axes = task_kept_axes(owner);
}

/* Halves the weightiest of `axes`, unless that would leave it under `least`. */
static bool halve(tiling *self, unsigned axes, int64_t least) {
    int chosen = -1;
    double most = 0;
    for (int i = 0; i < AXIS_COUNT; i++) {
        bool goes_first = !(self->kept_axes >> i & 1) && self->size[i] > EFFICIENT_FOLD;
        double weight = (double)self->size[i] * (goes_first ? FOLDED_WEIGHT : 1);
        if (axes >> i & 1 && self->size[i] >= 2 * least && weight >= most) {
            chosen = i;
            most = weight;
        }
    }
    if (chosen < 0) return false;
    int64_t half = divide_up(self->size[chosen], 2);
    const int64_t step = DEVICE_ALIGNMENT / 4; /* keeps large boxes on aligned addresses */
    self->size[chosen] = half > EFFICIENT_FOLD ? divide_up(half, step) * step : half;
    return true;
}

/* Halving may leave much unused. A product's deeper boxes need fewer copies, each of which starts a
 * team of threads. */
static void deepen_to_fit(tiling *self, const tiling_request *request) {
    if (!request->task->operation->is_product || self->size[AXIS_K] < EFFICIENT_FOLD) return;
    for (tiling deeper = *self; self->cuts[AXIS_K] > 2 && deeper.size[AXIS_K] < MOST_DEEPENED_FOLD;
         *self = deeper) {
        deeper.size[AXIS_K] += DEVICE_ALIGNMENT / 4;
        if (settle(&deeper, request) > request->capacity_bytes) return;
    }
}

/* Halving goes by length, so it has cut the cheap axes as short as the dear one. */
static void regrow_to_fit(tiling *self, const tiling_request *request) {
    const task *owner = request->task;
    for (int i = 0; i < AXIS_COUNT && owner->operation->is_lopsided; i++)
        for (tiling longer = *self; longer.size[i] < owner->extent[i]; *self = longer) {
            longer.size[i] = min_i64(2 * longer.size[i], owner->extent[i]);
            if (settle(&longer, request) > request->capacity_bytes) break;
        }
}

static bool shrink_to_fit(tiling *self, const tiling_request *request) {
    while (settle(self, request) > request->capacity_bytes)
        if (!halve(self, request->task->cut_axes, 1)) return false;
    deepen_to_fit(self, request);
    regrow_to_fit(self, request);
    return true;
}

/* A task that fits is still cut, if that hides copies behind kernels or behind each other. An
 * output that stays resident is cut only if running every box again would do no harm, and so
 * only if no other output leaves tile by tile. */
static void pipeline(tiling *self, const tiling_request *request) {
    const task *owner = request->task;
    tiling cut = *self;
    uint64_t up_bytes = 0, down_bytes = 0;
    FOR_EACH_OPERAND(used, owner) {
        const claim *shared = &owner->claims[used->claim];
        whereabouts known = request->claims[used->claim];
        feed_mode *mode = &cut.modes[used->claim];
        bool arrives = shared->reads && known.can_land;
        bool leaves = shared->writes && known.wanted_on_host && (arrives || !shared->reads);
        if (*mode == FEED_RESIDENT && shared->operand_count == 1 &&
            (shared->writes ? leaves : arrives))
            *mode = FEED_LANDING;
        if (*mode == FEED_RESIDENT && shared->writes && shared->reads) return;
        if (shared->writes && *mode != cut.modes[0]) return;
        if (*mode == FEED_RESIDENT) continue;
        if (used->access != BERTH_WRITE) up_bytes += window_bytes(used->window);
        if (used->access != BERTH_READ) down_bytes += window_bytes(used->window);
    }
    bool hides =
        down_bytes >= up_bytes / 8 || owner->work.flops > FLOPS_A_BYTE_TO_HIDE * (double)up_bytes;
    if (!hides || up_bytes < PIPELINED_UPLOAD_BYTES) return;

    int64_t tiles =
        (int64_t)size_min((up_bytes + down_bytes) / PIPELINED_TILE_BYTES, PIPELINED_TILES);
    uint64_t bytes = UINT64_MAX;
    while (2 * cut.tile_count <= tiles &&
           halve(&cut, cut.kept_axes & owner->cut_axes, LEAST_TILE_SIDE))
        bytes = settle(&cut, request);
    if (bytes <= request->capacity_bytes && cut.tile_count <= MAX_LANDING_TILES) *self = cut;
}

/* A band's results take no room from other bands if the host wants them. They then also outlive the
 * context. */
static bool results_leave(const tiling_request *request) {
    bool is_wanted = false;
    for (int i = 0; i < request->task->claim_count && request->task->is_band; i++) {
        const claim *used = &request->task->claims[i];
        if (!used->writes) continue;
        if (used->reads && !request->claims[i].on_host && !request->fixed) return false;
        is_wanted |= request->claims[i].wanted_on_host;
    }
    return is_wanted;
}

static bool try_whole(tiling *self, const tiling_request *request) {
    const task *owner = request->task;
    begin(self, owner, FEED_RESIDENT);
    bool leave = results_leave(request);
    for (int i = 0; i < owner->claim_count; i++)
        if (leave && owner->claims[i].writes) self->modes[i] = FEED_SCRATCH;
    bool all_here = true;
    for (int i = 0; i < owner->claim_count && !request->fixed; i++)
        all_here &= request->claims[i].here || !owner->claims[i].reads;
    if (settle(self, request) > request->capacity_bytes) return false;
    if (!all_here && owner->cut_axes) pipeline(self, request);
    return true;
}

/* Inputs that are here are used where they are, as long as they leave a quarter for the boxes. */
static bool try_beside_residents(tiling *self, const tiling_request *request) {
    const task *owner = request->task;
    uint64_t spare_bytes = request->capacity_bytes / 4 * 3;
    begin(self, owner, FEED_SCRATCH);
    for (int i = 0; i < owner->claim_count; i++) {
        uint64_t bytes = request->claims[i].piece_bytes;
        if (!request->claims[i].here || owner->claims[i].writes || bytes > spare_bytes) continue;
        self->modes[i] = FEED_RESIDENT;
        spare_bytes -= bytes;
    }
    return shrink_to_fit(self, request);
}

berth_status tiling_choose(const tiling_request *request, tiling *out) {
    const task *owner = request->task;
    if (request->sharers == 1 && ((!request->is_streamed && try_whole(out, request)) ||
                                  (!request->fixed && try_beside_residents(out, request))))
        return BERTH_OK;

    begin(out, owner, FEED_SCRATCH);
    settle(out, request);
    while (request->sharers > 1 && out->tile_count < (int64_t)TILES_A_SHARER * request->sharers &&
           halve(out, out->kept_axes & owner->cut_axes, LEAST_TILE_SIDE))
        settle(out, request);
    if (shrink_to_fit(out, request)) return BERTH_OK;
    return fail(BERTH_ERR_NO_MEMORY, "it needs %s and cannot be split any further; the GPU has %s",
                size_text(settle(out, request)).text, size_text(request->capacity_bytes).text);
}

uint64_t tiling_least_bytes(const task *owner, sizer place) {
    tiling least;
    tiling_request request = {owner, .sizer = place};
    for (int i = 0; i < owner->claim_count; i++)
        request.claims[i].piece_bytes = claim_footprint(&owner->claims[i], owner->claims[i].part);
    begin(&least, owner, FEED_RESIDENT);
    uint64_t whole_bytes = settle(&least, &request);
    begin(&least, owner, FEED_SCRATCH);
    while (halve(&least, owner->cut_axes, 1)) continue;
    return size_min(whole_bytes, settle(&least, &request));
}

int64_t tiling_tile_at(const tiling *self, int64_t turn) {
    if (!self->lands || self->kept_axes != (CUT_M | CUT_N)) return turn;
    int64_t all_rows = self->cuts[AXIS_M], all_cols = self->cuts[AXIS_N], rows = 1, cols = 1;
    while (turn >= rows * cols) {
        bool add_row = cols == all_cols || (rows < all_rows && rows * all_cols <= cols * all_rows);
        int64_t position = turn - rows * cols;
        if (position < (add_row ? cols : rows))
            return add_row ? rows + position * all_rows : position + cols * all_rows;
        ++*(add_row ? &rows : &cols);
    }
    return 0;
}

/* Narrows `part`, along the kept axes or the folded ones, to the box with this number. */
static void narrow(const tiling *self, const task *owner, bool kept, int64_t number, box *part) {
    for (int i = 0; i < AXIS_COUNT; i++) {
        if ((self->kept_axes >> i & 1) != kept || self->cuts[i] == 1) continue;
        part->offset[i] = number % self->cuts[i] * self->size[i];
        part->size[i] = min_i64(self->size[i], owner->extent[i] - part->offset[i]);
        number /= self->cuts[i];
    }
}

box tiling_tile(const tiling *self, const task *owner, int64_t tile) {
    box part = task_whole(owner);
    narrow(self, owner, true, tile, &part);
    return part;
}

box tiling_step(const tiling *self, const task *owner, int64_t tile, int64_t step) {
    box part = tiling_tile(self, owner, tile);
    narrow(self, owner, false, step, &part);
    return part;
}

static int64_t index_along(const tiling *self, axis along, const box *part) {
    return cuts_along(self, along) == 1 ? 0 : part->offset[along] / self->size[along];
}

int64_t tiling_cell(const tiling *self, const operand *used, const box *part) {
    return index_along(self, used->row_axis, part) +
           index_along(self, used->col_axis, part) * cuts_along(self, used->row_axis);
}
