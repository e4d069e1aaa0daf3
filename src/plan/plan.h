/* The planner: a pure function from a batch and a described machine to a place and a reason for
 * each task. Its cost is linear in the batch. */
#pragma once

#include "plan/course.h"

#define TOO_SMALL_SECONDS 2e-6 /* half of a kernel launch */

/* What goes with a decision, for the moment when its task is taken up. */
typedef struct plan_notes {
    bool streams;            /* and so leaves its operands on the host */
    unsigned banded;         /* if it is spread, a bit for each operand that is cut */
    unsigned wanted_on_host; /* a bit for each operand whose result the host will read */
    /* The model's entries that the run would measure, and that it passes over; 0 for none. */
    uint64_t subject_key, rival_key;
    bool is_close; /* the rival may well be the better */
    struct {
        uint64_t key; /* 0 if its time from end to end would teach nothing */
        double formula_seconds, return_seconds;
    } end_to_end;
    int rent_direction;
    float rent_seconds[BERTH_MAX_OPERANDS]; /* to add to the account of each operand */
    float rent_shares[BERTH_MAX_OPERANDS];  /* with this part of what the batch bequeaths */
    float start_rent_seconds; /* to add to that of starting the GPUs, or of loading routines */
} plan_notes;

typedef struct verdict {
    decision decision; /* its reason is REASON_NONE if no place can take the task */
    plan_notes notes;
} verdict;

typedef struct plan {
    bool is_trial;
    int cold_context; /* HOST, or one that would be worth using if it had `missing_routines` */
    routine_set missing_routines;
    double loading_rent_seconds; /* what the account of starting must hold before they are loaded */
    verdict verdicts[MAX_BATCH];
} plan;

enum { MAX_COURSES = 5 };

/* The planner's scratch space, which needs no setting up. */
typedef struct planner {
    planning planning;
    place_set choices[MAX_BATCH];
    course courses[MAX_COURSES];
} planner;

void plan_batch(planner *scratch, const machine *hardware, const cost_model *model,
                const batch *planned, plan *out);

/* For work too small to be worth a prediction. */
static inline bool cpu_ends_within(const machine *hardware, double seconds, berth_dtype dtype,
                                   double flops, double bytes) {
    return flops < seconds * hardware->cpu.unit_flops[dtype == BERTH_F32] &&
           bytes < seconds * hardware->cpu.unit_bandwidth;
}
