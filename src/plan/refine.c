/* A task changes sides if that lowers the sum of the tasks' times and the values' crossings. One
 * sweep forward and one back let a boundary slide along a chain in either direction.
 *
 * Uploading the batch's inputs counts as free. Whether that pays is judged for the course as a
 * whole, by rent if need be. */
#include "plan/refine.h"

typedef struct refining {
    planning *inputs;
    int context;
} refining;

/* While refining, a value's `places` is the side that writes it, or where it is as an input. */
static double crossing_seconds(const refining *self, int index) {
    const plan_value *value = &self->inputs->batch->values[index];
    const struct value_state *state = &self->inputs->values[index];
    bool is_on_host = state->places & HOST_BIT;
    bool crosses = is_on_host ? state->readers[TOWARDS_GPU] && !value->is_input
                              : state->readers[TOWARDS_HOST] || value->wanted_on_host;
    if (!crosses || !state->places) return 0;
    return (is_on_host ? 0 : HANDOVER_SECONDS) +
           move_seconds(self->inputs->hardware, self->inputs->model, value->bytes, state->places,
                        is_on_host ? self->context : HOST);
}

static double crossings_of(const refining *self, const plan_task *task) {
    double seconds = 0;
    for (const plan_operand *used = task->operands; used < task->operands + task->operand_count;
         used++) {
        if (used->read != NO_VALUE) seconds += crossing_seconds(self, used->read);
        if (used->written != NO_VALUE) seconds += crossing_seconds(self, used->written);
    }
    return seconds;
}

/* Counts a task in on one side, or with a `change` of -1, out. */
static void count_on_side(refining *self, const plan_task *task, bool on_host, int change) {
    struct value_state *states = self->inputs->values;
    for (const plan_operand *used = task->operands; used < task->operands + task->operand_count;
         used++) {
        if (used->read != NO_VALUE) states[used->read].readers[on_host] += change;
        if (used->written != NO_VALUE)
            states[used->written].places = on_host ? HOST_BIT : place_bit(self->context);
    }
}

static void change_side(refining *self, const plan_task *task, bool to_host) {
    count_on_side(self, task, !to_host, -1);
    count_on_side(self, task, to_host, 1);
}

/* Moves the task to the other side, if that side's time is less by more than the crossings add. */
static bool try_change(refining *self, const plan_task *task, bool to_host, double gain_seconds) {
    double before = crossings_of(self, task);
    if (gain_seconds + before <= 0) return false;
    change_side(self, task, to_host);
    if (crossings_of(self, task) < before + gain_seconds) return true;
    change_side(self, task, !to_host);
    return false;
}

bool refine_choices(planning *inputs, const course *on_cpu, const course *on_gpu,
                    place_set *choices) {
    const batch *planned = inputs->batch;
    int count = planned->task_count;
    refining self = {inputs, on_gpu->context};
    for (int i = 0; i < planned->value_count; i++)
        inputs->values[i] = (struct value_state){.places = planned->values[i].places};
    for (int i = 0; i < count; i++) {
        choices[i] = on_gpu->steps[i].places;
        count_on_side(&self, &planned->tasks[i], choices[i] == HOST_BIT, 1);
    }
    for (int turn = 0; turn < 2 * count; turn++) {
        int i = turn < count ? turn : 2 * count - 1 - turn;
        if (inputs->freedoms[i].reason) continue;
        const candidate *gpu = &on_gpu->steps[i];
        double host_gain = gpu->compute.seconds + (gpu->streams ? gpu->transfer_seconds : 0) -
                           on_cpu->steps[i].compute.seconds;
        bool to_host = choices[i] != HOST_BIT;
        if (try_change(&self, &planned->tasks[i], to_host, to_host ? host_gain : -host_gain))
            choices[i] = to_host ? HOST_BIT : gpu->places;
    }
    place_set free_places = 0;
    for (int i = 0; i < count; i++) free_places |= inputs->freedoms[i].reason ? 0 : choices[i];
    return free_places & HOST_BIT && free_places & ALL_CONTEXTS;
}
