/* Which tasks are timed for the cost model, and what it is told of them. Needs the store's lock. */
#ifndef BERTH_SCHED_LESSONS_H
#define BERTH_SCHED_LESSONS_H

#include "sched/task.h"

/* Whether measurements go into the model. */
bool scheduler_learns(const scheduler *self);

/* Counts the run of a task that is about to be booked, and says whether to time it. */
bool lessons_plan(scheduler *self, task *placed, const plan *made);

/* From a task whose timer has been read. */
void lessons_take_from_gpu(scheduler *self, const task *ended);

#endif
