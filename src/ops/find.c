/* The positions of the elements that are not 0. They are counted first, to size the result. A
 * matrix that is too large goes by bands of rows, each with a count of its own. */
#include "ops/parts.h"
#include "task/pass.h"

#define MOST_BAND_ELEMENTS (INT64_C(1) << 30) /* CUB counts them in an int */

enum { TESTING_FLOPS = 80 }; /* what an element costs a CPU core */

static const char call[] = "find";

static kernel_call carve(arena *space, const task *self, sizer place, block *copy) {
    window in = self->operands[1].window;
    if (self->arguments.find.is_copied)
        *copy = block_transposed(arena_block(space, window_dtype(in), in.cols, in.rows));
    kernel_call selecting = {KERNEL_SELECT,
                             .a = block_packed(NULL, window_dtype(in), in.rows * in.cols, 1),
                             .positions.first = self->arguments.find.first};
    arena_lend(space, place, &selecting);
    return selecting;
}

static uint64_t size_select(const task *self, const int64_t size[AXIS_COUNT], sizer place) {
    (void)size;
    arena space = {0};
    carve(&space, self, place, &(block){0});
    return space.used_bytes;
}

static berth_status run_select(const job *work) {
    block in = work->blocks[1];
    kernel_call selecting = carve(&(arena){work->workspace, 0}, work->task, work->sizer, &in);
    if (work->task->arguments.find.is_copied) TRY(launch_copy(work, in, work->blocks[1]));
    selecting.out = work->blocks[0];
    selecting.a = block_in_order(in);
    return job_launch(work, &selecting);
}

static void estimate_select(const task *self, estimate *out) {
    out->family = "select";
    out->variant = self->arguments.find.is_copied;
    out->flops = TESTING_FLOPS * (double)self->extent[AXIS_K];
    out->launches = 2;
}

static const operation selection = {.name = call,
                                    .waits = true,
                                    .estimate = estimate_select,
                                    .workspace = size_select,
                                    .run = run_select};

static void select_begin(task *self, window out, window in, int64_t first, berth_flags flags) {
    task_begin(self, &selection, flags, out.rows, 1, in.rows * in.cols);
    self->arguments.find.first = (uint64_t)first;
    self->arguments.find.is_copied = !window_lies_in_order(in);
    task_add(self, out, BERTH_WRITE, AXIS_NONE, AXIS_NONE);
    task_add(self, in, BERTH_READ, AXIS_NONE, AXIS_NONE);
}

static berth_status submit_count(window count, window in, bool is_the_call, berth_flags flags) {
    if (in.transposed) in = window_transposed(in);
    pass counting;
    pass_begin(&counting, in.rows, in.cols);
    pass_add_step(&counting, (expression_step){MAP_NE, pass_add_input(&counting, in), SCALAR_VALUE,
                                               .scalar = 0});
    counting.ending = (pass_ending){.has_out = true, .reduction = BERTH_SUM, .axis = BERTH_ALL};
    counting.out = count;
    task reduction;
    task_of_pass(&reduction, &counting, call, flags);
    reduction.call_count = is_the_call;
    return submit_task(&reduction, NULL);
}

/* A's rows are `rows` at a time, or if one is too long, a row's columns are `cols` at a time. */
typedef struct bands {
    window all;
    int64_t rows, cols, across, count;
} bands;

static window band_at(const bands *self, int64_t index, int64_t *first) {
    int64_t row = index / self->across * self->rows, col = index % self->across * self->cols;
    *first = row * self->all.cols + col;
    return window_part(self->all, row, col, min_i64(self->rows, self->all.rows - row),
                       min_i64(self->cols, self->all.cols - col));
}

/* At worst every element is found, and is copied first. */
static bands cut_into_bands(window in, berth_flags flags) {
    int64_t most = MOST_BAND_ELEMENTS;
    task worst;
    parts room;
    select_begin(&worst, in, in, 0, flags);
    task_add(&worst, in, BERTH_READ, AXIS_NONE, AXIS_NONE);
    if (parts_begin(&room, &worst))
        most = min_i64(most, max_i64((int64_t)(room.room_bytes / (4 * sizeof(int64_t))), 1));
    bands cut = {in, max_i64(most / in.cols, 1), min_i64(most, in.cols), divide_up(in.cols, most),
                 0};
    cut.count = divide_up(in.rows, cut.rows) * cut.across;
    return cut;
}

static berth_status count_bands(const bands *cut, berth_matrix *counts, berth_flags flags,
                                int64_t *total) {
    for (int64_t i = 0, first; i < cut->count; i++)
        TRY(submit_count(window_part(counts->window, i, 0, 1, 1), band_at(cut, i, &first), i == 0,
                         flags));
    for (int64_t i = 0; i < cut->count && !(flags & BERTH_EXPLAIN); i++) {
        double count;
        TRY(berth_matrix_get(counts, i, 0, &count));
        *total += (int64_t)count;
    }
    return BERTH_OK;
}

static berth_status select_bands(const bands *cut, berth_matrix *counts, window out,
                                 berth_flags flags) {
    for (int64_t i = 0, done = 0, first; done < out.rows; i++) {
        double count = (double)out.rows;
        if (cut->count > 1) TRY(berth_matrix_get(counts, i, 0, &count));
        if (count == 0) continue;
        task selecting;
        window band = band_at(cut, i, &first);
        select_begin(&selecting, window_part(out, done, 0, (int64_t)count, 1), band, first, flags);
        selecting.call_count = 0;
        TRY(submit_task(&selecting, NULL));
        done += (int64_t)count;
    }
    return BERTH_OK;
}

static berth_status find_in(window in, berth_flags flags, berth_matrix **counts,
                            berth_matrix **found) {
    bands cut = {in, in.rows, in.cols, 1, 1};
    int64_t total = 0;
    if (window_is_empty(in)) {
        TRY(submit_nothing(call, in, flags));
    } else {
        if (!(flags & BERTH_EXPLAIN)) cut = cut_into_bands(in, flags);
        TRY(new_temporary(in, BERTH_F64, cut.count, 1, counts));
        TRY(count_bands(&cut, *counts, flags, &total));
    }
    if (flags & BERTH_EXPLAIN) return BERTH_OK;
    TRY(new_temporary(in, BERTH_I64, total, 1, found));
    return select_bands(&cut, *counts, (*found)->window, flags);
}

berth_status berth_find(berth_matrix *a, berth_flags flags, berth_matrix **indices) {
    if (!indices) return fail(BERTH_ERR_ARGUMENT, "find: indices is NULL");
    *indices = NULL;
    TRY(check_handles(call, &(argument){"A", a}, 1, 0));
    TRY(check_real(call, (argument){"A", a}));
    berth_matrix *counts = NULL, *found = NULL;
    berth_status status = find_in(a->window, flags, &counts, &found);
    berth_matrix_destroy(counts);
    if (status == BERTH_OK)
        *indices = found;
    else
        berth_matrix_destroy(found);
    return status;
}
