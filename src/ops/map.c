#include "ops/map.h"

#include "task/pass.h"
#include "task/pass_operation.h"

static void write_expression(expression *out, const map_formula *wanted, int operand_count) {
    out->input_count = operand_count - 1;
    out->store_count = 1;
    out->step_count = wanted->step_count;
    for (int i = 0; i < wanted->step_count; i++) {
        out->steps[i] = wanted->steps[i];
        out->steps[i].store = i + 1 < wanted->step_count ? NO_STORE : 0;
    }
}

bool map_if_tiny(const map_formula *wanted, const window *views, int count, berth_flags flags) {
    expression formula;
    block blocks[MAP_OPERANDS];
    write_expression(&formula, wanted, count);
    kernel_call call = {KERNEL_EXPRESSION, .formula = &formula, .inputs = blocks + 1,
                        .stores = blocks,  .rows = views->rows, .cols = views->cols};
    return run_if_tiny(&call, (block *[]){blocks, blocks + 1, blocks + 2, blocks + 3}, views, count,
                       expression_flops(&formula) * (double)call.rows * (double)call.cols, flags);
}

void map_begin(task *self, const map_formula *wanted, const window *views, int count,
               berth_flags flags) {
    pass map;
    pass_begin(&map, views->rows, views->cols);
    write_expression(&map.formula, wanted, count);
    map.ending.is_lone_map = true;
    map.ending.map = wanted->kind;
    map.stores[0] = views[0];
    for (int i = 1; i < count; i++) map.inputs[i - 1] = views[i];
    task_of_pass(self, &map, wanted->call, flags);
}
