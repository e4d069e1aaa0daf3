#include "ops/common.h"

berth_status check_handles(const char *call, const argument *arguments, int count,
                           int output_count) {
    for (int i = 0; i < count; i++) {
        const berth_matrix *matrix = arguments[i].matrix;
        if (!matrix) return fail(BERTH_ERR_ARGUMENT, "%s: %s is NULL", call, arguments[i].name);
        if (matrix->window.body->scheduler != arguments[0].matrix->window.body->scheduler)
            return fail(BERTH_ERR_ARGUMENT, "%s: %s and %s belong to different runtimes", call,
                        arguments[0].name, arguments[i].name);
        if (i < output_count && matrix->read_only)
            return fail(BERTH_ERR_ARGUMENT, "%s: %s is read-only", call, arguments[i].name);
    }
    return BERTH_OK;
}

static const char *type_name(const berth_matrix *matrix) {
    return window_dtype(matrix->window) == BERTH_F64 ? "float64" : "float32";
}

berth_status check_matrices(const char *call, const argument *arguments, int count) {
    TRY(check_handles(call, arguments, count, 1));
    for (int i = 1; i < count; i++)
        if (window_dtype(arguments[i].matrix->window) != window_dtype(arguments[0].matrix->window))
            return fail(BERTH_ERR_ARGUMENT, "%s: %s is %s and %s is %s; the types must match", call,
                        arguments[0].name, type_name(arguments[0].matrix), arguments[i].name,
                        type_name(arguments[i].matrix));
    return BERTH_OK;
}

berth_status blame_shape_on(const char *name, window view) {
    return fail(BERTH_ERR_ARGUMENT, "%s, since %s is " SHAPE, berth_last_error(), name,
                SHAPE_OF(view));
}

berth_status submit_nothing(const char *call, window out, berth_flags flags) {
    return scheduler_submit_nothing(out.body->scheduler, call, flags);
}

static bool overlaps_an_output(const task *given, const operand *input) {
    if (input->access != BERTH_READ || !given->claims[input->claim].writes) return false;
    for (const operand *output = given->operands; output->access != BERTH_READ; output++)
        if (output->claim == input->claim &&
            rects_overlap(window_rect(output->window), window_rect(input->window)) &&
            !(given->operation->in_place && windows_equal(output->window, input->window)))
            return true;
    return false;
}

static berth_status copy_aside(window *input, berth_flags flags, berth_matrix **copy) {
    matrix_recipe recipe = {.dtype = window_dtype(*input),
                            .layout = input->transposed ? BERTH_ROW_MAJOR : BERTH_COL_MAJOR,
                            .rows = input->rows,
                            .cols = input->cols};
    TRY(matrix_new(input->body->scheduler, &recipe, copy));
    TRY(submit_copy((*copy)->window, *input, flags));
    *input = (*copy)->window;
    return BERTH_OK;
}

static berth_status submit_with_copies(const task *given) {
    berth_matrix *copies[BERTH_MAX_OPERANDS] = {0};
    task separate;
    task_copy(&separate, given);
    separate.operand_count = separate.claim_count = 0;
    berth_status status = submit_nothing(given->name, given->operands[0].window, given->flags);
    for (int i = 0; i < given->operand_count && status == BERTH_OK; i++) {
        operand used = given->operands[i];
        if (overlaps_an_output(given, &used))
            status = copy_aside(&used.window, given->flags, &copies[i]);
        task_add(&separate, used.window, used.access, used.row_axis, used.col_axis);
    }
    if (status == BERTH_OK) status = scheduler_submit(given->claims[0].body->scheduler, &separate);
    for (int i = 0; i < given->operand_count; i++) berth_matrix_destroy(copies[i]);
    return status;
}

berth_status submit_operation(task *given) {
    for (int i = 1; i < given->operand_count && !(given->flags & BERTH_EXPLAIN); i++)
        if (overlaps_an_output(given, &given->operands[i])) return submit_with_copies(given);
    return scheduler_submit(given->claims[0].body->scheduler, given);
}

berth_status launch_map(const job *work, map_kind map, block out, block a, block b, double scalar) {
    if (out.transposed)
        return launch_map(work, map, block_transposed(out), block_transposed(a),
                          block_transposed(b), scalar);
    return job_launch(work, &(kernel_call){KERNEL_MAP, out, a, b, .alpha = scalar, .map = map});
}

berth_status launch_copy(const job *work, block out, block in) {
    return launch_map(work, MAP_COPY, out, in, (block){0}, 0);
}

berth_status launch_fill(const job *work, block out, double value) {
    return launch_map(work, MAP_COPY, out, block_packed(NULL, out.dtype, 1, 1), (block){0}, value);
}

berth_status launch_product(const job *work, block out, double alpha, block a, block b,
                            double beta) {
    if (out.transposed)
        return launch_product(work, block_transposed(out), alpha, block_transposed(b),
                              block_transposed(a), beta);
    return job_launch(work, &(kernel_call){KERNEL_GEMM, out, a, b, .alpha = alpha, .beta = beta});
}

berth_status launch_reduce(const job *work, block out, berth_reduction kind, berth_axis along,
                           block in) {
    return job_launch(work,
                      &(kernel_call){KERNEL_REDUCE, out, in, .reduction = kind, .axis = along});
}

void *arena_take(arena *self, uint64_t bytes) {
    void *taken = self->memory ? self->memory + self->used_bytes : NULL;
    self->used_bytes = size_add(self->used_bytes, size_aligned(bytes));
    return taken;
}

block arena_block(arena *self, berth_dtype dtype, int64_t rows, int64_t cols) {
    uint64_t bytes =
        size_mul(size_mul((uint64_t)rows, (uint64_t)cols), (uint64_t)dtype_bytes(dtype));
    return block_packed(arena_take(self, bytes), dtype, rows, cols);
}
