/* Where a task goes, and why. */
#pragma once

#include "plan/machine.h"

#define GPU_START_SECONDS 0.45 /* the driver, cuBLAS and cuSOLVER */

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
    REASON_NOT_LOADED, /* a GPU would be faster, but for a first use */
    REASON_NOT_WORTH_STARTING,
    REASON_NOT_STARTED,
    REASON_START_PAYS, /* start the GPUs, then plan again */
    REASON_RETRY
} plan_reason;

/* Where a plan puts the tasks that are free to go anywhere. */
typedef enum plan_kind { PLAN_CPU, PLAN_GPU, PLAN_MIXED, PLAN_KINDS } plan_kind;

/* Why a task is cut into bands, each of which runs in a place of its own. */
typedef enum spreading { SPREAD_NOT, SPREAD_TO_FIT, SPREAD_AS_IT_LIES } spreading;

/* How much of some work each place has. */
typedef struct shares {
    float of[HOST + 1];
} shares;

typedef struct batch_facts {
    uint64_t number; /* from 1; 0 for work that took the short cut, or was only explained */
    int size, dropped;
    int task_count; /* that its calls were fused into */
    int fused_with; /* how many other calls are in this one's kernel */
} batch_facts;

typedef struct decision {
    plan_reason reason;
    int place;        /* HOST or a context */
    place_set places; /* with the contexts that share the work */
    uint64_t estimate_bytes, budget_bytes;
    double seconds;          /* from its planning until it ends */
    double transfer_seconds; /* parts of that */
    double compute_seconds;
    int together;                   /* how many tasks were planned with it, itself included */
    plan_kind kind;                 /* of their plan */
    float plan_seconds[PLAN_KINDS]; /* the best total of each kind; 0 if none was weighed */
    batch_facts batch;
    spreading spreading;
    bool streams_rest; /* what the contexts cannot keep; if not, the CPU takes that */
    float cpu_share;   /* if it is spread */
} decision;

static inline double decision_own_seconds(const decision *made) {
    return made->transfer_seconds + made->compute_seconds;
}

/* For work that is not spread. Contexts that pull tiles are taken to pull as many each. */
static inline shares equal_shares(place_set places) {
    shares made = {0};
    FOR_EACH_PLACE(place, places) made.of[place] = 1.0F / (float)__builtin_popcountll(places);
    return made;
}

void decision_text(const decision *made, char *text, size_t capacity);

/* The totals of the plans that were weighed, as in "CPU 1.2 ms, GPU 310 us"; "" if none was. */
void plan_totals_text(const decision *made, char *text, size_t capacity);
