/* KERNEL_SORT. A short column is merged, and a long one sorted by the bytes of its keys, from the
 * least significant up. Threads share out the columns or, if there are few, each pass over one. */
#include <stdatomic.h>
#include <stdlib.h>

#include "backend/cpu/grid.h"
#include "backend/elements.h"
#include "base/parallel.h"
#include "base/status.h"

enum { DIGIT_BITS = 8, DIGITS = 1 << DIGIT_BITS, INSERTED_RUN = 8, MOST_MERGED = 1024 };

typedef struct entry {
    uint64_t key;
    int64_t row;
} entry;

/* The sort of one column at a time, which is cut into shares. */
typedef struct sorter {
    const kernel_call *call;
    int shares, shift;
    int64_t col, share_rows;
    entry *entries, *spare;
    int64_t (*starts)[DIGITS]; /* for each share, where its next entry with each digit goes */
} sorter;

static int64_t share_end(const sorter *self, int64_t share) {
    return min_i64((share + 1) * self->share_rows, self->call->a.rows);
}

static void read_share(void *shared, int64_t share) {
    const sorter *self = shared;
    const block a = block_part(self->call->a, 0, self->col, 1, 1);
    for (int64_t row = share * self->share_rows, end = share_end(self, share); row < end; row++) {
        const void *in = element_at(a.data, a.dtype, row * row_step(&a));
        uint64_t key = a.dtype == BERTH_F64   ? key_of_double(*(const double *)in)
                       : a.dtype == BERTH_F32 ? key_of_float(*(const float *)in)
                                              : key_of_integer(*(const int64_t *)in);
        self->entries[row] = (entry){key, row};
    }
}

static void count_share(void *shared, int64_t share) {
    const sorter self = *(const sorter *)shared;
    int64_t *counts = memset(self.starts[share], 0, sizeof *self.starts);
    for (int64_t i = share * self.share_rows, end = share_end(&self, share); i < end; i++)
        counts[self.entries[i].key >> self.shift & (DIGITS - 1)]++;
}

static void move_share(void *shared, int64_t share) {
    const sorter self = *(const sorter *)shared;
    int64_t *starts = self.starts[share];
    for (int64_t i = share * self.share_rows, end = share_end(&self, share); i < end; i++)
        self.spare[starts[self.entries[i].key >> self.shift & (DIGITS - 1)]++] = self.entries[i];
}

/* Only a zero or a NaN has to be fetched again. */
static void write_value(block out, block a, int64_t row, entry found) {
    void *to = element_at(out.data, a.dtype, row * row_step(&out));
    const void *from = element_at(a.data, a.dtype, found.row * row_step(&a));
    if (a.dtype == BERTH_I64) {
        *(int64_t *)to = (int64_t)(found.key ^ TOP_BIT);
    } else if (a.dtype == BERTH_F64) {
        double value = double_of_key(found.key);
        *(double *)to = fabs(value) > 0 ? value : *(const double *)from;
    } else {
        float value = float_of_key((uint32_t)found.key);
        *(float *)to = fabsf(value) > 0 ? value : *(const float *)from;
    }
}

static void write_share(void *shared, int64_t share) {
    const sorter *self = shared;
    const block a = block_part(self->call->a, 0, self->col, 1, 1);
    const block out = block_part(self->call->out, 0, self->col, 1, 1);
    const block rows = block_part(self->call->b, 0, self->col, 1, 1);
    for (int64_t row = share * self->share_rows, end = share_end(self, share); row < end; row++) {
        if (out.data) write_value(out, a, row, self->entries[row]);
        if (rows.data) ((int64_t *)rows.data)[row * row_step(&rows)] = self->entries[row].row;
    }
}

static void for_each_share(sorter *self, parallel_body body) {
    if (self->shares == 1)
        body(self, 0);
    else
        parallel_for(self->shares, self->shares, body, self);
}

static void take_spare(sorter *self) {
    entry *moved = self->spare;
    self->spare = self->entries;
    self->entries = moved;
}

static void sort_by_digit(sorter *self) {
    for_each_share(self, count_share);
    for (int64_t digit = 0, start = 0; digit < DIGITS; digit++) {
        int64_t first = start;
        for (int share = 0; share < self->shares; share++) {
            int64_t count = self->starts[share][digit];
            self->starts[share][digit] = start;
            start += count;
        }
        if (start - first == self->call->a.rows) return; /* all have this digit */
    }
    for_each_share(self, move_share);
    take_spare(self);
}

static void sort_by_insertion(entry *entries, int64_t count) {
    for (int64_t i = 1; i < count; i++) {
        entry next = entries[i];
        int64_t at = i;
        for (; at && entries[at - 1].key > next.key; at--) entries[at] = entries[at - 1];
        entries[at] = next;
    }
}

static void merge_runs(entry *out, const entry *left, const entry *middle, const entry *end) {
    const entry *right = middle;
    while (left < middle && right < end) {
        bool takes_right = right->key < left->key;
        *out++ = *(takes_right ? right : left);
        right += takes_right;
        left += !takes_right;
    }
    while (left < middle) *out++ = *left++;
    while (right < end) *out++ = *right++;
}

static void sort_by_merging(sorter *self, int64_t count) {
    for (int64_t first = 0; first < count; first += INSERTED_RUN)
        sort_by_insertion(self->entries + first, min_i64(INSERTED_RUN, count - first));
    for (int64_t run = INSERTED_RUN; run < count; run *= 2) {
        const entry *from = self->entries;
        for (int64_t first = 0; first < count; first += 2 * run)
            merge_runs(self->spare + first, from + first, from + min_i64(first + run, count),
                       from + min_i64(first + 2 * run, count));
        take_spare(self);
    }
}

static bool sort_columns(const kernel_call *call, int shares, int64_t first, int64_t count) {
    int64_t rows = call->a.rows;
    entry *memory =
        malloc(2 * (size_t)rows * sizeof *memory + (size_t)shares * sizeof(int64_t[DIGITS]));
    if (!memory) return false;
    sorter self = {call,
                   shares,
                   .share_rows = divide_up(rows, shares),
                   .entries = memory,
                   .spare = memory + rows,
                   .starts = (void *)(memory + 2 * rows)};
    for (self.col = first; self.col < first + count; self.col++) {
        for_each_share(&self, read_share);
        if (rows <= MOST_MERGED)
            sort_by_merging(&self, rows);
        else
            for (self.shift = 0; self.shift < 8 * dtype_bytes(call->a.dtype);
                 self.shift += DIGIT_BITS)
                sort_by_digit(&self);
        for_each_share(&self, write_share);
    }
    free(memory);
    return true;
}

typedef struct sorting {
    const kernel_call *call;
    atomic_bool failed;
} sorting;

static void sort_region(void *shared, const region *part) {
    sorting *all = shared;
    if (!sort_columns(all->call, 1, part->col, part->cols)) all->failed = true;
}

berth_status cpu_sort(const cpu_lane *lane, const kernel_call *call) {
    enum { SORTING_COST = 8 }; /* beside moving an element */
    const block *a = &call->a;
    sorting all = {call, false};
    int64_t shares = min_i64(lane->threads, a->rows / REGION_ELEMENTS);
    if (shares > a->cols)
        all.failed = !sort_columns(call, (int)shares, 0, a->cols);
    else
        grid_run(lane,
                 (grid){a->rows, a->cols, a->rows, cols_worth_a_thread(SORTING_COST * a->rows, 1)},
                 sort_region, &all);
    return all.failed ? fail_host_memory("a sort") : BERTH_OK;
}
