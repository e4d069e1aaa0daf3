/* A large, tall matrix, or its transpose, times a few vectors. That is bound by memory, and BLAS
 * would copy the matrix first. */
#include <stdlib.h>
#include <string.h>

#include "backend/cpu/panels.h"
#include "base/parallel.h"
#include "base/status.h"

enum { MOST_VECTORS = 12, LEAST_ELEMENTS = 1 << 19 };

typedef struct thin_product {
    const multiplication *p;
    const vector_loops *loops;
    block tall; /* a, or its transpose */
    int64_t panel_rows, piece_rows, stride;
    double *scratch; /* `stride` apart: b's columns, or else those of each piece's sums */
} thin_product;

static block tall_side(const multiplication *p) {
    return p->a.rows >= p->a.cols ? p->a : block_transposed(p->a);
}

bool is_thin_product(const multiplication *p) {
    block tall = tall_side(p);
    return p->b.cols <= MOST_VECTORS && tall.cols <= MAX_CHAIN_COLS &&
           tall.rows * tall.cols >= LEAST_ELEMENTS;
}

ALWAYS_INLINE void update_column(const multiplication *p, berth_dtype dtype, int64_t top,
                                 int64_t col, const void *products, int64_t count) {
    const strided to = strided_from(strided_of(&p->out), top, col);
    const double alpha = p->alpha, beta = p->beta;
    for (int64_t i = 0; i < count; i++)
        element_update(to.data, dtype, i * to.row_step, alpha * element_get(products, dtype, i),
                       beta);
}

static void multiply_piece(void *shared, int64_t piece) {
    const thin_product *work = shared;
    const berth_dtype dtype = work->tall.dtype;
    _Alignas(CACHE_LINE_BYTES) double products[MAX_PANEL_ROWS + LINE_DOUBLES];
    int64_t end = min_i64((piece + 1) * work->piece_rows, work->tall.rows);
    for (int64_t top = piece * work->piece_rows; top < end; top += work->panel_rows) {
        block a =
            block_part(work->tall, top, 0, min_i64(work->panel_rows, end - top), work->tall.cols);
        for (int64_t j = 0; j < work->p->b.cols; j++) {
            multiply_panel(loops_of_type(work->loops, dtype), products, &a, false,
                           work->scratch + j * work->stride, j);
            if (dtype == BERTH_F64) update_column(work->p, BERTH_F64, top, j, products, a.rows);
            if (dtype == BERTH_F32) update_column(work->p, BERTH_F32, top, j, products, a.rows);
        }
    }
}

static void sum_piece(void *shared, int64_t piece) {
    const thin_product *work = shared;
    const block *b = &work->p->b;
    const typed_loops *loops = loops_of_type(work->loops, b->dtype);
    _Alignas(CACHE_LINE_BYTES) double weights[MAX_PANEL_ROWS], terms[MAX_CHAIN_COLS + LINE_DOUBLES];
    double *sums = work->scratch + piece * b->cols * work->stride;
    memset(sums, 0, (size_t)(b->cols * work->stride) * sizeof *sums);
    int64_t end = min_i64((piece + 1) * work->piece_rows, work->tall.rows);
    for (int64_t top = piece * work->piece_rows; top < end; top += work->panel_rows) {
        block a =
            block_part(work->tall, top, 0, min_i64(work->panel_rows, end - top), work->tall.cols);
        for (int64_t j = 0; j < b->cols; j++) {
            strided column = strided_from(strided_of(b), top, j);
            work->loops->copy(&(strided){weights, 1, 0, b->dtype}, &column, a.rows, 1);
            multiply_panel(loops, terms, &a, true, weights, j);
            loops->accumulate(sums + j * work->stride, terms, a.cols);
        }
    }
}

static void write_sums(const thin_product *work, int64_t pieces) {
    const multiplication *p = work->p;
    int64_t each = p->b.cols * work->stride;
    for (int64_t piece = 1; piece < pieces; piece++)
        work->loops->f64.accumulate(work->scratch, work->scratch + piece * each, each);
    for (int64_t j = 0; j < p->out.cols; j++)
        for (int64_t i = 0; i < p->out.rows; i++)
            element_update(p->out.data, p->out.dtype, i * row_step(&p->out) + j * col_step(&p->out),
                           p->alpha * work->scratch[i + j * work->stride], p->beta);
}

berth_status cpu_thin_product(const cpu_lane *lane, const multiplication *p) {
    thin_product work = {p, best_loops(), .tall = tall_side(p)};
    work.panel_rows = rows_in_panel(&work.tall);
    work.piece_rows = rows_in_piece(&work.tall, work.panel_rows);
    work.stride = share_of(work.tall.cols, 1, LINE_DOUBLES);
    bool folds = p->a.rows < p->a.cols;
    int64_t pieces = divide_up(work.tall.rows, work.piece_rows);
    int64_t doubles = (folds ? pieces : 1) * p->b.cols * work.stride;
    work.scratch = aligned_alloc(CACHE_LINE_BYTES, (size_t)doubles * sizeof(double));
    if (!work.scratch) return fail_host_memory("the partial sums of a product");
    if (!folds) {
        int64_t step = elements_in(work.stride * (int64_t)sizeof(double), p->b.dtype);
        strided b = strided_of(&p->b);
        work.loops->copy(&(strided){work.scratch, 1, step, b.dtype}, &b, p->b.rows, p->b.cols);
    }
    parallel_for(lane->threads, pieces, folds ? sum_piece : multiply_piece, &work);
    if (folds) write_sums(&work, pieces);
    free(work.scratch);
    return BERTH_OK;
}
