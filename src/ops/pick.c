/* Arg-reductions, and the reductions of integers. The axis that is searched is K. */
#include "ops/pick.h"

#include "backend/elements.h"

enum { COMPARING_FLOPS = 40 }; /* what an element costs a CPU core */

static void estimate_pick(const task *self, estimate *out) {
    out->family = "pick";
    out->variant = 4 * self->arguments.pick.kind + 2U * (self->arguments.pick.axis == BERTH_ALL) +
                   self->operands[1].window.transposed;
    out->flops = COMPARING_FLOPS * (double)self->extent[AXIS_K] * (double)self->extent[AXIS_N];
    out->launches = 2;
}

static uint64_t size_pick(const task *self, const int64_t size[AXIS_COUNT], sizer place) {
    (void)place;
    if (self->arguments.pick.axis == BERTH_ALL) return sizeof(pick_state);
    return size[AXIS_K] < self->extent[AXIS_K] ? (uint64_t)size[AXIS_N] * sizeof(pick_state) : 0;
}

static berth_status run_pick(const job *work) {
    const task_arguments *given = &work->task->arguments;
    return job_launch(
        work,
        &(kernel_call){KERNEL_PICK, work->blocks[0], work->blocks[1], .axis = given->pick.axis,
                       .fold = {work->workspace, 0, work->folded, !work->last},
                       .positions = numbering_from(given->pick.positions, work->box.offset[AXIS_K],
                                                   work->box.offset[AXIS_N]),
                       .pick = given->pick.kind});
}

static const operation pick = {.name = "arg_reduce",
                               .cut_axes = CUT_N | CUT_K,
                               .estimate = estimate_pick,
                               .workspace = size_pick,
                               .run = run_pick};

/* All of a matrix is searched as it is stored. */
void pick_begin(task *self, pick_kind kind, berth_axis along, window out, window in,
                berth_flags flags) {
    bool of_all = along == BERTH_ALL;
    numbering positions = {0, of_all ? in.cols : 1, of_all};
    if (of_all ? in.cols > 1 && (in.transposed || in.rows == 1) : along == BERTH_EACH_ROW) {
        in = window_transposed(in);
        out = window_transposed(out);
        if (of_all) positions = numbering_flipped(positions);
    }
    task_begin(self, &pick, flags, 1, in.cols, in.rows);
    self->arguments.pick.kind = kind;
    self->arguments.pick.axis = of_all ? BERTH_ALL : BERTH_EACH_COL;
    self->arguments.pick.positions = positions;
    task_add(self, out, BERTH_WRITE, AXIS_NONE, of_all ? AXIS_NONE : AXIS_N);
    task_add(self, in, BERTH_READ, AXIS_K, AXIS_N);
}

berth_status launch_sign_rule(const job *work, block columns, block signs) {
    TRY(job_launch(work, &(kernel_call){KERNEL_PICK, signs, columns, .axis = BERTH_EACH_COL,
                                        .positions.row_step = 1, .pick = PICK_SIGN}));
    return launch_map(work, MAP_MUL, columns, columns, signs, 0);
}

berth_status berth_arg_reduce(berth_matrix *indices, berth_reduction kind, berth_axis along,
                              berth_matrix *a, berth_flags flags) {
    const char *call = pick.name;
    const argument arguments[] = {{"indices", indices}, {"A", a}};
    TRY(check_handles(call, arguments, 2, 1));
    TRY(check_indices(call, arguments[0]));
    TRY(check_real(call, arguments[1]));
    if (kind != BERTH_MIN && kind != BERTH_MAX)
        return fail(BERTH_ERR_ARGUMENT, "%s: %d is neither BERTH_MIN nor BERTH_MAX", call,
                    (int)kind);
    TRY(check_reduced(call, kind, along, arguments[0], arguments[1]));
    if (window_is_empty(a->window)) return submit_nothing(call, a->window, flags);
    task search;
    pick_begin(&search, kind == BERTH_MIN ? PICK_LEAST_AT : PICK_MOST_AT, along, indices->window,
               a->window, flags);
    return submit_operation(&search, NULL);
}
