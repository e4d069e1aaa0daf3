#include "ops/map.h"

/* What exp, log or pow costs a CPU core, in the flops that it could have done meanwhile. A GPU does
 * them at the speed of its memory, which this does not reach. */
#define FUNCTION_FLOPS 250.0

enum { GROUP_STRIDE = 100, OPERAND_STRIDE = 1000 };

static bool is_costly(map_kind kind) {
    return kind == MAP_EXP || kind == MAP_LOG || kind == MAP_POW;
}

static double map_flops(map_kind kind, window out) {
    return (is_costly(kind) ? FUNCTION_FLOPS : 1) * (double)out.rows * (double)out.cols;
}

/* Calibration files store this, so each group of kinds is numbered apart and can grow alone. */
static uint32_t map_variant(map_kind kind, int operand_count) {
    uint32_t formula = kind < MAP_ADD          ? kind - MAP_COPY
                       : kind < MAP_ADD_SCALED ? GROUP_STRIDE + kind - MAP_ADD
                                               : 2 * GROUP_STRIDE + kind - MAP_ADD_SCALED;
    return OPERAND_STRIDE * (uint32_t)operand_count + formula;
}

static void estimate_map(const task *self, estimate *out) {
    map_kind kind = self->arguments.map.kind;
    bool turns = false;
    for (int i = 1; i < self->operand_count; i++) {
        window input = self->operands[i].window;
        turns |= input.transposed && input.rows > 1 && input.cols > 1;
    }
    out->family = is_costly(kind) ? "function" : turns ? "transpose" : "map";
    out->variant = map_variant(kind, self->operand_count);
    out->flops = map_flops(kind, self->operands[0].window);
}

/* Sets up the call, and gives the places in it of the output and the inputs that are matrices. */
static void begin_call(kernel_call *call, map_formula wanted, berth_dtype dtype,
                       block *places[MAP_OPERANDS]) {
    *call = (kernel_call){.kind = KERNEL_MAP, .map = wanted.kind, .alpha = wanted.scalar};
    block *inputs[] = {&call->a, &call->b};
    places[0] = &call->out;
    places[1] = inputs[wanted.scalar_input == 0];
    places[2] = &call->b; /* a call with a scalar has only the one input */
    places[3] = &call->c;
    if (wanted.scalar_input >= 0) *inputs[wanted.scalar_input] = block_packed(NULL, dtype, 1, 1);
}

static berth_status run_map(const job *work) {
    kernel_call call;
    block *places[MAP_OPERANDS];
    begin_call(&call, work->task->arguments.map, work->blocks[0].dtype, places);
    for (int i = 0; i < work->task->operand_count && i < MAP_OPERANDS; i++)
        *places[i] = work->blocks[i];
    return job_launch(work, &call);
}

static const operation map = {.cut_axes = CUT_M | CUT_N,
                              .in_place = true,
                              .all_or_nothing = true,
                              .estimate = estimate_map,
                              .run = run_map};

bool map_if_tiny(map_formula formula, const window *views, int count, berth_flags flags) {
    kernel_call call;
    block *places[MAP_OPERANDS];
    begin_call(&call, formula, window_dtype(views[0]), places);
    return run_if_tiny(&call, places, views, count, map_flops(formula.kind, views[0]), flags);
}

void map_begin(task *self, const char *call, map_formula formula, const window *views, int count,
               berth_flags flags) {
    window out = views[0];
    task_begin(self, &map, flags, out.rows, out.cols, 1);
    self->name = call;
    self->arguments.map = formula;
    for (int i = 0; i < count; i++)
        task_add(self, views[i], i ? BERTH_READ : BERTH_WRITE,
                 views[i].rows == out.rows ? AXIS_M : AXIS_NONE,
                 views[i].cols == out.cols ? AXIS_N : AXIS_NONE);
}
