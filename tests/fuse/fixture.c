#include "fuse/fixture.h"

enum { MOST_TRIES = 2000 };

static berth_status do_nothing(const berth_block *blocks, void *workspace, void *user) {
    (void)blocks, (void)workspace, (void)user;
    return BERTH_OK;
}

static berth_status spoil(const berth_block *blocks, void *workspace, void *user) {
    (void)blocks, (void)workspace, (void)user;
    return berth_fail(BERTH_ERR_NUMERIC, MARK_MESSAGE);
}

static void submit_writer(berth_runtime *runtime, berth_matrix *matrix,
                          berth_status (*function)(const berth_block *, void *, void *)) {
    berth_task writer = {.size = sizeof writer,
                         .operands = &(berth_operand){matrix, BERTH_WRITE},
                         .operand_count = 1,
                         .cpu = function};
    assert_ok(berth_submit(runtime, &writer, BERTH_FORCE_CPU));
}

/* Closes the open batch, and then one more, whose number it gives. */
static uint64_t next_batch_number(berth_runtime *runtime) {
    read_counter(runtime, "ops_cpu");
    berth_matrix *probe = blank_matrix(runtime, 1, 1);
    submit_writer(runtime, probe, do_nothing);
    uint64_t number = decision_of(probe).batch;
    destroy_matrices(probe);
    return number;
}

void begin_batch(gathering *self) {
    assert_true(self->tries++ < MOST_TRIES);
    self->fused_before = settled_counter(self->runtime, "ops_fused");
    self->own = self->held ? NULL : blank_matrix(self->runtime, 1, 1);
    block_matrix(&self->function, self->runtime, self->held ? self->held : self->own,
                 BERTH_READ_WRITE);
    restart_batch(self);
}

void restart_batch(gathering *self) { self->number = next_batch_number(self->runtime); }

bool end_batch(gathering *self) {
    read_counter(self->runtime, "ops_cpu");
    blocker_open(&self->function);
    destroy_matrices(self->own);
    return next_batch_number(self->runtime) <= self->number + 2;
}

uint64_t fused_in(const gathering *self) {
    return settled_counter(self->runtime, "ops_fused") - self->fused_before;
}

const char *one_place(void) { return backend_is("none") ? "" : "MAX_GPUS=1 FORCE=gpu"; }

berth_runtime *runtime_with_memory(uint64_t bytes, const char *settings) {
    return make_runtime("%s MEMORY_LIMIT=%llu %s", one_place(), (unsigned long long)bytes,
                        settings);
}

void *borrow(berth_runtime *runtime, uint64_t bytes) {
    berth_lease *lease = take_lease(berth_runtime_pool(runtime), bytes, BERTH_AUTO);
    void *memory = lease_memory(lease, bytes);
    assert_ok(berth_lease_release(lease));
    return memory;
}

void give_back(berth_runtime *runtime, void *memory) {
    berth_lease *lease = take_lease(berth_runtime_pool(runtime), 0, BERTH_AUTO);
    assert_ok(berth_lease_free(lease, memory));
    assert_ok(berth_lease_release(lease));
}

berth_matrix *blank_matrix(berth_runtime *runtime, int64_t rows, int64_t cols) {
    return make_matrix(runtime, BERTH_F64, BERTH_COL_MAJOR, rows, cols, NULL);
}

berth_matrix *computed(berth_runtime *runtime, berth_matrix *a, berth_operator op, double scalar) {
    berth_matrix_info like = describe_matrix(a);
    berth_matrix *out = make_matrix(runtime, like.dtype, like.layout, like.rows, like.cols, NULL);
    assert_ok(berth_binary_scalar(out, a, op, scalar, BERTH_AUTO));
    return out;
}

berth_matrix *consumed(berth_runtime *runtime, berth_matrix *a, berth_operator op, double scalar) {
    berth_matrix *out = computed(runtime, a, op, scalar);
    destroy_matrices(a);
    return out;
}

void mark_failed(berth_runtime *runtime, berth_matrix *matrix) {
    submit_writer(runtime, matrix, spoil);
    assert_error(berth_matrix_wait(matrix, -1), BERTH_ERR_NUMERIC, MARK_MESSAGE);
}
