/* Finding the items of a take or a put. */
#pragma once

#include "backend/cuda/tour.cuh"
#include "backend/elements.h"

/* A list as a thread sees it on a tour of items by columns. In nearly every list the items are
 * evenly spaced, which spares a division for each element. */
template <bool IS_EVEN, typename T>
struct items_at_stops {
    const item_list &items;
    const stops &own;
    T *first, *top;
    int64_t step, top_step;

    __device__ items_at_stops(const item_list &items, const stops &own) : items(items), own(own) {
        top = static_cast<T *>(items.data) + own.col * items.col_step;
        top_step = own.across * items.col_step;
        first = top + own.row * items.row_step;
        step = top_step + own.down * items.row_step;
    }

    /* In the stop's column, the element of its own item, or of another. */
    __device__ T &operator()(int stop) const {
        return IS_EVEN ? first[stop * step] : (*this)(stop, own.row + stop * own.down);
    }
    __device__ T &operator()(int stop, int64_t number) const {
        return top[stop * top_step +
                   (IS_EVEN ? number * items.row_step : item_offset(&items, number))];
    }
};

/* A stop's index is the same in every column. */
template <bool IS_EVEN>
__device__ __forceinline__ void load_indices(const item_list &indices, const stops &own,
                                             uint64_t (&out)[TOUR_STOPS]) {
    const stops in_column = {own.row, 0, own.down, 0, own.count};
    items_at_stops<IS_EVEN, const uint64_t> list(indices, in_column);
    own.each([&](int stop, int64_t, int64_t) { out[stop] = list(stop); });
}

inline bool is_even(const indexing &lists) {
    return lists.indices.in_row == 1 && lists.listed.in_row == 1 && lists.named.in_row == 1;
}

/* Calls `body` with an unsigned zero as wide as the type. */
template <typename Body>
berth_status with_width(berth_dtype dtype, Body body) {
    return dtype == BERTH_F32 ? body(uint32_t{}) : body(uint64_t{});
}

inline bool lies_across(const item_list &items) { return items.length > 1 && items.col_step == 1; }
