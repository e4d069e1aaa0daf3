/* When each place would finish one task, given the state of things as its turn comes. */
#pragma once

#include "plan/batch.h"
#include "plan/model.h"

/* Copies overlap with kernels once they fill two such tiles. Each copy wakes a team of threads, and
 * tiles of 4 MiB made a 2048^2 product half again as slow. */
#define PIPELINED_TILE_BYTES (16 * MIB)

/* A caller runs work up to this length itself. It is a few times the cost of handing work to a
 * worker and back. */
#define BRIEF_TASK_SECONDS 150e-6

#define CPU_TASK_SECONDS 1.5e-6 /* berth's own, which on a GPU is part of the launch */

enum { MAX_CANDIDATES = MAX_CONTEXTS + 2 };

typedef struct candidate {
    int place;
    place_set places; /* none if the task can go nowhere */
    bool streams;     /* its operands pass through, from the host and back */
    double transfer_seconds, queue_seconds, total_seconds;
    double return_seconds;    /* the part of the transfers that brings results back */
    double first_use_seconds; /* a part of the total */
    prediction compute;
    prediction end_to_end; /* all but the queue, if much comes from the host; else its key is 0 */
} candidate;

/* What the model has said of a task, which every plan asks again. All zeros is nothing yet. */
typedef struct task_times {
    prediction on_cpu, on_gpu;
    uint64_t gpu_id;
} task_times;

typedef struct operand_state {
    uint64_t bytes;
    place_set places; /* where what it reads is; none if it reads nothing */
    bool writes, wanted_on_host;
} operand_state;

/* A task's turn. Times count from now. */
typedef struct task_turn {
    const machine *hardware;
    const cost_model *model;
    double cpu_free_seconds;
    double caller_free_seconds; /* one thread launches the GPU's work and runs the brief tasks */
    gpu_state gpus[MAX_CONTEXTS];

    const plan_task *task;
    task_times *times;
    double ready_seconds; /* until its inputs exist */
    operand_state operands[BERTH_MAX_OPERANDS];
} task_turn;

/* Lists a candidate for each of `places`, and one for the contexts together if they can share the
 * work. Returns the best; NULL if there is no place. */
const candidate *weigh_places(const task_turn *now, place_set places, candidate *each, int *count);

/* The time to bring contents from where they are to a place. */
double move_seconds(const machine *hardware, const cost_model *model, uint64_t bytes,
                    place_set from, int to);
