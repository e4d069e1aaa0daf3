#include "ops/steps.h"

#include <inttypes.h>

#include "base/status.h"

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

berth_status launch_largest(const job *work, block out, berth_axis along, block in) {
    static const expression magnitude = {1, 0, 1, .steps = {{MAP_ABS, .store = NO_STORE}}};
    if (in.transposed)
        return launch_largest(work, block_transposed(out), axis_transposed(along),
                              block_transposed(in));
    kernel_call call = plain_reduction(BERTH_MAX, along, &in, in.rows, in.cols);
    call.formula = &magnitude;
    call.out = out;
    return job_launch(work, &call);
}

berth_status measure(const job *work, berth_reduction kind, block values, block room, double *out) {
    block scalar = block_part(room, 0, 0, 1, 1);
    TRY(launch_reduce(work, scalar, kind, BERTH_ALL, values));
    return job_read(work, block_packed(out, BERTH_F64, 1, 1), scalar);
}

berth_status launch_with_scalar(const job *work, map_kind map, block out, block a, double scalar) {
    return launch_map(work, map, out, a, block_packed(NULL, out.dtype, 1, 1), scalar);
}

berth_status launch_scaled(const job *work, block out, block a, double factor) {
    return factor == 1 ? launch_hand_over(work, out, a)
                       : launch_with_scalar(work, MAP_MUL, out, a, factor);
}

berth_status launch_hand_over(const job *work, block out, block a) {
    return out.data == a.data ? BERTH_OK : launch_copy(work, out, a);
}

berth_status launch_identity(const job *work, block out) {
    TRY(launch_fill(work, out, 0));
    return launch_fill(work, block_diagonal(out), 1);
}

berth_status launch_noise(const job *work, block column) {
    static const expression noise = {0,
                                     1,
                                     1,
                                     1,
                                     {{MAP_NORMAL, SCALAR_VALUE, SCALAR_VALUE, .store = 0}},
                                     {{.positions.row_step = 1}}};
    return job_launch(work, &(kernel_call){KERNEL_EXPRESSION, .formula = &noise, .stores = &column,
                                           .rows = column.rows, .cols = 1});
}

berth_status launch_gram(const job *work, block out, block factor) {
    return job_launch(
        work, &(kernel_call){KERNEL_SYRK, out, factor, .alpha = 1, .triangle = TRIANGLE_BOTH});
}

berth_status launch_clear_below(const job *work, block out) {
    if (!out.transposed)
        return job_launch(work,
                          &(kernel_call){KERNEL_SCALE_TRIANGLE, out, .triangle = TRIANGLE_BELOW});
    if (out.rows == 1) return BERTH_OK;
    block above = block_part(block_transposed(out), 0, 1, out.rows - 1, out.rows - 1);
    return job_launch(work,
                      &(kernel_call){KERNEL_SCALE_TRIANGLE, above, .triangle = TRIANGLE_UPPER});
}

berth_status read_verdict(const job *work, const int64_t *verdict, int64_t *out) {
    return job_read(work, block_packed(out, BERTH_I64, 1, 1),
                    block_packed((void *)verdict, BERTH_I64, 1, 1));
}

berth_status launch_for_verdict(const job *work, const kernel_call *call, int64_t *out) {
    TRY(job_launch(work, call));
    return read_verdict(work, call->verdict, out);
}

berth_status launch_checking(const job *work, const kernel_call *call, const char *what) {
    int64_t position, index;
    TRY(launch_for_verdict(work, call, &position));
    if (position == NO_VERDICT) return BERTH_OK;
    block culprit = block_part(call->b, position / call->b.cols, position % call->b.cols, 1, 1);
    TRY(read_verdict(work, culprit.data, &index));
    return fail(BERTH_ERR_ARGUMENT, "%s %" PRId64 " is out of range: it must be from 0 to %" PRId64,
                what, index, call->limit - 1);
}

berth_status check_range(const job *work, const char *what, block indices, int64_t limit,
                         int64_t *verdict) {
    kernel_call call = {KERNEL_CHECK_INDICES, .b = indices, .limit = limit, .verdict = verdict};
    return launch_checking(work, &call, what);
}
