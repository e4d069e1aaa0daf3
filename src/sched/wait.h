/* How the engine's threads wait, and are told when a wait could never end.
 * Everything here needs the store's lock. */
#pragma once

#include "base/status.h"
#include "sched/scheduler.h"

/* Where a caller that waits for its task is told how it ended. */
typedef struct reply {
    struct pending_task *awaited; /* NULL once it has ended */
    saved_status result;
    berth_solve_report *report;
} reply;

typedef struct goal {
    enum { AWAIT_HOLD, AWAIT_REPLY, AWAIT_TASKS, AWAIT_PENDING } kind;
    hold *hold;        /* is granted */
    reply *reply;      /* is filled in */
    uint64_t sequence; /* every task up to this one is launched */
    int pending_count; /* fewer tasks than this are pending, or the time is up */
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

berth_status wait_for_unlocks(scheduler *self, const goal *wanted, int64_t deadline_ns);

/* Wakes the waiters whose goals are reached. */
void wake_waiters(scheduler *self);

/* Whether the goal of `me`, the calling thread, depends on a matrix or a lease that it holds. */
bool wait_is_deadlocked(scheduler *self, waiter *me, bool holds_lease);

/* For each waiter that depends only on queued tasks, marks the oldest of those as awaited. */
void mark_awaited_tasks(scheduler *self);
