/* A trial is one call of one operation: its arguments, how they lie in memory, and its verdict.
 * Trials run on several threads and record a fault rather than assert, so a run shows them all. */
#ifndef BERTH_TESTS_OPS_CONFORMANCE_TRIAL_H
#define BERTH_TESTS_OPS_CONFORMANCE_TRIAL_H

#include "support/support.h"

enum { MAX_OPERANDS = 4, OUT = 0, A = 1, B = 2, C = 3, TAU = 2 };

typedef enum tier {
    TIER_EMPTY,
    TIER_SMALL,
    TIER_MEDIUM,    /* several GPU blocks, and more than a tight memory limit */
    TIER_LARGE,     /* millions of elements */
    TIER_PIPELINED, /* more than 64 MiB, all on the host */
    TIER_COUNT
} tier;

typedef struct shape {
    tier tier;
    int64_t m, n, k;
} shape;

typedef enum holding { HELD_WRAPPED, HELD_READ_ONLY, HELD_CREATED, HELD_UNTOUCHED } holding;
typedef enum residence { ON_HOST, ON_GPU, ON_BOTH } residence;

/* A whole matrix. Its memory has guard values before it, after it and between its lines. */
typedef struct buffer {
    berth_dtype dtype;
    berth_layout layout;
    int64_t rows, cols, ld;
    int64_t first, elements; /* where the matrix starts in the memory, and the memory's length */
    holding holding;
    residence residence;
    void *before, *after;
    berth_matrix *matrix;
} buffer;

/* A window on a buffer. If their layouts differ, it is a transposed view. */
typedef struct operand {
    berth_dtype dtype;
    berth_layout layout;
    int64_t rows, cols;
    buffer *buffer;
    int64_t row, col; /* its corner, in the buffer's own rows and columns */
    berth_matrix *matrix;
} operand;

typedef struct operation operation;

typedef struct trial {
    const operation *operation;
    shape shape;
    int variant; /* which transposes, function, operator and so on */
    double alpha, beta;
    generator random;
    operand operands[MAX_OPERANDS];
    buffer buffers[MAX_OPERANDS];
    char fault[256]; /* the first; empty if there is none */
} trial;

/* What a group of operations have in common. */
typedef struct family {
    const shape *shapes;
    size_t shape_count;
    /* Draws one element for an operand. */
    double (*draw)(trial *t, int index);
    /* Whether A is made well-conditioned, needs much workspace, and splits only if tall. */
    bool factorises;
} family;

struct operation {
    const char *name;
    const family *family;
    int operand_count, variant_count;
    int weight; /* its share of the trials, which follows how many paths its kernels have */
    /* Sets the operands' sizes and the scalars. False if there is no such call for this shape. */
    bool (*pose)(trial *t);
    berth_status (*call)(const trial *t, berth_flags flags);
    void (*verify)(trial *t);
    bool has_tau; /* a second output, which also rules out splitting */
};

extern const operation operations[];
extern const size_t operation_count;
extern const family elementwise_family, reduction_family, product_family, factor_family;

static inline berth_trans trans_of(const trial *t, int bit) {
    return t->variant >> bit & 1 ? BERTH_TRANS : BERTH_NO_TRANS;
}
static inline berth_triangle triangle_of(const trial *t) {
    return t->variant & 2 ? BERTH_LOWER : BERTH_UPPER;
}
static inline berth_reduction reduction_of(const trial *t) { return BERTH_SUM + t->variant / 3; }
static inline berth_axis axis_of(const trial *t) { return BERTH_ALL + t->variant % 3; }

static inline bool is_output(const trial *t, int index) {
    return index == OUT || (index == TAU && t->operation->has_tau);
}

/* A long float32 product gets whole numbers. It is then exact, where a bound on rounding would be
 * wide enough to hide a lost term. */
static inline bool uses_whole_numbers(const trial *t) {
    return t->operands[OUT].dtype == BERTH_F32 && t->shape.k > 256;
}

/* memory.c: touches the host's memory only. */
void arrange_operands(trial *t);
void check_nothing_else_changed(trial *t);
void free_buffers(trial *t);
double value_before(const trial *t, int index, int64_t row, int64_t col); /* broadcasts */
double value_after(const trial *t, int index, int64_t row, int64_t col);

/* run.c: hands the buffers to berth, makes the call, and brings everything back into `after`. */
void run_trial(trial *t, berth_runtime *runtime, berth_flags flags);
__attribute__((format(printf, 2, 3))) void record_fault(trial *t, const char *format, ...);

/* oracles.c */
void verify_matmul(trial *t);
void verify_gram(trial *t);
void verify_syrk(trial *t);
void verify_reduce(trial *t);
void verify_unary(trial *t);
void verify_binary(trial *t);
void verify_binary_scalar(trial *t);
void verify_scalar_binary(trial *t);
void verify_fill(trial *t);
void verify_addition(trial *t);
void verify_transpose(trial *t);
void verify_qr(trial *t);
void verify_r(trial *t);
void verify_solve(trial *t);

#endif
