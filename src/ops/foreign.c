#include "ops/foreign.h"

#include <math.h>
#include <stdio.h>

#include "base/gate.h"
#include "base/thread.h"
#include "ops/common.h"

enum { FIRST_TASK_BYTES = offsetof(berth_task, workspace_bytes) + sizeof(uint64_t) };

static void estimate_foreign(const task *self, estimate *out) {
    out->foreign = true;
    out->flops = self->arguments.foreign.flops;
}

static uint64_t size_foreign(const task *self, const int64_t size[AXIS_COUNT], sizer place) {
    (void)size, (void)place;
    return self->arguments.foreign.workspace_bytes;
}

static berth_status call_on_gpu(const job *work, const berth_block *blocks) {
    const berth_task *given = &work->task->arguments.foreign;
    context *place = work->lease->lane->context;
    TRY(lease_enter(work->lease));
    TRY(device_call_begin(place));
    return device_call_end(place, given->gpu(work->lease, blocks, work->workspace, given->user));
}

static berth_status call_on_cpu(const job *work, const berth_block *blocks) {
    const berth_task *given = &work->task->arguments.foreign;
    TRY(gate_enter(GATE_CPU)); /* it may well call BLAS */
    berth_status status = given->cpu(blocks, work->workspace, given->user);
    gate_leave(GATE_CPU);
    return status;
}

static berth_status run_foreign(const job *work) {
    berth_block blocks[BERTH_MAX_OPERANDS] = {0};
    for (int i = 0; i < work->task->operand_count; i++) {
        block used = work->blocks[i];
        blocks[i] = (berth_block){used.data,  used.rows,
                                  used.cols,  used.ld,
                                  used.dtype, used.transposed ? BERTH_ROW_MAJOR : BERTH_COL_MAJOR};
    }
    clear_message();
    thread_in_callback = true;
    berth_status status = work->lease ? call_on_gpu(work, blocks) : call_on_cpu(work, blocks);
    thread_in_callback = false;
    if (status == BERTH_OK || *berth_last_error()) return status;
    return fail(status, "its function failed and gave no message");
}

static void end_foreign(const task *self, berth_status status) {
    const berth_task *given = &self->arguments.foreign;
    thread_in_callback = true;
    if (given->done) given->done(status, given->user);
    thread_in_callback = false;
}

static const operation foreign = {.foreign = true,
                                  .estimate = estimate_foreign,
                                  .workspace = size_foreign,
                                  .run = run_foreign,
                                  .end = end_foreign};

static berth_status check_task(const berth_task *given) {
    if (!given->cpu && !given->gpu)
        return fail(BERTH_ERR_ARGUMENT, "submit: the task has neither a CPU nor a GPU function");
    if (given->operand_count < 0 || given->operand_count > BERTH_MAX_OPERANDS)
        return fail(BERTH_ERR_ARGUMENT, "submit: the task has %d operands; it may have 0 to %d",
                    given->operand_count, BERTH_MAX_OPERANDS);
    if (given->operand_count && !given->operands)
        return fail(BERTH_ERR_ARGUMENT, "submit: the operands are NULL");
    if (!(given->flops >= 0 && isfinite(given->flops)))
        return fail(BERTH_ERR_ARGUMENT, "submit: flops must be finite and not negative");
    return BERTH_OK;
}

static berth_status take_task(berth_task *out, const berth_task *given) {
    if (!given) return fail(BERTH_ERR_ARGUMENT, "submit: the task is NULL");
    berth_status status = take_struct(out, sizeof *out, given, FIRST_TASK_BYTES);
    return status == BERTH_OK ? check_task(out) : fail(status, "submit: %s", berth_last_error());
}

static berth_status add_operand(task *made, berth_operand given) {
    TRY(check_enum("submit", "berth_access", (int)given.access, BERTH_READ, BERTH_READ_WRITE));
    TRY(check_handles("submit", &(argument){"an operand", given.matrix}, 1,
                      given.access != BERTH_READ));
    window view = given.matrix->window;
    if (view.data->storage.store != made->store)
        return fail(BERTH_ERR_ARGUMENT, "submit: an operand belongs to a different runtime");
    task_add(made, view, given.access, AXIS_NONE, AXIS_NONE);
    /* The extents only tell the cost model one size from another. */
    made->extent[AXIS_M] = max_i64(made->extent[AXIS_M], view.rows);
    made->extent[AXIS_N] = max_i64(made->extent[AXIS_N], view.cols);
    return BERTH_OK;
}

berth_status submit_foreign(store *owner, const berth_task *given, berth_flags flags) {
    berth_task taken = {0};
    TRY(take_task(&taken, given));
    task made;
    task_begin(&made, &foreign, flags, 1, 1, 1);
    made.store = owner;
    made.name = made.own_name;
    snprintf(made.own_name, sizeof made.own_name, "%s",
             taken.name && *taken.name ? taken.name : "task");
    made.arguments.foreign = taken;
    made.allowed = (taken.cpu ? HOST_BIT : 0) | (taken.gpu ? ALL_CONTEXTS : 0);
    for (int i = 0; i < taken.operand_count; i++) TRY(add_operand(&made, taken.operands[i]));
    return submit_task(&made, NULL);
}
