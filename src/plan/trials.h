/* When to run the second best candidate, so that a wrong belief about it does not last. */
#pragma once

#include "plan/plan.h"

/* A rival within this factor may turn out the better. */
#define NEAR_RATIO 2.5

/* How many times the chosen one's own time a rival with this total takes. A long queue before both
 * does not make them close. */
static inline double rival_ratio(const candidate *chosen, double rival_seconds) {
    return (rival_seconds - chosen->queue_seconds) /
           (chosen->total_seconds - chosen->queue_seconds);
}

bool trial_is_due(const candidate *chosen, const candidate *rival);
