/* Dropping work whose result nobody can read, whether it is in the batch or already queued. */
#pragma once

#include "sched/scheduler.h"

/* For data whose last handle has gone: drops the tasks that write it after its last reader, and
 * then those that only they needed. Needs the store's lock. */
void drop_unread_unlocks(matrix_data *data);
