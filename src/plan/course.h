/* A course is one way to place a batch. Its time is found by going through the tasks in call order,
 * keeping track of where each value will be and when each place will be free. */
#pragma once

#include "plan/candidates.h"

/* A CPU task that waits for a GPU's result wakes a worker, which then wakes another. */
#define HANDOVER_SECONDS 40e-6

typedef struct course {
    plan_kind kind;
    double seconds;           /* from now until all its tasks have ended */
    double queue_seconds;     /* the part of that before the first begins */
    double first_use_seconds; /* and the part that would not be paid again */
    double settled_seconds;   /* the total with no first use, and the inputs where it wants them */
    int context;              /* the first that it uses; HOST if none */
    routine_set routines;     /* that this context has loaded by the end */
    candidate steps[MAX_BATCH];
} course;

/* Where a task may go. */
typedef struct freedom {
    place_set places;
    plan_reason reason; /* why that is only one kind of place; REASON_NONE if the task is free */
} freedom;

/* A batch that is being planned, and scratch space that the planner's files share. */
typedef struct planning {
    const machine *hardware;
    const cost_model *model;
    const batch *batch;
    freedom freedoms[MAX_BATCH];
    task_times times[MAX_BATCH];
    struct value_state {
        place_set places;
        band_places bands;
        double ready_seconds, free_seconds; /* when its writer ends, and its readers too */
        int readers[2];                     /* for refining: on the GPU, then on the host */
        double move_seconds;                /* for rent */
    } values[MAX_VALUES];
} planning;

/* Sends each task to the best of its `choices`. */
void course_follow(planning *self, const place_set *choices, course *out);

/* Every candidate for the batch's first task. Returns their count. */
int course_first_candidates(planning *self, candidate each[MAX_CANDIDATES]);

bool courses_differ(const planning *self, const course *a, const course *b);
