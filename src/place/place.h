/* Choosing a task's place, and keeping account of what has been placed. Everything here but
 * place_restrict needs the store's lock. */
#pragma once

#include "place/placer.h"

/* Begins a placement: checks the task's flags, works out where it may go, and starts the GPUs if
 * it needs to know of them. */
berth_status place_restrict(placer *self, const task *given, placement *out);

/* Makes the decision, unless there is one. If this fails, the place is left as the CPU. */
berth_status place_task(placer *self, const task *ready, placement *placed);

/* The decision for work that is too small to weigh. */
decision place_small_work(const placer *self, int place, plan_reason restriction, uint64_t bytes);

/* The last word before a task runs. It may start the GPUs, or move the task to one. */
berth_status place_settle_unlocks(placer *self, const task *ready, placement *placed);

/* Takes a task's predicted time off its place's queue. */
void place_unbook(placer *self, const task *owner, placement *placed);

/* Notes when a task that has been launched on a GPU is expected to end. */
void place_note_launch(placer *self, const task *owner, const placement *placed, fence launched);

/* Notes a use of some data in a place. Its rent is the time lost so far by not moving it. After a
 * write the old contents can no longer be moved, so the rent starts anew. */
static inline void place_note_use(data_history *history, int place, bool writes) {
    if (writes) history->rent_seconds[TOWARDS_GPU] = history->rent_seconds[TOWARDS_HOST] = 0;
    if (writes || history->planned)
        history->planned = place_bit(place) | (writes ? 0 : history->planned);
}
