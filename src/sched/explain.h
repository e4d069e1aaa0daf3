/* BERTH_EXPLAIN, and decisions as the public API gives them. */
#ifndef BERTH_SCHED_EXPLAIN_H
#define BERTH_SCHED_EXPLAIN_H

#include "sched/task.h"

/* Plans the task, and keeps the plan for the calling thread to read. Takes the lock. */
berth_status explain_task(scheduler *self, const task *imagined);

berth_status give_decision(berth_decision *out, const decision *made, int candidate_count);

#endif
