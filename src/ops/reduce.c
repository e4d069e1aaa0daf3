/* Reductions. The input is turned to lie as it is stored, and the axis and the output with it. */
#include <math.h>

#include "ops/common.h"

static void estimate_reduce(const task *self, estimate *out) {
    out->family = "reduce";
    out->variant = 4 * (uint32_t)(self->arguments.reduce.kind - BERTH_SUM) +
                   (self->arguments.reduce.axis - BERTH_ALL);
    out->flops =
        (double)self->extent[AXIS_M] * (double)self->extent[AXIS_N] * (double)self->extent[AXIS_K];
}

/* The state that carries the results from box to box, or NULL if the reduction is not folded. */
static double *take_fold_state(arena *space, const task *self, const int64_t size[AXIS_COUNT]) {
    bool of_all = self->arguments.reduce.axis == BERTH_ALL;
    bool folded =
        size[AXIS_K] < self->extent[AXIS_K] || (of_all && size[AXIS_N] < self->extent[AXIS_N]);
    int64_t results = of_all ? 1 : size[AXIS_M] * size[AXIS_N];
    return folded ? arena_block(space, BERTH_F64, FOLD_STATE_DOUBLES, results).data : NULL;
}

static uint64_t size_reduce(const task *self, const int64_t size[AXIS_COUNT], sizer place) {
    (void)place;
    arena space = {0};
    take_fold_state(&space, self, size);
    return space.used_bytes;
}

static berth_status run_reduce(const job *work) {
    double *state = take_fold_state(&(arena){work->workspace, 0}, work->task, work->largest);
    return job_launch(work, &(kernel_call){.kind = KERNEL_REDUCE,
                                           .out = work->blocks[0],
                                           .a = work->blocks[1],
                                           .reduction = work->task->arguments.reduce.kind,
                                           .axis = work->task->arguments.reduce.axis,
                                           .fold = {state, work->folded, !work->last}});
}

static const operation reduce = {.name = "reduce",
                                 .cut_axes = CUT_M | CUT_N | CUT_K,
                                 .estimate = estimate_reduce,
                                 .workspace = size_reduce,
                                 .run = run_reduce};

static berth_status reduce_no_elements(window out, berth_reduction kind, berth_flags flags) {
    if ((kind == BERTH_MIN || kind == BERTH_MAX) && !window_is_empty(out))
        return fail(BERTH_ERR_ARGUMENT, "reduce: A is empty, so it has no %s",
                    kind == BERTH_MIN ? "minimum" : "maximum");
    return submit_fill(reduce.name, out,
                       kind == BERTH_MEAN || kind == BERTH_VAR ? NAN
                       : kind == BERTH_PROD                    ? 1.0
                                                               : 0.0,
                       flags);
}

berth_status berth_reduce(berth_matrix *result, berth_reduction kind, berth_axis along,
                          berth_matrix *a, berth_flags flags) {
    const char *call = reduce.name;
    TRY(check_matrices(call, (argument[]){{"out", result}, {"A", a}}, 2));
    TRY(check_enum(call, "berth_reduction", (int)kind, BERTH_SUM, BERTH_PROD));
    TRY(check_enum(call, "berth_axis", (int)along, BERTH_ALL, BERTH_EACH_COL));
    window out = result->window, in = a->window;
    if (check_shape(call, "out", out, along == BERTH_EACH_ROW ? in.rows : 1,
                    along == BERTH_EACH_COL ? in.cols : 1) != BERTH_OK)
        return blame_shape_on("A", in);
    if (window_is_empty(in)) return reduce_no_elements(out, kind, flags);
    if (in.transposed) {
        in = window_transposed(in);
        out = window_transposed(out);
        if (along != BERTH_ALL) along = along == BERTH_EACH_ROW ? BERTH_EACH_COL : BERTH_EACH_ROW;
    }

    kernel_call whole = {KERNEL_REDUCE, .reduction = kind, .axis = along};
    if (run_if_tiny(&whole, (block *[]){&whole.out, &whole.a}, (window[]){out, in}, 2,
                    (double)in.rows * (double)in.cols, flags))
        return BERTH_OK;

    bool by_row = along == BERTH_EACH_ROW;
    task reduction;
    task_begin(&reduction, &reduce, flags, by_row ? in.rows : 1, by_row ? 1 : in.cols,
               by_row ? in.cols : in.rows);
    reduction.arguments.reduce.kind = kind;
    reduction.arguments.reduce.axis = along;
    task_add(&reduction, out, BERTH_WRITE, by_row ? AXIS_M : AXIS_NONE,
             along == BERTH_EACH_COL ? AXIS_N : AXIS_NONE);
    task_add(&reduction, in, BERTH_READ, by_row ? AXIS_M : AXIS_K, by_row ? AXIS_K : AXIS_N);
    return submit_operation(&reduction, NULL);
}
