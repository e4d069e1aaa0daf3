#include "plan/course.h"

#include "base/sizes.h"

/* The two sides slow each other: the CPU's threads spin after their work, and once a task has
 * waited for the other side, workers launch the rest in place of the caller. */
#define MIXING_LOSS 0.1

typedef struct walk {
    planning *inputs;
    task_turn now;
    uint64_t held_bytes[MAX_CONTEXTS]; /* by the values that the batch has brought or made there */
} walk;

static void walk_begin(walk *self, planning *inputs, bool settled) {
    const batch *planned = inputs->batch;
    self->inputs = inputs;
    self->now.is_settled = settled;
    self->now.hardware = inputs->hardware;
    self->now.model = inputs->model;
    self->now.cpu_free_seconds = self->now.caller_free_seconds = 0;
    FOR_EACH_PLACE(index, inputs->hardware->contexts) {
        self->now.gpus[index] = inputs->hardware->gpus[index].state;
        if (settled || !planned->counts_first_uses) self->now.gpus[index].loaded = ALL_ROUTINES;
        self->held_bytes[index] = 0;
    }
    for (int i = 0; i < planned->value_count; i++) {
        inputs->values[i].places = planned->values[i].places;
        inputs->values[i].bands = planned->values[i].bands;
        inputs->values[i].ready_seconds = inputs->values[i].free_seconds =
            planned->values[i].ready_seconds;
    }
}

/* The batch's inputs are taken to be in the places `given`, as well as where they are. */
static void begin_turn(walk *self, int index, place_set given) {
    const batch *planned = self->inputs->batch;
    task_turn *now = &self->now;
    now->task = &planned->tasks[index];
    now->allowed = self->inputs->freedoms[index].places;
    now->times = &self->inputs->times[index];
    now->ready_seconds = 0;
    for (int i = 0; i < now->task->operand_count; i++) {
        const plan_operand *used = &now->task->operands[i];
        bool writes = used->written != NO_VALUE;
        now->operands[i] = (operand_state){
            used->bytes, 0, writes,
            .wanted_on_host = writes && planned->values[used->written].wanted_on_host};
        if (writes && planned->values[used->written].replaces)
            now->ready_seconds =
                larger(now->ready_seconds,
                       self->inputs->values[planned->values[used->written].earlier].free_seconds);
        if (used->read == NO_VALUE) continue;
        const struct value_state *read = &self->inputs->values[used->read];
        now->operands[i].places =
            read->places |
            (read->places && planned->values[used->read].is_input ? given | used->places : 0);
        now->operands[i].bands = read->bands;
        now->ready_seconds = larger(now->ready_seconds, read->ready_seconds);
    }
}

/* Where a value is once a task has used it on a context. What does not fit beside the batch's other
 * values will be evicted before it is needed again. */
static place_set bring(walk *self, int place, uint64_t bytes) {
    gpu_state *gpu = &self->now.gpus[place];
    if (self->held_bytes[place] + bytes > self->now.hardware->gpus[place].capacity_bytes)
        return HOST_BIT;
    self->held_bytes[place] += bytes;
    gpu->room_bytes = size_sub(gpu->room_bytes, bytes);
    return place_bit(place);
}

static void forget(walk *self, int value) {
    place_set contexts = self->inputs->values[value].places & self->now.hardware->contexts;
    uint64_t bytes = self->inputs->batch->values[value].bytes;
    FOR_EACH_PLACE(index, contexts) {
        self->held_bytes[index] = size_sub(self->held_bytes[index], bytes);
        self->now.gpus[index].room_bytes += bytes;
    }
}

/* What is written in bands counts as being on the first of their contexts; a fold ends on the host.
 */
static void leave_in_bands(walk *self, int operand, const candidate *taken) {
    const plan_operand *used = &self->now.task->operands[operand];
    bool is_banded = self->now.task->bands.operands >> operand & 1;
    band_places bands = {is_banded ? taken->places : 0, taken->kept_share,
                         self->now.operands[operand].bands.is_ousted};
    if (used->read != NO_VALUE) {
        struct value_state *read = &self->inputs->values[used->read];
        read->free_seconds = larger(read->free_seconds, taken->total_seconds);
        if (is_banded && !(read->places & ALL_CONTEXTS)) read->bands = bands;
    }
    if (used->written == NO_VALUE) return;
    bool is_on_host = !is_banded || self->now.operands[operand].wanted_on_host;
    self->inputs->values[used->written] =
        (struct value_state){is_on_host ? HOST_BIT : place_bit(taken->place), bands,
                             taken->total_seconds, .free_seconds = taken->total_seconds};
}

static void move_values(walk *self, int index, const candidate *taken) {
    const plan_value *values = self->inputs->batch->values;
    struct value_state *states = self->inputs->values;
    for (int i = 0; i < self->now.task->operand_count; i++) {
        const plan_operand *used = &self->now.task->operands[i];
        if (taken->spreading) {
            leave_in_bands(self, i, taken);
            continue;
        }
        const plan_value *value = &values[used->read == NO_VALUE ? used->written : used->read];
        bool is_here =
            used->read != NO_VALUE && (states[used->read].places | used->places) & taken->places;
        bool stays_on_host =
            taken->place == HOST || taken->streams || (used->bytes < value->bytes && !is_here);
        if (used->read != NO_VALUE) {
            if (stays_on_host || !is_here)
                states[used->read].places |=
                    stays_on_host ? HOST_BIT : bring(self, taken->place, value->bytes);
            states[used->read].free_seconds =
                larger(states[used->read].free_seconds, taken->total_seconds);
            if (value->last_reader == index && !value->lives_on) forget(self, used->read);
        }
        if (used->written == NO_VALUE) continue;
        states[used->written].places =
            (stays_on_host ? HOST_BIT : bring(self, taken->place, value->bytes)) |
            (values[used->written].wanted_on_host ? HOST_BIT : 0);
        states[used->written].bands = (band_places){0};
        states[used->written].ready_seconds = states[used->written].free_seconds =
            taken->total_seconds;
    }
}

static bool awaits_gpu(const walk *self) {
    for (int i = 0; i < self->now.task->operand_count; i++) {
        int read = self->now.task->operands[i].read;
        if (read != NO_VALUE && !self->inputs->batch->values[read].is_input &&
            self->inputs->values[read].places & ALL_CONTEXTS &&
            !(self->inputs->values[read].places & HOST_BIT))
            return true;
    }
    return false;
}

static void end_turn(walk *self, int index, candidate *taken) {
    task_turn *now = &self->now;
    if (taken->place == HOST) {
        if (awaits_gpu(self)) taken->total_seconds += HANDOVER_SECONDS;
        now->cpu_free_seconds = taken->total_seconds;
        if (taken->compute.seconds <= BRIEF_TASK_SECONDS)
            now->caller_free_seconds += taken->compute.seconds + CPU_TASK_SECONDS;
    } else {
        now->caller_free_seconds += now->hardware->gpus[taken->place].chip.launch_seconds;
        FOR_EACH_PLACE(place, taken->places) {
            now->gpus[place].queue_seconds = taken->total_seconds;
            now->gpus[place].loaded |= routine_bit(&now->task->work);
        }
    }
    move_values(self, index, taken);
}

/* Fills in the steps, unless the walk is settled: that one repeats them. Returns the total. */
static double go_through(walk *self, const place_set *choices, course *out) {
    double seconds = 0;
    for (int i = 0; i < self->inputs->batch->task_count; i++) {
        candidate each[MAX_CANDIDATES], again, *step = &out->steps[i];
        int count;
        begin_turn(self, i,
                   self->now.is_settled && !step->streams && !step->spreading ? step->places : 0);
        const candidate *best = weigh_places(
            &self->now, self->now.is_settled ? step->places : choices[i], each, &count);
        if (self->now.is_settled) step = &again;
        *step = best ? *best : (candidate){.place = HOST};
        end_turn(self, i, step);
        seconds = larger(seconds, step->total_seconds);
    }
    return seconds;
}

static double with_mixing(const course *self, double seconds) {
    return seconds + (self->kind == PLAN_MIXED ? MIXING_LOSS * (seconds - self->queue_seconds) : 0);
}

void course_follow(planning *self, const place_set *choices, course *out) {
    walk first;
    walk_begin(&first, self, false);
    double seconds = go_through(&first, choices, out), moves = 0;
    place_set free_places = 0;
    out->context = HOST;
    out->first_use_seconds = 0;
    out->queue_seconds = seconds;
    for (int i = 0; i < self->batch->task_count; i++) {
        const candidate *step = &out->steps[i];
        if (!self->freedoms[i].reason) free_places |= step->places;
        if (out->context == HOST) out->context = step->place;
        out->first_use_seconds += step->first_use_seconds;
        out->queue_seconds = smaller(out->queue_seconds, step->queue_seconds);
        moves += step->transfer_seconds - step->return_seconds;
    }
    out->kind = free_places == HOST_BIT ? PLAN_CPU : free_places & HOST_BIT ? PLAN_MIXED : PLAN_GPU;
    if (out->context != HOST) out->routines = first.now.gpus[out->context].loaded;
    out->settled_seconds = out->seconds = with_mixing(out, seconds);
    if (!free_places || (moves <= 0 && out->first_use_seconds <= 0)) return;
    walk second;
    walk_begin(&second, self, true);
    out->settled_seconds =
        smaller(out->seconds, with_mixing(out, go_through(&second, choices, out)));
}

int course_first_candidates(planning *self, candidate each[MAX_CANDIDATES]) {
    const plan_task *first = self->batch->tasks;
    walk only;
    int count;
    walk_begin(&only, self, false);
    begin_turn(&only, 0, 0);
    weigh_places(
        &only.now,
        only.now.allowed | places_with_room(self->hardware, first->allowed, first->least_bytes),
        each, &count);
    return count;
}

bool courses_differ(const planning *self, const course *a, const course *b) {
    for (int i = 0; i < self->batch->task_count; i++)
        if (a->steps[i].places != b->steps[i].places) return true;
    return false;
}
