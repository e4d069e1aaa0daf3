#include "plan/trials.h"

#define FAR_RATIO 8.0
#define TRIALS_SHARE 0.025 /* of the time, at most, is lost to trials of a known rival */

/* What a trial costs besides its runs: to time them, plan anew and bring results back. */
#define TRIAL_SECONDS 100e-6

enum {
    RUNS_TO_KNOW = 3,
    RUNS_A_TRIAL = 2, /* one to wake its threads and fill its caches, and one to measure */
    LEAST_RUNS_BETWEEN = 8
};

/* The task whose history stands for that of both courses: the longest of those that one has on the
 * CPU and the other on one GPU. -1 if there is none. */
static int telling_task(const planning *self, const course *a, const course *b) {
    int found = -1;
    double longest = 0;
    for (int i = 0; i < self->batch->task_count; i++) {
        place_set places = a->steps[i].places ^ b->steps[i].places;
        double seconds = a->steps[i].compute.seconds + b->steps[i].compute.seconds;
        if (!(places & HOST_BIT) || !b->steps[i].compute.key || seconds <= longest) continue;
        found = i;
        longest = seconds;
    }
    return found;
}

static int count_repeats(const planning *self, const course *rival, const prediction *subject) {
    int count = 0;
    for (int i = 0; i < self->batch->task_count; i++)
        count += step_subject(self, &rival->steps[i])->key == subject->key;
    return count;
}

/* The course's total, if each run of its subject took `ratio` times what the formula says. */
static double total_at(const course *self, const prediction *subject, int repeats, double ratio) {
    return self->seconds + repeats * (ratio * subject->formula_seconds - subject->seconds);
}

bool trial_is_due(const planning *self, const course *chosen, const course *rival) {
    int telling = telling_task(self, chosen, rival);
    if (telling < 0 || rival->first_use_seconds > 0) return false;
    const prediction *subject = step_subject(self, &rival->steps[telling]);
    const model_entry *own = step_subject(self, &chosen->steps[telling])->entry;
    const model_entry *other = subject->entry;
    if (!own || own->runs < RUNS_TO_KNOW) return false;
    double ratio = rival_ratio(chosen, rival->seconds);
    if (!other) return ratio < NEAR_RATIO;
    if (other->runs < RUNS_TO_KNOW && ratio < NEAR_RATIO) return true;
    /* A stall may have made it look far, so what the formula says counts too. */
    int repeats = count_repeats(self, rival, subject);
    if (smaller(ratio, rival_ratio(chosen, total_at(rival, subject, repeats, 1))) >= FAR_RATIO)
        return false;
    /* One good sample cannot move a median, so a rival goes on for as long as it wins by surprise.
     */
    bool has_won = other->news > 0 && other->news < other->ratio &&
                   total_at(rival, subject, repeats, other->news) < chosen->seconds;
    double trial_runs = larger(RUNS_A_TRIAL, repeats);
    double lost_runs = trial_runs * (ratio - 1) +
                       repeats * TRIAL_SECONDS / (chosen->seconds - chosen->queue_seconds);
    return other->warming || has_won ||
           other->passed_over >= LEAST_RUNS_BETWEEN * repeats + lost_runs / TRIALS_SHARE;
}
