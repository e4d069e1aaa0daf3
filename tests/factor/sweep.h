/* Tries routines on many specimens. */
#ifndef BERTH_TESTS_FACTOR_SWEEP_H
#define BERTH_TESTS_FACTOR_SWEEP_H

#include "factor/routines.h"
#include "factor/venue.h"

static const berth_dtype both_dtypes[] = {BERTH_F64, BERTH_F32};

static inline specimen specimen_of(berth_dtype dtype, shape size, recipe how) {
    return (specimen){dtype, size.rows, size.cols, how};
}

/* Its condition number is 37 in float64 and 5 in float32. */
static inline specimen benign(berth_dtype dtype, shape size) {
    return specimen_of(dtype, size, (recipe){GRADED, 0.1, 0});
}

static inline specimen given(berth_dtype dtype, shape size) {
    return specimen_of(dtype, size, (recipe){GIVEN, 0, 0});
}

/* Tries each routine that suits the specimen, in a random form: once with every output, and again
 * in another variant if there is one and `twice`. Gives the misses. */
int try_routines(const place *where, const routine *const *routines, specimen s, bool twice,
                 generator *random);

#endif
