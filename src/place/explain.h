/* BERTH_EXPLAIN, and decisions as the public API gives them. */
#pragma once

#include "place/placer.h"

/* Plans the task by itself, and keeps the plan for the calling thread to read. Takes the lock. */
berth_status explain_task(placer *self, task *imagined, placement *placed);

/* `dealt` counts only if the work is spread. */
berth_status give_decision(berth_decision *out, const decision *made, shares dealt,
                           int candidate_count);
