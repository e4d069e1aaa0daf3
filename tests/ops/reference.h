/* Least squares by plain loops in long double, for berth's answers to be judged against. */
#ifndef BERTH_TESTS_OPS_REFERENCE_H
#define BERTH_TESTS_OPS_REFERENCE_H

#include "support/support.h"

/* Column-major and packed. Free `data` when done. */
typedef struct precise {
    int64_t rows, cols;
    long double *data;
} precise;

static inline long double *precise_at(precise matrix, int64_t row, int64_t col) {
    return &matrix.data[row + col * matrix.rows];
}

precise precise_zeros(int64_t rows, int64_t cols);
precise precise_product(precise a, precise b);
long double precise_norm(precise matrix); /* Frobenius */

/* column = (I - tau v v') column, where v is 1 at `pivot`, `vector` below it, and 0 above. */
void precise_reflect(long double *column, const long double *vector, long double tau, int64_t pivot,
                     int64_t length);

/* The shortest X that minimises |AX - B|, for A of full rank and any shape. */
precise precise_solve(precise a, precise b);

/* |AX - B| */
long double precise_residual(precise a, precise x, precise b);

#endif
