/* Single operations on a matrix X of either type and layout, and their checks. */
#ifndef BERTH_BENCH_SINGLE_H
#define BERTH_BENCH_SINGLE_H

#include "harness/check.h"
#include "harness/work.h"

/* A side of the vector or the output: 1, or one of X's. */
typedef enum side { NO_SIDE, ONE, ROWS, COLS } side;

typedef struct single_call single_call;

typedef struct single {
    operation named;
    side vector[2], output[2];
    berth_status (*submit)(const single_call *call);
    long double (*element)(const single_call *call, position p); /* of the right result */
    berth_reduction reduction; /* these two are 0 unless it is a reduction */
    berth_axis axis;
} single;

typedef struct single_list {
    int count;
    const single *items;
} single_list;

enum { MAX_SINGLES = 6 };

extern const single_list single_reductions, single_maps, single_products;

/* The same numbers in both types. Matrices of any shape are laid over them. */
typedef struct numbers {
    double *doubles;
    float *floats;
} numbers;

/* Uniform in centre ± radius. */
numbers numbers_random(scope *s, int64_t count, double centre, double radius);

/* A matrix on the GPU. Its `values` are float64 whatever its own type. */
operand numbers_upload(scope *s, numbers from, berth_dtype dtype, berth_layout layout, shape size);

struct single_call {
    scope *scope;
    const single *what;
    berth_dtype dtype;
    operand x, vector, out; /* the output's values have a shape but no data */
};

/* The output starts as NaN. */
single_call single_prepare(scope *s, const single *what, berth_dtype dtype, operand x,
                           numbers for_vector);

/* Each call goes to the GPU in a batch of its own, so that repeats are not fused. */
contender single_contender(single_call *call);

void single_check(const single_call *call);
job single_job(const single_call *call);
double single_bytes(const single_call *call); /* that one call must read and write */

static inline size_t element_bytes(berth_dtype dtype) {
    return dtype == BERTH_F32 ? sizeof(float) : sizeof(double);
}

#endif
