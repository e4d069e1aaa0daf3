/* One thread's random program: its matrices, their models, and the windows of the current step. */
#ifndef BERTH_TESTS_PROGRAM_H
#define BERTH_TESTS_PROGRAM_H

#include <stdatomic.h>

#include "sched/workload/workload.h"
#include "support/support.h"

enum {
    MAX_SIDE = 64, /* 32 KiB of doubles: more than the smallest GPU holds */
    SLOT_COUNT = 8,
    CONSTANT_COUNT = 2,
    MAX_WINDOWS = 4
};

/* A matrix, and what it must hold once all its submitted work has run. */
typedef struct slot {
    berth_matrix *matrix; /* NULL while the slot is empty */
    berth_block wrapped;  /* the shape, type and layout; `data` is NULL unless it is a wrap */
    double model[MAX_SIDE][MAX_SIDE];
} slot;

/* An operand: a slot's own matrix or a view of it. */
typedef struct window {
    slot *owner;
    berth_matrix *matrix;
    int64_t row, col; /* in the owner */
    int64_t rows, cols;
    bool transposed;
} window;

/* What all the programs of a workload have in common. */
typedef struct commons {
    berth_runtime *runtime;
    workload work;
    berth_dtype dtype;
    slot constants[CONSTANT_COUNT]; /* read by every thread */
    slot tally;                     /* every thread adds to it; the order does not matter */
    atomic_int tally_additions;
} commons;

typedef struct program {
    commons *shared;
    int index, step;
    const char *step_name;
    generator random;
    slot slots[SLOT_COUNT];
    slot temporary; /* within one step */
    window windows[MAX_WINDOWS];
    int window_count;
    double result[MAX_SIDE][MAX_SIDE]; /* of the current operation, by the model */
    workload_outcome outcome;
} program;

/* verdicts.c */
void report_wrong(program *self, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Whether a call succeeded. A failure counts as wrong unless the faults are beyond surviving. */
bool succeeded(program *self, berth_status status);
/* The same for a call on a lease, which has nowhere else to go: any injected fault may fail it. */
bool lease_call_succeeded(program *self, berth_status status);
void compare_block(program *self, const window *expected, const berth_block *actual);

/* operands.c */
int64_t draw_side(program *self);
double draw_value(program *self);
double *model_cell(const window *operand, int64_t row, int64_t col);
double block_get(const berth_block *block, int64_t row, int64_t col);
void block_set(const berth_block *block, int64_t row, int64_t col, double value);
/* From the first element to the last. */
uint64_t block_span_bytes(const berth_block *block);
/* A window's shape, type and layout, for memory that berth is about to lend. */
berth_block window_block(const window *operand);
window whole_window(slot *owner);
void slot_fill(program *self, slot *empty, int64_t rows, int64_t cols);
/* Compares the matrix with its model, if `check`, and empties the slot. */
void slot_empty(program *self, slot *full, bool check);
const window *pick_input(program *self, int64_t rows, int64_t cols);
const window *pick_output(program *self, int64_t rows, int64_t cols);
void close_windows(program *self);

/* operations.c and accesses.c */
typedef struct step_kind {
    const char *name;
    void (*run)(program *self);
} step_kind;
const step_kind *draw_operation(program *self);
const step_kind *draw_access(program *self);
berth_flags draw_flags(program *self);
void check_window(program *self, const window *operand);
/* Each makes one call, and draws what its arguments leave open. */
void multiply(program *self, const window *c, const window *a, bool flip_a, const window *b,
              bool flip_b, berth_flags flags);
void reduce_somehow(program *self, const window *out, const window *a, berth_flags flags);
void map_somehow(program *self, const window *out, const window *a, const window *b,
                 berth_flags flags);
const window *pick_reduced(program *self, const window *a);

/* fusable.c */
void step_pass(program *self);
void step_gradient(program *self);

#endif
