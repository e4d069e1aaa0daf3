/* When to take the second best course, so that a wrong belief about it does not last. */
#pragma once

#include "plan/course.h"

/* A rival within this factor may turn out the better. */
#define NEAR_RATIO 2.5

/* How many times the chosen one's own time a rival with this total takes. A long queue before both
 * does not make them close. */
static inline double rival_ratio(const course *chosen, double rival_seconds) {
    return (rival_seconds - chosen->queue_seconds) / (chosen->seconds - chosen->queue_seconds);
}

/* What running a step would measure. Only a task that is alone can be timed from end to end. */
static inline const prediction *step_subject(const planning *self, const candidate *step) {
    return step->end_to_end.key && self->batch->task_count == 1 ? &step->end_to_end
                                                                : &step->compute;
}

bool trial_is_due(const planning *self, const course *chosen, const course *rival);
