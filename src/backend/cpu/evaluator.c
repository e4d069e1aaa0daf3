/* Runs a program on a region, one tile at a time and one step at a time. A block whose tile has
 * gaps or repeats passes through a buffer, so one flat loop for each map serves every layout. */
#include "backend/cpu/evaluator.h"

enum {
    CALL_ELEMENTS = 64,    /* take as long to copy as a step's loop takes to call */
    OWN_AHEAD_BYTES = 1024 /* a step with no tile to prefetch asks for its own output, this early */
};

static bool is_flat(const strided *s, const region *tile) {
    return s->row_step == 1 && (tile->cols == 1 || s->col_step == tile->rows);
}

static void *buffer_at(evaluator *self, int index) {
    return self->buffers + index * self->code->buffer_bytes;
}

static void copy_out(const program *code, strided to, const void *values, const region *tile) {
    strided from = {(void *)values, 1, tile->rows, code->dtype};
    if (to.data != values) code->loops->copy(&to, &from, tile->rows, tile->cols);
}

ALWAYS_INLINE operand read_input(evaluator *self, int input, const region *tile) {
    const program *code = self->code;
    strided from = strided_from(code->blocks[input], tile->row, tile->col);
    if (from.dtype == code->dtype) {
        if (is_flat(&from, tile)) return (operand){from.data, false};
        if (from.row_step == 0 && (tile->cols == 1 || from.col_step == 0))
            return (operand){from.data, true};
    }
    void *buffer = buffer_at(self, input);
    if (self->held[input].source == from.data && self->held[input].rows == tile->rows &&
        self->held[input].cols >= tile->cols)
        return (operand){buffer, false};

    if (from.row_step == 0 && from.dtype == code->dtype)
        code->steps->spread(buffer, &from, tile->rows, tile->cols);
    else
        code->loops->copy(&(strided){buffer, 1, tile->rows, code->dtype}, &from, tile->rows,
                          tile->cols);
    self->held[input].source = from.data;
    self->held[input].rows = tile->rows;
    self->held[input].cols = tile->cols;
    return (operand){buffer, false};
}

/* `result` is the tile's part of the results, and has no data if they are not wanted. A step writes
 * straight to the results or its store where it can. */
ALWAYS_INLINE void run_steps(evaluator *self, const region *tile, const region *next,
                             strided result) {
    const program *code = self->code;
    const expression *formula = code->formula;
    operand values[SCALAR_VALUE + 1];
    values[SCALAR_VALUE] = (operand){NULL, true};
    for (int i = 0; i < formula->input_count; i++) values[i] = read_input(self, i, tile);

    for (int s = 0, generators = 0; s < formula->step_count; s++) {
        const expression_step *step = &formula->steps[s];
        bool gives_result = result.data && s == formula->step_count - 1;
        strided store = {0};
        if (step->store != NO_STORE)
            store = strided_from(code->blocks[formula->input_count + step->store], tile->row,
                                 tile->col);
        void *out = is_flat(&store, tile) ? store.data
                    : gives_result && is_flat(&result, tile)
                        ? result.data
                        : buffer_at(self, code->buffer_of_step[s]);
        int wanted = code->prefetched_by_step[s];
        const void *ahead = wanted == NO_BLOCK
                                ? (char *)out + OWN_AHEAD_BYTES
                                : strided_from(code->blocks[wanted], next->row, next->col).data;
        if (map_generates(step->map))
            generate(code, step->map, generators++, tile, out);
        else
            code->steps->step(step, tile->rows * tile->cols, out, &values[step->a],
                              &values[step->b], ahead);
        values[FIRST_STEP_VALUE + s] = (operand){out, false};
        if (store.data) copy_out(code, store, out, tile);
        if (gives_result) copy_out(code, result, out, tile);
    }
}

/* Where input 0 is only copied to one place, copies it and returns true. */
ALWAYS_INLINE bool copy_tile(evaluator *self, const region *tile, strided result) {
    const program *code = self->code;
    const expression *formula = code->formula;
    strided to = result;
    if (formula->step_count > 0) {
        const expression_step *step = &formula->steps[0];
        if (formula->step_count > 1 || step->map != MAP_COPY || step->a != 0 || result.data)
            return false;
        to = strided_from(code->blocks[formula->input_count], tile->row, tile->col);
    }
    strided from = strided_from(code->blocks[0], tile->row, tile->col);
    /* Memory is slow to take a transposed tile element by element, so that goes by the buffer. */
    if (code->is_crossing && !is_flat(&to, tile) && !result.data)
        copy_out(code, to, read_input(self, 0, tile).data, tile);
    else
        code->loops->copy(&to, &from, tile->rows, tile->cols);
    return true;
}

/* Whether copying the blocks that have gaps between columns costs more than a call for each. */
static bool goes_by_columns(const program *code, int64_t rows) {
    const expression *formula = code->formula;
    if (rows < CALL_ELEMENTS || formula->step_count == 0) return false;
    int copied = 0;
    for (int i = 0; i < formula->input_count + formula->store_count; i++) {
        const strided *s = &code->blocks[i];
        copied += s->col_step != 0 && (s->row_step != 1 || s->col_step != rows);
    }
    return copied * rows >= (int64_t)CALL_ELEMENTS * formula->step_count;
}

static region first_tile(const program *code, const region *part) {
    region tile = *part;
    int64_t most = code->tile_elements;
    if (tile.rows * tile.cols <= most) return tile;
    tile.rows = min_i64(tile.rows,
                        code->is_crossing ? max_i64(CROSSING_TILE_SIDE, most / tile.cols) : most);
    tile.cols = !code->is_crossing && goes_by_columns(code, tile.rows)
                    ? 1
                    : min_i64(tile.cols, most / tile.rows);
    return tile;
}

void evaluate(evaluator *self, const region *part, void *result) {
    const program *code = self->code;
    const region whole = first_tile(code, part);
    const int64_t end_row = part->row + part->rows, end_col = part->col + part->cols;
    for (region tile = whole, next; tile.col < end_col; tile = next) {
        next = (region){tile.row + tile.rows, tile.col, whole.rows, tile.cols};
        if (next.row == end_row)
            next = (region){part->row, tile.col + tile.cols, whole.rows, whole.cols};
        next.rows = min_i64(next.rows, end_row - next.row);
        next.cols = min_i64(next.cols, end_col - next.col);

        /* The region after a part of one column is likely to be the rest of that column. */
        region ahead = next;
        if (part->cols == 1 && next.col == end_col && (end_row < code->rows || code->cols == 1))
            ahead = (region){.row = end_row, .col = part->col};

        strided results = {result, 1, part->rows, code->dtype};
        if (result) results = strided_from(results, tile.row - part->row, tile.col - part->col);
        if (!copy_tile(self, &tile, results)) run_steps(self, &tile, &ahead, results);
    }
}
