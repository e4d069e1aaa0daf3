/* Steps of real algorithms that fusion speeds up. Each takes X (m x n), y (m x 1) and w (n x 1) to
 * the next w, and is a contraction, so that rounding does not build up. peer/steps.py has the same.
 */
#ifndef BERTH_BENCH_STEPS_H
#define BERTH_BENCH_STEPS_H

#include "iterative/engine.h"

typedef struct step_data {
    array x, y, w;
} step_data;

typedef struct step {
    const char *name;
    value (*submit)(const engine *e, value x, value y, value w); /* consumes none of them */

    /* In plain loops: what one row of X adds to the sums of the columns, and how the sums then
     * become the next w, in place. */
    void (*add_row)(const double *x, double y, const array *w, double *sums);
    void (*finish)(const step_data *data, double *sums);
} step;

/* The first three are X'f(Xw), and the rest are chains into a reduction. */
enum { FIRST_CHAIN = 3, STEP_COUNT = 6 };

extern const step steps[STEP_COUNT];

/* X'(Xw), normalised. It has no element-wise part, and peer/steps.py lacks it. */
extern const step power_step;

step_data step_data_create(scope *s, shape size);                 /* X is row-major */
step_data step_data_leading(const step_data *data, int64_t rows); /* shares the elements */

/* The w that follows `data->w`. */
array step_by_plain_loops(scope *s, const step *which, const step_data *data);

/* Compares every element. */
void check_step(scope *s, const array *found, const array *expected);

#endif
