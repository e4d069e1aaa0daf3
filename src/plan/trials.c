#include "plan/trials.h"

#include <math.h>

#define FAR_RATIO 8.0
#define TRIALS_SHARE 0.025 /* of the time, at most, is lost to trials of a known rival */
enum {
    RUNS_TO_KNOW = 3,
    RUNS_A_TRIAL = 2, /* one to wake its threads and fill its caches, and one to measure */
    LEAST_RUNS_BETWEEN = 8
};

/* The candidate's total, if its subject took `ratio` times what the formula says. */
static double total_at(const candidate *self, double ratio) {
    const prediction *subject = candidate_subject(self);
    return self->total_seconds - subject->seconds + ratio * subject->formula_seconds;
}

bool trial_is_due(const candidate *chosen, const candidate *rival) {
    const model_entry *own = candidate_subject(chosen)->entry;
    const model_entry *other = candidate_subject(rival)->entry;
    if (rival->places != place_bit(rival->place) || !own || own->runs < RUNS_TO_KNOW) return false;
    double ratio = rival_ratio(chosen, rival->total_seconds);
    if (!other) return ratio < NEAR_RATIO;
    if (other->runs < RUNS_TO_KNOW && ratio < NEAR_RATIO) return true;
    /* A stall may have made it look far, so what the formula says counts too. */
    if (fmin(ratio, rival_ratio(chosen, total_at(rival, 1))) >= FAR_RATIO) return false;
    /* One good sample cannot move a median, so a rival goes on for as long as it wins by surprise.
     */
    bool has_won = other->news > 0 && other->news < other->ratio &&
                   total_at(rival, other->news) < chosen->total_seconds;
    return other->warming || has_won ||
           other->passed_over >= LEAST_RUNS_BETWEEN + RUNS_A_TRIAL * (ratio - 1) / TRIALS_SHARE;
}
