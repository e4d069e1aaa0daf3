/* Triangular solves, as tasks and as steps of other operations. */
#pragma once

#include "ops/common.h"

/* x = inverse(T) (b - p q), where T is a triangle of t. p and q may be empty. */
typedef struct substitution {
    window x, t, b, p, q;
    kernel_triangle triangle;
    bool is_unit;
    int64_t first_pivot; /* the number of T's first in the whole; below 0 if none can be zero */
} substitution;

void substitution_begin(task *self, const substitution *wanted, berth_flags flags);

/* Fails, naming the pivot, if the diagonal of t has a zero. `verdict` is room in the job's place.
 */
berth_status check_pivots(const job *work, block t, int64_t first_pivot, int64_t *verdict);

/* The checks of a solve with a square A. */
berth_status check_square_system(const char *call, argument x, argument a, berth_trans trans,
                                 argument b);
