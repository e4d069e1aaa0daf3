/* A least-squares problem that is kept in long double and solved by berth. */
#ifndef BERTH_TESTS_OPS_PROBLEM_H
#define BERTH_TESTS_OPS_PROBLEM_H

#include "ops/places.h"
#include "ops/reference.h"

typedef struct problem {
    berth_dtype dtype;
    berth_layout layout; /* of A, B and X; column-major if 0 */
    precise a, b;
    precise x; /* berth's answer */
    berth_solve_report report;
} problem;

/* A limit that splits tall problems, yet holds the workspace for one piece. */
uint64_t solve_limit_bytes(void);

precise random_precise(generator *random, int64_t rows, int64_t cols); /* in [-1, 1] */

/* A and B in [-1, 1], seeded by the shape. */
problem random_problem(berth_dtype dtype, int64_t rows, int64_t cols, int64_t sides);

/* A matrix of the problem's type and layout. Rounds `source` to what the matrix holds. */
berth_matrix *round_into_matrix(const place *where, const problem *p, precise source);

/* Rounds A and B to the type, so that they are just what berth sees, and fills `x` and `report`. */
void solve_problem(const place *where, problem *p);

/* |X - expected| / |expected| */
long double relative_error(const problem *p, precise expected);

void free_problem(problem *p);

#endif
