/* A program while it is being drawn. */
#ifndef BERTH_TESTS_FUSE_DRAWING_H
#define BERTH_TESTS_FUSE_DRAWING_H

#include "fuse/program/program.h"

enum { INPUT_BOUND = 2 };

/* Each is a chance in a hundred. */
typedef struct habits {
    int keeping, overwriting, viewing, wrapping, turning, branching, fresh_inputs;
    int reductions, widening, products, generators;
} habits;

typedef struct drawing {
    program *program;
    generator random;
    habits habits;
    berth_dtype dtype;
    berth_layout layout;
    part x, latest;             /* the first input, and the last result */
    double bounds[MAX_BUFFERS]; /* on the magnitudes in an exact program */
} drawing;

#define ONE_OF(self, list) ((list)[random_below(&(self)->random, COUNT_OF(list))])

static inline int draw_from(drawing *self, int first, int last) {
    return first + (int)random_below(&self->random, last - first + 1);
}

static inline bool chance(drawing *self, int percent) { return draw_from(self, 0, 99) < percent; }

static inline part transposed(part of) {
    return (part){of.buffer, of.row, of.col, of.cols, of.rows, !of.is_transposed};
}

/* What the next call works on: mostly the last result. */
part draw_subject(drawing *self);
part draw_input(drawing *self, int64_t rows, int64_t cols);

/* Adds a call that has its output already, and returns that. */
part append_call(drawing *self, call made);

/* Each gives the call an output, and returns that. */
part add_call(drawing *self, call made, int64_t rows, int64_t cols);
part add_conversion(drawing *self, part a);

#endif
