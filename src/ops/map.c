#include "ops/map.h"

#include <math.h>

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

berth_status submit_map(const map_formula *wanted, const window *given, int count,
                        berth_flags flags) {
    if (window_is_empty(given[0])) return submit_nothing(wanted->call, given[0], flags);
    window views[MAP_OPERANDS] = {0};
    for (int i = 0; i < count; i++)
        views[i] = given[0].transposed ? window_transposed(given[i]) : given[i];
    if (map_if_tiny(wanted, views, count, flags)) return BERTH_OK;
    task map;
    map_begin(&map, wanted, views, count, flags);
    return submit_operation(&map, NULL);
}

berth_status check_broadcast(const char *call, const argument *arguments, int count) {
    window out = arguments[0].matrix->window;
    for (int i = 1; i < count; i++) {
        window in = arguments[i].matrix->window;
        if (!window_broadcasts_to(in, out.rows, out.cols))
            return fail(BERTH_ERR_ARGUMENT,
                        "%s: out is " SHAPE " and %s is " SHAPE
                        "; each size of an input must match or be 1",
                        call, SHAPE_OF(out), arguments[i].name, SHAPE_OF(in));
    }
    return BERTH_OK;
}

berth_status submit_broadcast(const map_formula *wanted, const argument *arguments, int count,
                              berth_flags flags) {
    TRY(check_broadcast(wanted->call, arguments, count));
    window views[MAP_OPERANDS] = {arguments[0].matrix->window};
    for (int i = 1; i < count; i++) views[i] = arguments[i].matrix->window;
    return submit_map(wanted, views, count, flags);
}

berth_status check_scalar(const char *call, const char *name, berth_dtype dtype, double value) {
    if (dtype != BERTH_I64 || (value >= -0x1p63 && value < 0x1p63 && trunc(value) == value))
        return BERTH_OK;
    return fail(BERTH_ERR_ARGUMENT, "%s: %s is %g, which is not an int64", call, name, value);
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
