/* The scheduler: takes tasks, places each when its turn comes, and sees that it is run.
 * Its state is guarded by the store's lock. */
#ifndef BERTH_SCHED_SCHEDULER_H
#define BERTH_SCHED_SCHEDULER_H

#include "base/spin.h"
#include "sched/report.h"
#include "sched/task.h"
#include "sched/workers.h"

struct scheduler {
    store store;
    berth_pool *pool;
    const berth_config *config;
    cpu_lane cpu;
    bool has_short_way; /* no option needs to see the tiniest work as tasks */

    body *bodies;
    int64_t handle_count;
    hold *holds;
    task *pending; /* submitted and not yet launched, in call order */
    int pending_count;
    struct {
        int64_t count;
        uint64_t bytes;
    } temporaries;
    uint64_t last_sequence, last_visit;
    struct waiter *waiters;
    crew crews[HOST + 1];
    task *spare_tasks;
    int spare_count;

    task *flights[MAX_CONTEXTS][MAX_LANES]; /* launched and not yet seen to have ended */
    timer *spare_timers[MAX_CONTEXTS];
    int64_t lane_free_ns[MAX_CONTEXTS][MAX_LANES]; /* when the last timed task ended */

    machine machine;
    cost_model model;
    bool calibrating;
    double booked_seconds[HOST + 1];     /* predicted, of tasks placed and not yet launched */
    int64_t busy_until_ns[MAX_CONTEXTS]; /* predicted, of those launched */
    int booked_count;
    uint64_t last_booking;

    double start_rent_seconds;
    bool has_starter;
    pthread_t starter;

    ledger ledger;
};

static inline void scheduler_lock(scheduler *self) { spin_to_lock(&self->store.lock); }
static inline void scheduler_unlock(scheduler *self) { pthread_mutex_unlock(&self->store.lock); }

/* These take the lock themselves. */

void scheduler_init(scheduler *self, berth_pool *pool, const blas_table *blas);

/* Waits for the tasks submitted so far to end. */
berth_status scheduler_drain(scheduler *self);

/* For a scheduler that is drained and has no handles. */
void scheduler_close(scheduler *self);

/* Checks the flags, then queues a copy of the task, or runs it at once if it is small. With an
 * outcome, waits until it is launched or has failed. */
berth_status scheduler_submit(scheduler *self, task *given);

/* Checks the flags of an operation that turns out to have nothing to do. */
berth_status scheduler_submit_nothing(scheduler *self, const char *name, berth_flags flags);

/* These need the lock. */

/* Places a task whose claims are all granted, and hands it to a worker. */
void scheduler_dispatch(scheduler *self, task *ready);

/* Publishes how a task ended and gives up its claims. Waits. */
void scheduler_finish(scheduler *self, task *ended, berth_status status);

/* The same for a task on the heap, which then goes into flight or is recycled. */
void scheduler_finish_and_keep(scheduler *self, task *ended, berth_status status);

void scheduler_recycle(scheduler *self, task *spent);

/* In a forked child: fails what was unfinished, and forgets the other threads. */
void scheduler_reset_after_fork(scheduler *self);

#endif
