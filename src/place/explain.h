/* BERTH_EXPLAIN, and decisions as the public API gives them. */
#pragma once

#include "place/placer.h"

/* Plans the task by itself, and keeps the plan for the calling thread to read. Takes the lock. */
berth_status explain_task(placer *self, task *imagined, placement *placed);

berth_status give_decision(berth_decision *out, const decision *made, int candidate_count);
