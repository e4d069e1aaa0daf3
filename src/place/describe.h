/* The state of things, put as the planner wants it. Needs the store's lock. */
#pragma once

#include "place/placer.h"

void placer_init(placer *self, store *owner);

/* Also brings the description of the machine up to date. */
void describe_task(placer *self, const task *owner, const placement *placed, plan_request *out);

/* The places that have all that the task reads. */
place_set places_of_inputs(const placer *self, const task *owner);

/* Whether a claim's operands are better sent by themselves than their storage kept whole. */
bool claim_is_small_view(const placer *self, const task *owner, int claim, uint64_t *window_bytes);
