/* The ratios by which LAPACK's tests judge a factorisation: an error in the 1-norm, over what
 * rounding would explain. Past 256 columns the error's norm is estimated from random probes. */
#ifndef BERTH_TESTS_FACTOR_RATIOS_H
#define BERTH_TESTS_FACTOR_RATIOS_H

#include "factor/algebra.h"

enum { RATIO_LIMIT = 30 };

/* LAPACK's epsilon, which is half of C's. Its tests of eigenvalues and singular values use C's. */
static inline long double unit_roundoff(berth_dtype dtype) { return dtype_epsilon(dtype) / 2; }

/* A copy of A or, past 256 columns, A Z. Each column of Z has length 1, and random signs in its
 * share of the rows. So every column of A counts, and those of A Z are about as long. */
precise probed(precise a);

/* No error gives 0, even if none is allowed. */
long double ratio_of(long double error, long double allowance);

/* |A - left right| / (|A| unit) */
long double residual_ratio(precise a, precise left, precise right, long double unit);

/* |I - Q'Q| / unit */
long double orthogonality_ratio(precise q, long double unit);

/* The largest |residual| / (|x| unit) of any column. */
long double solution_ratio(precise residual, precise x, long double unit);

#endif
