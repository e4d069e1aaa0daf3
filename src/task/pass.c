/* A pass's operands are its `out`, if it has one, its stores, its inputs, and a chain's vector. */
#include "task/pass.h"

#include <string.h>

#include "base/sizes.h"
#include "task/pass_operation.h"

_Static_assert(MAX_EXPRESSION_BLOCKS == BERTH_MAX_OPERANDS, "a task has room for any expression");

static void copy_expression(expression *to, const expression *from) {
    memcpy(to, from, expression_bytes(from));
}

void pass_begin(pass *self, int64_t rows, int64_t cols) {
    self->rows = rows;
    self->cols = cols;
    self->ending = (pass_ending){0};
    self->out = self->inputs[0] = (window){0};
    self->formula.input_count = self->formula.store_count = self->formula.step_count = 0;
    self->formula.generator_count = 0;
}

int pass_add_step(pass *self, expression_step added) {
    assert(self->formula.step_count < MAX_STEPS);
    added.store = NO_STORE;
    self->formula.steps[self->formula.step_count] = added;
    return FIRST_STEP_VALUE + self->formula.step_count++;
}

void pass_add_generator(pass *self, generator_setup added, bool flips) {
    assert(self->formula.generator_count < MAX_GENERATORS);
    if (flips) added.positions = numbering_flipped(added.positions);
    self->formula.generators[self->formula.generator_count++] = added;
}

int pass_add_input(pass *self, window view) {
    int index = self->ending.is_chain && self->formula.input_count;
    while (index < self->formula.input_count && !windows_equal(self->inputs[index], view)) index++;
    assert(index < MAX_EXPRESSION_BLOCKS);
    if (index == self->formula.input_count) self->inputs[self->formula.input_count++] = view;
    return index;
}

void pass_add_store(pass *self, window view) {
    expression *formula = &self->formula;
    formula->steps[formula->step_count - 1].store = (uint8_t)formula->store_count;
    self->stores[formula->store_count++] = view;
}

bool task_is_pass(const task *self) {
    return self->operation == &reduction_pass || self->operation == &stores_pass ||
           self->operation == &product_chain;
}

static void add_elements(task *self, const pass *from, window view, berth_access access,
                         const axis along[2]) {
    task_add(self, view, access, view.rows == from->rows ? along[0] : AXIS_NONE,
             view.cols == from->cols ? along[1] : AXIS_NONE);
}

/* The axis that is reduced is K. Gives the axes that the rows and the columns run along. */
static void begin_with_out(task *self, const pass *from, berth_flags flags, axis along[2]) {
    const pass_ending *ending = &from->ending;
    bool by_row = ending->axis == BERTH_EACH_ROW;
    along[0] = by_row ? AXIS_M : AXIS_K;
    along[1] = by_row ? AXIS_K : AXIS_N;
    if (ending->is_chain) {
        task_begin(self, &product_chain, flags, from->inputs[0].cols, 1, from->rows);
        if (ending->has_out)
            task_add(self, from->out, ending->beta == 0 ? BERTH_WRITE : BERTH_READ_WRITE, AXIS_M,
                     AXIS_NONE);
    } else {
        task_begin(self, &reduction_pass, flags, by_row ? from->rows : 1, by_row ? 1 : from->cols,
                   by_row ? from->cols : from->rows);
        task_add(self, from->out, BERTH_WRITE, by_row ? AXIS_M : AXIS_NONE,
                 ending->axis == BERTH_EACH_COL ? AXIS_N : AXIS_NONE);
    }
    /* The splitter cannot fold an axis that another output keeps. */
    if (ending->has_out && from->formula.store_count) self->cut_axes = 0;
    if (ending->is_chain) self->band_axes = CUT_K;
}

static uint64_t value_bit(int value) { return UINT64_C(1) << value; }

#ifndef NDEBUG
static bool keeps_few_values(const expression *formula) {
    uint64_t live = 0;
    for (int i = formula->step_count - 1; i >= 0; i--) {
        live &= ~value_bit(FIRST_STEP_VALUE + i);
        live |= value_bit(formula->steps[i].a) | value_bit(formula->steps[i].b);
        if (__builtin_popcount((uint32_t)(live >> FIRST_STEP_VALUE)) > MAX_LIVE_STEPS) return false;
    }
    return true;
}
#endif

void task_of_pass(task *self, const pass *from, const char *name, berth_flags flags) {
    const expression *formula = &from->formula;
    assert(keeps_few_values(formula));
    bool is_chain = from->ending.is_chain;
    axis along[2] = {AXIS_M, AXIS_N};
    if (from->ending.has_out || is_chain)
        begin_with_out(self, from, flags, along);
    else
        task_begin(self, &stores_pass, flags, from->rows, from->cols, 1);
    self->name = name;
    self->arguments.pass = from->ending;
    copy_expression(&self->formula, formula);
    for (int i = 0; i < formula->store_count; i++)
        add_elements(self, from, from->stores[i], BERTH_WRITE, along);
    if (is_chain) task_add(self, from->inputs[0], BERTH_READ, AXIS_K, AXIS_M);
    for (int i = is_chain; i < formula->input_count; i++)
        add_elements(self, from, from->inputs[i], BERTH_READ, along);
    if (is_chain) task_add(self, from->vector, BERTH_READ, AXIS_M, AXIS_NONE);
}

void pass_of_task(pass *self, const task *from) {
    const operand *next = from->operands;
    pass_shape(from, from->extent, &self->rows, &self->cols);
    self->ending = from->arguments.pass;
    copy_expression(&self->formula, &from->formula);
    self->out = next->window;
    next += self->ending.has_out;
    for (int i = 0; i < from->formula.store_count; i++) self->stores[i] = next++->window;
    for (int i = 0; i < from->formula.input_count; i++) self->inputs[i] = next++->window;
    if (self->ending.is_chain) self->vector = next->window;
}

static int result_value(const expression *formula) {
    return formula->step_count ? FIRST_STEP_VALUE + formula->step_count - 1 : 0;
}

static bool is_among(const task *self, int operand_index, unsigned claims) {
    return claims >> self->operands[operand_index].claim & 1;
}

static bool stores_among(const task *self, const expression_step *step, unsigned claims) {
    return step->store != NO_STORE &&
           is_among(self, self->arguments.pass.has_out + step->store, claims);
}

/* A bit for each value that these outputs need. */
static uint64_t values_needed(const task *self, unsigned claims) {
    const expression *formula = &self->formula;
    bool keeps_out = self->arguments.pass.has_out && is_among(self, 0, claims);
    uint64_t needed = keeps_out ? value_bit(result_value(formula)) : 0;
    for (int i = formula->step_count - 1; i >= 0; i--) {
        const expression_step *step = &formula->steps[i];
        if (stores_among(self, step, claims)) needed |= value_bit(FIRST_STEP_VALUE + i);
        if (needed & value_bit(FIRST_STEP_VALUE + i))
            needed |= value_bit(step->a) | value_bit(step->b);
    }
    return needed;
}

void task_select_outputs(task *to, const task *from, unsigned claims) {
    pass whole, part;
    pass_of_task(&whole, from);
    uint64_t needed = values_needed(from, claims);
    pass_begin(&part, whole.rows, whole.cols);
    if (whole.ending.has_out && is_among(from, 0, claims)) {
        part.ending = whole.ending;
        part.out = whole.out;
    }
    part.ending.is_chain = whole.ending.is_chain && needed & value_bit(0);
    if (part.ending.is_chain) part.vector = whole.vector;

    uint8_t renamed[SCALAR_VALUE + 1] = {[SCALAR_VALUE] = SCALAR_VALUE};
    for (int i = 0; i < whole.formula.input_count; i++)
        if (needed & value_bit(i)) renamed[i] = (uint8_t)pass_add_input(&part, whole.inputs[i]);
    for (int i = 0, generators = 0; i < whole.formula.step_count; i++) {
        const expression_step *step = &whole.formula.steps[i];
        generators += map_generates(step->map);
        if (!(needed & value_bit(FIRST_STEP_VALUE + i))) continue;
        if (map_generates(step->map))
            pass_add_generator(&part, whole.formula.generators[generators - 1], false);
        expression_step kept = {step->map, renamed[step->a], renamed[step->b],
                                .scalar = step->scalar};
        renamed[FIRST_STEP_VALUE + i] = (uint8_t)pass_add_step(&part, kept);
        if (stores_among(from, step, claims)) pass_add_store(&part, whole.stores[step->store]);
    }
    task_of_pass(to, &part, from->name, from->flags);
    task_prepare(to);
}

/* An output that is not overwritten whole needs its old contents. */
static bool updates_among(const task *self, int operand_index, unsigned claims) {
    const operand *output = &self->operands[operand_index];
    return is_among(self, operand_index, claims) &&
           (output->access != BERTH_WRITE || !window_is_whole(output->window));
}

damage task_damage(const task *self, unsigned claims) {
    const expression *formula = &self->formula;
    const pass_ending *ending = &self->arguments.pass;
    uint64_t spoilt = ending->is_chain && is_among(self, self->operand_count - 1, claims);
    for (int i = 0; i < formula->input_count; i++)
        if (is_among(self, pass_first_input(self) + i, claims)) spoilt |= value_bit(i);

    damage done = {0};
    for (int i = 0; i < formula->step_count; i++) {
        const expression_step *step = &formula->steps[i];
        bool has_spoilt_output =
            step->store != NO_STORE && updates_among(self, ending->has_out + step->store, claims);
        if (!has_spoilt_output && !(spoilt & (value_bit(step->a) | value_bit(step->b)))) continue;
        spoilt |= value_bit(FIRST_STEP_VALUE + i);
        done.call_count += (int)(self->counted_steps >> i & 1);
        if (step->store != NO_STORE)
            done.outputs |= 1U << self->operands[ending->has_out + step->store].claim;
    }
    if (ending->has_out &&
        (spoilt & value_bit(result_value(formula)) || updates_among(self, 0, claims))) {
        done.outputs |= 1U << self->operands[0].claim;
        done.call_count++;
    }
    return done;
}
