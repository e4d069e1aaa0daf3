/* The steps of a random program that read, write, move or drop a matrix without computing. */
#include <stdlib.h>

#include "sched/workload/program.h"

static const window *pick_any(program *self, berth_access access) {
    int64_t rows = draw_side(self), cols = draw_side(self);
    return access == BERTH_READ ? pick_input(self, rows, cols) : pick_output(self, rows, cols);
}

static void access_window(program *self, const window *operand, berth_access access) {
    berth_block block = window_block(operand);
    if (!succeeded(self, berth_matrix_acquire(operand->matrix, access, &block.data, &block.ld)))
        return;
    if (access != BERTH_WRITE) compare_block(self, operand, &block);
    for (int64_t row = 0; row < block.rows && access != BERTH_READ; row++) {
        for (int64_t col = 0; col < block.cols; col++) {
            if (access == BERTH_READ_WRITE && row != col) continue;
            *model_cell(operand, row, col) = draw_value(self);
            block_set(&block, row, col, *model_cell(operand, row, col));
        }
    }
    succeeded(self, berth_matrix_release(operand->matrix));
}

void check_window(program *self, const window *operand) {
    access_window(self, operand, BERTH_READ);
}

static void step_acquire(program *self) {
    berth_access access = BERTH_READ + random_below(&self->random, 3);
    access_window(self, pick_any(self, access), access);
}

static void step_get(program *self) {
    const window *element = pick_input(self, 1, 1);
    double value;
    berth_block block = {&value, 1, 1, 1, BERTH_F64, BERTH_COL_MAJOR};
    if (succeeded(self, berth_matrix_get(element->matrix, 0, 0, &value)))
        compare_block(self, element, &block);
}

static void step_prefetch(program *self) {
    berth_matrix *matrix = pick_any(self, BERTH_READ)->matrix;
    succeeded(self, berth_matrix_prefetch(matrix, draw_flags(self)));
}

static void step_wait_and_trim(program *self) {
    succeeded(self, berth_matrix_wait(pick_any(self, BERTH_READ)->matrix, -1));
    succeeded(self, berth_pool_trim(berth_runtime_pool(self->shared->runtime)));
}

static void step_destroy(program *self) {
    slot *chosen = &self->slots[random_below(&self->random, SLOT_COUNT)];
    slot_empty(self, chosen, random_below(&self->random, 2));
}

static void check_on_device(program *self, berth_lease *lease, const window *operand) {
    berth_block block = window_block(operand);
    void *device;
    berth_status status =
        berth_lease_matrix(lease, operand->matrix, BERTH_READ, &device, &block.ld);
    /* It may not fit, and a lease holder may be refused a wait. */
    if (status == BERTH_ERR_NO_MEMORY || status == BERTH_ERR_DEADLOCK ||
        !lease_call_succeeded(self, status))
        return;
    block.data = allocate_zeroed(1, block_span_bytes(&block));
    if (lease_call_succeeded(
            self, berth_lease_download(lease, block.data, device, block_span_bytes(&block))))
        compare_block(self, operand, &block);
    free(block.data);
}

static void step_lease(program *self) {
    berth_pool *pool = berth_runtime_pool(self->shared->runtime);
    const window *operand = pick_any(self, BERTH_READ);
    uint64_t bytes = berth_pool_initial_budget(pool) / 8 * (uint64_t)random_below(&self->random, 4);
    berth_flags flags = random_below(&self->random, 4) ? BERTH_AUTO : BERTH_EXCLUSIVE;
    berth_lease *lease;
    if (!succeeded(self, berth_lease_acquire(pool, bytes, -1, flags, &lease))) return;
    check_on_device(self, lease, operand);
    succeeded(self, berth_lease_release(lease));
}

static void step_audit(program *self) {
    berth_pool *pool = berth_runtime_pool(self->shared->runtime);
    for (int context = 0; context < berth_pool_context_count(pool); context++) {
        berth_device_info info = {.size = sizeof info};
        if (succeeded(self, berth_pool_describe_context(pool, context, &info)) &&
            info.live_bytes + info.cached_bytes > info.available_bytes)
            report_wrong(self, "context %d holds more than its available memory", context);
    }
}

const step_kind *draw_access(program *self) {
    static const step_kind kinds[] = {{"acquire", step_acquire}, {"acquire", step_acquire},
                                      {"get", step_get},         {"prefetch", step_prefetch},
                                      {"destroy", step_destroy}, {"wait", step_wait_and_trim},
                                      {"lease", step_lease},     {"audit", step_audit}};
    return &kinds[random_below(&self->random, COUNT_OF(kinds))];
}
