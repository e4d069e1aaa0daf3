/* A job says what to compute. A work is a job with its data, wrapped for one runtime. */
#ifndef BERTH_BENCH_WORK_H
#define BERTH_BENCH_WORK_H

#include "harness/array.h"
#include "harness/timing.h"

#define SCALE_FACTOR 0.75 /* for `scale` and `add_scaled` */

typedef struct work work;

typedef struct job {
    const struct operation *operation;
    int64_t m, n, k; /* A is m x n; in a product it is m x k, and B is k x n */
    bool row_major;  /* A's layout, and that of whatever has as many elements */
    bool ill_conditioned;
    bool is_program; /* of several operations, which berth may fuse */
    berth_reduction reduction;
    berth_axis axis;
    berth_dtype dtype; /* 0 for a job that is only ever in float64 */
} job;

typedef struct operation {
    const char *name;
    void (*make_inputs)(work *w);
    array (*make_output)(const work *w); /* NULL if the work is made of parts */
    void (*submit)(work *w);
    void (*check)(const work *w, const array *result);
} operation;

extern const operation matmul_operation, gram_operation, reduce_operation, add_operation,
    scale_operation, add_scaled_operation, transpose_operation, solve_operation;

/* berth never writes to an input, so checks and baselines read `values` without acquiring it. */
typedef struct operand {
    array values;
    berth_matrix *matrix;
} operand;

struct work {
    scope *scope;
    berth_runtime *runtime;
    berth_flags flags;
    job job;
    operand a, b, out;
    work *parts;
    int part_count;
};

work work_create(scope *s, berth_runtime *runtime, berth_flags flags, job what);

/* The same job on the same input buffers, wrapped anew. */
work work_rewrap(const work *original, berth_runtime *runtime, berth_flags flags);

/* Another job on the same input matrices. */
work work_vary(scope *s, const work *original, job what);

/* Each call starts from inputs that only the host has, and ends by acquiring the output. */
contender work_from_host(work *w);

/* Prefetches the inputs, unless the work is forced to the CPU. A batch ends by waiting for the
 * output, wherever it is. */
contender work_resident(work *w);

/* Checks berth's latest result, or another's. */
void work_check(const work *w);
void work_check_array(const work *w, const array *result);

/* What one call must read and write. */
double work_bytes(const work *w);

/* Starts the calls so far without waiting for them, so that no later call is fused with them. */
void close_batch(scope *s, berth_runtime *runtime);

berth_layout job_layout(const job *what);
const char *job_operation_name(const job *what); /* a reduction goes by its own name */
const char *job_axis_name(const job *what);      /* "" unless it is a reduction */

typedef struct label {
    char text[80];
} label;

label job_label(const job *what, const char *suffix);
label make_label(const char *format, ...) __attribute__((format(printf, 1, 2)));

static inline job square_product(int64_t n) {
    return (job){.operation = &matmul_operation, .m = n, .n = n, .k = n};
}

#endif
