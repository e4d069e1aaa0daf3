/* How the engine's threads wait, and are told when a wait could never end.
 * Everything here needs the store's lock. */
#ifndef BERTH_SCHED_WAIT_H
#define BERTH_SCHED_WAIT_H

#include "sched/task.h"

typedef struct goal {
    enum { AWAIT_HOLD, AWAIT_OUTCOME, AWAIT_TASKS, AWAIT_PENDING } kind;
    hold *hold;        /* is granted */
    outcome *outcome;  /* is filled in */
    uint64_t sequence; /* every task up to this one is launched */
    int pending_count; /* fewer tasks than this are pending */
} goal;

typedef struct waiter {
    const goal *goal;
    uint64_t thread;
    bool has_deadline;
    uint64_t visit;
    atomic_bool woken;
    pthread_cond_t wake;
    struct waiter *prev, *next;
} waiter;

/* Lets go of the lock until the goal is reached. */
berth_status scheduler_wait(scheduler *self, const goal *wanted, int64_t deadline_ns);

/* Wakes the waiters whose goals are reached. */
void scheduler_wake(scheduler *self);

/* Whether the goal of `me`, the calling thread, depends on a matrix or a lease that it holds. */
bool wait_is_deadlocked(scheduler *self, waiter *me, bool holds_lease);

#endif
