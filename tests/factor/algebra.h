/* Matrix arithmetic by plain loops in long double. Each result is new, and lasts until
 * free_temporaries, so that formulas can be nested. */
#ifndef BERTH_TESTS_FACTOR_ALGEBRA_H
#define BERTH_TESTS_FACTOR_ALGEBRA_H

#include "ops/reference.h"

static inline int64_t smaller(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t larger(int64_t a, int64_t b) { return a > b ? a : b; }

void free_temporaries(void);

precise zeros(int64_t rows, int64_t cols);
precise constant(int64_t rows, int64_t cols, long double value);
precise identity(int64_t rows, int64_t cols);
precise uniform(int64_t rows, int64_t cols, uint64_t seed); /* in [-1, 1] */
precise diagonal_matrix(int64_t rows, int64_t cols, precise column);

precise part(precise a, int64_t row, int64_t col, int64_t rows, int64_t cols);
precise copy_of(precise a);
precise column_of(precise a, int64_t col);
precise transposed(precise a);

/* One triangle of A with its diagonal, and `rest` in the other. */
precise triangle_of(precise a, berth_triangle triangle, long double rest);
precise with_diagonal(precise a, long double value);
precise mirrored(precise a); /* symmetric, from the lower triangle */

precise minus(precise a, precise b);
precise times(precise a, precise b);
precise inner(precise a, precise b); /* A'B */
precise rows_scaled(precise a, precise factors);

/* Both are NaN if an element is. */
long double norm_1(precise a);
long double largest_magnitude(precise a);

bool are_equal(precise a, precise b); /* a NaN equals a NaN */

#endif
