/* BERTH_EXPLAIN, and decisions as the public API gives them. */
#ifndef BERTH_PLACE_EXPLAIN_H
#define BERTH_PLACE_EXPLAIN_H

#include "place/placer.h"

/* Plans the task, and keeps the plan for the calling thread to read. Takes the lock. */
berth_status explain_task(placer *self, const task *imagined, const placement *placed);

berth_status give_decision(berth_decision *out, const decision *made, int candidate_count);

#endif
