/* The state of things, put as the planner wants it. Needs the store's lock. */
#pragma once

#include "place/placer.h"

void placer_init(placer *self, store *owner);

/* Fills in the placer's `described`, and brings its `machine` up to date. The members are in call
 * order, and their claims need not have joined their queues. */
void describe_batch(placer *self, const batch_member *members, int count, int64_t now_ns);

/* Notes that a context's libraries have loaded these routines. */
void note_routines_loaded(const placer *self, int index, routine_set routines);
