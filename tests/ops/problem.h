/* A least-squares problem that is kept in long double and solved by berth. */
#ifndef BERTH_TESTS_OPS_PROBLEM_H
#define BERTH_TESTS_OPS_PROBLEM_H

#include "ops/places.h"
#include "ops/reference.h"

typedef struct problem {
    berth_dtype dtype;
    precise a, b;
    precise x; /* berth's answer */
    berth_solve_report report;
} problem;

/* A limit that splits tall problems, yet holds the workspace for one piece. */
uint64_t solve_limit_bytes(void);

precise random_precise(generator *random, int64_t rows, int64_t cols); /* in [-1, 1] */

/* Rounds A and B to the type, so that they are just what berth sees, and fills `x` and `report`. */
void solve_problem(const place *where, problem *p);

/* |X - expected| / |expected| */
long double relative_error(const problem *p, precise expected);

void free_problem(problem *p);

#endif
