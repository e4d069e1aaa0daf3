/* The planner's steps: where each task may go, which courses are worth weighing, which of them to
 * take, and what follows for each task. */
#include "plan/plan.h"

#include "plan/refine.h"
#include "plan/rent.h"
#include "plan/spreading.h"
#include "plan/trials.h"

/* Before anything is measured, a course that is thought this much slower may be the faster. */
#define WORTH_LOADING_RATIO 1.25

/* Loading takes a core, and can hold up a threaded BLAS until it ends. So unless it promises this
 * ratio, it waits until the time lost, or this share of the time spent, has reached its price. */
#define URGENT_LOADING_RATIO 0.6
#define LEAST_LOADING_SHARE 0.05

typedef struct contest {
    planning *inputs;
    course *next; /* the first of the scratch courses that is free */
    const course *on_cpu, *on_gpu;
    const course *all[MAX_COURSES];
    int count;

    const course *chosen;
    const course *passed_over; /* in a trial, the one that would have been chosen */
    const course *runner_up;   /* the best other that keeps to one side; or NULL */
    plan_reason reason;
} contest;

/* 1. Forcing and the budget policy decide for each call, whatever else is in the batch. */
static freedom find_freedom(const planning *inputs, const plan_task *task) {
    const machine *hardware = inputs->hardware;
    place_set places = places_with_room(hardware, task->allowed, task->least_bytes);
    if (task->bands.bytes && !(places & ALL_CONTEXTS)) places |= contexts_for_bands(hardware, task);
    bool by_budget = inputs->batch->policy == POLICY_BUDGET;
    if (task->restriction) return (freedom){places, task->restriction};
    if (!hardware->contexts) return (freedom){HOST_BIT, REASON_NO_GPU};
    if (by_budget && task->estimate_bytes >= hardware->budget_bytes)
        return (freedom){HOST_BIT, REASON_NOT_BELOW_BUDGET};
    if (places == HOST_BIT) return (freedom){HOST_BIT, REASON_TOO_LARGE};
    if (by_budget) return (freedom){places & ALL_CONTEXTS, REASON_BELOW_BUDGET};
    return (freedom){places, REASON_NONE};
}

/* Sends the free tasks to `places`. One that a context cannot hold whole may go to any. */
static void choose_for_all(const planning *inputs, place_set places, place_set *choices) {
    uint64_t whole_bytes =
        places & HOST_BIT ? UINT64_MAX : inputs->hardware->gpus[first_place(places)].capacity_bytes;
    for (int i = 0; i < inputs->batch->task_count; i++) {
        freedom own = inputs->freedoms[i];
        bool fits = inputs->batch->tasks[i].estimate_bytes <= whole_bytes && own.places & places;
        choices[i] = own.places & (own.reason ? own.places : fits ? places : ALL_CONTEXTS);
    }
}

static const course *enter(contest *self, const place_set *choices) {
    course_follow(self->inputs, choices, self->next);
    for (int i = 0; i < self->count; i++)
        if (!courses_differ(self->inputs, self->all[i], self->next)) return self->all[i];
    return self->all[self->count++] = self->next++;
}

/* Of the courses that have all on one context, the best. They take turns in two scratch courses. */
static const course *enter_best_context(contest *self, place_set *choices) {
    const machine *hardware = self->inputs->hardware;
    course *best = NULL, *spare = self->next;
    int best_index = 0;
    FOR_EACH_PLACE(index, hardware->contexts) {
        choose_for_all(self->inputs, place_bit(index), choices);
        course_follow(self->inputs, choices, spare);
        if (best && (spare->seconds == best->seconds ? !takes_turn_from(hardware, best_index, index)
                                                     : spare->seconds > best->seconds))
            continue;
        course *loser = best ? best : spare + 1;
        best = spare;
        best_index = index;
        spare = loser;
    }
    if (!best) return NULL;
    self->next += 2;
    return self->all[self->count++] = best;
}

/* 2. All on the CPU; all on one GPU; that with exceptions; and each task where it ends first. */
static void enter_courses(contest *self, place_set *choices) {
    const planning *inputs = self->inputs;
    place_set contexts = inputs->hardware->contexts;
    bool is_long = inputs->batch->task_count > 1;
    choose_for_all(inputs, HOST_BIT, choices);
    self->on_cpu = enter(self, choices);
    if (self->on_cpu->kind != PLAN_CPU) return; /* no task is free */
    self->on_gpu = enter_best_context(self, choices);
    if (is_long && self->on_gpu &&
        refine_choices(self->inputs, self->on_cpu, self->on_gpu, choices))
        enter(self, choices);
    choose_for_all(inputs, HOST_BIT | ALL_CONTEXTS, choices);
    if (is_long || contexts & (contexts - 1)) enter(self, choices);
}

/* 3. The earliest, once the rent of its inputs is set against their moves. */
static double choose_course(contest *self) {
    const course *earliest = self->chosen = self->on_cpu;
    double least_seconds = earliest->seconds;
    for (int i = 0; i < self->count && self->count > 1; i++) {
        const course *each = self->all[i];
        if (each->seconds < earliest->seconds) earliest = each;
        if (each->settled_seconds >= least_seconds) continue;
        double seconds = each->seconds - rent_credit(self->inputs, each);
        if (seconds >= least_seconds) continue;
        self->chosen = each;
        least_seconds = seconds;
    }
    self->reason = self->chosen == earliest ? REASON_EARLIEST : REASON_MOVE_PAYS;
    for (int i = 0; i < self->count; i++)
        if (self->all[i]->kind != self->chosen->kind && self->all[i]->kind != PLAN_MIXED &&
            (!self->runner_up || self->all[i]->seconds < self->runner_up->seconds))
            self->runner_up = self->all[i];
    return least_seconds;
}

/* The other course that would end first if nothing had to be moved or loaded; or NULL. */
static const course *best_once_settled(const contest *self) {
    const course *best = NULL;
    for (int i = 0; i < self->count; i++)
        if (self->all[i] != self->chosen &&
            (!best || self->all[i]->settled_seconds < best->settled_seconds))
            best = self->all[i];
    return best;
}

/* Until the GPUs have started all runs on the CPU. Returns the time that this loses. */
static double weigh_starting(contest *self) {
    const course *better = self->chosen, *on_cpu = self->on_cpu;
    double on_gpu = self->reason == REASON_MOVE_PAYS ? better->settled_seconds : better->seconds;
    self->chosen = on_cpu;
    self->passed_over = better;
    self->reason = better == on_cpu ? REASON_NOT_WORTH_STARTING
                   : on_cpu->seconds - better->seconds >= GPU_START_SECONDS ? REASON_START_PAYS
                                                                            : REASON_NOT_STARTED;
    return on_cpu->seconds - on_gpu;
}

static void consider_trial(contest *self) {
    const course *rival = self->runner_up;
    if (!self->inputs->batch->may_experiment || !rival ||
        !trial_is_due(self->inputs, self->chosen, rival))
        return;
    self->passed_over = self->runner_up = self->chosen;
    self->chosen = rival;
    self->reason = REASON_TRIAL;
}

/* Returns the time that is lost by not having loaded. */
static double consider_loading(contest *self, plan *out) {
    const course *cold = best_once_settled(self);
    if (!cold || cold->first_use_seconds <= 0 || self->chosen->first_use_seconds > 0) return 0;
    double warm_seconds = self->chosen->seconds;
    for (int i = 0; i < self->count; i++)
        if (self->all[i]->first_use_seconds <= 0)
            warm_seconds = smaller(warm_seconds, self->all[i]->settled_seconds);
    if (cold->settled_seconds >= WORTH_LOADING_RATIO * warm_seconds) return 0;

    routine_set loaded = self->inputs->hardware->gpus[cold->context].state.loaded;
    bool is_urgent = cold->settled_seconds < URGENT_LOADING_RATIO * warm_seconds;
    out->cold_context = cold->context;
    out->missing_routines = cold->routines & ~loaded;
    out->loading_rent_seconds = is_urgent ? 0 : cold->first_use_seconds;
    if (self->reason == REASON_EARLIEST &&
        cold->seconds - cold->first_use_seconds < self->chosen->seconds)
        self->reason = REASON_NOT_LOADED;
    return larger(warm_seconds - cold->settled_seconds, LEAST_LOADING_SHARE * warm_seconds);
}

static plan_reason reason_for(const contest *self, int index) {
    const candidate *step = &self->chosen->steps[index];
    const estimate *work = &self->inputs->batch->tasks[index].work;
    plan_reason fixed = self->inputs->freedoms[index].reason;
    if (!step->places || fixed) return step->places ? fixed : REASON_NONE;
    bool is_as_otherwise =
        self->passed_over && self->passed_over->steps[index].places == step->places;
    if (self->reason == REASON_TRIAL && !is_as_otherwise) return REASON_TRIAL;
    if (self->reason == REASON_START_PAYS && !is_as_otherwise) return REASON_START_PAYS;
    if (step->place == HOST && step->transfer_seconds == 0 &&
        cpu_ends_within(self->inputs->hardware, TOO_SMALL_SECONDS, work->dtype, work->flops,
                        work->bytes))
        return REASON_TOO_SMALL;
    return self->reason == REASON_TRIAL        ? REASON_EARLIEST
           : self->reason == REASON_START_PAYS ? REASON_NOT_WORTH_STARTING
                                               : self->reason;
}

/* Shared work has no subject, and a GPU that has not started is no rival. */
static void set_subjects(const contest *self, int index, plan_notes *out) {
    const planning *inputs = self->inputs;
    const candidate *step = &self->chosen->steps[index];
    const prediction *subject = step_subject(inputs, step);
    out->subject_key = subject->key;
    if (subject == &step->end_to_end && step->queue_seconds == 0) {
        out->end_to_end.key = subject->key;
        out->end_to_end.formula_seconds = subject->formula_seconds;
        out->end_to_end.return_seconds = step->return_seconds;
    }
    bool has_rival = self->on_gpu && self->runner_up && inputs->hardware->started;
    if (inputs->freedoms[index].reason || !has_rival) return;
    const course *other_side = step->place == HOST ? self->on_gpu : self->on_cpu;
    out->rival_key = step_subject(inputs, &other_side->steps[index])->key;
    out->is_close = (step->place == HOST || subject == &step->end_to_end) &&
                    rival_ratio(self->chosen, self->runner_up->seconds) < NEAR_RATIO;
}

/* A result is worth sending to the host as it is made if a later task of the batch reads it there.
 */
static void mark_results_for_host(const contest *self, verdict *verdicts) {
    const batch *planned = self->inputs->batch;
    struct value_state *states = self->inputs->values;
    for (int i = 0; i < planned->value_count; i++)
        states[i].places = planned->values[i].wanted_on_host ? HOST_BIT : 0;
    for (int i = planned->task_count - 1; i >= 0; i--) {
        for (int j = 0; j < planned->tasks[i].operand_count; j++) {
            const plan_operand *used = &planned->tasks[i].operands[j];
            if (used->written != NO_VALUE && states[used->written].places & HOST_BIT)
                verdicts[i].notes.wanted_on_host |= 1U << j;
            if (used->read != NO_VALUE) states[used->read].places |= self->chosen->steps[i].places;
        }
    }
}

static void note_spreading(const contest *self, int index, verdict *out) {
    const candidate *step = &self->chosen->steps[index];
    out->decision.spreading = step->spreading;
    out->decision.streams_rest = step->streams_rest;
    out->decision.cpu_share = step->streams_rest ? 0 : 1 - step->kept_share;
    out->notes.banded = self->inputs->batch->tasks[index].bands.operands;
}

/* 4. What the choice means for each task. */
static void give_verdicts(const contest *self, double start_rent_seconds, verdict *verdicts) {
    const batch *planned = self->inputs->batch;
    verdict common = {
        .decision = {.budget_bytes = self->inputs->hardware->budget_bytes,
                     .together = planned->task_count,
                     .kind = self->chosen->kind},
        .notes.start_rent_seconds = (float)(start_rent_seconds / planned->task_count)};
    for (int i = 0; i < self->count && self->on_gpu; i++) {
        float *best = &common.decision.plan_seconds[self->all[i]->kind];
        if (*best == 0 || self->all[i]->seconds < *best) *best = (float)self->all[i]->seconds;
    }
    for (int i = 0; i < planned->task_count; i++) {
        const candidate *step = &self->chosen->steps[i];
        verdicts[i] = common;
        decision *made = &verdicts[i].decision;
        made->reason = reason_for(self, i);
        made->place = step->place;
        made->places = step->places;
        made->estimate_bytes = planned->tasks[i].estimate_bytes;
        made->seconds = step->total_seconds;
        made->transfer_seconds = step->transfer_seconds;
        made->compute_seconds = step->compute.seconds;
        verdicts[i].notes.streams = step->streams;
        if (step->spreading) note_spreading(self, i, &verdicts[i]);
        if (made->reason != REASON_TOO_SMALL) set_subjects(self, i, &verdicts[i].notes);
    }
    if (self->chosen->context != HOST) mark_results_for_host(self, verdicts);
}

void plan_batch(planner *scratch, const machine *hardware, const cost_model *model,
                const batch *planned, plan *out) {
    planning *inputs = &scratch->planning;
    inputs->hardware = hardware;
    inputs->model = model;
    inputs->batch = planned;
    for (int i = 0; i < planned->task_count; i++) {
        inputs->freedoms[i] = find_freedom(inputs, &planned->tasks[i]);
        inputs->times[i].on_cpu.key = inputs->times[i].on_gpu.key = 0;
    }
    contest self = {inputs, .next = scratch->courses};
    enter_courses(&self, scratch->choices);
    double net_seconds = choose_course(&self);
    const course *staying = self.chosen, *moving = best_once_settled(&self);

    double start_rent_seconds = hardware->started ? 0 : weigh_starting(&self);
    out->cold_context = HOST;
    if (hardware->started) {
        consider_trial(&self);
        start_rent_seconds = consider_loading(&self, out);
    }
    out->is_trial = self.reason == REASON_TRIAL;
    give_verdicts(&self, start_rent_seconds, out->verdicts);

    if (out->is_trial) {
        rent_prepay_return(inputs, staying, out->verdicts);
        return;
    }
    if (staying != self.chosen) { /* the move is not made before the start */
        moving = staying;
        net_seconds = self.chosen->seconds;
    }
    if (moving && moving->settled_seconds < net_seconds)
        rent_charge(inputs, self.chosen, moving, net_seconds - moving->settled_seconds,
                    out->verdicts);
}
