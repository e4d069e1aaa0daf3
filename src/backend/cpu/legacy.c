/* KERNEL_MAP and KERNEL_REDUCE, as expressions. */
#include "backend/cpu/routines.h"

berth_status cpu_map(const cpu_lane *lane, const kernel_call *call) {
    const block given[] = {call->a, call->b, call->c};
    block inputs[COUNT_OF(given)];
    uint8_t values[COUNT_OF(given)] = {0};
    expression formula;
    formula.input_count = 0;
    formula.store_count = formula.step_count = 1;
    for (int i = 0; i < map_input_count(call->map); i++) {
        values[i] = given[i].data ? (uint8_t)formula.input_count : SCALAR_VALUE;
        if (given[i].data) inputs[formula.input_count++] = given[i];
    }
    formula.steps[0] =
        (expression_step){call->map, values[0], values[call->map >= MAP_ADD], 0, call->alpha};
    if (call->map == MAP_ADD_PRODUCT) {
        formula.step_count = 3;
        formula.steps[0] = (expression_step){MAP_MUL, SCALAR_VALUE, 1, NO_STORE, call->alpha};
        formula.steps[1] = (expression_step){MAP_MUL, FIRST_STEP_VALUE, 2, NO_STORE, 0};
        formula.steps[2] = (expression_step){MAP_ADD, 0, FIRST_STEP_VALUE + 1, 0, 0};
    }
    return cpu_expression(
        lane, &(kernel_call){KERNEL_EXPRESSION, .formula = &formula, .inputs = inputs,
                             .stores = &call->out, .rows = call->out.rows, .cols = call->out.cols});
}

berth_status cpu_reduce(const cpu_lane *lane, const kernel_call *call) {
    static const expression plain = {.input_count = 1};
    kernel_call same = *call;
    same.formula = &plain;
    same.inputs = &call->a;
    same.rows = call->a.rows;
    same.cols = call->a.cols;
    return cpu_expression(lane, &same);
}
