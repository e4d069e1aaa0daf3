/* Scans and sorts, which work down each column by itself. A matrix is turned so that its rows are
 * the columns, or for BERTH_ALL is made one long column. */
#include <math.h>

#include "ops/common.h"

enum { MOST_LINE_OPERANDS = 3 };

/* What an element costs a CPU core, in the flops that it could have done meanwhile. */
enum { SCANNING_FLOPS = 40, SORTING_FLOPS = 1000 };

typedef struct line_space {
    kernel_call call;
    block copies[MOST_LINE_OPERANDS]; /* of the operands that do not lie in order, as rows */
} line_space;

static bool is_copied(const task *self, int index) {
    return self->arguments.lines.copied >> index & 1;
}

/* The outputs are the call's `out` and `b`, and the input its `a`. */
static block *block_of(kernel_call *call, const task *self, int index) {
    if (index == self->operand_count - 1) return &call->a;
    return index == 0 && self->arguments.lines.has_values ? &call->out : &call->b;
}

static line_space carve(arena *space, const task *self, const int64_t size[AXIS_COUNT],
                        sizer place) {
    line_space carved = {
        .call = {self->arguments.lines.kernel, .reduction = self->arguments.lines.reduction}};
    for (int i = 0; i < self->operand_count; i++) {
        window view = self->operands[i].window;
        *block_of(&carved.call, self, i) =
            block_packed(NULL, window_dtype(view), size[AXIS_M], size[AXIS_N]);
        if (is_copied(self, i))
            carved.copies[i] =
                block_transposed(arena_block(space, window_dtype(view), view.cols, view.rows));
    }
    arena_lend(space, place, &carved.call);
    return carved;
}

static uint64_t size_lines(const task *self, const int64_t size[AXIS_COUNT], sizer place) {
    arena space = {0};
    carve(&space, self, size, place);
    return space.used_bytes;
}

static berth_status run_lines(const job *work) {
    const task *owner = work->task;
    line_space space = carve(&(arena){work->workspace, 0}, owner, work->largest, work->sizer);
    int input = owner->operand_count - 1;
    for (int i = 0; i <= input; i++) {
        block given = is_copied(owner, i) ? space.copies[i] : work->blocks[i];
        *block_of(&space.call, owner, i) =
            owner->arguments.lines.is_one ? block_in_order(given) : given;
    }
    if (is_copied(owner, input)) TRY(launch_copy(work, space.copies[input], work->blocks[input]));
    TRY(job_launch(work, &space.call));
    for (int i = 0; i < input; i++)
        if (is_copied(owner, i)) TRY(launch_copy(work, work->blocks[i], space.copies[i]));
    return BERTH_OK;
}

static void estimate_lines(const task *self, estimate *out) {
    bool sorts = self->arguments.lines.kernel == KERNEL_SORT;
    bool by_passes = sorts && self->extent[AXIS_M] > MOST_SORTED_IN_PLACE;
    double length = (double)self->extent[AXIS_M];
    /* A scan has a thread for each column at most, which the formula does not know. */
    double each = sorts ? fmin(SORTING_FLOPS, 200 * log2(length + 1))
                        : SCANNING_FLOPS * fmax(1, 4 / (double)self->extent[AXIS_N]);
    out->variant = 32 * self->arguments.lines.copied + 16U * self->operands->window.transposed +
                   (sorts ? 2U * self->operand_count + self->arguments.lines.has_values
                          : self->arguments.lines.reduction - BERTH_SUM);
    out->flops = each * length * (double)self->extent[AXIS_N];
    out->bytes *= by_passes ? 8 : sorts ? 2 : 1;
    out->launches = by_passes ? 12 : 1;
}

static const operation scan = {.name = "scan",
                               .cut_axes = CUT_N,
                               .estimate = estimate_lines,
                               .workspace = size_lines,
                               .run = run_lines};
static const operation sort = {.name = "sort",
                               .waits = true,
                               .cut_axes = CUT_N,
                               .estimate = estimate_lines,
                               .workspace = size_lines,
                               .run = run_lines};

static berth_status check_output(const char *call, berth_axis along, argument out, argument a) {
    window in = a.matrix->window;
    if (along == BERTH_ALL) return check_count(call, out, a);
    return check_shape_from(call, out, in.rows, in.cols, a);
}

/* The last argument is the input. */
static berth_status submit_lines(const operation *kind, task_arguments wanted, berth_axis along,
                                 const argument *arguments, int count, berth_flags flags) {
    window in = arguments[count - 1].matrix->window;
    TRY(check_enum(kind->name, "berth_axis", (int)along, BERTH_ALL, BERTH_EACH_COL));
    for (int i = 0; i < count - 1; i++)
        TRY(check_output(kind->name, along, arguments[i], arguments[count - 1]));
    if (window_is_empty(in)) return submit_nothing(kind->name, in, flags);

    bool is_one = wanted.lines.is_one = along == BERTH_ALL;
    int64_t length = is_one ? in.rows * in.cols : along == BERTH_EACH_ROW ? in.cols : in.rows;
    task lines;
    task_begin(&lines, kind, flags, length, in.rows * in.cols / length, 1);
    if (is_one) lines.cut_axes = 0;
    for (int i = 0; i < count; i++) {
        window view = arguments[i].matrix->window;
        if (is_one && !window_lies_in_order(view)) wanted.lines.copied |= 1U << i;
        task_add(&lines, along == BERTH_EACH_ROW ? window_transposed(view) : view,
                 i < count - 1 ? BERTH_WRITE : BERTH_READ, AXIS_NONE, is_one ? AXIS_NONE : AXIS_N);
    }
    lines.arguments = wanted;
    return submit_operation(&lines, NULL);
}

berth_status berth_scan(berth_matrix *out, berth_reduction kind, berth_axis along, berth_matrix *a,
                        berth_flags flags) {
    const argument arguments[] = {{"out", out}, {"A", a}};
    TRY(check_alike(scan.name, arguments, 2));
    if (kind != BERTH_SUM && kind != BERTH_PROD && kind != BERTH_MIN && kind != BERTH_MAX)
        return fail(BERTH_ERR_ARGUMENT,
                    "scan: %d is not BERTH_SUM, BERTH_PROD, BERTH_MIN or BERTH_MAX", (int)kind);
    if (kind == BERTH_PROD) TRY(check_real(scan.name, arguments[1]));
    return submit_lines(&scan, (task_arguments){.lines = {KERNEL_SCAN, kind, .has_values = true}},
                        along, arguments, 2, flags);
}

berth_status berth_sort(berth_matrix *out, berth_matrix *indices, berth_axis along, berth_matrix *a,
                        berth_flags flags) {
    if (!out && !indices) return fail(BERTH_ERR_ARGUMENT, "sort: out and indices are both NULL");
    argument arguments[MOST_LINE_OPERANDS];
    int count = 0;
    if (out) arguments[count++] = (argument){"out", out};
    if (indices) arguments[count++] = (argument){"indices", indices};
    arguments[count] = (argument){"A", a};
    TRY(check_handles(sort.name, arguments, count + 1, count));
    if (out) TRY(check_types(sort.name, (argument[]){arguments[0], arguments[count]}, 2));
    if (indices) TRY(check_indices(sort.name, arguments[count - 1]));
    if (out && indices) TRY(check_apart(sort.name, arguments[0], arguments[1]));
    return submit_lines(&sort, (task_arguments){.lines = {KERNEL_SORT, .has_values = out != NULL}},
                        along, arguments, count + 1, flags);
}
