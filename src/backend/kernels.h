/* The kernel table: the arithmetic that operations are written against, once for every back end. */
#pragma once

#include <berth/berth.h>
#include <stdbool.h>

#include "backend/exponents.h"
#include "backend/expression.h"

/* A rows x cols matrix on column-major memory. Element (i, j) is data[i + j * ld], or
 * data[j + i * ld] if the block is transposed. Data is aligned to its element and no more. */
typedef struct block {
    void *data;
    int64_t rows, cols, ld;
    berth_dtype dtype;
    bool transposed;
} block;

/* In every kernel no block is empty, any size may pass 2^31, and the padding between columns is
 * neither written nor relied on. Unless noted, `out` is not transposed and all blocks have one
 * type.
 */
typedef enum kernel_kind {
    /* out = alpha a b + beta out, by dot, gemv or gemm as the shape suggests. With beta 0, out is
     * not read. alpha is not 0. */
    KERNEL_GEMM,
    /* The `triangle` of out = alpha a a' + beta out; the rest is not written. TRIANGLE_BOTH leaves
     * out exactly symmetric, given that it was if beta is not 0. alpha is not 0. */
    KERNEL_SYRK,
    /* The `triangle` of out = beta times itself, or zeros if beta is 0. out may have any shape. */
    KERNEL_SCALE_TRIANGLE,
    /* Factors out in place as geqrf does, with tau in a, which is min(rows, cols) x 1. Then, unless
     * its data is NULL, overwrites b, which is not transposed, with Q'b. Takes workspace. */
    KERNEL_QR,
    /* Overwrites the upper triangle of the symmetric out with R, where R'R = out. If out is not
     * positive definite, element (0, 0) becomes NaN. Takes workspace. */
    KERNEL_CHOLESKY,
    /* out = inverse(R) out, where R is the upper triangle of a, which is not transposed. A singular
     * R gives infinities or NaN, not an error. */
    KERNEL_TRSM,
    /* Evaluates `formula` at each of rows x cols elements, and writes `stores`. An input of one row
     * or one column is broadcast. Any input may be transposed, and a store if it is a vector. A
     * store may be the very same block as an input that no later step reads. A lone MAP_COPY with
     * no reduction may have an input of the other type.
     *
     * Unless `reduction` is 0, out = that reduction of the result along `axis`. out is 1 x 1,
     * rows x 1 or 1 x cols, of either type, may be transposed, and overlaps nothing. See `fold`.
     * The order of its arithmetic follows from rows, cols, the type, the reduction, the axis and
     * the hardware, and from nothing else. */
    KERNEL_EXPRESSION,
    /* out = alpha a' f(a b) + beta out, reading a once. a is rows x n, where n is at most
     * MAX_CHAIN_COLS, and b and out are n x 1. f is `formula`, as above with cols = 1. Its input 0
     * is a b, so inputs[0] is not looked at. Any block may be transposed. out is written last, so
     * it may be b, and with beta 0 it is not read; no store overlaps a or b. */
    KERNEL_PRODUCT_CHAIN,
    KERNEL_COUNT
} kernel_kind;

/* Calibration files store the first three. */
typedef enum kernel_triangle {
    TRIANGLE_UPPER, /* with the diagonal */
    TRIANGLE_LOWER, /* with the diagonal */
    TRIANGLE_BOTH,  /* KERNEL_SYRK only */
    TRIANGLE_BELOW  /* without the diagonal; KERNEL_SCALE_TRIANGLE only */
} kernel_triangle;

enum { MAX_CHAIN_COLS = 2048 };

/* Carries a reduction across several calls. All zeros means that one call does it all. */
typedef struct reduce_fold {
    /* A row of FOLD_STATE_DOUBLES for each element of out, in columns that are `ld` apart. Every
     * back end writes them as cpu/tally.h reads them. */
    double *state;
    int64_t ld;
    int64_t before; /* how many elements each result has taken in; if not 0, merge with `state` */
    bool more;      /* another call follows: write `state` and leave out alone */
} reduce_fold;

typedef struct kernel_call {
    kernel_kind kind;
    block out, a, b;
    double alpha, beta;
    kernel_triangle triangle;
    berth_reduction reduction;
    berth_axis axis;
    reduce_fold fold;
    const expression *formula; /* this and the two arrays need last only until `launch` returns */
    const block *inputs, *stores;
    int64_t rows, cols;
    bool is_finite;  /* for a QR: out is known to hold no NaN or infinity, which saves a search */
    void *workspace; /* aligned to 256 bytes */
    uint64_t workspace_bytes;
} kernel_call;

typedef struct kernel_table {
    /* Queues the kernel on a lane; the CPU runs it there and then. If a GEMM, an EXPRESSION or a
     * PRODUCT_CHAIN returns an error and the device is not lost, it has written nothing. */
    berth_status (*launch)(void *lane, const kernel_call *call);
    /* The workspace that the call needs on `device`, judged by shapes and types alone; UINT64_MAX
     * if the call is too large for the library. A call no larger in any dimension needs no more. */
    uint64_t (*workspace)(void *device, const kernel_call *call);
} kernel_table;

static inline int64_t dtype_bytes(berth_dtype dtype) { return dtype == BERTH_F64 ? 8 : 4; }

/* How much of the struct is set. */
static inline size_t expression_bytes(const expression *formula) {
    return offsetof(expression, steps) + (size_t)formula->step_count * sizeof(expression_step);
}

/* The type that a KERNEL_EXPRESSION computes in. */
static inline berth_dtype expression_dtype(const kernel_call *call) {
    if (call->formula->store_count) return call->stores->dtype;
    return call->formula->input_count ? call->inputs->dtype : call->out.dtype;
}

static inline int map_input_count(map_kind map) { return map < MAP_ADD ? 1 : 2; }

/* A rows x cols block with no padding. */
static inline block block_packed(void *data, berth_dtype dtype, int64_t rows, int64_t cols) {
    block packed = {data, rows, cols, rows > 0 ? rows : 1, dtype, false};
    return packed;
}

static inline block block_transposed(block b) {
    block flipped = {b.data, b.cols, b.rows, b.ld, b.dtype, !b.transposed};
    return flipped;
}

static inline block block_part(block b, int64_t row, int64_t col, int64_t rows, int64_t cols) {
    int64_t offset = b.transposed ? col + row * b.ld : row + col * b.ld;
    if (b.data) b.data = (char *)b.data + offset * dtype_bytes(b.dtype);
    b.rows = rows;
    b.cols = cols;
    return b;
}
