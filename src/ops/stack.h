/* QR of a tall matrix by panels: each is put under the R so far, and the stack is factored again.
 */
#pragma once

#include "ops/condition.h"

typedef struct stack {
    block rows;  /* R is at the top */
    block sides; /* and Q'B beside it; no columns if there is no B */
    block tau;
    block figures; /* CONDITION_FIGURES x 1, float64 */
    int64_t panel_rows;
    bool is_finite; /* the caller may set this if A, and so R, is known to be */
    void *library_space;
    uint64_t library_bytes;
} stack;

/* For an A of `all` rows and `cols` columns that comes `panel_rows` at a time. */
stack stack_carve(arena *space, sizer place, berth_dtype dtype, int64_t all, int64_t panel_rows,
                  int64_t cols, int64_t side_cols);

/* Factors the first `rows` of the stack where they are, as geqrf does. */
berth_status stack_factor(const job *work, const stack *self, int64_t rows);

/* Takes in the job's rows of A and B. Unless NULL, `residual` grows by what B has outside A's span.
 */
berth_status stack_absorb(const job *work, const stack *self, block a, block b, double *residual);

/* The most that R drifts, as a share of each column, by being factored again with each panel of
 * `all` rows. Where the data repeats so does the rounding, which then adds up. */
static inline double stack_drift(const stack *self, int64_t all) {
    return (double)(divide_up(all, self->panel_rows) - 1) * dtype_epsilon(self->rows.dtype);
}

/* Keeps a panel's workspace, and its sizes, within what the libraries count in an int. */
#define MAX_PANEL_ROWS (INT64_C(1) << 22)

/* How much slower than a product a Householder QR runs, for the same flops or bytes. */
#define HOUSEHOLDER_SLOWNESS 8.0

/* Up to `panel_rows` rows of a block, from `first` on. */
static inline block panel_at(block all, int64_t first, int64_t panel_rows) {
    return block_part(all, first, 0, min_i64(panel_rows, all.rows - first), all.cols);
}

/* Makes `norm` the Frobenius norm of itself and `values`, without overflow or underflow on the way.
 * May overwrite `values`; `scalar` is a float64. */
berth_status add_norm(const job *work, block values, block scalar, double *norm);
