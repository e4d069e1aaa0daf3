/* From a vector to a diagonal matrix, and back. The vector is a column, along M. */
#include "ops/common.h"

/* Copies what the box has of the diagonal, if anything. */
static berth_status copy_crossing(const job *work, block matrix, block column, axis across,
                                  bool builds) {
    int64_t shift = work->box.offset[across] - work->box.offset[AXIS_M];
    int64_t top = max_i64(shift, 0), count = min_i64(shift + matrix.cols, matrix.rows) - top;
    if (count <= 0) return BERTH_OK;
    block diagonal = block_diagonal(block_part(matrix, top, top - shift, count, count));
    block row = block_transposed(block_part(column, top, 0, count, 1));
    return builds ? launch_copy(work, diagonal, row) : launch_copy(work, row, diagonal);
}

static berth_status run_building(const job *work) {
    TRY(launch_fill(work, work->blocks[0], 0));
    return copy_crossing(work, work->blocks[0], work->blocks[1], AXIS_N, true);
}

static berth_status run_extraction(const job *work) {
    return copy_crossing(work, work->blocks[1], work->blocks[0], AXIS_K, false);
}

static void estimate_diagonal(const task *self, estimate *out) {
    enum { LINE_BYTES = 64 };
    out->family = "map";
    if (self->extent[AXIS_K] > 1) out->bytes = LINE_BYTES * (double)self->extent[AXIS_M];
}

static const operation building = {.name = "diagonal",
                                   .cut_axes = CUT_M | CUT_N,
                                   .estimate = estimate_diagonal,
                                   .run = run_building};
static const operation extraction = {.name = "diagonal",
                                     .cut_axes = CUT_M | CUT_K,
                                     .estimate = estimate_diagonal,
                                     .run = run_extraction};

static window as_column(window vector) {
    return vector.cols == 1 ? vector : window_transposed(vector);
}

berth_status berth_diagonal(berth_matrix *result, berth_matrix *a, berth_flags flags) {
    TRY(check_matrices(building.name, (argument[]){{"out", result}, {"A", a}}, 2));
    window out = result->window, in = a->window;
    bool builds = window_is_vector(in) && out.rows == in.rows * in.cols && out.cols == out.rows;
    int64_t order = builds ? out.rows : min_i64(in.rows, in.cols);
    if (!builds && !(window_is_vector(out) && out.rows * out.cols == order))
        return fail(BERTH_ERR_ARGUMENT,
                    "diagonal: A is " SHAPE " and out is " SHAPE
                    "; it must be a vector of length %" PRId64
                    ", or for a vector A a square of its length",
                    SHAPE_OF(in), SHAPE_OF(out), order);
    if (!order) return submit_nothing(building.name, out, flags);
    task copying;
    if (builds) {
        task_begin(&copying, &building, flags, order, order, 1);
        task_add(&copying, out, BERTH_WRITE, AXIS_M, AXIS_N);
        task_add(&copying, as_column(in), BERTH_READ, AXIS_M, AXIS_NONE);
    } else {
        task_begin(&copying, &extraction, flags, order, 1, order);
        task_add(&copying, as_column(out), BERTH_WRITE, AXIS_M, AXIS_NONE);
        task_add(&copying, window_part(in, 0, 0, order, order), BERTH_READ, AXIS_M, AXIS_K);
    }
    return submit_operation(&copying, NULL);
}
