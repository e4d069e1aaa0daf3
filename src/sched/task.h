/* Operations, tasks and jobs: a kind of work, one call of it, and one box of that call.
 *
 * A task spans three axes, and each side of each operand runs along one of them or none. The
 * splitter cuts the axes into boxes. Along an axis that no output has, boxes are folded, in index
 * order. */
#ifndef BERTH_SCHED_TASK_H
#define BERTH_SCHED_TASK_H

#include "backend/cpu/cpu.h"
#include "sched/order.h"

typedef enum axis { AXIS_M, AXIS_N, AXIS_K, AXIS_COUNT, AXIS_NONE = AXIS_COUNT } axis;
enum { CUT_M = 1 << AXIS_M, CUT_N = 1 << AXIS_N, CUT_K = 1 << AXIS_K };

typedef struct box {
    int64_t offset[AXIS_COUNT], size[AXIS_COUNT];
} box;

typedef struct operand {
    window window;
    berth_access access;
    axis row_axis, col_axis;
    int claim; /* its body's, among the task's */
} operand;

/* Answers how much workspace a kernel needs in some place. */
typedef struct sizer {
    uint64_t (*workspace)(void *device, const kernel_call *call);
    void *device;
} sizer;

/* What an operation's `run` sees. */
typedef struct job {
    const task *task;
    box box;
    const int64_t *largest;   /* the size of the largest box, which the workspace was sized for */
    int64_t folded;           /* how much of the folded axes earlier boxes of this fold covered */
    bool *wants_another_pass; /* set in the last of several boxes, runs the fold again */
    int pass;                 /* how many times it has been */
    bool last;                /* whether this box ends the fold */
    block blocks[BERTH_MAX_OPERANDS];
    void *workspace; /* keeps its contents through a fold */
    uint64_t workspace_bytes;
    sizer sizer;
    berth_solve_report *report;
    berth_lease *lease; /* NULL on the CPU */
    cpu_lane *cpu;
} job;

/* Sets all but the blocks, for the whole task, with no workspace. */
void job_begin(job *self, task *owner, cpu_lane *cpu, berth_lease *lease, const int64_t *largest);

sizer context_sizer(context *place);

berth_status job_launch(const job *self, const kernel_call *call);

/* Copy between the job's place and host memory. Reading waits for the kernels launched so far. */
berth_status job_read(const job *self, block host, block from);
berth_status job_write(const job *self, block to, block host);

typedef struct operation {
    const char *name; /* unless a task has its own */
    unsigned cut_axes;
    bool in_place;       /* an input may be the very same window as the output */
    bool all_or_nothing; /* if `run` fails, the output is as it was */
    bool waits;          /* on a GPU, `run` waits for its own kernels */
    bool foreign;        /* `run` calls the engine's code: never inline, and never after the end */
    bool is_hint;        /* only moves its operand, and is never retried */
    /* Fills in family, variant, flops and launches. It may correct bytes. */
    void (*estimate)(const task *self, estimate *out);
    /* For boxes up to `size`; NULL if there is none. */
    uint64_t (*workspace)(const task *self, const int64_t size[AXIS_COUNT], sizer place);
    berth_status (*run)(const job *work);
    /* NULL, or called once with no lock held, before the task's operands are given up. */
    void (*end)(const task *self, berth_status status);
} operation;

typedef struct map_formula {
    map_kind kind;
    double scalar;
    int scalar_input; /* which input the scalar stands for; -1 if none */
} map_formula;

typedef union task_arguments {
    struct {
        double alpha, beta;
        kernel_triangle triangle;
    } product;
    map_formula map;
    struct {
        berth_reduction kind;
        berth_axis axis;
    } reduce;
    struct {
        bool reports, only_qr;
        int64_t original_rows; /* 0 unless the problem is a reduced one */
    } solve;
    berth_task foreign;
} task_arguments;

/* Where a caller that waits for its task is told how it ended. */
typedef struct outcome {
    task *task; /* NULL once it has */
    berth_status status;
    char message[256];
    berth_solve_report report;
} outcome;

typedef struct timer timer;

/* What it takes to learn from a task's trip. The key is 0 if there is nothing to learn. */
typedef struct trip_note {
    uint64_t key, booking;
    double formula_seconds, return_seconds;
} trip_note;

struct task {
    party party;

    /* Set by task_begin, task_add and the operation. */
    const operation *operation;
    const char *name;
    berth_flags flags;
    int64_t extent[AXIS_COUNT];
    int64_t origin[AXIS_COUNT]; /* of this part, in the task that it was cut from */
    task_arguments arguments;
    place_set allowed;
    int operand_count, claim_count;
    outcome *outcome;
    bool uncounted; /* it is no call of the user's */

    /* Set by the scheduler. */
    plan_reason restriction;
    estimate work;
    uint64_t estimate_bytes, least_bytes;
    decision decision;
    trip_note trip;
    bool timed;
    bool booked; /* its predicted time is in a queue's */
    bool was_split, was_shared;
    bool stands_in; /* it runs in place of one whose result was lost */
    int failures;
    place_set failed_places;
    place_set crew; /* whose worker runs it, even after a retry has moved it elsewhere */
    uint64_t sequence;
    int64_t overdue_ns; /* from then on it holds no other work back; 0 until it has held any */
    berth_solve_report report;
    fence launched;
    timer *timer;
    task *prev, *next; /* among the pending, and then among those in flight */
    task *next_in_crew;

    char own_name[FAMILY_CAPACITY];
    operand operands[BERTH_MAX_OPERANDS];
    claim claims[BERTH_MAX_OPERANDS];
};

/* Starts a task with no operands. The arrays are left untouched, to keep small calls cheap. */
void task_begin(task *self, const operation *kind, berth_flags flags, int64_t m, int64_t n,
                int64_t k);

/* Adds an operand. Outputs come first. */
void task_add(task *self, window view, berth_access access, axis row_axis, axis col_axis);

/* Works out the claims and the estimate. */
void task_prepare(task *self);

void task_copy(task *to, const task *from);

/* A task for one box, which runs under the claims of `from`. */
void task_narrow(task *to, const task *from, const box *part);

static inline box task_whole(const task *self) {
    return (box){{0, 0, 0}, {self->extent[0], self->extent[1], self->extent[2]}};
}

uint64_t task_workspace(const task *self, const int64_t size[AXIS_COUNT], sizer place);

/* The axes that some output runs along. */
unsigned task_kept_axes(const task *self);

/* The part of an operand that a box uses. */
window operand_part(const operand *self, const box *part);

#endif
