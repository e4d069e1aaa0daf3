/* The two methods of a least-squares solve. The job's blocks are X, A and B; A is K x M and X is M
 * x N. */
#ifndef BERTH_OPS_SOLVE_H
#define BERTH_OPS_SOLVE_H

#include <float.h>

#include "ops/stack.h"

static inline double dtype_epsilon(berth_dtype dtype) {
    return dtype == BERTH_F64 ? DBL_EPSILON : FLT_EPSILON;
}

/* Below this length, a vector's squares and products have begun to underflow. */
static inline double least_safe_length(berth_dtype dtype) {
    return dtype == BERTH_F64 ? 1e-120 : 1e-12;
}

/* Refinement is trusted only where epsilon times the squared condition number is at most this. */
#define MOST_CONTRACTION 0.01

/* Reduces all of a block into one element of a float64 column, which is then read in one piece. */
static inline berth_status launch_figure(const job *work, block figures, int index,
                                         berth_reduction kind, block of) {
    return launch_reduce(work, block_part(figures, index, 0, 1, 1), kind, BERTH_ALL, of);
}

/* out = the inverse of the upper triangle of r. */
berth_status launch_inverse(const job *work, block out, block r);

/* Leaves `solved` false, and X alone, unless the answer is shown to be as good as that of a QR. */
berth_status solve_by_cholesky(const job *work, bool *solved);
uint64_t cholesky_workspace(const task *self, sizer place);

/* Takes in one box of rows, and after the last writes X. */
berth_status solve_by_qr(const job *work);
uint64_t qr_solve_workspace(const task *self, const int64_t size[AXIS_COUNT], sizer place);

#endif
