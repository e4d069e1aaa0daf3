/* The planner: a pure function from an operation and a machine to a place and a reason. */
#pragma once

#include "plan/model.h"

#define TOO_SMALL_SECONDS 2e-6 /* half of a kernel launch */
#define GPU_START_SECONDS 0.45 /* the driver, cuBLAS and cuSOLVER */

/* Copies overlap with kernels once they fill two such tiles. Each copy wakes a team of threads, and
 * tiles of 4 MiB made a 2048^2 product half again as slow. */
#define PIPELINED_TILE_BYTES (16 * MIB)

typedef enum plan_reason {
    REASON_NONE,
    REASON_FORCED_BY_FLAG,
    REASON_FORCED_BY_OPTION,
    REASON_ONLY_FUNCTION, /* the task has a function for one kind of place */
    REASON_NO_GPU,
    REASON_BELOW_BUDGET,
    REASON_NOT_BELOW_BUDGET,
    REASON_TOO_LARGE,
    REASON_TOO_SMALL,
    REASON_EARLIEST,
    REASON_MOVE_PAYS,
    REASON_TRIAL,
    REASON_NOT_WORTH_STARTING,
    REASON_NOT_STARTED,
    REASON_START_PAYS, /* start the GPUs, then plan again */
    REASON_RETRY
} plan_reason;

typedef struct decision {
    plan_reason reason;
    int place;        /* HOST or a context */
    place_set places; /* with the contexts that share the work */
    uint64_t estimate_bytes, budget_bytes;
    double seconds;          /* from now until it ends */
    double transfer_seconds; /* parts of that */
    double compute_seconds;
    bool pays_rent;       /* the rival would be better if the inputs were there */
    double rival_seconds; /* the best of the other kind of place; 0 if there is none */
} decision;

static inline double decision_own_seconds(const decision *made) {
    return made->transfer_seconds + made->compute_seconds;
}

enum { TOWARDS_GPU, TOWARDS_HOST };

/* One storage that an operation uses. */
typedef struct plan_operand {
    uint64_t bytes;   /* what a move would copy */
    place_set places; /* where the contents are */
    bool reads, writes;
    bool wanted_on_host;    /* what is written here is expected to be read on the host */
    double rent_seconds[2]; /* lost so far by not moving it, in each direction */
    int queued_reads;       /* by later operations that are already submitted */
} plan_operand;

typedef struct plan_request {
    estimate work;
    uint64_t estimate_bytes;
    uint64_t least_bytes; /* what a context must hold to run it, split as finely as it can be */
    bool shareable;
    place_set allowed;
    plan_reason restriction; /* why `allowed` has only one kind of place; else REASON_NONE */
    int policy;
    bool may_experiment;
    double ready_seconds; /* until the operations it depends on have ended */
    int operand_count;
    plan_operand operands[BERTH_MAX_OPERANDS];
} plan_request;

typedef struct candidate {
    int place;
    place_set places;
    double transfer_seconds, queue_seconds, total_seconds;
    double settled_seconds; /* the total, if the inputs were already there */
    double return_seconds;  /* the part of the transfers that brings results back */
    prediction compute;
    prediction end_to_end; /* all but the queue, if much comes from the host; else its key is 0 */
} candidate;

/* What running the candidate would measure. */
static inline const prediction *candidate_subject(const candidate *self) {
    return self->end_to_end.key ? &self->end_to_end : &self->compute;
}

typedef struct plan {
    decision decision;
    int candidate_count;
    candidate candidates[MAX_CONTEXTS + 2];
    const candidate *chosen, *rival; /* either may be NULL */
    /* What the caller adds to the operands' rents towards the rival, and to that of starting. */
    double rent_seconds[BERTH_MAX_OPERANDS], start_rent_seconds;
} plan;

/* Fails if the work may go only to GPUs and none can take it. */
berth_status plan_operation(const machine *hardware, const cost_model *model,
                            const plan_request *request, plan *out);

/* For work too small to be worth a prediction. */
static inline bool cpu_ends_within(const machine *hardware, double seconds, berth_dtype dtype,
                                   double flops, double bytes) {
    return flops < seconds * hardware->cpu.unit_flops[dtype == BERTH_F32] &&
           bytes < seconds * hardware->cpu.unit_bandwidth;
}

void decision_text(const decision *made, char *text, size_t capacity);
