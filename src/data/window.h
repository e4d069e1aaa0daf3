/* Windows: one idea for views, row-major matrices and transposed operands. */
#pragma once

#include "data/data.h"

/* A rows x cols matrix on some data, whose element (0, 0) is the storage's (row, col). */
typedef struct window {
    matrix_data *data;
    int64_t row, col, rows, cols;
    bool transposed;
} window;

static inline rect window_rect(window w) {
    return w.transposed ? (rect){w.row, w.col, w.cols, w.rows}
                        : (rect){w.row, w.col, w.rows, w.cols};
}

static inline window window_transposed(window w) {
    return (window){w.data, w.row, w.col, w.cols, w.rows, !w.transposed};
}

static inline window window_part(window w, int64_t row, int64_t col, int64_t rows, int64_t cols) {
    return (window){w.data,
                    w.row + (w.transposed ? col : row),
                    w.col + (w.transposed ? row : col),
                    rows,
                    cols,
                    w.transposed};
}

static inline berth_dtype window_dtype(window w) { return w.data->storage.dtype; }
static inline bool window_is_empty(window w) { return !w.rows || !w.cols; }

static inline uint64_t window_bytes(window w) {
    return (uint64_t)(w.rows * w.cols * dtype_bytes(window_dtype(w)));
}

static inline bool window_is_whole(window w) {
    return w.rows * w.cols == w.data->storage.rows * w.data->storage.cols;
}

static inline bool window_is_vector(window w) { return w.rows == 1 || w.cols == 1; }

/* Whether it is one run of memory, in every place. */
static inline bool window_has_no_gaps(window w) {
    const storage *stored = &w.data->storage;
    rect part = window_rect(w);
    return part.cols == 1 ||
           (part.rows == stored->rows && stored->host_ld == stored->rows && !stored->borrowed);
}

/* Whether its elements, row by row, are evenly spaced in every place. */
static inline bool window_lies_in_order(window w) {
    return window_is_vector(w) || (w.transposed && window_has_no_gaps(w));
}

static inline bool window_broadcasts_to(window w, int64_t rows, int64_t cols) {
    return (w.rows == rows || w.rows == 1) && (w.cols == cols || w.cols == 1);
}

static inline bool windows_overlap(window a, window b) {
    return a.data == b.data && rects_overlap(window_rect(a), window_rect(b));
}

static inline bool windows_equal(window a, window b) {
    return a.data == b.data && a.row == b.row && a.col == b.col && a.rows == b.rows &&
           a.cols == b.cols && a.transposed == b.transposed;
}

/* The window on the memory of a piece that contains it or, for NULL, of the host. */
static inline block window_block(window w, const piece *holder) {
    rect part = window_rect(w);
    block stored = holder ? piece_block(holder, part) : storage_host_block(&w.data->storage, part);
    return w.transposed ? block_transposed(stored) : stored;
}

/* Makes `data` stand for the caller's memory, with no handle and in no set, and gives the window on
 * all of it. It ends with storage_close_unlocks. */
static inline window window_wrapping(matrix_data *data, store *owner, block memory) {
    *data = (matrix_data){
        .storage = storage_wrapping(owner, memory.transposed ? block_transposed(memory) : memory)};
    return (window){data, 0, 0, memory.rows, memory.cols, memory.transposed};
}

/* The window by itself, packed in memory of its own. */
static inline block window_packed_block(window w, void *memory) {
    rect stored = window_rect(w);
    block packed = block_packed(memory, window_dtype(w), stored.rows, stored.cols);
    return w.transposed ? block_transposed(packed) : packed;
}
