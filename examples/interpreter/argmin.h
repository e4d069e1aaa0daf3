/* The one operation that the interpreter brings itself. */
#ifndef INTERPRETER_ARGMIN_H
#define INTERPRETER_ARGMIN_H

#include <berth/berth.h>

/* Sets each row of `out` to 1 where that row of `in` first has its least element, and to 0
 * elsewhere. A NaN counts as least. Both are float64 and of one shape, in any layout. */
berth_status argmin_submit(berth_runtime *runtime, berth_matrix *out, berth_matrix *in);

#endif
