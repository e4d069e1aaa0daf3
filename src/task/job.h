/* Jobs: one box of a task, in the place where it runs. */
#pragma once

#include "backend/cpu/cpu.h"
#include "task/task.h"

/* What an operation's `run` sees. */
struct job {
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
    /* Only for the job that leads a spread task: runs another task over the same places. Its
     * outputs end on the host. */
    berth_status (*spread)(const job *self, task *inner);
    struct leader *leader;
};

/* Sets all but the blocks, for the whole task, with no workspace. */
void job_begin(job *self, const task *owner, cpu_lane *cpu, berth_lease *lease,
               const int64_t *largest, berth_solve_report *report);

sizer context_sizer(context *place);

berth_status job_launch(const job *self, const kernel_call *call);

/* These take an output of either orientation. A block with no data is `scalar`. */
berth_status launch_map(const job *work, map_kind map, block out, block a, block b, double scalar);
berth_status launch_copy(const job *work, block out, block in);
berth_status launch_fill(const job *work, block out, double value);
berth_status launch_product(const job *work, block out, double alpha, block a, block b,
                            double beta);

/* Copy between the job's place and host memory. Reading waits for the kernels launched so far. */
berth_status job_read(const job *self, block host, block from);
berth_status job_write(const job *self, block to, block host);
