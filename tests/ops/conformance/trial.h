/* A trial is one call of one operation: its arguments, how they lie in memory, and its verdict.
 * Trials run on several threads and record a fault rather than assert, so a run shows them all. */
#ifndef BERTH_TESTS_OPS_CONFORMANCE_TRIAL_H
#define BERTH_TESTS_OPS_CONFORMANCE_TRIAL_H

#include "ops/conformance/formulas.h"

enum { MAX_OPERANDS = 4, OUT = 0, A = 1, B = 2, C = 3, TAU = 2, INDICES = 2, CONDITION = 3 };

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
    bool is_output;
    bool stands_apart; /* an input that shares its buffer with no earlier operand */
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
    uint64_t seed, first; /* of random numbers */
    int64_t distinct;     /* about how many different values an input has, so that some tie */
    /* How many elements no cut can part. Where they are too many, a clear refusal is right too. */
    int64_t uncut_elements;
    bool starts_on_host, was_refused;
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
    long double (*draw)(trial *t, int index);
    /* Unless NULL, changes the inputs that were drawn into ones that suit the call. */
    void (*adjust)(trial *t);
    /* Whether an input must not be all zeros, and a real GPU needs much workspace. */
    bool factorises;
} family;

/* With no traits, an operation takes both real types, and splits at any shape. */
enum { ALSO_INT64 = 1, ONLY_INT64 = 2, SPLITS_IF_TALL = 4, NEVER_SPLITS = 8 };

struct operation {
    const char *name;
    const family *family;
    int operand_count, variant_count;
    double weight; /* its share of the trials, which follows how many paths its kernels have */
    /* Sets the operands' sizes and the scalars. False if there is no such call for this shape. */
    bool (*pose)(trial *t);
    berth_status (*call)(const trial *t, berth_flags flags);
    void (*verify)(trial *t);
    unsigned traits;
};

/* Each table ends with a row that has no name. */
extern const operation arithmetic_operations[], data_operations[], factor_operations[];

extern const family elementwise_family, reduction_family, product_family, data_family, scan_family,
    index_family, sparse_family, factor_family, general_family, triangle_family, reflector_family;

/* Where trials run, and what may befall them there. */
typedef struct venue {
    const char *name;
    berth_runtime *runtime;
    berth_flags flags;
    uint64_t limit_bytes; /* 0 for none */
    bool has_two_contexts, has_faults;
} venue;

static inline void set_size(trial *t, int index, int64_t rows, int64_t cols) {
    t->operands[index].rows = rows;
    t->operands[index].cols = cols;
}
static inline int64_t shorter_side(const trial *t) {
    return t->shape.m < t->shape.n ? t->shape.m : t->shape.n;
}
static inline bool one_in(trial *t, int64_t count) { return random_below(&t->random, count) == 0; }
static inline berth_matrix *handle(const trial *t, int index) { return t->operands[index].matrix; }

/* For an operand that a variant may leave out. */
static inline berth_matrix *output_or_null(const trial *t, int index) {
    return t->operands[index].is_output ? handle(t, index) : NULL;
}

static inline berth_trans trans_of(const trial *t, int bit) {
    return t->variant >> bit & 1 ? BERTH_TRANS : BERTH_NO_TRANS;
}
static inline berth_triangle triangle_of(const trial *t) {
    return t->variant & 2 ? BERTH_LOWER : BERTH_UPPER;
}
static inline berth_reduction reduction_of(const trial *t) { return BERTH_SUM + t->variant / 3; }
static inline berth_axis axis_of(const trial *t) { return BERTH_ALL + t->variant % 3; }

static inline berth_diagonal_kind diagonal_of(const trial *t) {
    return t->variant & 4 ? BERTH_UNIT : BERTH_NON_UNIT;
}
static inline berth_combine combine_of(const trial *t) { return BERTH_REPLACE + t->variant / 3; }

/* How many rows, columns or positions the indices of a take or a put choose from. */
static inline int64_t index_bound(const trial *t) {
    return (axis_of(t) == BERTH_EACH_COL ? 1 : t->shape.m) *
           (axis_of(t) == BERTH_EACH_ROW ? 1 : t->shape.n);
}

/* How many elements go into each result of a reduction, or make a line of a scan or a sort. */
static inline int64_t line_length(const trial *t) {
    return (axis_of(t) == BERTH_EACH_ROW ? 1 : t->shape.m) *
           (axis_of(t) == BERTH_EACH_COL ? 1 : t->shape.n);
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
long double value_before(const trial *t, int index, int64_t row, int64_t col); /* broadcasts */
long double value_after(const trial *t, int index, int64_t row, int64_t col);
void set_before(trial *t, int index, int64_t row, int64_t col, long double value);

/* run.c: hands the buffers to berth, makes the call, and brings everything back into `after`. */
void run_trial(trial *t, const venue *where, berth_flags flags);
__attribute__((format(printf, 2, 3))) void record_fault(trial *t, const char *format, ...);

/* operations.c */
bool pose_reduce(trial *t);
bool pose_elementwise(trial *t);
void set_broadcast_size(trial *t, int index, int64_t rows, int64_t cols);

#endif
