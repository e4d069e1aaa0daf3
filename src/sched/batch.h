/* The batch. A call's claims join their queues at once, which keeps call order, but the task cannot
 * become ready until its batch closes and is placed. Everything here needs the store's lock. */
#pragma once

#include "sched/scheduler.h"

/* Makes a pending copy of a task, in the batch. NULL if there is no memory. */
pending_task *batch_add(scheduler *self, const task *given, const placement *placed);

/* Takes out a task that is being dropped. */
void batch_remove(scheduler *self, pending_task *dropped);

/* Fuses and places the batch, and lets it go. The calling thread then runs the brief ones of its
 * own tasks, which spares them two changes of thread. */
void batch_close_unlocks(scheduler *self);

/* The same, for a hold, which joins its queue after the batch's tasks. */
void batch_close_before_unlocks(scheduler *self, hold *joining);

/* The same, but the workers get every task. */
void batch_hand_over_unlocks(scheduler *self);

/* Whether a ready task is better run by its caller than by a worker. */
bool task_is_brief(const pending_task *ready);
