/* The executor: runs a placed task whose turn it is, and again elsewhere if a GPU fails it.
 * Everything here needs the store's lock. */
#pragma once

#include "exec/execution.h"

/* Fails if something that the task needs is marked; or is lost, and then sets `out->lost`. */
berth_status check_old_contents(const task *part, outcome *out);

/* Lets the outputs that a task is about to write whole have host memory that is not cleared. */
void note_overwriting(const task *begun);

/* If it fails and sets `out->lost` or `out->awaits_turn`, it may be called again, and goes on from
 * where it was. */
berth_status execute_unlocks(executor *self, execution *run, outcome *out);

/* Launches a task on its GPU if that needs no waiting. False if it is left for a worker. */
bool execute_without_waiting_unlocks(executor *self, execution *run, berth_status *status);

/* Moves a task that a GPU has failed: to the CPU, or if it is forced, to a context that has not
 * failed it yet. False if there is nowhere. */
bool execution_retry_unlocks(executor *self, execution *failed);

/* Comes after the last try. Names the task in the message of a failure, and tells the operation. */
berth_status execution_end_unlocks(execution *ended, berth_status status);
