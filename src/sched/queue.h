/* A worker queue's order, and the sleeping and waking of its workers. Needs the store's lock. */
#pragma once

#include "sched/scheduler.h"

void queue_insert(worker_queue *self, pending_task *ready);
void queue_remove(worker_queue *self, pending_task *taken);

/* For a worker that is looking: waits for the oldest task that may start. NULL once it is ending.
 */
pending_task *queue_take_unlocks(worker_queue *self);

/* Wakes a worker if there are more tasks than workers looking for one. False if none was asleep. */
bool queue_call_worker(worker_queue *self);
