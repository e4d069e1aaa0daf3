/* Reshaping. Both matrices are turned so that the order is row by row. One that lies in memory in
 * that order can be seen in any shape, and then it is a plain copy. */
#include "ops/parts.h"

static block in_shape_of(block lying_in_order, block other) {
    return block_transposed(block_packed(lying_in_order.data, other.dtype, other.cols, other.rows));
}

static uint64_t size_reshape(const task *self, const int64_t size[AXIS_COUNT], sizer place) {
    (void)size;
    (void)place;
    return self->arguments.reshape.out_is_flat || self->arguments.reshape.in_is_flat
               ? 0
               : window_bytes(self->operands->window);
}

static berth_status run_reshape(const job *work) {
    block out = work->blocks[0], in = work->blocks[1];
    if (work->task->arguments.reshape.out_is_flat)
        return launch_copy(work, in_shape_of(out, in), in);
    if (work->task->arguments.reshape.in_is_flat)
        return launch_copy(work, out, in_shape_of(in, out));
    block between = {.data = work->workspace};
    TRY(launch_copy(work, in_shape_of(between, in), in));
    return launch_copy(work, out, in_shape_of(between, out));
}

static void estimate_reshape(const task *self, estimate *out) {
    int turns = !self->arguments.reshape.out_is_flat + !self->arguments.reshape.in_is_flat;
    out->family = turns ? "transpose" : "map";
    out->launches = turns == 2 ? 2 : 1;
    out->bytes *= out->launches;
}

static const operation reshape = {
    .name = "reshape", .estimate = estimate_reshape, .workspace = size_reshape, .run = run_reshape};

static bool is_flat(window view) { return window_lies_in_order(view) && window_has_no_gaps(view); }

static void reshape_begin(task *self, window out, window in, berth_flags flags) {
    task_begin(self, &reshape, flags, out.rows, out.cols, in.cols);
    self->arguments.reshape.out_is_flat = is_flat(out);
    self->arguments.reshape.in_is_flat = is_flat(in);
    task_add(self, out, BERTH_WRITE, AXIS_NONE, AXIS_NONE);
    task_add(self, in, BERTH_READ, AXIS_NONE, AXIS_NONE);
}

static int64_t common_divisor(int64_t a, int64_t b) { return b ? common_divisor(b, a % b) : a; }

static window rows_of(window all, int64_t first, int64_t count, int64_t units) {
    return window_part(all, all.rows / units * first, 0, all.rows / units * count, all.cols);
}

/* It can be cut only where both have the end of a row. */
static berth_status reshape_in_parts(parts *all, task *whole, window out, window in) {
    enum { COPIES_IN_ROOM = 4 };
    int64_t units = common_divisor(out.rows, in.rows);
    int64_t at_once = (int64_t)((double)units * (double)all->room_bytes /
                                (COPIES_IN_ROOM * (double)window_bytes(in)));
    if (!at_once) return submit_operation(whole, NULL);
    in = parts_protect_input(all, in, out);
    parts_open_output(all, out);
    for (int64_t first = 0; first < units; first += at_once) {
        int64_t count = min_i64(at_once, units - first);
        task part;
        reshape_begin(&part, rows_of(out, first, count, units), rows_of(in, first, count, units),
                      0);
        parts_add(all, &part);
    }
    return parts_end(all, whole);
}

/* A row has the order of a column, which can be cut anywhere. */
static window ordered_by_rows(window view, berth_layout order) {
    bool turns = window_is_vector(view) ? view.cols > 1 : order == BERTH_COL_MAJOR;
    return turns ? window_transposed(view) : view;
}

berth_status berth_reshape(berth_matrix *result, berth_matrix *a, berth_layout order,
                           berth_flags flags) {
    const argument arguments[] = {{"out", result}, {"A", a}};
    TRY(check_alike(reshape.name, arguments, 2));
    TRY(check_enum(reshape.name, "berth_layout", (int)order, BERTH_COL_MAJOR, BERTH_ROW_MAJOR));
    TRY(check_count(reshape.name, arguments[0], arguments[1]));
    window out = ordered_by_rows(result->window, order), in = ordered_by_rows(a->window, order);
    if (window_is_empty(out) || out.rows == in.rows)
        return submit_copy(reshape.name, out, in, flags);
    task whole;
    parts all;
    reshape_begin(&whole, out, in, flags);
    return parts_begin(&all, &whole) ? reshape_in_parts(&all, &whole, out, in)
                                     : submit_operation(&whole, NULL);
}
