/* Worker threads. Each place has its own crew, so that waiting for one place never stalls another.
 * Threads start as work needs them. Everything here but crews_close needs the store's lock. */
#ifndef BERTH_SCHED_WORKERS_H
#define BERTH_SCHED_WORKERS_H

#include "sched/task.h"

enum { MAX_WORKERS = 64 };

typedef struct crew {
    scheduler *scheduler;
    task *first, *last; /* in call order */
    atomic_int queued;
    int size;
    int looking;  /* awake, and about to look at the queue */
    int sleeping; /* less those that have been called */
    int calls;    /* wake-ups not yet answered */
    bool ending;
    pthread_cond_t called;
    pthread_t threads[MAX_WORKERS];
} crew;

void crews_init(scheduler *self);
void crews_close(scheduler *self);

/* Sees that the CPU has a worker. It can then stand in for any that cannot be started. */
berth_status crews_ensure_one(scheduler *self);

/* Queues a task for the crew of its place. */
void crews_push(scheduler *self, task *ready);

#endif
