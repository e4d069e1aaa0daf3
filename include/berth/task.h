/* The engine's own operations, which are ordered, placed and retried like the built-in ones. */
#ifndef BERTH_TASK_H
#define BERTH_TASK_H

#include <berth/types.h>

#define BERTH_MAX_OPERANDS 8

/* berth_operand and berth_block are passed in arrays and have no `size`: they are final. Other
 * kinds of operand will come through new members of berth_task. */
typedef struct berth_operand {
    berth_matrix *matrix;
    berth_access access;
} berth_operand;

/* An operand's memory in the place where the task runs. */
typedef struct berth_block {
    void *data;
    int64_t rows, cols, ld;
    berth_dtype dtype;
    berth_layout layout;
} berth_block;

/* Each gets a block for each operand, in order. It may call berth, but a call that would have to
 * wait returns BERTH_ERR_DEADLOCK. Only the elements of their operands order two tasks' functions.
 * The GPU function queues its work on the lease's stream and does not release the lease. If it
 * fails, the task may be run again elsewhere. fork and exit wait for a function that is running.
 * `return berth_fail(status, "why");` tells whoever waits for an output. */
typedef berth_status (*berth_cpu_fn)(const berth_block *blocks, void *workspace, void *user);
typedef berth_status (*berth_gpu_fn)(berth_lease *lease, const berth_block *blocks, void *workspace,
                                     void *user);

typedef struct berth_task {
    size_t size;
    const char *name; /* for messages, the trace and the cost model; copied */
    const berth_operand *operands;
    int operand_count;
    berth_cpu_fn cpu; /* either may be NULL, but not both */
    berth_gpu_fn gpu;
    /* NULL, or called once, on any thread, when neither function will be called again. It is not
     * called if berth_submit itself fails. */
    void (*done)(berth_status status, void *user);
    void *user;
    double flops;             /* an estimate; 0 if the task is bound by memory */
    uint64_t workspace_bytes; /* scratch memory in the place where it runs */
} berth_task;

/* Whether berth is running a CPU kernel, or one of a task's functions, on the calling thread. A
 * library that stands in for BLAS passes such a thread's calls straight on. */
BERTH_API int berth_in_operation(void);

/* Queues the task. It is never split, so on a GPU its operands and workspace must fit together. */
BERTH_API berth_status berth_submit(berth_runtime *runtime, const berth_task *task,
                                    berth_flags flags);

#endif
