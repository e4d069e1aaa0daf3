/* KERNEL_PICK. Its merges are exact, so they may come in any order. */
#include <stdlib.h>

#include "backend/cpu/grid.h"
#include "backend/elements.h"
#include "base/status.h"

enum { STRIP_COLS = 256 }; /* are read abreast, where they lie side by side */

typedef struct picking {
    const kernel_call *call;
    grid cut;
    int64_t bands;
    pick_state *partials; /* for each band and result, or with BERTH_ALL each region; or NULL */
} picking;

ALWAYS_INLINE uint64_t key_at(pick_kind kind, berth_dtype dtype, const void *data, int64_t at) {
    if (dtype == BERTH_I64) return pick_key_of_integer(kind, ((const int64_t *)data)[at]);
    double value = element_get(data, dtype, at);
    return isnan(value) ? 0 : key_of_double(PICK_MEASURE(kind, value));
}

/* Until the end of a region, a tag is just the row. */
ALWAYS_INLINE pick_state take_in(pick_kind kind, pick_state best, uint64_t key, int64_t row) {
    if (kind == PICK_SUM) return (pick_state){best.key + key, 0};
    return key < best.key ? (pick_state){key, (uint64_t)row} : best;
}

ALWAYS_INLINE void search(pick_kind kind, berth_dtype dtype, block a, pick_state *found) {
    const pick_state nothing = {pick_nothing(kind).key, 0};
    for (int64_t col = 0; a.transposed && col < a.cols; col++) found[col] = nothing;
    for (int64_t row = 0; a.transposed && row < a.rows; row++)
        for (int64_t col = 0; col < a.cols; col++)
            found[col] =
                take_in(kind, found[col], key_at(kind, dtype, a.data, col + row * a.ld), row);
    for (int64_t col = 0; !a.transposed && col < a.cols; col++) {
        pick_state best = nothing;
        for (int64_t row = 0; row < a.rows; row++)
            best = take_in(kind, best, key_at(kind, dtype, a.data, row + col * a.ld), row);
        found[col] = best;
    }
}

static void search_strip(const kernel_call *call, const region *strip, pick_state *found) {
    block a = block_part(call->a, strip->row, strip->col, strip->rows, strip->cols);
    if (a.dtype == BERTH_F64) search(call->pick, BERTH_F64, a, found);
    if (a.dtype == BERTH_F32) search(call->pick, BERTH_F32, a, found);
    if (a.dtype == BERTH_I64) search(call->pick, BERTH_I64, a, found);
    for (int64_t col = 0; col < a.cols; col++) {
        int64_t row = (int64_t)found[col].tag;
        bool is_negative =
            call->pick == PICK_SIGN &&
            element_get(a.data, a.dtype, row * row_step(&a) + col * col_step(&a)) < 0;
        found[col].tag =
            2 * numbering_from(call->positions, strip->row + row, strip->col + col).first +
            is_negative;
    }
}

static void finish(const kernel_call *call, int64_t index, pick_state found) {
    pick_state *saved = (pick_state *)call->fold.state;
    if (call->fold.before) found = pick_merge(call->pick, saved[index], found);
    if (call->fold.more)
        saved[index] = found;
    else
        pick_conclude(call->pick, found, &call->out, index);
}

static void search_region(void *shared, const region *part) {
    const picking *self = shared;
    const kernel_call *call = self->call;
    int64_t band = part->row / self->cut.region_rows, end = part->col + part->cols;
    pick_state found[STRIP_COLS] = {0}, all = pick_nothing(call->pick);
    for (int64_t col = part->col; col < end; col += STRIP_COLS) {
        region strip = {part->row, col, part->rows, min_i64(STRIP_COLS, end - col)};
        search_strip(call, &strip, found);
        for (int64_t i = 0; i < strip.cols; i++) {
            if (call->axis == BERTH_ALL)
                all = pick_merge(call->pick, all, found[i]);
            else if (self->partials)
                self->partials[(col + i) * self->bands + band] = found[i];
            else
                finish(call, col + i, found[i]);
        }
    }
    if (call->axis == BERTH_ALL)
        self->partials[part->col / self->cut.region_cols * self->bands + band] = all;
}

berth_status cpu_pick(const cpu_lane *lane, const kernel_call *call) {
    const block *a = &call->a;
    int64_t cols = min_i64(cols_worth_a_thread(a->rows, a->transposed ? STRIP_COLS : 1), a->cols);
    int64_t groups = divide_up(a->cols, cols);
    int64_t rows =
        share_of(a->rows, divide_up(lane->threads, groups), divide_up(REGION_ELEMENTS, cols));
    picking self = {call, {a->rows, a->cols, rows, cols}, divide_up(a->rows, rows), NULL};
    int64_t each = call->axis == BERTH_ALL ? self.bands * groups : self.bands;
    if (call->axis == BERTH_ALL || self.bands > 1) {
        self.partials = malloc((size_t)(each * call->out.cols) * sizeof *self.partials);
        if (!self.partials) return fail_host_memory("the partial results of a search");
    }
    grid_run(lane, self.cut, search_region, &self);
    for (int64_t index = 0; self.partials && index < call->out.cols; index++) {
        pick_state found = pick_nothing(call->pick);
        for (int64_t i = 0; i < each; i++)
            found = pick_merge(call->pick, found, self.partials[index * each + i]);
        finish(call, index, found);
    }
    free(self.partials);
    return BERTH_OK;
}
