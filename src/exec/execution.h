/* What the executor's files share. */
#pragma once

#include "place/timer.h"
#include "task/job.h"

enum { MAX_REHEARSED = 8 };

/* See rehearsal.h. The store's lock guards it, but while it is running only its thread uses the
 * last three. */
typedef struct rehearsal {
    bool has_thread;
    atomic_bool is_running; /* may be read without the lock */
    pthread_t thread;
    context *context;
    int task_count;
    task tasks[MAX_REHEARSED];
} rehearsal;

typedef struct executor {
    placer *placer;
    cpu_lane cpu;
    rehearsal rehearsal;
} executor;

/* A placed task, and how far it has got. */
typedef struct execution {
    place_set worker_place; /* whose worker runs it, even after a retry has moved it elsewhere */
    bool recomputes;        /* it runs again a task whose result was lost */
    bool is_early;          /* it overtakes other tasks, and so must not keep them from a lease */
    uint64_t
        streaming_bytes; /* unless 0, it is to keep nothing on its GPU, and use only this much */
    bool was_split, was_shared;
    bool has_written; /* some tile has reached the host, or some band has run */
    unsigned spared;  /* a bit for each claim that got its result, although the task failed */
    int spared_calls;
    int failures;
    place_set failed_places;
    box *tiles_left; /* NULL, unless an attempt failed after some tiles had reached the host */
    int64_t left_count;
    fence launched; /* the end of its work on a GPU; zeros if it ran on the CPU */
    timer *timer;
    placement placement;
    task task;
} execution;

/* What running a task tells the scheduler, beside a status. */
typedef struct outcome {
    matrix_data *lost; /* NULL, or an input that has to be recovered before the task can go on */
    bool awaits_turn; /* it is early and has no lease, so it is to go on once its claims are granted
                       */
    berth_solve_report report;
} outcome;
