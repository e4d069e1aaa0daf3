#include "place/feedback.h"

#include <math.h>

#include "base/sizes.h"
#include "place/report.h"

#define ALWAYS_TIMED_SECONDS 2e-3       /* on a GPU, where timing a task costs about 8 us */
#define ALWAYS_TIMED_CPU_SECONDS 200e-6 /* of computing, or of copying for a GPU */
#define EVENT_SECONDS 2e-6              /* what a timing event adds to the span that it ends */
#define LEAST_TELLING_SHARE 0.05 /* of a task, for the CPU's time on it to stand for the whole */
enum {
    FIRST_RUNS_TIMED = 6,
    THEN_ONE_IN = 64,
    IF_CLOSE_ONE_IN = 4 /* the host's speed can halve as its other work comes and goes */
};

static bool is_learning(const placer *self) { return self->learns || self->calibrating; }

/* True if the run is worth timing. */
static bool count_run(placer *self, const placement *placed) {
    const decision *choice = &placed->decision;
    model_entry *own = model_entry_for(&self->model, placed->notes.subject_key);
    model_entry *rival = model_entry_for(&self->model, placed->notes.rival_key);
    if (rival) rival->passed_over++;
    if (!own) return false;
    uint32_t runs = model_count_run(own, choice->reason == REASON_TRIAL);
    return runs < FIRST_RUNS_TIMED ||
           runs % (placed->notes.is_close ? IF_CLOSE_ONE_IN : THEN_ONE_IN) == 0 ||
           self->calibrating || choice->reason == REASON_TRIAL ||
           decision_own_seconds(choice) >=
               (choice->place == HOST ? ALWAYS_TIMED_CPU_SECONDS : ALWAYS_TIMED_SECONDS) ||
           choice->transfer_seconds >= ALWAYS_TIMED_CPU_SECONDS;
}

void feedback_plan(placer *self, placement *placed) {
    if (self->booked.count) placed->notes.end_to_end.key = 0;
    placed->timed = (is_learning(self) && count_run(self, placed)) || self->times_all;
}

void feedback_from_cpu_unlocks(placer *self, const task *ended, const placement *placed,
                               int64_t start_ns, int64_t duration_ns) {
    if (is_learning(self))
        model_learn(&self->model, &self->machine.cpu, &ended->work, 1e-9 * (double)duration_ns,
                    false);
    report_task_unlocks(self, ended, &placed->decision, 0, start_ns, duration_ns);
}

static void learn_from_gpu(placer *self, const task *ended, const placement *placed,
                           const timer *timed) {
    const gpu_description *gpu = &self->machine.gpus[timed->lane->context->index];
    if (timed->was_alone && !timed->allocated && placed->notes.end_to_end.key)
        model_learn_end_to_end(
            &self->model, placed->notes.end_to_end.key, placed->notes.end_to_end.formula_seconds,
            timed->fetch_seconds + timed->run_seconds +
                (timed->brought_results ? 0 : placed->notes.end_to_end.return_seconds));
    if (!timed->parts_are_apart) return;
    model_learn(&self->model, &gpu->chip, &ended->work,
                fmax(timed->run_seconds - EVENT_SECONDS, timed->run_seconds / 2), false);
    if (!timed->was_idle || timed->allocated || !timed->uploaded_bytes) return;
    estimate upload = copy_estimate(false, timed->uploaded_bytes);
    model_learn(&self->model, &gpu->link, &upload, timed->fetch_seconds, false);
}

/* A span starts when its task was launched, or when the lane's last one ended if that was later. */
void feedback_from_gpu_unlocks(placer *self, const task *ended, const placement *placed,
                               timer *timed) {
    store_unlock(self->store);
    bool readable = timer_read(timed);
    store_lock(self->store);
    if (!readable) return;
    if (is_learning(self)) learn_from_gpu(self, ended, placed, timed);
    int64_t *free_ns = &self->lane_free_ns[timed->lane->context->index][timed->lane->index];
    int64_t start_ns = max_i64(timed->start_ns, *free_ns);
    int64_t duration_ns = (int64_t)(1e9 * (timed->fetch_seconds + timed->run_seconds));
    *free_ns = start_ns + duration_ns;
    report_task_unlocks(self, ended, &placed->decision, timed->lane->index, start_ns, duration_ns);
}

void feedback_from_band(placer *self, const task *whole, double share, double seconds) {
    if (is_learning(self) && share >= LEAST_TELLING_SHARE)
        model_learn(&self->model, &self->machine.cpu, &whole->work, seconds / share, false);
}

void feedback_from_download(placer *self, int index, uint64_t bytes, double seconds) {
    estimate copy = copy_estimate(true, bytes);
    if (is_learning(self) && self->machine.started)
        model_learn(&self->model, &self->machine.gpus[index].link, &copy, seconds, false);
}
