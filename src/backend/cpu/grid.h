/* Sharing out the elements of a matrix among threads, as a grid of regions. */
#pragma once

#include "backend/cpu/routines.h"

enum { REGION_ELEMENTS = 1 << 15 }; /* take about as long to move as a thread takes to wake */

typedef struct region {
    int64_t row, col, rows, cols;
} region;

typedef struct grid {
    int64_t rows, cols;
    int64_t region_rows, region_cols;
} grid;

typedef void (*region_body)(void *shared, const region *part);

/* Calls `body` for each region. They are handed out down one column of the grid after another. */
void grid_run(const cpu_lane *lane, grid cut, region_body body, void *shared);

/* The columns of a region that has whole ones, as a multiple of `unit`. */
static inline int64_t cols_worth_a_thread(int64_t rows, int64_t unit) {
    return divide_up(REGION_ELEMENTS, max_i64(rows * unit, 1)) * unit;
}
