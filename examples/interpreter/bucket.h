/* The one operation that the interpreter brings itself. */
#ifndef INTERPRETER_BUCKET_H
#define INTERPRETER_BUCKET_H

#include <berth/berth.h>

/* Sets each element of `out` to 1 plus the number of edges that are at most that element of `in`.
 * A NaN stays NaN. `edges` is a row or a column that never falls, and `out` has the shape of `in`.
 * All are float64, in any layout. */
berth_status bucket_submit(berth_runtime *runtime, berth_matrix *out, berth_matrix *in,
                           berth_matrix *edges);

#endif
