/* What one element of an element-wise call should be, in long double, which also holds any int64.
 */
#ifndef BERTH_TESTS_OPS_CONFORMANCE_FORMULAS_H
#define BERTH_TESTS_OPS_CONFORMANCE_FORMULAS_H

#include "support/support.h"

/* Normal numbers are within so many epsilons of their stream's. */
enum { NORMAL_EPSILONS = 64 };

long double precise_function(berth_function function, long double x);
long double precise_operator(berth_operator op, long double x, long double y);

/* The same for BERTH_I64, which wraps round. */
int64_t integer_operator(berth_operator op, int64_t x, int64_t y);

/* The error that the header allows. At a negative argument lgamma has no bound, so there it is an
 * error in the last places of the terms that cancel. */
int function_ulps(berth_function function);
long double function_tolerance(berth_function function, berth_dtype dtype, long double x);

/* Number `position` of a stream of random numbers. */
long double precise_random(berth_distribution distribution, berth_dtype dtype, uint64_t seed,
                           uint64_t position);

/* Elements of a raw buffer of any type. */
static inline size_t dtype_bytes(berth_dtype dtype) { return dtype == BERTH_F32 ? 4 : 8; }

static inline long double load_exactly(const void *data, berth_dtype dtype, int64_t offset) {
    if (dtype == BERTH_I64) return ((const int64_t *)data)[offset];
    return dtype == BERTH_F64 ? ((const double *)data)[offset] : ((const float *)data)[offset];
}

static inline void store_exactly(void *data, berth_dtype dtype, int64_t offset, long double value) {
    if (dtype == BERTH_I64) {
        ((int64_t *)data)[offset] = (int64_t)value;
    } else if (dtype == BERTH_F64) {
        ((double *)data)[offset] = (double)value;
    } else {
        ((float *)data)[offset] = (float)value;
    }
}

/* As BERTH_COPY converts. */
long double converted_to(berth_dtype dtype, long double value);

/* Both NaN, or equal even in the sign of a zero. */
bool is_identical(long double a, long double b);

const char *dtype_name(berth_dtype dtype);

#endif
