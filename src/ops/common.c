#include "ops/common.h"

berth_status check_handles(const char *call, const argument *arguments, int count,
                           int output_count) {
    for (int i = 0; i < count; i++) {
        const berth_matrix *matrix = arguments[i].matrix;
        if (!matrix) return fail(BERTH_ERR_ARGUMENT, "%s: %s is NULL", call, arguments[i].name);
        if (matrix->window.data->storage.store != arguments[0].matrix->window.data->storage.store)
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

kernel_call plain_reduction(berth_reduction kind, berth_axis along, const block *in, int64_t rows,
                            int64_t cols) {
    static const expression no_steps = {.input_count = 1};
    return (kernel_call){KERNEL_EXPRESSION, .reduction = kind, .axis = along, .formula = &no_steps,
                         .inputs = in,      .rows = rows,      .cols = cols};
}

berth_status launch_reduce(const job *work, block out, berth_reduction kind, berth_axis along,
                           block in) {
    kernel_call call = plain_reduction(kind, along, &in, in.rows, in.cols);
    call.out = out;
    return job_launch(work, &call);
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
