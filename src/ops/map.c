#include "ops/map.h"

#include "task/pass.h"
#include "task/pass_operation.h"

static void write_expression(expression *out, const map_formula *wanted, int operand_count) {
    out->input_count = operand_count - 1;
    out->store_count = 1;
    out->step_count = wanted->step_count;
    out->generator_count = wanted->source != NULL;
    if (wanted->source) out->generators[0] = *wanted->source;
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

void map_task(task *self, map_kind map, window out, window a, window b) {
    window views[] = {out, a, b};
    int count = 1 + (a.data != NULL) + (b.data != NULL), first = a.data ? 0 : SCALAR_VALUE;
    for (int i = 0; i < count && out.transposed; i++) views[i] = window_transposed(views[i]);
    map_formula wanted = {"map", (int)map, 1,
                          .steps = {{map, first, b.data ? 1 : first, .scalar = 0}}};
    map_begin(self, &wanted, views, count, BERTH_AUTO);
}

berth_status map_aside(window *from, const map_formula *wanted, berth_dtype dtype,
                       berth_flags flags, berth_matrix **made) {
    window in = from->transposed ? window_transposed(*from) : *from;
    TRY(new_temporary(in, dtype, in.rows, in.cols, made));
    window to = (*made)->window;
    *from = from->transposed ? window_transposed(to) : to;
    task aside;
    map_begin(&aside, wanted, (window[]){to, in}, 2, flags);
    aside.call_count = 0;
    return submit_task(&aside, NULL);
}
