/* Tasks in flight: launched on a GPU, and not yet seen to have ended. Nobody waits for one in order
 * to retire it; it goes when its fence is found to have passed. All but in_flight_close need the
 * store's lock. */
#pragma once

#include "sched/scheduler.h"

/* While a launched task still has its claims: keeps what it would take to run it again. */
void in_flight_prepare(scheduler *self, pending_task *launched);

/* Once it is no longer pending. */
void in_flight_add_unlocks(scheduler *self, pending_task *launched);

/* Retires the tasks that have ended, without waiting for any. */
void in_flight_retire_unlocks(scheduler *self);

/* Waits for those now in flight, then retires them. */
berth_status in_flight_await_unlocks(scheduler *self);

/* Frees those that are left on lost contexts, and the spares. */
void in_flight_close(scheduler *self);
