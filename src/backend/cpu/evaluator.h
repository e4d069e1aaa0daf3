/* The interpreter of expressions. A program is made once for a call and shared by its threads, each
 * of which runs it on regions with an evaluator of its own. */
#pragma once

#include "backend/cpu/grid.h"
#include "backend/cpu/loops.h"

enum {
    BUFFERS_BYTES = 32 << 10, /* the first-level cache */
    CROSSING_TILE_SIDE = 32,  /* square tiles use whole cache lines of a transposed input */
    PIECE_COST = 1 << 17,     /* takes about as long as a thread takes to wake */
    NO_BLOCK = MAX_EXPRESSION_BLOCKS
};

typedef struct program {
    const expression *formula;
    const vector_loops *loops;
    const step_loops *steps;
    berth_dtype dtype;
    int64_t rows, cols;                    /* a call of one row is turned into one column */
    strided blocks[MAX_EXPRESSION_BLOCKS]; /* the inputs, then the stores */
    numbering positions[MAX_GENERATORS];
    bool is_crossing; /* some input lies across the columns */
    int64_t cost; /* of an element, in additions of elements that are in the first-level cache */

    /* Each input has the buffer of its own number. */
    int64_t buffer_bytes, tile_elements;
    uint8_t buffer_of_step[MAX_STEPS];
    uint8_t prefetched_by_step[MAX_STEPS]; /* the block whose next tile it asks for, or NO_BLOCK */
} program;

/* The program of the call's formula, inputs and stores, over rows x cols elements. */
void program_init(program *self, const kernel_call *call, berth_dtype dtype, int64_t rows,
                  int64_t cols);

/* Makes the work one long column, if in every block each column carries on from the last. */
void program_join_columns(program *self);

typedef struct evaluator {
    _Alignas(CACHE_LINE_BYTES) char buffers[BUFFERS_BYTES];
    const program *code;
    /* What each input's buffer holds, so that a broadcast column is not copied for each tile. */
    struct {
        const void *source;
        int64_t rows, cols;
    } held[MAX_EXPRESSION_BLOCKS];
} evaluator;

static inline void evaluator_init(evaluator *self, const program *code) {
    self->code = code;
    for (int i = 0; i < code->formula->input_count; i++) self->held[i].source = NULL;
}

/* Writes the region's part of each store. Unless `result` is NULL it gets the region's results,
 * column after column. A store may overwrite an input, so no element may be evaluated twice. */
void evaluate(evaluator *self, const region *part, void *result);

/* Gives `out` a tile's values of the generator with that number, column after column. */
void generate(const program *code, map_kind map, int number, const region *tile, void *out);

/* KERNEL_EXPRESSION, where the call has a reduction. */
berth_status reduce_program(const cpu_lane *lane, const kernel_call *call, program *code);
