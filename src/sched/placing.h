/* When tasks are placed: with their batch as it closes, and with what is left of it if that plan
 * has grown old by their turn. All but find_least_bytes need the store's lock. */
#pragma once

#include "sched/scheduler.h"

/* Finds how small a task can be cut. False if it is too small for that to matter. */
bool find_least_bytes(const task *given, placement *placed);

/* Plans all the tasks of a member's batch whose places are not final. */
void place_with_batch(scheduler *self, pending_task *member);

/* Makes a ready task's place final, if it can be without waiting. */
void place_ready_task(scheduler *self, pending_task *ready);

/* The last word before a task runs. It may start the GPUs, and fails if there is no place. */
berth_status place_finally_unlocks(scheduler *self, pending_task *ready);
