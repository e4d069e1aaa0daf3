/* A tall matrix by panels of rows, each of which stays in the cache for several products with
 * vectors. The pieces that threads take follow from the shape alone, and so do the bits. */
#pragma once

#include "backend/cpu/loops.h"

enum {
    MAX_PANEL_ROWS = 1024,
    ROW_PANEL_BYTES = 32 << 10,     /* where rows have no gaps: the first-level cache */
    COLUMN_PANEL_BYTES = 512 << 10, /* where columns have none: the second-level cache */
    LONG_LINE_BYTES = 2048,         /* the hardware does not prefetch shorter lines well */
    PANEL_PIECE_ELEMENTS = 1 << 13, /* take a few times as long as handing out a piece */
    PIECE_UNIT_ROWS = 64,           /* repay clearing and adding the piece's own sums */
    FEW_PANEL_PIECES = 16,          /* to have this many, it is worth cutting panels short */
    MAX_PANEL_PIECES = 128,         /* enough to keep many threads evenly busy to the end */
    LINE_DOUBLES = CACHE_LINE_BYTES / sizeof(double)
};

static inline int64_t rows_in_panel(const block *a) {
    int64_t rows =
        elements_in(a->transposed ? ROW_PANEL_BYTES : COLUMN_PANEL_BYTES, a->dtype) / a->cols;
    int64_t unit = a->transposed ? PANEL_GROUP : elements_in(LONG_LINE_BYTES, a->dtype);
    return min_i64(max_i64(rows / unit, 1) * unit, MAX_PANEL_ROWS);
}

static inline int64_t rows_in_piece(const block *a, int64_t panel_rows) {
    int64_t pieces =
        max_i64(1, min_i64(a->rows * a->cols / PANEL_PIECE_ELEMENTS, MAX_PANEL_PIECES));
    return max_i64(share_of(a->rows, pieces, PIECE_UNIT_ROWS),
                   min_i64(panel_rows, share_of(a->rows, FEW_PANEL_PIECES, PIECE_UNIT_ROWS)));
}

/* out = a x, or a'x with `transposes`, for the panel's product number `turn`. It may overrun `out`
 * by a cache line.
 *
 * Short rows are read several abreast, which the hardware's prefetching cannot follow. So each of
 * the first two products asks for half of the next panel, and memory is never idle. */
static inline void multiply_panel(const typed_loops *loops, void *out, const block *a,
                                  bool transposes, const void *x, int64_t turn) {
    panel_lines p = {a->data, a->transposed ? a->cols : a->rows, a->transposed ? a->rows : a->cols,
                     .stride = a->ld};
    if (turn < 2 && a->transposed && a->ld < elements_in(LONG_LINE_BYTES, a->dtype) &&
        a->ld < 2 * a->cols) {
        p.gap_bytes = a->rows * a->ld * dtype_bytes(a->dtype) / 4;
        p.ahead = (const char *)a->data + (4 + 2 * turn) * p.gap_bytes;
    }
    (a->transposed != transposes ? loops->dots : loops->combination)(out, &p, x);
}
