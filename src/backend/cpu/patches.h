/* Where a reduction's elements come from: memory, or an expression. */
#pragma once

#include "backend/cpu/evaluator.h"

/* A matrix with one row for each result. */
typedef struct tally_source {
    const program *code; /* NULL if the matrix is `a` */
    strided a;
    /* The rows are the program's rows, its columns, or for BERTH_ALL its columns end to end. */
    berth_axis axis;
    bool is_along; /* which of the two loops tallies it */
} tally_source;

/* Does `job` for a part of a source that has a program, with the bits that it would have if the
 * program's results were in memory. */
void tally_in_patches(const tally_source *source, const region *part, const row_tallies *job);
