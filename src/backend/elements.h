/* What every back end has to agree on in order to compare, convert and index elements. */
#pragma once

#include <math.h>
#include <string.h>

#include "backend/kernels.h"

#define TOP_BIT (UINT64_C(1) << 63)

/* Keys are unsigned numbers in the order of their values. The zeros share one, and so do the NaNs,
 * whose key is the largest. */
ANYWHERE uint64_t key_of_double(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return value != value ? UINT64_MAX : value < 0 ? ~bits : bits | TOP_BIT;
}

ANYWHERE uint32_t key_of_float(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return value != value ? UINT32_MAX : value < 0 ? ~bits : bits | 1U << 31;
}

ANYWHERE uint64_t key_of_integer(int64_t value) { return (uint64_t)value ^ TOP_BIT; }

/* The reverse. The sign of a zero and the bits of a NaN are gone. */
ANYWHERE double double_of_key(uint64_t key) {
    uint64_t bits = key & TOP_BIT ? key ^ TOP_BIT : ~key;
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

ANYWHERE float float_of_key(uint32_t key) {
    uint32_t bits = key >> 31 ? key ^ 1U << 31 : ~key;
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

ANYWHERE int64_t integer_of(double value) {
    return value >= -0x1p63 && value < 0x1p63 ? (int64_t)value : INT64_MIN;
}

/* A running product is value 2^exponent, so that only a result can overflow or underflow. */
typedef struct running_product {
    double value;
    int64_t exponent;
} running_product;

/* Brings the value to where a product of two is normal. */
ANYWHERE running_product product_of(double value, int64_t exponent) {
    int shift = 0;
    double size = fabs(value);
    if ((size < 0x1p-500 || size > 0x1p500) && size < INFINITY) value = frexp(value, &shift);
    running_product made = {value, exponent + shift};
    return made;
}

ANYWHERE running_product product_merge(running_product a, running_product b) {
    return product_of(a.value * b.value, a.exponent + b.exponent);
}

ANYWHERE double product_result(running_product total) {
    const int64_t most = LARGEST_PRODUCT_EXPONENT, exponent = total.exponent;
    if (!exponent) return total.value;
    return ldexp(total.value, (int)(exponent > most ? most : exponent < -most ? -most : exponent));
}

/* A block as the list that indices point into: its rows or, with BERTH_ALL, its elements row by
 * row. Steps count elements, and are 0 along a side of size 1. */
typedef struct item_list {
    void *data;
    int64_t count, length; /* of items, and of each */
    int64_t in_row;        /* how many items a row of the block has */
    int64_t row_step, col_step;
} item_list;

/* `of` is broadcast to rows x cols. */
static inline item_list items_of(const block *of, berth_axis along, int64_t rows, int64_t cols) {
    int64_t down = of->rows == 1 ? 0 : of->transposed ? of->ld : 1;
    int64_t across = of->cols == 1 ? 0 : of->transposed ? 1 : of->ld;
    item_list items = {of->data, rows, cols, 1, down, across};
    if (along != BERTH_ALL || cols == 1) return items;
    items.count = rows * cols;
    items.length = 1;
    if (rows == 1 || down == cols * across)
        items.row_step = across;
    else
        items.in_row = cols;
    return items;
}

/* Where an item starts. */
ANYWHERE int64_t item_offset(const item_list *items, int64_t number) {
    if (items->in_row == 1) return number * items->row_step;
    return number / items->in_row * items->row_step + number % items->in_row * items->col_step;
}

/* The blocks of a KERNEL_TAKE or a KERNEL_PUT. */
typedef struct indexing {
    item_list indices;
    item_list listed; /* has an item for each index */
    item_list named;  /* is what they point into */
    uint64_t first;
} indexing;

static inline indexing indexing_of(const kernel_call *call) {
    bool takes = call->kind == KERNEL_TAKE;
    const block *listed = takes ? &call->out : &call->a, *named = takes ? &call->a : &call->out;
    int64_t cols = call->axis == BERTH_ALL ? call->b.cols : named->cols;
    indexing all = {items_of(&call->b, BERTH_ALL, call->b.rows, call->b.cols),
                    items_of(listed, call->axis, call->b.rows, cols),
                    items_of(named, call->axis, named->rows, named->cols), call->positions.first};
    return all;
}

/* As an unsigned number, a negative index is past any limit. */
ANYWHERE uint64_t index_at(const item_list *indices, int64_t number) {
    return ((const uint64_t *)indices->data)[item_offset(indices, number)];
}

/* The item that an index names in the part at hand; past the last if it names none. */
ANYWHERE uint64_t item_named(const indexing *lists, int64_t number) {
    return index_at(&lists->indices, number) - lists->first;
}

/* What a KERNEL_PICK has found so far. Of two, the one with the lesser key is kept, and then the
 * one with the lesser tag; for PICK_SUM the keys are added. */
typedef struct pick_state {
    uint64_t key;
    uint64_t tag; /* twice the position, plus 1 if the element is negative */
} pick_state;

ANYWHERE pick_state pick_nothing(pick_kind kind) {
    pick_state nothing = {kind == PICK_SUM ? 0 : UINT64_MAX, UINT64_MAX};
    return nothing;
}

ANYWHERE pick_state pick_merge(pick_kind kind, pick_state a, pick_state b) {
    if (kind == PICK_SUM) a.key += b.key;
    return kind != PICK_SUM && (b.key < a.key || (b.key == a.key && b.tag < a.tag)) ? b : a;
}

ANYWHERE uint64_t pick_key_of_integer(pick_kind kind, int64_t value) {
    return kind == PICK_SUM ? (uint64_t)value : key_of_integer(kind == PICK_MOST ? ~value : value);
}

/* The real number whose being least wins a pick, unless there is a NaN. */
#define PICK_MEASURE(kind, value) \
    ((kind) == PICK_LEAST_AT || ((kind) == PICK_SIGN && (value) < 0) ? (value) : -(value))

/* Writes the answer to element `index` of `out`. */
ANYWHERE void pick_conclude(pick_kind kind, pick_state found, const block *out, int64_t index) {
    int64_t at = index * (out->transposed ? 1 : out->ld), least = (int64_t)(found.key ^ TOP_BIT);
    if (out->dtype == BERTH_F64)
        ((double *)out->data)[at] = found.tag & 1 ? -1 : 1;
    else if (out->dtype == BERTH_F32)
        ((float *)out->data)[at] = found.tag & 1 ? -1 : 1;
    else
        ((int64_t *)out->data)[at] = kind == PICK_SUM     ? (int64_t)found.key
                                     : kind == PICK_LEAST ? least
                                     : kind == PICK_MOST  ? ~least
                                                          : (int64_t)(found.tag >> 1);
}
