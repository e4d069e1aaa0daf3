/* Replacing the calls of the open batch by fewer tasks. Everything here needs the store's lock. */
#pragma once

#include "sched/scheduler.h"

/* For a batch whose claims are still the last in their queues. Returns the calls that were
 * replaced, which have left those queues and are still to be released. */
pending_task *fuse_open_batch(scheduler *self);

/* Whether the batch is nearly full, and its last calls have left no large result with a handle. It
 * is then better closed before the next call than in the middle of the next chain. */
bool batch_is_at_seam(const scheduler *self);
