/* Seeded programs of calls that can be fused. A program is a plain value, so the same one can run
 * in several runtimes and be checked against plain loops. */
#ifndef BERTH_TESTS_FUSE_PROGRAM_H
#define BERTH_TESTS_FUSE_PROGRAM_H

#include "fuse/fixture.h"

enum { MAX_CALLS = 160, MAX_BUFFERS = 4 * MAX_CALLS, MAX_CALL_OPERANDS = 4 };

typedef struct buffer {
    berth_dtype dtype;
    berth_layout layout;
    int64_t rows, cols;
    int64_t padding; /* past each column or row, if it is wrapped */
    bool is_input;   /* it starts with values; the others start blank */
    bool is_wrapped;
    bool is_kept; /* its handle outlives the calls; any other goes after its last call */
    int last_call;
} buffer;

/* A window on a buffer. Its shape is as the call sees it, and its corner as the buffer does. */
typedef struct part {
    int buffer;
    int64_t row, col, rows, cols;
    bool is_transposed;
} part;

typedef enum call_kind {
    CALL_FILL,
    CALL_UNARY,
    CALL_BINARY,
    CALL_BINARY_SCALAR,
    CALL_SCALAR_BINARY,
    CALL_ADD_SCALED,
    CALL_ADD_PRODUCT,
    CALL_TRANSPOSE,
    CALL_REDUCE,
    CALL_MATMUL,
    CALL_WHERE,
    CALL_SEQUENCE,
    CALL_RANDOM
} call_kind;

typedef struct call {
    call_kind kind;
    int function; /* a berth_function, berth_operator, berth_reduction or berth_distribution */
    berth_axis axis;
    double scalar, beta;
    int operand_count;
    part operands[MAX_CALL_OPERANDS]; /* the output first */
    double step;                      /* of a sequence, which starts at the scalar */
    uint64_t seed, first;
} call;

typedef struct recipe {
    uint64_t seed;
    int64_t least_elements, most_elements;
    int most_calls;
    /* Every value is a whole number that float32 holds, so no order of summing changes a result.
     * Only such programs have products. */
    bool is_exact;
    bool is_plain; /* one long chain */
    bool has_no_wraps;
} recipe;

typedef struct program {
    recipe recipe;
    int64_t rows, cols;
    bool has_special_values;
    int buffer_count, call_count;
    buffer buffers[MAX_BUFFERS];
    call calls[MAX_CALLS];
} program;

/* A count of programs, times TEST_ROUNDS if that is set. */
static inline int scaled(int count) {
    const char *rounds = getenv("TEST_ROUNDS");
    return rounds ? count * (int)strtol(rounds, NULL, 10) : count;
}

/* draw.c */

program *draw_program(recipe wanted); /* for free() */

/* What a buffer starts with, row by row; for free(). */
double *first_values(const program *self, int index);

/* crowded.c */

/* An exact program on a few square matrices and columns, around a gradient; for free(). */
program *draw_crowded_program(uint64_t seed, int64_t side);

/* tour.c */

/* Tours 0 to TOUR_COUNT - 1 each fit one pass. In each type, they take in every generator, where,
 * and every function and operator from BERTH_NEG and BERTH_MOD on. For free(). */
enum { TOUR_COUNT = 6 };
program *draw_tour(int number, int64_t rows, int64_t cols);

/* run.c */

/* What the kept buffers hold at the end, row by row; NULL for any other, or one that is marked. */
typedef struct results {
    double *values[MAX_BUFFERS];
    berth_status statuses[MAX_BUFFERS];
    uint64_t failed_calls;
} results;

typedef struct manner {
    bool starts_on_gpu;  /* so that no call is cut to overlap with its uploads */
    bool starts_blocked; /* behind a function, so that even tiny calls join a batch */
    bool has_no_values;  /* inputs are left blank, and no result is read */
    bool loses_gpu;    /* the one simulated GPU, with every call in flight; needs a lost:N fault */
    int calls_a_batch; /* closes the batch this often, unless it is 0 */
    uint64_t borrowed_bytes; /* the engine takes them after the calls, and keeps them to the end */
    uint64_t failed_bits;    /* input i is marked failed first, if bit i % 64 is set */
} manner;

/* Also asserts that the counters account for each call once. */
results *run_program_in(berth_runtime *runtime, const program *self, manner how);

/* Runs the calls one at a time, and checks each against plain loops. */
results *run_checked(berth_runtime *runtime, const program *self, manner how);

/* The same marks and the same bits, but for those of a NaN, and of a zero in an exact program.
 * Frees `actual`. */
void assert_same_results(const program *self, results *actual, const results *expected);
void free_results(results *self);

/* oracle.c */

/* Whether `after` is what the call makes of its output's buffer, given what all held `before`. */
bool call_is_right(const program *self, const call *made, double *const *before,
                   const double *after);

/* print.c */

void print_program(const program *self);

#endif
