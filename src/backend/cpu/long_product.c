/* Products with a long inner size and a small result, such as A'A of a tall A. BLAS gives each
 * thread a part of the result, which here leaves most of them idle. Instead each piece takes a
 * stretch of the inner size and sums in double, and the pieces are added in order. */
#include <stdlib.h>
#include <string.h>

#include "backend/cpu/loops.h"
#include "base/parallel.h"
#include "base/sizes.h"
#include "base/status.h"

enum {
    MAX_SIDE = 192,            /* of the result; BLAS shares out larger ones well enough */
    PANEL_LENGTH = 256,        /* the panels of the widest operands fit in the second-level cache */
    PANEL_STRIDE = 264,        /* no power of two, so that lines fall in different cache sets */
    PIECE_MIN_LENGTH = 2048,   /* repays clearing and adding the piece's own sums */
    PIECE_MIN_TERMS = 1 << 18, /* take about as long as a thread takes to wake */
    MIN_PIECES = 4,
    MAX_PIECES = 64,
    LINE_STEP = DOT_ROWS * DOT_COLS /* panels are padded to whole tiles either way */
};

typedef struct long_product {
    const multiplication *p;
    kernel_triangle triangle; /* unless it is TRIANGLE_BOTH, the upper one is summed */
    int64_t rows, cols;       /* of the sums, padded */
    int64_t piece_length, piece_doubles;
    double *scratch; /* for each piece its sums, then its panels */
} long_product;

static int64_t count_pieces(const multiplication *p) {
    int64_t length = max_i64(PIECE_MIN_LENGTH, PIECE_MIN_TERMS / (p->out.rows * p->out.cols));
    return min_i64(p->a.cols / length, MAX_PIECES);
}

bool is_long_product(const cpu_lane *lane, const multiplication *p) {
    return p->a.cols >= PIECE_MIN_LENGTH && lane->threads > 1 && p->out.rows <= MAX_SIDE &&
           p->out.cols <= MAX_SIDE && count_pieces(p) >= MIN_PIECES;
}

/* Copies `length` rows of b, from `first` on, and fills the last vector of each line with zeros. */
static void fill_panel(double *panel, block b, int64_t first, int64_t length) {
    strided from = strided_from(strided_of(&b), first, 0);
    best_loops()->copy(&(strided){panel, 1, PANEL_STRIDE, BERTH_F64}, &from, length, b.cols);
    for (int64_t i = length; i % MAX_VECTOR_DOUBLES != 0; i++)
        for (int64_t j = 0; j < b.cols; j++) panel[i + j * PANEL_STRIDE] = 0;
}

static void add_panels(const long_product *work, double *sums, const double *left,
                       const double *right, int64_t length) {
    const vector_loops *loops = best_loops();
    const block *out = &work->p->out;
    int64_t padded_length = (int64_t)size_round_up((uint64_t)length, MAX_VECTOR_DOUBLES);
    for (int64_t i = 0; i < out->rows; i += DOT_ROWS) {
        int64_t first_col = work->triangle == TRIANGLE_BOTH ? 0 : i - i % DOT_COLS;
        for (int64_t j = first_col; j < out->cols; j += DOT_COLS)
            loops->add_dots(sums + i + j * work->rows, work->rows, left + i * PANEL_STRIDE,
                            right + j * PANEL_STRIDE, PANEL_STRIDE, padded_length);
    }
}

static void sum_piece(void *shared, int64_t piece) {
    const long_product *work = shared;
    const multiplication *p = work->p;
    double *sums = work->scratch + piece * work->piece_doubles;
    double *left = sums + work->rows * work->cols;
    double *right = work->triangle == TRIANGLE_BOTH ? left + work->rows * PANEL_STRIDE : left;
    memset(sums, 0, (size_t)work->piece_doubles * sizeof *sums);
    int64_t end = min_i64((piece + 1) * work->piece_length, p->a.cols);
    for (int64_t first = piece * work->piece_length; first < end; first += PANEL_LENGTH) {
        int64_t length = min_i64(PANEL_LENGTH, end - first);
        fill_panel(left, block_transposed(p->a), first, length);
        if (right != left) fill_panel(right, p->b, first, length);
        add_panels(work, sums, left, right, length);
    }
}

static void write_result(const long_product *work, int64_t pieces) {
    const multiplication *p = work->p;
    double *sums = work->scratch;
    for (int64_t piece = 1; piece < pieces; piece++)
        for (int64_t i = 0; i < work->rows * work->cols; i++)
            sums[i] += work->scratch[piece * work->piece_doubles + i];
    block out = work->triangle == TRIANGLE_LOWER ? block_transposed(p->out) : p->out;
    for (int64_t j = 0; j < out.cols; j++)
        for (int64_t i = 0; i < (work->triangle == TRIANGLE_BOTH ? out.rows : j + 1); i++)
            element_update(out.data, out.dtype, i * row_step(&out) + j * col_step(&out),
                           p->alpha * sums[i + j * work->rows], p->beta);
}

berth_status cpu_long_product(const cpu_lane *lane, const multiplication *p,
                              kernel_triangle triangle) {
    long_product work = {p, triangle, .rows = divide_up(p->out.rows, LINE_STEP) * LINE_STEP,
                         .cols = divide_up(p->out.cols, LINE_STEP) * LINE_STEP};
    int64_t lines = work.rows + (triangle == TRIANGLE_BOTH ? work.cols : 0);
    work.piece_doubles = work.rows * work.cols + lines * PANEL_STRIDE;
    work.piece_length = divide_up(p->a.cols, count_pieces(p));
    int64_t pieces = divide_up(p->a.cols, work.piece_length);
    work.scratch =
        aligned_alloc(CACHE_LINE_BYTES, (size_t)(pieces * work.piece_doubles) * sizeof(double));
    if (!work.scratch) return fail_host_memory("the partial sums of a product");
    parallel_for(lane->threads, pieces, sum_piece, &work);
    write_result(&work, pieces);
    free(work.scratch);
    return BERTH_OK;
}
