/* Reductions. Each is turned into tallies of the rows of a matrix, which is cut into a grid of
 * pieces: bands of rows by segments of columns. The segments depend on the shape alone and are
 * merged in order, and the bands change no bit, so the bits do not depend on the threads. */
#include <stdlib.h>

#include "backend/cpu/patches.h"
#include "base/parallel.h"
#include "base/status.h"

enum {
    PIECE_ELEMENTS = 1 << 16,   /* takes about as long to read as a thread takes to wake */
    SEGMENT_ELEMENTS = 1 << 13, /* is worth a thread if an expression has to compute them first */
    MAX_PIECES = 256,           /* enough to keep many threads evenly busy to the end */
    PIECES_PER_THREAD = 4,      /* of an expression, where more would only shorten its columns */
    ALONG_STRIP_ROWS = 16,      /* rows that share a segment of weights while it is cached */
    ALONG_MIN_COLS = 32,        /* shorter rows spend their time merging lanes */
    SEGMENT_MIN_COLS = 256,     /* keeps the segments' tallies small beside the matrix */
    COSTLY_BAND_ROWS = 128,     /* repay the calls of an expression's steps */
    STRETCH_COLS = 2048         /* the most that a variance takes in abreast before a merge */
};

typedef struct reduction {
    tally_kind kind;
    tally_source source;
    int64_t rows, cols;
    const void *weights;

    /* out(i, 0) = alpha (the result of tally i) + beta out(i, 0). */
    strided out;
    double divisor, alpha, beta;
    reduce_fold fold;

    int threads;
    int64_t strip_rows, band_rows, bands, segment_cols, segments, stretch_cols;
    double *of_segments; /* unless a row is one stretch: a tally for each segment and row */
} reduction;

/* The fewest rows that make a band. An expression costs so much more than reading that it is worth
 * sharing out less than a strip. */
static int64_t band_unit(const reduction *r, bool is_costly) {
    if (r->source.is_along) return r->weights ? ALONG_STRIP_ROWS : 1;
    return is_costly ? COSTLY_BAND_ROWS : STRIP_ROWS;
}

static void plan_segments(reduction *r) {
    r->strip_rows = r->source.is_along && r->weights ? ALONG_STRIP_ROWS : STRIP_ROWS;
    r->segment_cols = r->cols;
    r->segments = 1;
    int64_t pieces = r->rows * r->cols / (r->weights ? PIECE_ELEMENTS : SEGMENT_ELEMENTS);
    if (pieces > 1) {
        int64_t wanted = min_i64(pieces, MAX_PIECES) / divide_up(r->rows, band_unit(r, false));
        int64_t unit = r->source.is_along && !r->weights ? SEGMENT_ELEMENTS : SEGMENT_MIN_COLS;
        if (wanted > 1) r->segment_cols = share_of(r->cols, wanted, unit);
        r->segments = divide_up(r->cols, r->segment_cols);
    }
    /* Read abreast, a variance adds to its spread every few columns. Over a long row the roundings
     * of those additions would cost it digits, so the row is taken in stretches. */
    bool in_stretches = r->kind == TALLY_MOMENTS && !r->source.is_along;
    r->stretch_cols = in_stretches ? STRETCH_COLS : r->segment_cols;
}

static void plan_bands(reduction *r, int threads) {
    const program *code = r->source.code;
    int64_t elements = r->rows * r->cols;
    int64_t pieces =
        code ? min_i64(elements * code->cost / PIECE_COST, (int64_t)threads * PIECES_PER_THREAD)
             : min_i64(elements / PIECE_ELEMENTS, MAX_PIECES);
    r->threads = (int)min_i64(threads, pieces);
    r->band_rows = r->rows;
    r->bands = 1;
    if (r->threads <= 1) return;
    r->band_rows = share_of(r->rows, divide_up(pieces, r->segments),
                            band_unit(r, code && r->segments < r->threads));
    r->bands = divide_up(r->rows, r->band_rows);
}

static tally_array segment_tallies(const reduction *r, int64_t segment, int64_t row) {
    return (tally_array){r->of_segments + segment * r->rows * tally_doubles(r->kind) + row,
                         r->rows};
}

/* Turns this call's tallies into the results from `first` on, or keeps them for a later call. */
static void finish_strip(const reduction *r, strip *s, int64_t first, int64_t count) {
    const vector_loops *loops = best_loops();
    if (r->fold.before || r->fold.more) {
        tally_array state = {r->fold.state + first, r->fold.ld}, own = strip_tallies(s);
        loops->merge(r->kind, count, r->fold.more ? state : own, state, r->fold.before, own,
                     r->cols);
    }
    if (r->fold.more) return;
    loops->conclude(r->kind, s, count, r->divisor);
    double *results = s->numbers;
    const double alpha = r->alpha, beta = r->beta;
    strided out = strided_from(r->out, first, 0);
    if (alpha == 1 && beta == 0) {
        loops->copy(&out, &(strided){results, 1, 0, BERTH_F64}, count, 1);
        return;
    }
    for (int64_t i = 0; i < count; i++)
        element_update(out.data, out.dtype, i * out.row_step, alpha * results[i], beta);
}

static void tally_strip(const reduction *r, const region *part, strip *s) {
    row_tallies job = {r->kind, .rows = part->rows, .cols = part->cols, .tallies = s->numbers};
    if (r->source.code) {
        tally_in_patches(&r->source, part, &job);
        return;
    }
    job.a = strided_from(r->source.a, part->row, part->col);
    if (r->weights) job.weights = element_at(r->weights, job.a.dtype, part->col);
    (r->source.is_along ? best_loops()->tally_along : best_loops()->tally_abreast)(&job);
}

static void run_strip(const reduction *r, int64_t segment, int64_t row, int64_t rows) {
    strip s;
    if (!r->of_segments) {
        if (r->out.row_step == 1)
            prefetch(strided_from(r->out, row, 0).data, rows * dtype_bytes(r->out.dtype));
        tally_strip(r, &(region){row, 0, rows, r->cols}, &s);
        finish_strip(r, &s, row, rows);
        return;
    }
    int64_t first = segment * r->segment_cols, end = min_i64(first + r->segment_cols, r->cols);
    tally_array kept = segment_tallies(r, segment, row);
    for (int64_t col = first; col < end; col += r->stretch_cols) {
        int64_t cols = min_i64(r->stretch_cols, end - col);
        tally_strip(r, &(region){row, col, rows, cols}, &s);
        best_loops()->merge(r->kind, rows, kept, kept, col - first, strip_tallies(&s), cols);
    }
}

static void run_piece(void *shared, int64_t piece) {
    const reduction *r = shared;
    int64_t top = piece % r->bands * r->band_rows, end = min_i64(top + r->band_rows, r->rows);
    for (int64_t row = top; row < end; row += r->strip_rows)
        run_strip(r, piece / r->bands, row, min_i64(r->strip_rows, end - row));
}

static void merge_segments(void *shared, int64_t index) {
    const reduction *r = shared;
    int64_t first = index * STRIP_ROWS, count = min_i64(STRIP_ROWS, r->rows - first);
    strip s;
    for (int64_t segment = 0; segment < r->segments; segment++) {
        int64_t before = segment * r->segment_cols;
        best_loops()->merge(r->kind, count, strip_tallies(&s), strip_tallies(&s), before,
                            segment_tallies(r, segment, first),
                            min_i64(r->segment_cols, r->cols - before));
    }
    finish_strip(r, &s, first, count);
}

static berth_status run_reduction(const cpu_lane *lane, reduction *r) {
    plan_segments(r);
    plan_bands(r, lane->threads);
    if (r->segments > 1 || r->cols > r->stretch_cols) {
        r->of_segments =
            malloc((size_t)(r->segments * r->rows * tally_doubles(r->kind)) * sizeof(double));
        if (!r->of_segments) return fail_host_memory("the partial results of a reduction");
    }
    if (r->bands * r->segments == 1)
        run_piece(r, 0);
    else
        parallel_for(r->threads, r->bands * r->segments, run_piece, r);
    if (r->of_segments) {
        parallel_for(r->threads, divide_up(r->rows, STRIP_ROWS), merge_segments, r);
        free(r->of_segments);
    }
    return BERTH_OK;
}

static tally_kind kind_of(berth_reduction asked) {
    static const tally_kind in_order[] = {TALLY_SUM,  TALLY_SQUARES, TALLY_MIN,    TALLY_MAX,
                                          TALLY_MEAN, TALLY_MOMENTS, TALLY_PRODUCT};
    return in_order[asked - BERTH_SUM];
}

/* The axis in terms of the program's rows and columns; BERTH_ALL if there is one result. */
static berth_axis axis_of(const kernel_call *call) {
    if (call->axis == BERTH_EACH_ROW) return call->rows == 1 ? BERTH_ALL : BERTH_EACH_ROW;
    if (call->axis == BERTH_ALL || call->cols == 1) return BERTH_ALL;
    return call->rows == 1 ? BERTH_EACH_ROW : BERTH_EACH_COL;
}

berth_status reduce_program(const cpu_lane *lane, const kernel_call *call, program *code) {
    berth_axis axis = axis_of(call);
    if (axis == BERTH_ALL) program_join_columns(code);
    block out = call->axis == BERTH_EACH_COL ? block_transposed(call->out) : call->out;
    int64_t cols = axis == BERTH_EACH_ROW   ? code->cols
                   : axis == BERTH_EACH_COL ? code->rows
                                            : code->rows * code->cols;
    reduction r = {
        kind_of(call->reduction),
        {.code = code, .axis = axis, .is_along = axis != BERTH_EACH_ROW && cols >= ALONG_MIN_COLS},
        out.rows,
        cols,
        .out = strided_of(&out),
        .divisor = (double)(call->fold.before + cols - (call->reduction == BERTH_VAR)),
        .alpha = 1,
        .fold = call->fold};
    /* An input that lies as the patches would is read where it is. */
    if (code->formula->step_count == 0 && code->blocks[0].row_step == 1 &&
        (axis != BERTH_ALL || code->cols == 1)) {
        r.source.code = NULL;
        r.source.a = axis == BERTH_EACH_ROW ? code->blocks[0] : strided_flipped(code->blocks[0]);
    }
    return run_reduction(lane, &r);
}

void cpu_fold_in(const kernel_call *call, const double *state, int64_t count) {
    block out = call->axis == BERTH_EACH_COL ? block_transposed(call->out) : call->out;
    reduction r = {kind_of(call->reduction),
                   .rows = out.rows,
                   .cols = count,
                   .out = strided_of(&out),
                   .divisor = (double)(call->fold.before + count - (call->reduction == BERTH_VAR)),
                   .alpha = 1,
                   .fold = call->fold};
    for (int64_t first = 0; first < r.rows; first += STRIP_ROWS) {
        int64_t rows = min_i64(STRIP_ROWS, r.rows - first);
        strip s;
        best_loops()->merge(r.kind, rows, strip_tallies(&s), strip_tallies(&s), 0,
                            (tally_array){(double *)state + first, r.fold.ld}, count);
        finish_strip(&r, &s, first, rows);
    }
}

berth_status cpu_weighted_sums(const cpu_lane *lane, const multiplication *p) {
    strided a = strided_of(&p->a);
    reduction r = {
        TALLY_WEIGHTED,    {.a = a, .is_along = a.col_step == 1 && p->a.cols >= ALONG_MIN_COLS},
        p->a.rows,         p->a.cols,
        p->b.data,         .out = strided_of(&p->out),
        .alpha = p->alpha, .beta = p->beta};
    return run_reduction(lane, &r);
}
