/* Element-wise kernels. The output is cut into tiles. An operand whose tile has gaps, repeats or
 * the other type passes through a buffer, so one flat loop for each map serves every layout. */
#include "backend/cpu/loops.h"
#include "base/parallel.h"
#include "base/sizes.h"

enum {
    MAX_INPUTS = 3,
    TILE_ELEMENTS = 1024,     /* the buffers of all operands fit in the first-level cache */
    CROSSING_TILE_ROWS = 32,  /* square tiles use whole cache lines of a transposed input */
    LONG_COLUMN_ROWS = 64,    /* from here on a column alone repays the call of a loop */
    PIECE_ELEMENTS = 1 << 15, /* takes about as long to add as a thread takes to wake */
    LIBM_COST = 16,           /* exp, log and pow beside an addition */
    PIECES_PER_THREAD = 16    /* enough to keep threads evenly busy to the end */
};

typedef struct mapping {
    map_kind map;
    double alpha;
    int input_count;
    strided out, inputs[MAX_INPUTS];
    int64_t rows, cols;
    int64_t tile_rows, tile_cols, tiles_down, tiles, tiles_in_piece;
    const vector_loops *loops;
} mapping;

typedef struct tile {
    int64_t row, col, rows, cols;
} tile;

typedef struct buffer {
    _Alignas(CACHE_LINE_BYTES) union {
        double f64[TILE_ELEMENTS];
        float f32[TILE_ELEMENTS];
    } elements;
    /* What it holds, so that a scalar or a broadcast operand is not copied again for each tile. */
    const void *source;
    int64_t rows, cols;
} buffer;

static strided broadcast(const block *b, const double *scalar) {
    if (!b->data) return (strided){(void *)scalar, 0, 0, BERTH_F64};
    return (strided){b->data, b->rows == 1 ? 0 : row_step(b), b->cols == 1 ? 0 : col_step(b),
                     b->dtype};
}

static bool columns_join(const strided *s, int64_t rows) {
    return rows == 1 || s->col_step == rows * s->row_step;
}

/* Makes the work one long column, if in every operand each column carries on from the last. */
static void join_columns(mapping *m) {
    bool all_join = m->cols > 1 && columns_join(&m->out, m->rows);
    for (int i = 0; i < m->input_count; i++) all_join &= columns_join(&m->inputs[i], m->rows);
    if (!all_join) return;
    if (m->rows == 1) {
        m->out.row_step = m->out.col_step;
        for (int i = 0; i < m->input_count; i++) m->inputs[i].row_step = m->inputs[i].col_step;
    }
    m->rows *= m->cols;
    m->cols = 1;
}

static void plan_tiles(mapping *m) {
    m->tile_rows = m->rows;
    m->tile_cols = m->cols;
    m->tiles_down = m->tiles = m->tiles_in_piece = 1;
    if (m->rows * m->cols <= TILE_ELEMENTS) return;

    bool crossing = false;
    for (int i = 0; i < m->input_count; i++)
        crossing |= m->inputs[i].row_step > 1 && m->inputs[i].col_step == 1;
    int64_t tallest =
        crossing ? max_i64(CROSSING_TILE_ROWS, TILE_ELEMENTS / m->cols) : TILE_ELEMENTS;
    m->tile_rows = min_i64(m->rows, tallest);
    m->tile_cols = crossing || m->rows < LONG_COLUMN_ROWS ? TILE_ELEMENTS / m->tile_rows : 1;
    m->tiles_down = divide_up(m->rows, m->tile_rows);
    m->tiles = m->tiles_in_piece = m->tiles_down * divide_up(m->cols, m->tile_cols);
}

static bool is_flat(const strided *s, berth_dtype dtype, const tile *t) {
    return s->dtype == dtype && s->row_step == 1 && (t->cols == 1 || s->col_step == t->rows);
}

/* A tile of an input as an array with no gaps, of the output's type. */
static const void *flat_input(const mapping *m, int input, const tile *t, buffer *spare) {
    strided from = strided_from(m->inputs[input], t->row, t->col);
    if (is_flat(&from, m->out.dtype, t)) return from.data;
    if (spare->source != from.data || spare->rows != t->rows || spare->cols != t->cols) {
        m->loops->copy(&(strided){&spare->elements, 1, t->rows, m->out.dtype}, &from, t->rows,
                       t->cols);
        spare->source = from.data;
        spare->rows = t->rows;
        spare->cols = t->cols;
    }
    return &spare->elements;
}

/* The last of `buffers` is the output's. */
static void map_tile(const mapping *m, const tile *t, buffer *buffers) {
    strided out = strided_from(m->out, t->row, t->col);
    bool out_is_flat = is_flat(&out, out.dtype, t);
    if (m->map == MAP_COPY && out_is_flat) {
        strided from = strided_from(m->inputs[0], t->row, t->col);
        m->loops->copy(&out, &from, t->rows, t->cols);
        return;
    }
    const void *inputs[MAX_INPUTS] = {0};
    for (int i = 0; i < m->input_count; i++) inputs[i] = flat_input(m, i, t, &buffers[i]);
    strided result = {(void *)inputs[0], 1, t->rows, out.dtype};
    if (m->map != MAP_COPY) {
        map_loop loop = out.dtype == BERTH_F64 ? m->loops->map_f64 : m->loops->map_f32;
        result.data = out_is_flat ? out.data : &buffers[MAX_INPUTS].elements;
        loop(m->map, t->rows * t->cols, result.data, inputs, m->alpha);
    }
    if (!out_is_flat) m->loops->copy(&out, &result, t->rows, t->cols);
}

static void map_piece(void *shared, int64_t piece) {
    const mapping *m = shared;
    buffer buffers[MAX_INPUTS + 1];
    for (int i = 0; i < MAX_INPUTS; i++) buffers[i].source = NULL;
    int64_t first = piece * m->tiles_in_piece, end = min_i64(first + m->tiles_in_piece, m->tiles);
    tile t = {.row = first % m->tiles_down * m->tile_rows,
              .col = first / m->tiles_down * m->tile_cols};
    for (int64_t index = first; index < end; index++) {
        t.rows = min_i64(m->tile_rows, m->rows - t.row);
        t.cols = min_i64(m->tile_cols, m->cols - t.col);
        map_tile(m, &t, buffers);
        t.row = t.row + t.rows < m->rows ? t.row + t.rows : 0;
        if (t.row == 0) t.col += t.cols;
    }
}

berth_status cpu_map(const cpu_lane *lane, const kernel_call *call) {
    mapping m = {call->map,
                 call->alpha,
                 map_input_count(call->map),
                 strided_of(&call->out),
                 .rows = call->out.rows,
                 .cols = call->out.cols,
                 .loops = best_loops()};
    m.inputs[0] = broadcast(&call->a, &call->alpha);
    if (m.input_count > 1) m.inputs[1] = broadcast(&call->b, &call->alpha);
    if (m.input_count > 2) m.inputs[2] = broadcast(&call->c, &call->alpha);
    join_columns(&m);
    plan_tiles(&m);

    bool is_libm = m.map == MAP_EXP || m.map == MAP_LOG || m.map == MAP_POW;
    int64_t pieces = m.rows * m.cols / (is_libm ? PIECE_ELEMENTS / LIBM_COST : PIECE_ELEMENTS);
    if (pieces <= 1 || lane->threads <= 1) {
        map_piece(&m, 0);
        return BERTH_OK;
    }
    pieces = min_i64(pieces, (int64_t)lane->threads * PIECES_PER_THREAD);
    m.tiles_in_piece = divide_up(m.tiles, pieces);
    parallel_for(lane->threads, divide_up(m.tiles, m.tiles_in_piece), map_piece, &m);
    return BERTH_OK;
}

void cpu_copy(const cpu_lane *lane, block out, block a) {
    cpu_map(lane, &(kernel_call){KERNEL_MAP, out, a, .map = MAP_COPY});
}
