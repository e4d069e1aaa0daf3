#include "task/pass_operation.h"

#include "base/sizes.h"
#include "base/status.h"
#include "plan/model.h"
#include "task/bands.h"

/* What a step costs a CPU core, in the flops that it could have done meanwhile. A GPU does any of
 * them at about the speed of its memory, which these do not reach. */
enum { PLAIN_FLOPS = 6, DIVISION_FLOPS = 20, FUNCTION_FLOPS = 70, POWER_FLOPS = 250 };

/* Calibration files store variants, so each group of kinds is numbered apart and can grow alone. */
enum { GROUP_STRIDE = 100, OPERAND_STRIDE = 1000 };
#define SEVERAL_STEPS (UINT32_C(1) << 31)

static double step_flops(map_kind map) {
    switch (map) {
    case MAP_SQRT:
    case MAP_DIV:
    case MAP_SEQUENCE:
        return DIVISION_FLOPS;
    case MAP_UNIFORM:
        return FUNCTION_FLOPS;
    case MAP_POW:
    case MAP_MOD:
    case MAP_LGAMMA:
    case MAP_NORMAL:
        return POWER_FLOPS;
    default:
        return map_is_function(map) ? FUNCTION_FLOPS : PLAIN_FLOPS;
    }
}

double expression_flops(const expression *formula) {
    double flops = 0;
    for (int i = 0; i < formula->step_count; i++) flops += step_flops(formula->steps[i].map);
    return flops;
}

void pass_shape(const task *self, const int64_t size[AXIS_COUNT], int64_t *rows, int64_t *cols) {
    bool only_stores = self->operation == &stores_pass;
    bool by_row = self->arguments.pass.axis == BERTH_EACH_ROW;
    *rows = size[only_stores || by_row ? AXIS_M : AXIS_K];
    *cols = size[by_row ? AXIS_K : AXIS_N];
}

static uint32_t map_variant(uint32_t kind, int operand_count) {
    uint32_t formula = kind < MAP_ADD          ? kind - MAP_COPY
                       : kind < MAP_ADD_SCALED ? GROUP_STRIDE + kind - MAP_ADD
                                               : 2 * GROUP_STRIDE + kind - MAP_ADD_SCALED;
    return OPERAND_STRIDE * (uint32_t)operand_count + formula;
}

/* `variant` is what it would be with no steps. */
static uint32_t variant_with_steps(const task *self, uint32_t variant) {
    uint64_t hash = hash_mix(variant, (uint64_t)self->operand_count);
    for (int i = 0; i < self->formula.step_count; i++)
        hash = hash_mix(hash, self->formula.steps[i].map);
    return self->formula.step_count ? (uint32_t)hash | SEVERAL_STEPS : variant;
}

static double element_count(const task *self) {
    return (double)self->extent[AXIS_M] * (double)self->extent[AXIS_N] *
           (double)self->extent[AXIS_K];
}

static void estimate_stores(const task *self, estimate *out) {
    const pass_ending *ending = &self->arguments.pass;
    bool turns = false;
    FOR_EACH_OPERAND(used, self)
        turns |= used->window.transposed && used->window.rows > 1 && used->window.cols > 1;
    double flops = expression_flops(&self->formula);
    bool is_lone = ending->is_lone_map;
    bool is_costly = (is_lone ? step_flops((map_kind)ending->map) : flops) >= FUNCTION_FLOPS;
    out->family = is_costly ? "function" : turns ? "transpose" : "map";
    out->variant = is_lone ? map_variant((uint32_t)ending->map, self->operand_count)
                           : variant_with_steps(self, 0);
    out->flops = flops * element_count(self);
}

static void estimate_reduction(const task *self, estimate *out) {
    const pass_ending *ending = &self->arguments.pass;
    double flops = expression_flops(&self->formula);
    out->family = flops >= FUNCTION_FLOPS ? "function" : "reduce";
    out->variant = variant_with_steps(
        self, 4 * (uint32_t)(ending->reduction - BERTH_SUM) + (ending->axis - BERTH_ALL));
    out->flops = (1 + flops) * element_count(self);
}

static void estimate_chain(const task *self, estimate *out) {
    out->family = "gemv";
    out->variant =
        variant_with_steps(self, self->operands[pass_first_input(self)].window.transposed);
    out->flops =
        4 * element_count(self) + expression_flops(&self->formula) * (double)self->extent[AXIS_K];
}

/* `moved` is room for a formula whose generators start at the box. */
static kernel_call call_for(const job *work, kernel_kind kind, expression *moved) {
    const task *owner = work->task;
    kernel_call call = {kind, .formula = &owner->formula,
                        .inputs = work->blocks + pass_first_input(owner),
                        .stores = work->blocks + owner->arguments.pass.has_out};
    pass_shape(owner, work->box.size, &call.rows, &call.cols);
    if (!owner->formula.generator_count) return call;
    int64_t row, col;
    pass_shape(owner, work->box.offset, &row, &col);
    *moved = owner->formula;
    for (generator_setup *each = moved->generators;
         each < moved->generators + moved->generator_count; each++)
        each->positions = numbering_from(each->positions, row, col);
    call.formula = moved;
    return call;
}

static berth_status run_stores(const job *work) {
    expression moved;
    kernel_call call = call_for(work, KERNEL_EXPRESSION, &moved);
    return job_launch(work, &call);
}

/* For the state that carries the results from box to box, if the reduction is folded. */
static uint64_t size_reduction(const task *self, const int64_t size[AXIS_COUNT], sizer place) {
    (void)place;
    bool of_all = self->arguments.pass.axis == BERTH_ALL;
    bool folded =
        size[AXIS_K] < self->extent[AXIS_K] || (of_all && size[AXIS_N] < self->extent[AXIS_N]);
    uint64_t results = of_all ? 1 : (uint64_t)(size[AXIS_M] * size[AXIS_N]);
    return folded && !self->is_partial ? size_mul(results, FOLD_STATE_DOUBLES * sizeof(double)) : 0;
}

/* A band's partial result is the state itself. */
static berth_status run_reduction(const job *work) {
    expression moved;
    kernel_call call = call_for(work, KERNEL_EXPRESSION, &moved);
    block out = call.out = work->blocks[0];
    call.reduction = work->task->arguments.pass.reduction;
    call.axis = work->task->arguments.pass.axis;
    call.fold = (reduce_fold){work->workspace, out.rows * out.cols, work->folded, !work->last};
    if (work->task->is_partial) {
        call.fold = (reduce_fold){out.data, out.ld, work->folded, true};
        call.out = block_packed(NULL, BERTH_F64, out.rows, 1);
        if (call.axis == BERTH_EACH_COL) call.out = block_transposed(call.out);
    }
    return job_launch(work, &call);
}

static partial_form form_of_states(const task *whole) {
    const operand *out = whole->operands;
    return (partial_form){BERTH_F64, out->window.rows * out->window.cols, FOLD_STATE_DOUBLES,
                          out->row_axis == AXIS_NONE ? out->col_axis : out->row_axis, AXIS_NONE};
}

static berth_status merge_states(const job *work, const partial *each, int count) {
    const pass_ending *ending = &work->task->arguments.pass;
    kernel_call call = {.out = work->blocks[0],
                        .reduction = ending->reduction,
                        .axis = ending->axis,
                        .fold = {each->values.data, .ld = each->values.ld}};
    for (int i = 0; i < count; call.fold.before += each[i++].depth) {
        call.fold.more = i < count - 1;
        cpu_fold_in(&call, each[i].values.data, each[i].depth);
    }
    return BERTH_OK;
}

/* The second product goes to the workspace if nobody wants it, and also if it is folded, since its
 * output may be the vector that later boxes read. */
static uint64_t size_chain(const task *self, const int64_t size[AXIS_COUNT], sizer place) {
    (void)place;
    bool goes_aside = !self->arguments.pass.has_out || size[AXIS_K] < self->extent[AXIS_K];
    return goes_aside ? (uint64_t)size[AXIS_M] * sizeof(double) : 0;
}

static berth_status run_chain(const job *work) {
    const pass_ending *ending = &work->task->arguments.pass;
    expression moved;
    kernel_call call = call_for(work, KERNEL_PRODUCT_CHAIN, &moved);
    call.a = call.inputs[0];
    call.b = work->blocks[work->task->operand_count - 1];
    call.out = work->workspace ? block_packed(work->workspace, call.a.dtype, call.a.cols, 1)
                               : work->blocks[0];
    call.alpha = ending->alpha;
    double beta = work->task->is_partial ? 0 : ending->beta;
    call.beta = work->workspace ? work->folded > 0 : beta;
    TRY(job_launch(work, &call));
    if (!work->workspace || !ending->has_out || !work->last) return BERTH_OK;
    block out = work->blocks[0];
    return beta == 0 ? launch_copy(work, out, call.out)
                     : launch_map(work, MAP_ADD_SCALED, out, call.out, out, beta);
}

static berth_status merge_chain(const job *work, const partial *each, int count) {
    return add_up_partials(work, each, count, work->task->arguments.pass.beta, TRIANGLE_BOTH);
}

static const fold_rules reduction_folding = {form_of_states, .merge = merge_states};
static const fold_rules chain_folding = {form_of_output, .merge = merge_chain};

const operation stores_pass = {.cut_axes = CUT_M | CUT_N,
                               .in_place = true,
                               .all_or_nothing = true,
                               .estimate = estimate_stores,
                               .run = run_stores};

const operation reduction_pass = {.cut_axes = CUT_M | CUT_N | CUT_K,
                                  .all_or_nothing = true,
                                  .estimate = estimate_reduction,
                                  .workspace = size_reduction,
                                  .run = run_reduction,
                                  .folding = &reduction_folding};

const operation product_chain = {.cut_axes = CUT_K,
                                 .all_or_nothing = true,
                                 .estimate = estimate_chain,
                                 .workspace = size_chain,
                                 .run = run_chain,
                                 .folding = &chain_folding};
