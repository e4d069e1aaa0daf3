/* The memory of pending tasks, and their way into the batch. Needs the store's lock. */
#pragma once

#include "sched/scheduler.h"

/* One that is zeros up to its placement. NULL if there is no memory. */
pending_task *blank_task(scheduler *self);

/* Keeps the memory of a task that is neither pending nor in flight for the next one. */
void recycle_task(scheduler *self, pending_task *spent);

/* Makes a task the last of those that are pending, of the batch, and in its claims' queues. */
void enlist_task(scheduler *self, pending_task *added, uint64_t sequence);
