/* What a job can do in its place, whichever that is. */
#include "task/job.h"

#include "pool/transfer.h"

enum { VERDICT_BYTES = 256 }; /* a read up to this size is a decision, not data */

static uint64_t ask_context(void *place, const kernel_call *call) {
    context *self = place;
    if (device_call_begin(self) != BERTH_OK) return 0; /* launching will fail, and say why */
    uint64_t bytes = self->table->kernels.workspace(self->gpu, call);
    device_call_end(self, BERTH_OK);
    return bytes;
}

sizer context_sizer(context *place) { return (sizer){ask_context, place}; }

void job_begin(job *self, const task *owner, cpu_lane *cpu, berth_lease *lease,
               const int64_t *largest, berth_solve_report *report) {
    self->task = owner;
    self->box = task_whole(owner);
    for (int i = 0; i < AXIS_COUNT; i++) self->box.offset[i] = owner->origin[i];
    self->largest = largest;
    self->folded = self->pass = 0;
    self->wants_another_pass = NULL;
    self->last = true;
    self->workspace = NULL;
    self->workspace_bytes = 0;
    self->sizer =
        lease ? context_sizer(lease->lane->context) : (sizer){cpu_kernels.workspace, NULL};
    self->report = report;
    self->lease = lease;
    self->cpu = cpu;
    self->spread = NULL;
}

berth_status job_launch(const job *self, const kernel_call *call) {
    return self->lease ? lane_launch(self->lease->lane, call) : cpu_kernels.launch(self->cpu, call);
}

berth_status launch_map(const job *work, map_kind map, block out, block a, block b, double scalar) {
    if (out.transposed)
        return launch_map(work, map, block_transposed(out), block_transposed(a),
                          block_transposed(b), scalar);
    expression formula = {.store_count = 1, .step_count = 1};
    block inputs[2];
    uint8_t values[2] = {SCALAR_VALUE, SCALAR_VALUE};
    for (int i = 0; i < map_input_count(map); i++) {
        if (!(i ? b : a).data) continue;
        values[i] = (uint8_t)formula.input_count;
        inputs[formula.input_count++] = i ? b : a;
    }
    formula.steps[0] =
        (expression_step){map, values[0], values[map_input_count(map) - 1], 0, scalar};
    return job_launch(work, &(kernel_call){KERNEL_EXPRESSION, .formula = &formula, .inputs = inputs,
                                           .stores = &out, .rows = out.rows, .cols = out.cols});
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

berth_status job_read(const job *self, block host, block from) {
    copy_shape shape = block_copy(host, from);
    if (!self->lease) {
        transfer_on_host(self->cpu->threads, &shape);
        return BERTH_OK;
    }
    lane *own = self->lease->lane;
    return shape.width * shape.count <= VERDICT_BYTES
               ? transfer_peek(own->context, &shape, lane_mark(own))
               : transfer_download(own->context, &shape, lane_mark(own));
}

berth_status job_write(const job *self, block to, block host) {
    copy_shape shape = block_copy(to, host);
    if (self->lease) return transfer_upload(self->lease->lane, &shape, NULL);
    transfer_on_host(self->cpu->threads, &shape);
    return BERTH_OK;
}
