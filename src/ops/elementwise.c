/* Every element-wise call, transposition among them, as one operation. */
#include "ops/common.h"
#include "sched/tiny.h"

/* What exp, log or pow costs a CPU core, in the flops that it could have done meanwhile. A GPU does
 * them at the speed of its memory, which this does not reach. */
#define FUNCTION_FLOPS 250.0

enum { MAP_OPERANDS = 4, GROUP_STRIDE = 100, OPERAND_STRIDE = 1000 };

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

static const operation elementwise = {.cut_axes = CUT_M | CUT_N,
                                      .in_place = true,
                                      .all_or_nothing = true,
                                      .estimate = estimate_map,
                                      .run = run_map};

static const char COPY_ASIDE[] = "copy aside";

typedef struct formula {
    const char *call;
    map_formula map;
} formula;

/* `given` is the output, then the inputs that are matrices. */
static berth_status submit_map(formula wanted, const window *given, int count, berth_flags flags) {
    if (window_is_empty(given[0])) return submit_nothing(wanted.call, given[0], flags);
    window views[MAP_OPERANDS] = {0};
    for (int i = 0; i < count; i++)
        views[i] = given[0].transposed ? window_transposed(given[i]) : given[i];
    window out = views[0];
    kernel_call call;
    block *places[MAP_OPERANDS];
    begin_call(&call, wanted.map, window_dtype(out), places);
    if (run_if_tiny(&call, places, views, count, map_flops(wanted.map.kind, out), flags))
        return BERTH_OK;

    task map;
    task_begin(&map, &elementwise, flags, out.rows, out.cols, 1);
    map.name = wanted.call;
    map.uncounted = wanted.call == COPY_ASIDE;
    map.arguments.map = wanted.map;
    for (int i = 0; i < count; i++)
        task_add(&map, views[i], i ? BERTH_READ : BERTH_WRITE,
                 views[i].rows == out.rows ? AXIS_M : AXIS_NONE,
                 views[i].cols == out.cols ? AXIS_N : AXIS_NONE);
    return submit_operation(&map);
}

berth_status submit_copy(window out, window in, berth_flags flags) {
    return submit_map((formula){COPY_ASIDE, {MAP_COPY, 0, -1}}, (window[]){out, in}, 2, flags);
}

berth_status submit_fill(const char *call, window out, double value, berth_flags flags) {
    return submit_map((formula){call, {MAP_COPY, value, 0}}, &out, 1, flags);
}

berth_status submit_scale(const char *call, window out, double factor, berth_flags flags) {
    if (factor == 0) return submit_fill(call, out, 0, flags);

    return submit_map((formula){call, {MAP_MUL, factor, 1}}, (window[]){out, out}, 2, flags);
}

static berth_status check_and_submit(formula wanted, const argument *arguments, int count,
                                     berth_flags flags) {
    TRY(wanted.map.kind == MAP_COPY ? check_handles(wanted.call, arguments, count, 1)
                                    : check_matrices(wanted.call, arguments, count));
    window views[MAP_OPERANDS] = {arguments[0].matrix->window};
    for (int i = 1; i < count; i++) {
        window in = views[i] = arguments[i].matrix->window;
        if ((in.rows != views[0].rows && in.rows != 1) ||
            (in.cols != views[0].cols && in.cols != 1))
            return fail(BERTH_ERR_ARGUMENT,
                        "%s: out is " SHAPE " and %s is " SHAPE
                        "; each size of an input must match or be 1",
                        wanted.call, SHAPE_OF(views[0]), arguments[i].name, SHAPE_OF(in));
    }
    return submit_map(wanted, views, count, flags);
}

static berth_status submit_operator(const char *call, berth_operator op, double scalar,
                                    int scalar_input, const argument *arguments,
                                    berth_flags flags) {
    TRY(check_enum(call, "berth_operator", (int)op, BERTH_ADD, BERTH_NE));
    formula wanted = {call, {(map_kind)(MAP_ADD + (op - BERTH_ADD)), scalar, scalar_input}};
    return check_and_submit(wanted, arguments, scalar_input < 0 ? 3 : 2, flags);
}

berth_status berth_unary(berth_matrix *out, berth_function function, berth_matrix *a,
                         berth_flags flags) {
    TRY(check_enum("unary", "berth_function", (int)function, BERTH_COPY, BERTH_LOG));
    formula wanted = {"unary", {(map_kind)(MAP_COPY + (function - BERTH_COPY)), 0, -1}};
    return check_and_submit(wanted, (argument[]){{"out", out}, {"A", a}}, 2, flags);
}

berth_status berth_binary(berth_matrix *out, berth_matrix *a, berth_operator op, berth_matrix *b,
                          berth_flags flags) {
    return submit_operator("binary", op, 0, -1, (argument[]){{"out", out}, {"A", a}, {"B", b}},
                           flags);
}

berth_status berth_binary_scalar(berth_matrix *out, berth_matrix *a, berth_operator op, double s,
                                 berth_flags flags) {
    return submit_operator("binary_scalar", op, s, 1, (argument[]){{"out", out}, {"A", a}}, flags);
}

berth_status berth_scalar_binary(berth_matrix *out, double s, berth_operator op, berth_matrix *a,
                                 berth_flags flags) {
    return submit_operator("scalar_binary", op, s, 0, (argument[]){{"out", out}, {"A", a}}, flags);
}

berth_status berth_fill(berth_matrix *out, double s, berth_flags flags) {
    return check_and_submit((formula){"fill", {MAP_COPY, s, 0}}, &(argument){"out", out}, 1, flags);
}

berth_status berth_add_scaled(berth_matrix *out, berth_matrix *a, double s, berth_matrix *b,
                              berth_flags flags) {
    return check_and_submit((formula){"add_scaled", {MAP_ADD_SCALED, s, -1}},
                            (argument[]){{"out", out}, {"A", a}, {"B", b}}, 3, flags);
}

berth_status berth_add_product(berth_matrix *out, berth_matrix *a, double s, berth_matrix *b,
                               berth_matrix *c, berth_flags flags) {
    return check_and_submit((formula){"add_product", {MAP_ADD_PRODUCT, s, -1}},
                            (argument[]){{"out", out}, {"A", a}, {"B", b}, {"C", c}}, 4, flags);
}

berth_status berth_transpose(berth_matrix *out, berth_matrix *a, berth_flags flags) {
    TRY(check_matrices("transpose", (argument[]){{"out", out}, {"A", a}}, 2));
    if (check_shape("transpose", "out", out->window, a->window.cols, a->window.rows) != BERTH_OK)
        return blame_shape_on("A", a->window);
    return submit_map((formula){"transpose", {MAP_COPY, 0, -1}},
                      (window[]){out->window, window_transposed(a->window)}, 2, flags);
}
