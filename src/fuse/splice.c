/* Splicing the steps of a group's members into one pass, in call order. */
#include "fuse/fuse.h"

typedef struct splicing {
    const group *group;
    pass pass;
    uint8_t results[MAX_STEPS + 1]; /* the value of each member so far */
} splicing;

static window as_seen(const member *by, window view) {
    return by->is_flipped ? window_transposed(view) : view;
}

/* If a member made it, the group never loads it. */
static uint8_t value_of(splicing *self, int index, const sighting *input) {
    const member *members = self->group->members;
    for (int i = index + 1; i < self->group->member_count; i++)
        if (members[i].call == input->source) return self->results[i];
    return (uint8_t)pass_add_input(&self->pass, as_seen(&members[index], input->window));
}

static int splice_steps(splicing *self, int index, const call_facts *known) {
    const expression *own = &known->alone.formula;
    uint8_t renamed[SCALAR_VALUE + 1] = {[SCALAR_VALUE] = SCALAR_VALUE};
    for (int i = 0; i < own->input_count; i++)
        renamed[i] = value_of(self, index, &known->inputs[i]);
    for (int i = 0; i < own->generator_count; i++)
        pass_add_generator(&self->pass, own->generators[i], self->group->members[index].is_flipped);
    int value = renamed[0];
    for (int i = 0; i < own->step_count; i++) {
        expression_step step = own->steps[i];
        step.a = renamed[step.a];
        step.b = renamed[step.b];
        renamed[FIRST_STEP_VALUE + i] = value = pass_add_step(&self->pass, step);
    }
    return value;
}

static int splice_first_product(splicing *self, const call_facts *known) {
    double alpha = known->alone.ending.alpha;
    return pass_add_step(&self->pass, (expression_step){MAP_MUL, 0, SCALAR_VALUE, .scalar = alpha});
}

void fused_task(const fusion *self, const group *formed, task *out) {
    const call_facts *root = &self->facts[formed->members[0].call];
    splicing work;
    work.group = formed;
    pass *whole = &work.pass;
    pass_begin(whole, formed->rows, formed->cols);
    whole->ending = root->alone.ending;
    whole->ending.is_lone_map = false;
    whole->out = root->output.window;
    if (formed->product != NO_CALL) {
        pass_add_input(whole, self->facts[formed->product].matrix.window);
        whole->vector = self->facts[formed->product].inputs[0].window;
    }
    uint32_t counted_steps = 0;
    for (int index = formed->member_count - 1; index >= whole->ending.has_out; index--) {
        const member *each = &formed->members[index];
        const call_facts *known = &self->facts[each->call];
        work.results[index] =
            (uint8_t)(each->call == formed->product ? splice_first_product(&work, known)
                                                    : splice_steps(&work, index, known));
        if (each->is_stored) pass_add_store(whole, as_seen(each, known->output.window));
        counted_steps |= (uint32_t)each->is_counted << (whole->formula.step_count - 1);
    }
    if (whole->ending.has_out && root->alone.formula.step_count) splice_steps(&work, 0, root);
    task_of_pass(out, whole, "fused", self->batch.calls[formed->members[0].call].task->flags);
    out->counted_steps = counted_steps;
    out->call_count = __builtin_popcount(counted_steps) + whole->ending.has_out;
    if (self->batch.keeps_bits) out->cut_axes = 0;
    task_prepare(out);
}
