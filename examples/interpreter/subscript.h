/* Reads and writes part of a matrix: A[rows, cols], or A[positions], which count row by row. */
#ifndef INTERPRETER_SUBSCRIPT_H
#define INTERPRETER_SUBSCRIPT_H

#include "value.h"

enum subscript_kind {
    SUBSCRIPT_ALL,
    SUBSCRIPT_RANGE, /* from `first` to `last`, which is included */
    SUBSCRIPT_VALUE  /* `first` is a number, or a matrix of indices */
};

struct subscript {
    enum subscript_kind kind;
    struct value first, last;
};

struct subscripts {
    struct subscript items[2];
    int count;
};

/* Numbers and ranges give a view, and indices a new matrix. */
bool subscripts_read(struct engine *engine, const struct value *matrix,
                     const struct subscripts *subscripts, struct value *out);

/* Writes in place. `source` is a matrix, and is broadcast to the shape that a read would give. */
bool subscripts_write(struct engine *engine, const struct value *matrix,
                      const struct subscripts *subscripts, const struct value *source,
                      berth_combine combine);

void subscripts_destroy(struct subscripts *subscripts);

#endif
