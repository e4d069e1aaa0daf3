/* The kernels that go by a list of indices, and the one that makes such a list. */
#include <stdatomic.h>

#include "backend/cpu/grid.h"
#include "backend/elements.h"

enum { MOST_SELECTION_BANDS = 256 };

typedef struct checking {
    item_list indices;
    uint64_t limit;
    _Atomic uint64_t verdict;
} checking;

static void check_region(void *shared, const region *part) {
    checking *self = shared;
    uint64_t at = (uint64_t)part->row, end = at + (uint64_t)part->rows;
    while (at < end && index_at(&self->indices, (int64_t)at) < self->limit) at++;
    for (uint64_t seen = self->verdict; at < end && at < seen;)
        if (atomic_compare_exchange_weak(&self->verdict, &seen, at)) break;
}

berth_status cpu_check_indices(const cpu_lane *lane, const kernel_call *call) {
    checking self = {items_of(&call->b, BERTH_ALL, call->b.rows, call->b.cols),
                     (uint64_t)call->limit, (uint64_t)NO_VERDICT};
    grid_run(lane, (grid){self.indices.count, 1, 4 * (int64_t)REGION_ELEMENTS, 1}, check_region,
             &self);
    *call->verdict = (int64_t)self.verdict;
    return BERTH_OK;
}

typedef struct moving {
    indexing lists;
    berth_dtype dtype;
    bool takes, adds;
    bool by_items; /* an item's elements lie side by side */
} moving;

static moving moving_for(const kernel_call *call) {
    indexing lists = indexing_of(call);
    return (moving){lists, call->a.dtype, call->kind == KERNEL_TAKE, call->reduction == BERTH_SUM,
                    lists.named.col_step == 1 && lists.named.length > 1};
}

ALWAYS_INLINE void move_element(berth_dtype dtype, bool adds, void *to, const void *from) {
    if (!adds && dtype == BERTH_F32)
        memcpy(to, from, sizeof(float));
    else if (!adds)
        memcpy(to, from, sizeof(double));
    else if (dtype == BERTH_F64)
        *(double *)to += *(const double *)from;
    else if (dtype == BERTH_F32)
        *(float *)to += *(const float *)from;
    else
        *(uint64_t *)to += *(const uint64_t *)from;
}

/* Moves some columns of the items that indices `first` to `end` name, if those are in `named`. */
ALWAYS_INLINE void move_typed(const moving *self, berth_dtype dtype, int64_t first, int64_t end,
                              region named) {
    const indexing lists = self->lists;
    const bool takes = self->takes, adds = self->adds;
    for (int64_t number = first; number < end; number++) {
        uint64_t item = item_named(&lists, number);
        if (item - (uint64_t)named.row >= (uint64_t)named.rows) continue;
        int64_t listed_at = item_offset(&lists.listed, number);
        int64_t named_at = item_offset(&lists.named, (int64_t)item);
        for (int64_t col = named.col; col < named.col + named.cols; col++) {
            void *here =
                element_at(lists.listed.data, dtype, listed_at + col * lists.listed.col_step);
            void *there =
                element_at(lists.named.data, dtype, named_at + col * lists.named.col_step);
            move_element(dtype, adds, takes ? here : there, takes ? there : here);
        }
    }
}

static void move_items(const moving *self, int64_t first, int64_t end, region named) {
    int64_t end_col = named.col + named.cols;
    if (!self->by_items) named.cols = 1;
    for (; named.col < end_col; named.col += named.cols) {
        if (self->dtype == BERTH_F64) move_typed(self, BERTH_F64, first, end, named);
        if (self->dtype == BERTH_F32) move_typed(self, BERTH_F32, first, end, named);
        if (self->dtype == BERTH_I64) move_typed(self, BERTH_I64, first, end, named);
    }
}

static void take_region(void *shared, const region *part) {
    const moving *self = shared;
    move_items(self, part->row, part->row + part->rows,
               (region){0, part->col, self->lists.named.count, part->cols});
}

berth_status cpu_take(const cpu_lane *lane, const kernel_call *call) {
    moving self = moving_for(call);
    int64_t count = self.lists.listed.count, length = self.lists.listed.length;
    int64_t cols = self.by_items ? min_i64(length, REGION_ELEMENTS) : cols_worth_a_thread(count, 1);
    grid_run(lane, (grid){count, length, divide_up(REGION_ELEMENTS, cols), cols}, take_region,
             &self);
    return cpu_check_indices(lane, call);
}

/* The regions are of the output, and each goes through all the indices, in order. */
static void put_region(void *shared, const region *part) {
    const moving *self = shared;
    move_items(self, 0, self->lists.indices.count, *part);
}

berth_status cpu_put(const cpu_lane *lane, const kernel_call *call) {
    moving self = moving_for(call);
    const item_list *out = &self.lists.named;
    int64_t count = self.lists.indices.count;
    int64_t cols = self.by_items ? out->length : cols_worth_a_thread(count, 1);
    int64_t threads = min_i64(lane->threads, count * out->length / REGION_ELEMENTS);
    int64_t bands = max_i64(threads / divide_up(out->length, cols), 1);
    grid_run(lane, (grid){out->count, out->length, divide_up(out->count, bands), cols}, put_region,
             &self);
    return BERTH_OK;
}

typedef struct selection {
    const kernel_call *call;
    int64_t band_rows;
    bool writes;
    int64_t starts[MOST_SELECTION_BANDS + 1]; /* of each band's positions; at first, their counts */
} selection;

static void select_region(void *shared, const region *part) {
    selection *self = shared;
    const block a = self->call->a, out = self->call->out;
    int64_t band = part->row / self->band_rows, next = self->writes ? self->starts[band] : 0;
    int64_t end = self->writes ? min_i64(self->starts[band + 1], out.rows) : 0;
    int64_t first = (int64_t)self->call->positions.first;
    for (int64_t row = part->row; row < part->row + part->rows; row++) {
        if (next < end) ((int64_t *)out.data)[next * row_step(&out)] = first + row;
        next += element_get(a.data, a.dtype, row * row_step(&a)) != 0;
    }
    if (!self->writes) self->starts[band + 1] = next;
}

berth_status cpu_select(const cpu_lane *lane, const kernel_call *call) {
    selection self = {call, share_of(call->a.rows, MOST_SELECTION_BANDS, REGION_ELEMENTS),
                      .writes = false};
    grid cut = {call->a.rows, 1, self.band_rows, 1};
    grid_run(lane, cut, select_region, &self);
    for (int band = 0; band < MOST_SELECTION_BANDS; band++)
        self.starts[band + 1] += self.starts[band];
    self.writes = true;
    grid_run(lane, cut, select_region, &self);
    return BERTH_OK;
}
