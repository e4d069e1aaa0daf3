/* How far a triangular factor can be trusted: its range, its condition, and its pivots. */
#pragma once

#include <float.h>

#include "ops/common.h"

static inline double dtype_epsilon(berth_dtype dtype) {
    return dtype == BERTH_F64 ? DBL_EPSILON : FLT_EPSILON;
}

/* Below this length, a vector's squares and products have begun to underflow. */
static inline double least_safe_length(berth_dtype dtype) {
    return dtype == BERTH_F64 ? 1e-120 : 1e-12;
}

/* Reduces all of a block into one element of a float64 column, which is then read in one piece. */
static inline berth_status launch_figure(const job *work, block figures, int index,
                                         berth_reduction kind, block of) {
    return launch_reduce(work, block_part(figures, index, 0, 1, 1), kind, BERTH_ALL, of);
}

/* out = the inverse of the upper triangle of r. */
berth_status launch_inverse(const job *work, block out, block r);

/* The most that a Householder QR's rounding moves a column of length 1. As a cut for the rank,
 * it keeps NIST's Filip problem whole, and finds a repeated column among a million rows. */
double householder_noise(berth_dtype dtype, int64_t rows);

enum { CONDITION_FIGURES = 3 };

/* Where the condition of an n x n R, with p columns of Q'B beside it, is worked out. */
typedef struct condition_space {
    block inverse; /* n x n: gets the inverse of R with its columns scaled to length 1 */
    block lengths; /* 1 x (n + p): gets the lengths of the columns */
    block figures; /* CONDITION_FIGURES x 1, float64 */
} condition_space;

typedef struct condition {
    bool in_range; /* no column is so long or short that its products may overflow or underflow */
    /* The Frobenius norm of the inverse. The scaled R's singular values lie between 1 / this and
     * the root of n. It may be NaN. */
    double inverse_norm;
} condition;

/* `z` may have no columns. */
berth_status measure_condition(const job *work, const condition_space *space, block r, block z,
                               condition *out);

/* Gives a's largest magnitude, and fails if that is not finite. `scalar` is a float64. */
berth_status measure_finite(const job *work, block a, block scalar, double *largest);

/* A power of two that keeps the squares of such a matrix well in range; mostly 1. */
double safe_scale(berth_dtype dtype, double largest);

/* out = values / scale. Fails if that overflows. */
berth_status undo_scale(const job *work, block out, block values, double scale, block scalar);

enum { CONDITION_PROBES = 3 };

/* The condition number of R itself, by the power method. `inverse` and the column `lengths` are as
 * measure_condition leaves them, `probes` is n x CONDITION_PROBES, and `figures` is a float64
 * column of ESTIMATE_FIGURES. */
enum { ESTIMATE_FIGURES = 6 };
berth_status estimate_condition(const job *work, block inverse, block lengths, block probes,
                                block figures, double *out);

/* The lightest pivot in a QR of `rows` rows, as a share of its column's root mean square. It is
 * tiny when heavily weighted rows are not the first, and the light rows then lose as many digits.
 * Overwrites `tau`, the reflectors' scalars; `scalar` is a float64. */
berth_status measure_lightest_pivot(const job *work, block tau, int64_t rows, block scalar,
                                    double *out);
