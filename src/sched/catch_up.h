/* For calls that are not waits, but whose callers count on earlier calls having had their effect.
 * Each takes the store's lock if it needs it. */
#pragma once

#include "sched/scheduler.h"

/* Closes the batch. */
void catch_up_with_batch(scheduler *self);

/* These also let brief tasks run or be launched. A child expects their results, and a lease must
 * not overtake them and then wait for them. */
void catch_up_for_fork(scheduler *self);
void catch_up_for_lease(void *owner, bool may_wait, int64_t timeout_ms);

/* Waits until no rehearsal holds a lease. */
void catch_up_with_rehearsal(scheduler *self);
