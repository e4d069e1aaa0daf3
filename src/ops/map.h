/* The way in for every element-wise call and every copy. */
#pragma once

#include "ops/common.h"

enum { MAP_OPERANDS = 4, MAP_STEPS = 3, ADD_PRODUCT_KIND = MAP_ADD_SCALED + 1 };

/* What a call computes. Its steps' inputs are numbered as the call's. */
typedef struct map_formula {
    const char *call;
    int kind; /* a map_kind, or ADD_PRODUCT_KIND */
    int step_count;
    expression_step steps[MAP_STEPS];
} map_formula;

/* `views` are the output, which is neither empty nor transposed, then the inputs that are matrices.
 * map_if_tiny does the work if it can take the short cut, and map_begin makes its task. */
bool map_if_tiny(const map_formula *wanted, const window *views, int count, berth_flags flags);
void map_begin(task *self, const map_formula *wanted, const window *views, int count,
               berth_flags flags);
