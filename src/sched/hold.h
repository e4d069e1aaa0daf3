/* A thread's own turn with some data. Everything here needs the store's lock. */
#pragma once

#include "sched/scheduler.h"

/* Joins the data's queue for the calling thread, and waits for its turn. `self` has its claim's
 * data and whether it writes. A hold `on_host` keeps other such holds only out of its `part`, so
 * with an empty part it only waits for tasks. On failure it has left the queue again. */
berth_status hold_begin_unlocks(hold *self, bool on_host, int64_t deadline_ns);
void hold_end_unlocks(hold *self);

/* The same for a hold that outlives the call, and so is on the heap. */
berth_status hold_open_unlocks(window view, berth_access access, bool on_host, hold **out);
void hold_close_unlocks(hold *self);
