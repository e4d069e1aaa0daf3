/* The placer stands between the scheduler and the planner. It keeps the description of the machine
 * and the cost model, and all of it is guarded by the store's lock. */
#pragma once

#include "plan/memo.h"
#include "task/task.h"

enum { MAX_SUMMARY_ROWS = 32, MAX_CAUSES = 32 };

/* What STATS reports at the end, and which fallbacks have been logged. */
typedef struct summary {
    struct summary_row {
        char name[FAMILY_CAPACITY];
        uint64_t counts[2]; /* on the CPU, then on GPUs */
        int64_t durations_ns[2];
    } rows[MAX_SUMMARY_ROWS];
    int row_count;
    uint64_t causes[MAX_CAUSES];
    int cause_count;
    bool logged;
} summary;

/* The work that is expected in each place. A task is booked from when it is ready until its launch.
 */
typedef struct bookings {
    double seconds[HOST + 1];
    int count;
    uint64_t last_number;
    int64_t busy_until_ns[MAX_CONTEXTS]; /* with the tasks that are launched */
} bookings;

typedef struct placer {
    store *store;
    berth_pool *pool;
    const berth_config *config;
    /* A task is placed by itself when it is submitted, and not with its batch. So the GPUs must be
     * known by then, and nothing that happens later may change its place or its cut. */
    bool in_call_order;
    bool learns;           /* from ordinary runs, and not only while calibrating */
    bool times_all;        /* the log, the trace or the summary wants every task's time */
    bool allows_short_cut; /* no option needs to see the tiniest work as tasks */
    bool calibrating;

    machine machine;
    cost_model model;
    bookings booked;
    double start_rent_seconds; /* lost so far by not starting the GPUs, or not loading routines */
    bool has_starter;
    pthread_t starter;

    struct timer *spare_timers[MAX_CONTEXTS];
    int64_t lane_free_ns[MAX_CONTEXTS][MAX_LANES]; /* when each lane's last timed task ended */
    summary summary;

    /* The batch that was planned last. These are large, and small batches touch little of them. */
    uint64_t last_description;
    plan_memo memo;
    batch described;
    planner planner;
    plan plan;
} placer;

/* The placer's part of a task. */
typedef struct placement {
    place_set allowed;
    plan_reason restriction; /* why `allowed` has only one kind of place; else REASON_NONE */
    uint64_t least_bytes; /* what a context must hold, if the task is cut as finely as it can be */
    decision decision;    /* its reason is REASON_NONE until the task is placed */
    plan_notes notes;
    int64_t expires_ns;      /* when the decision is to be made again, unless it is committed */
    place_set open_contexts; /* or if these have changed: those alive, and not the engine's */
    bool is_committed;
    bool timed;
    bool fixed_tiles; /* how it is cut must not depend on where its operands happen to be */
    uint64_t booking; /* its number while it is booked, and otherwise 0 */
} placement;

/* One of the tasks that are planned together. */
typedef struct batch_member {
    task *task;
    placement *placement;
} batch_member;
