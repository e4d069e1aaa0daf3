/* Passes: tasks that go once over their operands, and evaluate an expression at each element. Every
 * element-wise call and every reduction is one, and so is whatever they are fused into. */
#pragma once

#include "task/task.h"

/* A pass before it is made a task. Arrays and steps past their counts need not be set. */
typedef struct pass {
    int64_t rows, cols;
    pass_ending ending;
    window out;    /* unless it ends in its stores */
    window vector; /* of a product chain, whose matrix is inputs[0] */
    window stores[MAX_EXPRESSION_BLOCKS], inputs[MAX_EXPRESSION_BLOCKS];
    expression formula;
} pass;

/* One with no steps and no operands. */
void pass_begin(pass *self, int64_t rows, int64_t cols);

/* Adds a step, and returns its value. */
int pass_add_step(pass *self, expression_step added);

/* Adds the generator of a step. If `flips`, its rows are the pass's columns. */
void pass_add_generator(pass *self, generator_setup added, bool flips);

/* Gives the number of an input, which is added unless it is there. */
int pass_add_input(pass *self, window view);

/* Has the last step's value stored. */
void pass_add_store(pass *self, window view);

bool task_is_pass(const task *self);

/* Each is the other's inverse. */
void task_of_pass(task *self, const pass *from, const char *name, berth_flags flags);
void pass_of_task(pass *self, const task *from);

/* A task for some outputs alone, with just the steps and inputs that they need. `claims` has a bit
 * for each claim of `from`, and the new task runs under those. */
void task_select_outputs(task *to, const task *from, unsigned claims);

/* What goes wrong if the old contents of `claims` cannot be had. */
typedef struct damage {
    unsigned outputs; /* a bit for each claim */
    int call_count;
} damage;
damage task_damage(const task *self, unsigned claims);
