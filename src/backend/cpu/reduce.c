/* Reductions. Each is turned into tallies of the rows of a matrix, which is cut into a grid of
 * pieces: bands of rows by segments of columns. The grid depends on the shape alone and the pieces
 * are merged in order, so the bits do not depend on the threads. */
#include <stdlib.h>

#include "backend/cpu/loops.h"
#include "base/parallel.h"
#include "base/sizes.h"
#include "base/status.h"

enum {
    PIECE_ELEMENTS = 1 << 16, /* takes about as long to read as a thread takes to wake */
    MAX_PIECES = 256,         /* enough to keep many threads evenly busy to the end */
    ALONG_STRIP_ROWS = 16,    /* rows that share a segment of weights while it is cached */
    ALONG_MIN_COLS = 32,      /* shorter rows spend their time merging lanes */
    SEGMENT_MIN_COLS = 256,   /* keeps the segments' tallies small beside the matrix */
    STRETCH_COLS = 2048       /* the most that a variance takes in abreast before a merge */
};

typedef struct reduction {
    tally_kind kind;
    strided a;
    int64_t rows, cols;
    const void *weights;
    bool merges_rows; /* there is one result, not one for each row */

    /* out(i, 0) = alpha (the result of tally i) + beta out(i, 0). */
    strided out;
    double divisor, alpha, beta;
    reduce_fold fold;

    void (*tally_rows)(const row_tallies *job);
    int64_t strip_rows, band_rows, bands, segment_cols, segments;
    tally *of_pieces;    /* if rows are merged */
    double *of_segments; /* else, if there are several: a tally for each segment and row */
} reduction;

static bool reads_along(strided a, int64_t cols) {
    return a.col_step == 1 && cols >= ALONG_MIN_COLS;
}

static void plan_grid(reduction *r) {
    bool along = reads_along(r->a, r->cols);
    r->tally_rows = along ? best_loops()->tally_along : best_loops()->tally_abreast;
    r->strip_rows = along ? ALONG_STRIP_ROWS : STRIP_ROWS;
    r->band_rows = r->rows;
    r->segment_cols = r->cols;
    r->bands = r->segments = 1;
    int64_t pieces = min_i64(r->rows * r->cols / PIECE_ELEMENTS, MAX_PIECES);
    if (pieces <= 1) return;

    r->band_rows = divide_up(divide_up(r->rows, r->strip_rows), pieces) * r->strip_rows;
    r->bands = divide_up(r->rows, r->band_rows);
    int64_t segment_units = divide_up(divide_up(r->cols, SEGMENT_MIN_COLS), pieces / r->bands);
    r->segment_cols = segment_units * SEGMENT_MIN_COLS;
    r->segments = divide_up(r->cols, r->segment_cols);
}

static int64_t rows_in_band(const reduction *r, int64_t band) {
    return min_i64(r->band_rows, r->rows - band * r->band_rows);
}

static int64_t cols_in_segment(const reduction *r, int64_t segment) {
    return min_i64(r->segment_cols, r->cols - segment * r->segment_cols);
}

ALWAYS_INLINE tally strip_get(const reduction *r, const strip *s, int64_t i) {
    return tally_load(r->kind, s->numbers + i, STRIP_ROWS);
}

ALWAYS_INLINE void strip_set(const reduction *r, strip *s, int64_t i, tally t) {
    tally_store(r->kind, s->numbers + i, STRIP_ROWS, t);
}

static double *segment_tally(const reduction *r, int64_t segment, int64_t row) {
    return r->of_segments + (segment * r->rows + row) * tally_doubles(r->kind);
}

/* Merges this call's tallies with those of earlier calls, and keeps them for later ones. */
static void fold_strip(const reduction *r, strip *s, int64_t first, int64_t count) {
    int64_t taken = r->merges_rows ? r->rows * r->cols : r->cols;
    for (int64_t i = 0; i < count; i++) {
        double *state = r->fold.state + (first + i) * FOLD_STATE_DOUBLES;
        tally t = strip_get(r, s, i);
        if (r->fold.before)
            t = tally_merge(r->kind, tally_load(r->kind, state, 1), r->fold.before, t, taken);
        strip_set(r, s, i, t);
        if (r->fold.more) tally_store(r->kind, state, 1, t);
    }
}

/* Turns complete tallies into the results from `first` on. */
static void finish_strip(const reduction *r, strip *s, int64_t first, int64_t count) {
    if (r->fold.before || r->fold.more) fold_strip(r, s, first, count);
    if (r->fold.more) return;
    best_loops()->conclude(r->kind, s, count, r->divisor);
    double *results = s->numbers;
    const double alpha = r->alpha, beta = r->beta;
    strided out = strided_from(r->out, first, 0);
    if (alpha == 1 && beta == 0) {
        best_loops()->copy(&out, &(strided){results, 1, 0, BERTH_F64}, count, 1);
        return;
    }
    for (int64_t i = 0; i < count; i++)
        element_update(out.data, out.dtype, i * out.row_step, alpha * results[i], beta);
}

/* Read abreast, a variance adds to its spread every few columns. Over a long row the roundings of
 * those additions would cost it digits, so the row is taken in stretches. Out of line, its
 * second strip takes no stack from other reductions. */
__attribute__((noinline)) static void tally_in_stretches(const reduction *r, const row_tallies *job,
                                                         strip *s) {
    strip next;
    row_tallies stretch = *job;
    stretch.tallies = next.numbers;
    for (int64_t col = 0; col < job->cols; col += STRETCH_COLS) {
        stretch.a = strided_from(job->a, 0, col);
        stretch.cols = min_i64(STRETCH_COLS, job->cols - col);
        r->tally_rows(&stretch);
        for (int64_t i = 0; i < job->rows; i++) {
            tally t = strip_get(r, &next, i);
            if (col > 0) t = tally_merge(r->kind, strip_get(r, s, i), col, t, stretch.cols);
            strip_set(r, s, i, t);
        }
    }
}

static void run_piece(void *shared, int64_t piece) {
    const reduction *r = shared;
    int64_t band = piece % r->bands, segment = piece / r->bands;
    int64_t top = band * r->band_rows, end = top + rows_in_band(r, band);
    int64_t col = segment * r->segment_cols;
    strip s;
    row_tallies job = {r->kind, .cols = cols_in_segment(r, segment), .tallies = s.numbers};
    bool in_stretches =
        r->kind == TALLY_MOMENTS && job.cols > STRETCH_COLS && !reads_along(r->a, r->cols);
    if (r->weights) job.weights = element_at(r->weights, r->a.dtype, col);
    tally all = {0};
    for (int64_t row = top; row < end; row += r->strip_rows) {
        job.a = strided_from(r->a, row, col);
        job.rows = min_i64(r->strip_rows, end - row);
        if (!r->merges_rows && r->segments == 1 && r->out.row_step == 1)
            prefetch(strided_from(r->out, row, 0).data, job.rows * dtype_bytes(r->out.dtype));
        if (in_stretches)
            tally_in_stretches(r, &job, &s);
        else
            r->tally_rows(&job);
        if (r->merges_rows) {
            for (int64_t i = 0; i < job.rows; i++)
                all = tally_merge(r->kind, all, (row - top + i) * job.cols, strip_get(r, &s, i),
                                  job.cols);
        } else if (r->segments > 1) {
            for (int64_t i = 0; i < job.rows; i++)
                tally_store(r->kind, segment_tally(r, segment, row + i), 1, strip_get(r, &s, i));
        } else {
            finish_strip(r, &s, row, job.rows);
        }
    }
    if (r->merges_rows) r->of_pieces[piece] = all;
}

static void merge_segments(void *shared, int64_t index) {
    const reduction *r = shared;
    int64_t first = index * STRIP_ROWS, count = min_i64(STRIP_ROWS, r->rows - first);
    strip s;
    for (int64_t segment = 0; segment < r->segments; segment++) {
        int64_t before = segment * r->segment_cols, cols = cols_in_segment(r, segment);
        for (int64_t i = 0; i < count; i++) {
            tally t = tally_load(r->kind, segment_tally(r, segment, first + i), 1);
            if (before > 0) t = tally_merge(r->kind, strip_get(r, &s, i), before, t, cols);
            strip_set(r, &s, i, t);
        }
    }
    finish_strip(r, &s, first, count);
}

static void merge_pieces(const reduction *r) {
    tally all = {0};
    for (int64_t piece = 0, before = 0; piece < r->bands * r->segments; piece++) {
        int64_t count = rows_in_band(r, piece % r->bands) * cols_in_segment(r, piece / r->bands);
        all = tally_merge(r->kind, all, before, r->of_pieces[piece], count);
        before += count;
    }
    strip s;
    strip_set(r, &s, 0, all);
    finish_strip(r, &s, 0, 1);
}

static berth_status run_reduction(const cpu_lane *lane, reduction r) {
    plan_grid(&r);
    tally of_pieces[MAX_PIECES];
    r.of_pieces = of_pieces;
    if (!r.merges_rows && r.segments > 1) {
        r.of_segments =
            malloc((size_t)(r.segments * r.rows * tally_doubles(r.kind)) * sizeof(double));
        if (!r.of_segments) return fail_host_memory("the partial results of a reduction");
    }
    if (r.bands * r.segments == 1)
        run_piece(&r, 0);
    else
        parallel_for(lane->threads, r.bands * r.segments, run_piece, &r);
    if (r.merges_rows) merge_pieces(&r);
    if (r.of_segments)
        parallel_for(lane->threads, divide_up(r.rows, STRIP_ROWS), merge_segments, &r);
    free(r.of_segments);
    return BERTH_OK;
}

static tally_kind kind_of(berth_reduction asked) {
    static const tally_kind in_order[] = {TALLY_SUM,  TALLY_SQUARES, TALLY_MIN,    TALLY_MAX,
                                          TALLY_MEAN, TALLY_MOMENTS, TALLY_PRODUCT};
    return in_order[asked - BERTH_SUM];
}

/* The same elements, arranged so that the rows to tally are long. */
static block arrange_for_all(block a) {
    if (a.cols == 1 || a.ld == a.rows) return block_packed(a.data, a.dtype, 1, a.rows * a.cols);
    return a.rows >= ALONG_MIN_COLS ? block_transposed(a) : a;
}

berth_status cpu_reduce(const cpu_lane *lane, const kernel_call *call) {
    block a = call->a, out = call->out;
    if (call->axis == BERTH_ALL) a = arrange_for_all(a);
    if (call->axis == BERTH_EACH_COL) {
        a = block_transposed(a);
        out = block_transposed(out);
    }
    reduction r = {kind_of(call->reduction),
                   strided_of(&a),
                   a.rows,
                   a.cols,
                   .merges_rows = call->axis == BERTH_ALL,
                   .out = strided_of(&out),
                   .alpha = 1,
                   .fold = call->fold};
    int64_t count = call->fold.before + (r.merges_rows ? a.rows * a.cols : a.cols);
    r.divisor = (double)(call->reduction == BERTH_VAR ? count - 1 : count);
    return run_reduction(lane, r);
}

berth_status cpu_weighted_sums(const cpu_lane *lane, const multiplication *p) {
    reduction r = {TALLY_WEIGHTED, strided_of(&p->a),          p->a.rows,         p->a.cols,
                   p->b.data,      .out = strided_of(&p->out), .alpha = p->alpha, .beta = p->beta};
    return run_reduction(lane, r);
}
