/* Lays a trial's operands out in memory, in all the ways a caller might: padded, as views, on top
 * of each other. Afterwards, checks that only the outputs changed. */
#include <stdlib.h>
#include <string.h>

#include "ops/conformance/trial.h"

/* Large enough to spoil any result that reads it. */
static long double guard_for(berth_dtype dtype) { return dtype == BERTH_I64 ? -7e18 : -1e30; }
enum { GUARD_ELEMENTS = 8 };

static int64_t larger(int64_t a, int64_t b) { return a > b ? a : b; }

static int64_t offset_of(const operand *o, int64_t row, int64_t col) {
    const buffer *b = o->buffer;
    return b->first + element_offset(b->layout, b->ld, o->row, o->col) +
           element_offset(o->layout, b->ld, row, col);
}

long double value_before(const trial *t, int index, int64_t row, int64_t col) {
    const operand *o = &t->operands[index];
    int64_t offset = offset_of(o, o->rows == 1 ? 0 : row, o->cols == 1 ? 0 : col);
    return load_exactly(o->buffer->before, o->dtype, offset);
}

long double value_after(const trial *t, int index, int64_t row, int64_t col) {
    const operand *o = &t->operands[index];
    return load_exactly(o->buffer->after, o->dtype, offset_of(o, row, col));
}

void set_before(trial *t, int index, int64_t row, int64_t col, long double value) {
    const operand *o = &t->operands[index];
    store_exactly(o->buffer->before, o->dtype, offset_of(o, row, col), value);
}

/* Puts `o` in `b`, which grows to hold it. Refuses if that would make `b` mostly waste, as a long
 * row crossed with a long column would. */
static bool place_in(buffer *b, operand *o, int64_t row, int64_t col) {
    bool flipped = o->layout != b->layout;
    int64_t rows = larger(b->rows, row + (flipped ? o->cols : o->rows));
    int64_t cols = larger(b->cols, col + (flipped ? o->rows : o->cols));
    int64_t needed = b->rows * b->cols + (o->rows + 3) * (o->cols + 3);
    if (o->dtype != b->dtype || rows * cols > 2 * needed) return false;
    b->rows = rows;
    b->cols = cols;
    o->buffer = b;
    o->row = row;
    o->col = col;
    return true;
}

/* Lays an input over an earlier operand, most often the output: exactly, or shifted. */
static bool share_buffer(trial *t, int index) {
    const operand *other = &t->operands[one_in(t, 4) ? index - 1 : OUT];
    int64_t shift = one_in(t, 2) ? 0 : 1 + random_below(&t->random, 3);
    return place_in(other->buffer, &t->operands[index], other->row ^ (shift & 1),
                    other->col ^ (shift >> 1));
}

static void take_own_buffer(trial *t, int index) {
    operand *o = &t->operands[index];
    buffer *b = &t->buffers[index];
    berth_layout other_layout = o->layout == BERTH_COL_MAJOR ? BERTH_ROW_MAJOR : BERTH_COL_MAJOR;
    b->dtype = o->dtype;
    b->layout = one_in(t, 6) ? other_layout : o->layout;
    int64_t margins =
        t->shape.tier != TIER_PIPELINED && one_in(t, 3) ? random_below(&t->random, 32) : 0;
    place_in(b, o, margins & 3, margins >> 2 & 1);
    b->rows += margins >> 3 & 1;
    b->cols += margins >> 4 & 1;
}

static void choose_holding(trial *t, int index) {
    buffer *b = &t->buffers[index];
    b->holding = one_in(t, 3) ? HELD_CREATED : HELD_WRAPPED;
    b->residence = one_in(t, 2) ? ON_HOST : one_in(t, 3) ? ON_BOTH : ON_GPU;
    if (t->shape.tier == TIER_PIPELINED || t->starts_on_host) b->residence = ON_HOST;

    bool holds_input = false;
    for (int i = 0; i < t->operation->operand_count; i++) {
        holds_input = holds_input || (t->operands[i].buffer == b && !t->operands[i].is_output);
    }
    bool may_be_zeros = t->shape.tier <= TIER_MEDIUM && !t->operation->family->factorises;
    if (holds_input ? may_be_zeros && one_in(t, 32) : one_in(t, 4)) {
        b->holding = HELD_UNTOUCHED;
    } else if (!t->operands[index].is_output && one_in(t, 6)) {
        b->holding = HELD_READ_ONLY;
    }
    bool unwritten = b->holding == HELD_READ_ONLY || b->holding == HELD_UNTOUCHED;
    if (unwritten && b->residence == ON_GPU) b->residence = ON_BOTH;
}

/* Fills `b` with the values that suit operand `index`, among guards. */
static void fill_buffer(trial *t, buffer *b, int index) {
    int64_t length = b->layout == BERTH_COL_MAJOR ? b->rows : b->cols;
    int64_t lines = b->layout == BERTH_COL_MAJOR ? b->cols : b->rows;
    b->ld = larger(length, 1) + (one_in(t, 2) ? 1 + random_below(&t->random, 3) : 0);
    b->first = GUARD_ELEMENTS + one_in(t, 4);
    b->elements = b->first + b->ld * lines + GUARD_ELEMENTS;
    b->before = allocate_zeroed(b->elements, dtype_bytes(b->dtype));
    int64_t at = 0;
    for (int64_t line = 0; line < lines; line++) {
        int64_t start = b->first + line * b->ld;
        for (; at < start; at++) store_exactly(b->before, b->dtype, at, guard_for(b->dtype));
        for (; at < start + length; at++) {
            long double value =
                b->holding == HELD_UNTOUCHED ? 0 : t->operation->family->draw(t, index);
            store_exactly(b->before, b->dtype, at, value);
        }
    }
    for (; at < b->elements; at++) store_exactly(b->before, b->dtype, at, guard_for(b->dtype));
}

void arrange_operands(trial *t) {
    int count = t->operation->operand_count;
    for (int index = 0; index < count; index++) {
        const operand *o = &t->operands[index];
        bool shares =
            !o->is_output && !o->stands_apart && t->shape.tier != TIER_PIPELINED && one_in(t, 4);
        if (!shares || !share_buffer(t, index)) take_own_buffer(t, index);
    }
    for (int index = 0; index < count; index++) {
        if (t->operands[index].buffer == &t->buffers[index]) choose_holding(t, index);
    }
    for (int index = count - 1; index >= 0; index--) {
        buffer *b = t->operands[index].buffer;
        if (!b->before) fill_buffer(t, b, index);
    }
    if (t->operation->family->adjust) t->operation->family->adjust(t);
    for (buffer *b = t->buffers; b < t->buffers + count; b++) {
        if (!b->before) continue;
        b->after = allocate_zeroed(b->elements, dtype_bytes(b->dtype));
        memcpy(b->after, b->before, (size_t)b->elements * dtype_bytes(b->dtype));
    }
}

static void undo_output(const operand *o) {
    bool by_column = o->layout == BERTH_COL_MAJOR;
    size_t bytes = dtype_bytes(o->dtype);
    size_t line_bytes = (size_t)(by_column ? o->rows : o->cols) * bytes;
    for (int64_t line = 0; line_bytes > 0 && line < (by_column ? o->cols : o->rows); line++) {
        size_t start = (size_t)(offset_of(o, 0, 0) + line * o->buffer->ld) * bytes;
        memcpy((char *)o->buffer->after + start, (char *)o->buffer->before + start, line_bytes);
    }
}

void check_nothing_else_changed(trial *t) {
    int count = t->operation->operand_count;
    for (int index = 0; index < count; index++) {
        if (t->operands[index].is_output) undo_output(&t->operands[index]);
    }
    for (int index = 0; index < count; index++) {
        const buffer *b = &t->buffers[index];
        if (!b->before) continue;
        if (memcmp(b->before, b->after, (size_t)b->elements * dtype_bytes(b->dtype)) == 0) continue;
        for (int64_t at = 0; at < b->elements; at++) {
            long double before = load_exactly(b->before, b->dtype, at);
            long double after = load_exactly(b->after, b->dtype, at);
            if (is_close(after, before, 0)) continue;
            record_fault(t, "buffer %d changed outside the output, at %lld: %Lg became %Lg", index,
                         (long long)(at - b->first), before, after);
            return;
        }
    }
}

void free_buffers(trial *t) {
    for (int index = 0; index < MAX_OPERANDS; index++) {
        free(t->buffers[index].before);
        free(t->buffers[index].after);
    }
}
