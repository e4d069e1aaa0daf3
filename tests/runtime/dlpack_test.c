/* DLPack both ways. The test plays the other library, with memory and a stream of its own. */
#include <berth/dlpack.h>
#include <dlpack/dlpack.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "backend/sim/parts.h"
#include "base/clock.h"
#include "pool/pool.h"
#undef COUNT_OF
#undef fail
#include "support/support.h"

/* The tensor has padded rows, and is larger than the budget. */
enum { ROWS = 300, COLS = 200, PITCH = 203, GATE_POLL_NS = 100000, HEAD_START_NS = 20000000 };

typedef struct producer {
    berth_runtime *runtime;
    context *gpu;
    device_stream *stream;
    double *data; /* a simulated GPU's memory can be read directly */
    int64_t shape[2], strides[2];
    DLManagedTensor tensor;
    atomic_int deletions;
    atomic_bool open;
    const double *watched;
    double seen;
} producer;

static void count_deletion(DLManagedTensor *tensor) {
    ((producer *)tensor->manager_ctx)->deletions++;
}

static int set_up(void **state) {
    producer *self = *state = allocate_zeroed(1, sizeof *self);
    self->runtime = make_runtime("BACKEND=sim SIM_DEVICES=64M,64M MEMORY_LIMIT=256K");
    berth_pool *pool = berth_runtime_pool(self->runtime);
    assert_int_equal(berth_pool_context_count(pool), 2);
    self->gpu = pool->contexts[1];
    assert_ok(sim_stream_create(self->gpu->gpu, &self->stream));
    assert_ok(sim_allocate(self->gpu->gpu, sizeof(double[ROWS][PITCH]), (void **)&self->data));
    for (int i = 0; i < ROWS * PITCH; i++) self->data[i] = 1;
    self->shape[0] = ROWS, self->shape[1] = COLS;
    self->strides[0] = PITCH, self->strides[1] = 1;
    DLTensor tensor = {self->data,  {kDLExtDev, 1}, 2, {kDLFloat, 64, 1},
                       self->shape, self->strides,  0};
    self->tensor = (DLManagedTensor){tensor, self, count_deletion};
    return 0;
}

static int tear_down(void **state) {
    producer *self = *state;
    self->open = true;
    sim_stream_destroy(self->gpu->gpu, self->stream);
    sim_release(self->gpu->gpu, self->data);
    assert_ok(berth_runtime_destroy(self->runtime));
    free(self);
    return 0;
}

static void wait_at_gate(void *arguments) {
    while (!(*(producer **)arguments)->open) sleep_ns(GATE_POLL_NS);
}

static void write_first(void *arguments) { (*(producer **)arguments)->data[0] = 1001; }

static void look(void *arguments) {
    producer *self = *(producer **)arguments;
    self->seen = *self->watched;
}

static void enqueue(producer *self, void (*kernel)(void *arguments)) {
    assert_ok(sim_enqueue_function(self->stream, kernel, &self, sizeof(void *)));
}

/* Work that fails to wait for the gate gets the time to show it. */
static void open_gate_late(producer *self) {
    sleep_ns(HEAD_START_NS);
    self->open = true;
}

static void finish_stream(producer *self) {
    sim_stream_destroy(self->gpu->gpu, self->stream);
    assert_ok(sim_stream_create(self->gpu->gpu, &self->stream));
}

static berth_matrix *import(producer *self, berth_access access) {
    berth_matrix *matrix;
    assert_ok(berth_dlpack_import(self->runtime, &self->tensor, access, self->stream, &matrix));
    return matrix;
}

static DLManagedTensor *export(producer *self, berth_matrix *matrix, berth_flags flags) {
    DLManagedTensor *tensor;
    assert_ok(berth_dlpack_export(matrix, BERTH_READ, flags, self->stream, self->stream, &tensor));
    return tensor;
}

static berth_matrix *blank(producer *self, int64_t rows, int64_t cols) {
    return make_matrix(self->runtime, BERTH_F64, BERTH_COL_MAJOR, rows, cols, NULL);
}

static void a_tensor_over_the_budget_is_used_in_place_after_its_stream(void **state) {
    producer *self = *state;
    enqueue(self, wait_at_gate);
    enqueue(self, write_first);
    berth_matrix *a = import(self, BERTH_READ), *total = blank(self, 1, 1);
    assert_ok(berth_reduce(total, BERTH_SUM, BERTH_ALL, a, BERTH_ON(1)));
    DLManagedTensor *back = export(self, a, BERTH_AUTO);
    open_gate_late(self);
    assert_close(read_element(total, 0, 0), ROWS * COLS + 1000, 0);
    assert_ptr_equal(back->dl_tensor.data, self->data);
    assert_int_equal(back->dl_tensor.strides[0], PITCH);
    assert_int_equal(read_counter(self->runtime, "bytes_to_device"), 0);
    assert_int_equal(read_counter(self->runtime, "bytes_to_host"), sizeof(double));
    destroy_matrices(a, total);
    assert_int_equal(self->deletions, 0);
    back->deleter(back);
    assert_ok(berth_runtime_wait(self->runtime));
    assert_int_equal(self->deletions, 1);
}

static void a_result_from_elsewhere_comes_home_and_spares_the_padding(void **state) {
    producer *self = *state;
    const berth_flags places[] = {BERTH_FORCE_CPU, BERTH_ON(0), BERTH_ON(1)};
    self->shape[0] = 20;
    for (int turn = 0; turn < 3; turn++) {
        berth_matrix *a = import(self, BERTH_READ_WRITE);
        assert_ok(berth_binary_scalar(a, a, BERTH_ADD, 1, places[turn]));
        destroy_matrices(a);
        assert_ok(berth_runtime_wait(self->runtime));
        assert_int_equal(self->deletions, turn + 1);
        for (int i = 0; i < 20 * PITCH; i++)
            assert_close(self->data[i], i % PITCH < COLS ? turn + 2 : 1, 0);
    }
}

static void a_consumer_runs_after_the_result_and_before_the_next_write(void **state) {
    producer *self = *state;
    berth_matrix *a = blank(self, 10, 10);
    berth_lease *lease;
    int64_t ld;
    void *memory;
    assert_ok(berth_lease_acquire(self->gpu->pool, 0, -1, BERTH_ON(1), &lease));
    assert_ok(berth_lease_matrix(lease, a, BERTH_WRITE, &memory, &ld));
    assert_ok(berth_lease_simulate(lease, wait_at_gate, &self, sizeof(void *)));
    assert_ok(berth_lease_release(lease));
    assert_ok(berth_fill(a, 7, BERTH_ON(1)));
    for (int turn = 0; turn < 2; turn++) {
        DLManagedTensor *tensor = export(self, a, BERTH_AUTO);
        self->watched = tensor->dl_tensor.data;
        if (turn) enqueue(self, wait_at_gate);
        enqueue(self, look);
        tensor->deleter(tensor);
        assert_ok(berth_fill(a, 8 + turn, BERTH_ON(1)));
        open_gate_late(self);
        finish_stream(self);
        assert_close(self->seen, 7 + turn, 0);
        self->open = false;
    }
    destroy_matrices(a);
}

static void an_export_stays_in_place_while_memory_runs_short(void **state) {
    producer *self = *state;
    berth_matrix *a = blank(self, 100, 100), *others[4];
    assert_ok(berth_fill(a, 3, BERTH_FORCE_CPU));
    DLManagedTensor *tensor = export(self, a, BERTH_ON(1));
    destroy_matrices(a);
    for (int i = 0; i < 4; i++) {
        others[i] = blank(self, 100, i ? 100 : 300);
        assert_ok(berth_fill(others[i], 5, BERTH_ON(1)));
        assert_ok(berth_matrix_wait(others[i], -1));
    }
    assert_true(read_counter(self->runtime, "evictions") > 0);
    assert_ok(sim_stream_finish(self->gpu->gpu, self->stream)); /* which follows the upload */
    for (int i = 0; i < 100 * 100; i++) assert_close(((double *)tensor->dl_tensor.data)[i], 3, 0);
    tensor->deleter(tensor);
    destroy_matrix_list(others, 4);
}

static void what_a_consumer_writes_is_seen_everywhere(void **state) {
    producer *self = *state;
    berth_matrix *a = import(self, BERTH_READ_WRITE);
    DLManagedTensor *tensor;
    assert_ok(berth_matrix_prefetch(a, BERTH_FORCE_CPU));
    assert_ok(
        berth_dlpack_export(a, BERTH_READ_WRITE, BERTH_AUTO, self->stream, self->stream, &tensor));
    enqueue(self, wait_at_gate);
    enqueue(self, write_first);
    tensor->deleter(tensor);
    self->open = true;
    assert_close(read_element(a, 0, 0), 1001, 0);
    destroy_matrices(a);
}

static void int64_comes_and_goes_with_every_bit(void **state) {
    producer *self = *state;
    const int64_t first = (INT64_C(1) << 60) + 1; /* no double holds it */
    int64_t *given = (int64_t *)self->data;
    self->shape[0] = self->shape[1] = 2;
    self->tensor.dl_tensor.dtype.code = kDLInt;
    for (int i = 0; i < 4; i++) given[i / 2 * PITCH + i % 2] = first + i;
    berth_matrix *a = import(self, BERTH_READ);
    berth_matrix *next = make_matrix(self->runtime, BERTH_I64, BERTH_ROW_MAJOR, 2, 2, NULL);
    assert_int_equal(describe_matrix(a).dtype, BERTH_I64);
    assert_ok(berth_binary_scalar(next, a, BERTH_ADD, 1, BERTH_ON(1)));

    DLManagedTensor *back = export(self, next, BERTH_FORCE_CPU);
    const DLTensor *seen = &back->dl_tensor;
    assert_memory_equal(&seen->dtype, (&(DLDataType){kDLInt, 64, 1}), sizeof seen->dtype);
    for (int i = 0; i < 4; i++)
        assert_int_equal(((int64_t *)seen->data)[i / 2 * seen->strides[0] + i % 2], first + i + 1);
    back->deleter(back);
    destroy_matrices(a, next);
    assert_ok(berth_runtime_wait(self->runtime));
}

static void a_refused_tensor_stays_its_owners(void **state) {
    producer *self = *state;
    DLManagedTensor *given = &self->tensor;
    berth_matrix *a;
    given->dl_tensor.device.device_id = 9;
    assert_error(berth_dlpack_import(self->runtime, given, BERTH_READ, NULL, &a),
                 BERTH_ERR_NO_DEVICE, "device 9");
    self->strides[1] = 2;
    assert_error(berth_dlpack_import(self->runtime, given, BERTH_READ, NULL, &a),
                 BERTH_ERR_ARGUMENT, "(203, 2)");
    given->dl_tensor.dtype.code = kDLUInt;
    assert_error(berth_dlpack_import(self->runtime, given, BERTH_READ, NULL, &a),
                 BERTH_ERR_ARGUMENT, "float32, float64 or int64");
    given->dl_tensor.dtype = (DLDataType){kDLInt, 32, 1};
    assert_error(berth_dlpack_import(self->runtime, given, BERTH_READ, NULL, &a),
                 BERTH_ERR_ARGUMENT, "32 bits");
    assert_int_equal(self->deletions, 0);
}

static void a_versioned_tensor_keeps_its_read_only_flag(void **state) {
    producer *self = *state;
    berth_matrix *a = import(self, BERTH_READ_WRITE);
    struct DLManagedTensorVersioned *tensor;
    berth_status status = berth_dlpack_export_versioned(a, BERTH_READ, 0, NULL, NULL, &tensor);
    destroy_matrices(a);
#ifdef DLPACK_MAJOR_VERSION
    assert_ok(status);
    assert_ok(berth_dlpack_import_versioned(self->runtime, tensor, BERTH_READ_WRITE, NULL, &a));
    assert_true(describe_matrix(a).read_only);
    destroy_matrices(a);
#else
    assert_error(status, BERTH_ERR_SYSTEM, "without DLPack 1");
#endif
    assert_int_equal(self->deletions, 1);
}

#define with_producer(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        with_producer(a_tensor_over_the_budget_is_used_in_place_after_its_stream),
        with_producer(a_result_from_elsewhere_comes_home_and_spares_the_padding),
        with_producer(a_consumer_runs_after_the_result_and_before_the_next_write),
        with_producer(an_export_stays_in_place_while_memory_runs_short),
        with_producer(what_a_consumer_writes_is_seen_everywhere),
        with_producer(int64_comes_and_goes_with_every_bit),
        with_producer(a_refused_tensor_stays_its_owners),
        with_producer(a_versioned_tensor_keeps_its_read_only_flag)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
