/* Prepares an expression for the evaluator: its blocks, its buffers and what it costs. */
#include "backend/cpu/evaluator.h"

enum {
    MAX_BUFFER_BYTES = 8 << 10,
    PREFETCH_MIN_ELEMENTS = 1 << 15, /* fewer are likely to be in a cache already */

    /* Measured with AVX2 in float64, beside an addition. */
    MEMORY_COST = 3,
    DIVISION_COST = 4,
    FUNCTION_COST = 16,
    POWER_COST = 64
};

static int step_cost(const expression_step *step) {
    if (step->map == MAP_POW) return step->b == SCALAR_VALUE && step->scalar == 2 ? 1 : POWER_COST;
    if (step->map == MAP_DIV || step->map == MAP_SQRT) return DIVISION_COST;
    if (step->map == MAP_LGAMMA || step->map == MAP_MOD || step->map == MAP_NORMAL)
        return POWER_COST;
    return map_is_function(step->map) || map_generates(step->map) ? FUNCTION_COST : 1;
}

ALWAYS_INLINE strided broadcast(const block *b, bool turns) {
    int64_t down = b->rows == 1 ? 0 : row_step(b), across = b->cols == 1 ? 0 : col_step(b);
    return (strided){b->data, turns ? across : down, turns ? down : across, b->dtype};
}

/* Gives each step the first buffer whose value no later step reads, which may be that of one of its
 * own operands. Returns how many buffers there are. */
static int assign_buffers(program *self) {
    const expression *formula = self->formula;
    self->buffer_of_step[0] = (uint8_t)formula->input_count;
    if (formula->step_count <= 1) return formula->input_count + 1;

    int last_reader[SCALAR_VALUE + 1], busy_until[MAX_STEPS], count = 0;
    for (int s = 0; s < formula->step_count; s++) {
        const expression_step *step = &formula->steps[s];
        last_reader[step->a] = last_reader[step->b] = last_reader[FIRST_STEP_VALUE + s] = s;
    }
    for (int s = 0; s < formula->step_count; s++) {
        int buffer = 0;
        while (buffer < count && busy_until[buffer] > s) buffer++;
        count += buffer == count;
        busy_until[buffer] = last_reader[FIRST_STEP_VALUE + s];
        self->buffer_of_step[s] = (uint8_t)(formula->input_count + buffer);
    }
    return formula->input_count + count;
}

/* Only a step that reads or writes a block waits for memory, which would be idle during the others.
 * So the costliest steps each fetch the next tile of one block. */
static void assign_prefetches(program *self) {
    const expression *formula = self->formula;
    for (int i = 0; i < formula->input_count + formula->store_count; i++) {
        if (self->blocks[i].row_step != 1 || (self->blocks[i].col_step == 0 && self->cols > 1))
            continue;
        int best = -1, best_cost = 0;
        for (int s = formula->step_count - 1; s >= 0; s--) {
            int cost = step_cost(&formula->steps[s]);
            if (self->prefetched_by_step[s] != NO_BLOCK || cost <= best_cost) continue;
            best = s;
            best_cost = cost;
        }
        if (best >= 0) self->prefetched_by_step[best] = (uint8_t)i;
    }
}

void program_init(program *self, const kernel_call *call, berth_dtype dtype, int64_t rows,
                  int64_t cols) {
    const expression *formula = self->formula = call->formula;
    bool turns = rows == 1;
    self->loops = best_loops();
    self->steps = best_steps(dtype);
    self->dtype = dtype;
    self->rows = turns ? cols : rows;
    self->cols = turns ? 1 : cols;
    self->is_crossing = false;
    for (int i = 0; i < formula->input_count; i++) {
        strided input = self->blocks[i] = broadcast(&call->inputs[i], turns);
        self->is_crossing |= input.row_step > 1 && input.col_step == 1;
    }
    for (int i = 0; i < formula->store_count; i++)
        self->blocks[formula->input_count + i] = broadcast(&call->stores[i], turns);

    for (int i = 0; i < formula->generator_count; i++) {
        numbering given = formula->generators[i].positions;
        self->positions[i] = turns ? numbering_flipped(given) : given;
    }
    self->cost = MEMORY_COST;
    for (int s = 0; s < formula->step_count; s++) {
        self->cost += step_cost(&formula->steps[s]);
        self->prefetched_by_step[s] = NO_BLOCK;
    }
    bool only_streams = !call->reduction && self->cost <= MEMORY_COST + DIVISION_COST;
    if (rows * cols >= PREFETCH_MIN_ELEMENTS && !only_streams) assign_prefetches(self);

    /* Each buffer ends in a spare cache line, for `spread` to overrun. */
    int buffers = assign_buffers(self), lines = MAX_BUFFER_BYTES / CACHE_LINE_BYTES + 1;
    if (buffers * lines > BUFFERS_BYTES / CACHE_LINE_BYTES)
        lines = BUFFERS_BYTES / CACHE_LINE_BYTES / buffers;
    self->buffer_bytes = (int64_t)lines * CACHE_LINE_BYTES;
    self->tile_elements = elements_in(self->buffer_bytes - CACHE_LINE_BYTES, dtype);
}

void program_join_columns(program *self) {
    for (int i = 0; i < self->formula->input_count + self->formula->store_count; i++)
        if (self->blocks[i].col_step != self->rows * self->blocks[i].row_step) return;
    for (int i = 0; i < self->formula->generator_count; i++)
        if (self->positions[i].col_step != self->rows * self->positions[i].row_step) return;
    self->rows *= self->cols;
    self->cols = 1;
}
