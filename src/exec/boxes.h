/* The splitter's second half: streams a task's boxes through a leased lane. It takes no lock on the
 * store: the host's memory and the pieces are ready before it starts. */
#pragma once

#include "exec/execution.h"
#include "exec/tiling.h"

/* One attempt at a task, shared by the contexts that pull its tiles. */
typedef struct progress {
    tiling tiling;
    _Atomic int64_t next_turn;
    bool *committed; /* which tiles have reached the host; NULL if the outputs stay resident */
    _Atomic int64_t committed_count;
    atomic_bool failed;
    bool has_lease; /* or had one */
} progress;

typedef struct box_run {
    executor *executor;
    const task *task;
    berth_solve_report *report;
    progress *progress;
    berth_lease *lease;
    timer *timer; /* NULL if the run is not timed */
    bool brief;   /* its work ends almost at once */
    /* For each claim that does not pass through scratch; and the ticks of all lanes that come
     * first. */
    piece *pieces[BERTH_MAX_OPERANDS];
    uint64_t after[MAX_LANES];

    /* The results. */
    bool ran;   /* the operation was run on at least one box */
    fence done; /* after all that was queued, even on failure */
} box_run;

/* Pulls tiles until none is left. */
berth_status run_boxes(box_run *run);

/* The same, with each of `contexts` pulling tiles too, if it has a lane free. */
berth_status run_boxes_shared(box_run *self, place_set contexts);
