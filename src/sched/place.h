/* Between the scheduler and the planner: describes the state of things, and acts on the plan.
 * Everything here needs the store's lock. */
#ifndef BERTH_SCHED_PLACE_H
#define BERTH_SCHED_PLACE_H

#include "sched/task.h"

/* Fills in the task's decision. */
berth_status place_task(scheduler *self, task *ready);

/* Moves a task that is placed on the CPU to a GPU, if what has been submitted since makes that
 * better. Its inputs pay no more rent. */
void place_reconsider(scheduler *self, task *placed);

/* Plans a task that will not run, and changes nothing. */
berth_status place_explain(scheduler *self, const task *imagined, plan *out);

/* Takes a task's predicted time off its place's queue. */
void place_unbook(scheduler *self, task *placed);

/* Why work that is too small to plan stays on the CPU. */
plan_reason too_small_reason(const scheduler *self);

/* Whether a claim's operands are better sent by themselves than their storage kept whole. */
bool claim_is_small_view(const task *owner, int claim, uint64_t *window_bytes);

#endif
