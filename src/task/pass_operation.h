/* The operations of passes, by what a pass ends in. */
#pragma once

#include "task/task.h"

extern const operation stores_pass, reduction_pass, product_chain;

/* The number of the operand that is its expression's input 0. */
static inline int pass_first_input(const task *self) {
    return self->arguments.pass.has_out + self->formula.store_count;
}

/* The rows and columns that the expression is evaluated over, in a box of `size`. */
void pass_shape(const task *self, const int64_t size[AXIS_COUNT], int64_t *rows, int64_t *cols);

/* The time of one element's steps on a CPU core, in the flops that it could have done meanwhile. */
double expression_flops(const expression *formula);
