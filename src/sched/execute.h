/* The executor: runs a placed task whose claims are granted, and again elsewhere if a GPU fails it.
 * Everything here needs the store's lock, and lets go of it meanwhile. */
#ifndef BERTH_SCHED_EXECUTE_H
#define BERTH_SCHED_EXECUTE_H

#include "sched/task.h"

berth_status execute(scheduler *self, task *placed);

/* Launches a task on its GPU if that needs no waiting. False if it is left for a worker. */
bool execute_without_waiting(scheduler *self, task *placed, berth_status *status);

/* Computes a body's lost contents again, onto the host, if its producer's inputs still exist. */
berth_status recover(body *lost);

#endif
