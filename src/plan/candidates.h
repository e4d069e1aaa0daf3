/* When each place would finish an operation. */
#pragma once

#include "plan/plan.h"

typedef struct planning {
    const machine *hardware;
    const cost_model *model;
    const plan_request *request;
} planning;

candidate weigh_cpu(const planning *inputs);
candidate weigh_context(const planning *inputs, int index);

/* The contexts of several candidates, each pulling boxes as it is free. */
candidate weigh_sharing(const planning *inputs, const candidate *each, int count);

/* The time to bring an operand's contents to a place; 0 if they are there, or are not read. */
double move_seconds(const planning *inputs, const plan_operand *operand, int place);
