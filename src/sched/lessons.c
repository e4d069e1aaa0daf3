#include "sched/lessons.h"

#include <math.h>

#include "plan/trials.h"
#include "sched/flight.h"
#include "sched/scheduler.h"

#define ALWAYS_TIMED_SECONDS 2e-3       /* on a GPU, where timing a task costs about 8 us */
#define ALWAYS_TIMED_CPU_SECONDS 200e-6 /* of computing, or of copying for a GPU */
#define EVENT_SECONDS 2e-6              /* what a timing event adds to the span that it ends */
enum {
    FIRST_RUNS_TIMED = 6,
    THEN_ONE_IN = 64,
    IF_CLOSE_ONE_IN = 4 /* the host's speed can halve as its other work comes and goes */
};

bool scheduler_learns(const scheduler *self) {
    return !self->config->deterministic || self->calibrating;
}

static model_entry *entry_of(scheduler *self, const candidate *weighed) {
    bool is_real = weighed && weighed->places == place_bit(weighed->place) &&
                   (weighed->place == HOST || self->machine.started);
    return is_real ? model_entry_for(&self->model, candidate_subject(weighed)) : NULL;
}

bool lessons_plan(scheduler *self, task *placed, const plan *made) {
    if (!scheduler_learns(self)) return false;
    const decision *choice = &made->decision;
    const candidate *chosen = made->chosen;
    bool is_alone = !self->booked_count && chosen->queue_seconds == 0;
    placed->trip = (trip_note){.key = is_alone ? chosen->trip.key : 0,
                               .formula_seconds = chosen->trip.formula_seconds,
                               .return_seconds = chosen->return_seconds};

    model_entry *own = entry_of(self, chosen), *rival = entry_of(self, made->rival);
    if (rival) rival->passed_over++;
    if (!own) return false;
    uint32_t runs = model_count_run(own, choice->reason == REASON_TRIAL);
    bool uses_host = choice->place == HOST || chosen->trip.key;
    bool is_close = rival && rival_ratio(chosen, made->rival->total_seconds) < NEAR_RATIO;
    return runs < FIRST_RUNS_TIMED ||
           runs % (uses_host && is_close ? IF_CLOSE_ONE_IN : THEN_ONE_IN) == 0 ||
           self->calibrating || choice->reason == REASON_TRIAL ||
           decision_own_seconds(choice) >=
               (choice->place == HOST ? ALWAYS_TIMED_CPU_SECONDS : ALWAYS_TIMED_SECONDS) ||
           choice->transfer_seconds >= ALWAYS_TIMED_CPU_SECONDS;
}

void lessons_take_from_gpu(scheduler *self, const task *ended) {
    const timer *timed = ended->timer;
    const gpu_description *gpu = &self->machine.gpus[timed->context->index];
    if (!scheduler_learns(self)) return;
    if (timed->was_alone && !timed->allocated && ended->trip.key)
        model_learn_trip(&self->model, ended->trip.key, ended->trip.formula_seconds,
                         timed->fetch_seconds + timed->run_seconds +
                             (timed->brought_results ? 0 : ended->trip.return_seconds));
    if (!timed->parts_are_apart) return;
    model_learn(&self->model, &gpu->chip, &ended->work,
                fmax(timed->run_seconds - EVENT_SECONDS, timed->run_seconds / 2), false);
    if (!timed->was_idle || timed->allocated || !timed->uploaded_bytes) return;
    estimate upload = copy_estimate(false, timed->uploaded_bytes);
    model_learn(&self->model, &gpu->link, &upload, timed->fetch_seconds, false);
}
