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

typedef struct reduce_space {
    double *state; /* only if the reduction is folded */
    block column;  /* only if the output is a column whose elements are not adjacent */
} reduce_space;

static reduce_space carve(arena *space, const task *self, const int64_t size[AXIS_COUNT]) {
    bool of_all = self->arguments.reduce.axis == BERTH_ALL;
    bool folded =
        size[AXIS_K] < self->extent[AXIS_K] || (of_all && size[AXIS_N] < self->extent[AXIS_N]);
    int64_t results = of_all ? 1 : size[AXIS_M] * size[AXIS_N];
    window out = self->operands[0].window;
    reduce_space carved = {0};
    if (folded) carved.state = arena_block(space, BERTH_F64, FOLD_STATE_DOUBLES, results).data;
    if (out.transposed && out.rows > 1 && out.body->storage.host_ld > 1)
        carved.column = arena_block(space, window_dtype(out), results, 1);
    return carved;
}

static uint64_t size_reduce(const task *self, const int64_t size[AXIS_COUNT], sizer place) {
    (void)place;
    arena space = {0};
    carve(&space, self, size);
    return space.used_bytes;
}

static berth_status run_reduce(const job *work) {
    reduce_space space = carve(&(arena){work->workspace, 0}, work->task, work->largest);
    block out = work->blocks[0];
    kernel_call call = {.kind = KERNEL_REDUCE,
                        .out = out,
                        .a = work->blocks[1],
                        .reduction = work->task->arguments.reduce.kind,
                        .axis = work->task->arguments.reduce.axis,
                        .fold = {space.state, work->folded, !work->last}};
    if (out.transposed)
        call.out = block_packed(space.column.data ? space.column.data : out.data, out.dtype,
                                out.rows, out.cols);
    TRY(job_launch(work, &call));
    return space.column.data && work->last ? launch_copy(work, out, call.out) : BERTH_OK;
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

    bool by_row = along == BERTH_EACH_ROW;
    task reduction;
    task_begin(&reduction, &reduce, flags, by_row ? in.rows : 1, by_row ? 1 : in.cols,
               by_row ? in.cols : in.rows);
    reduction.arguments.reduce.kind = kind;
    reduction.arguments.reduce.axis = along;
    task_add(&reduction, out, BERTH_WRITE, by_row ? AXIS_M : AXIS_NONE,
             along == BERTH_EACH_COL ? AXIS_N : AXIS_NONE);
    task_add(&reduction, in, BERTH_READ, by_row ? AXIS_M : AXIS_K, by_row ? AXIS_K : AXIS_N);
    return submit_operation(&reduction);
}
