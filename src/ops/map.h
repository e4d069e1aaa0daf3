/* The one operation behind every element-wise call and every copy. */
#pragma once

#include "ops/common.h"

enum { MAP_OPERANDS = 4 };

/* `views` are the output, which is neither empty nor transposed, then the inputs that are matrices.
 * map_if_tiny does the work if it can take the short cut, and map_begin makes its task. */
bool map_if_tiny(map_formula formula, const window *views, int count, berth_flags flags);
void map_begin(task *self, const char *call, map_formula formula, const window *views, int count,
               berth_flags flags);
