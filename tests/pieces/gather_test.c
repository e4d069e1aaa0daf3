/* The calls that need one pointer gather a matrix's pieces, or say that they cannot. */
#include <berth/dlpack.h>
#include <dlpack/dlpack.h>

#include "pieces/fixture.h"

enum { COLS = 16 };

/* A way to get at a matrix on context 1. It copies what it finds to `seen`, row by row. */
typedef berth_status (*gatherer)(const rig *on, berth_matrix *matrix, double *seen);

static size_t span_bytes(const berth_block *block) {
    int64_t last = element_offset(block->layout, block->ld, block->rows - 1, block->cols - 1);
    return (size_t)(last + 1) * element_bytes(block->dtype);
}

static void unpack(const berth_block *block, const void *data, double *seen) {
    for (int64_t at = 0; at < block->rows * block->cols; at++)
        seen[at] = load_element(
            data, block->dtype,
            element_offset(block->layout, block->ld, at / block->cols, at % block->cols));
}

static berth_status download(berth_lease *lease, const berth_block *block, double *seen) {
    void *copy = allocate_zeroed(1, span_bytes(block));
    berth_status status = berth_lease_download(lease, copy, block->data, span_bytes(block));
    if (status == BERTH_OK) unpack(block, copy, seen);
    free(copy);
    return status;
}

static berth_block block_like(berth_matrix *matrix) {
    berth_matrix_info info = describe_matrix(matrix);
    return (berth_block){NULL, info.rows, info.cols, 0, info.dtype, info.layout};
}

static berth_status by_lease(const rig *on, berth_matrix *matrix, double *seen) {
    assert_ok(berth_matrix_wait(matrix, -1)); /* earlier work may need the only lane */
    berth_lease *lease = take_lease(berth_runtime_pool(on->runtime), 0, BERTH_ON(1));
    berth_block block = block_like(matrix);
    berth_status status = berth_lease_matrix(lease, matrix, BERTH_READ, &block.data, &block.ld);
    char message[512];
    snprintf(message, sizeof message, "%s", berth_last_error());
    if (status == BERTH_OK) assert_ok(download(lease, &block, seen));
    assert_ok(berth_lease_release(lease));
    return status == BERTH_OK ? status : berth_fail(status, message);
}

static berth_status look_on_gpu(berth_lease *lease, const berth_block *blocks, void *workspace,
                                void *seen) {
    (void)workspace;
    return download(lease, &blocks[0], seen);
}

static berth_status look_on_cpu(const berth_block *blocks, void *workspace, void *seen) {
    (void)workspace;
    unpack(&blocks[0], blocks[0].data, seen);
    return BERTH_OK;
}

static berth_status by_task_with(berth_flags flags, const rig *on, berth_matrix *matrix,
                                 double *seen) {
    berth_matrix *witness = constant_matrix(on->runtime, 1, 1, 0);
    const berth_operand operands[] = {{matrix, BERTH_READ}, {witness, BERTH_READ_WRITE}};
    berth_task task = {.size = sizeof task,
                       .name = "look",
                       .operands = operands,
                       .operand_count = 2,
                       .cpu = look_on_cpu,
                       .gpu = look_on_gpu,
                       .user = seen};
    berth_status status = berth_submit(on->runtime, &task, flags);
    if (status == BERTH_OK) status = berth_matrix_wait(witness, -1);
    destroy_matrices(witness);
    return status;
}

static berth_status by_task(const rig *on, berth_matrix *matrix, double *seen) {
    return by_task_with(BERTH_ON(1), on, matrix, seen);
}

static berth_status by_export_with(berth_flags flags, const rig *on, berth_matrix *matrix,
                                   double *seen) {
    DLManagedTensor *managed = NULL;
    berth_status status = berth_dlpack_export(matrix, BERTH_READ, flags, NULL, NULL, &managed);
    if (status != BERTH_OK) return status;
    const DLTensor *tensor = &managed->dl_tensor;
    berth_block block = block_like(matrix);
    block.data = (char *)tensor->data + tensor->byte_offset;
    block.ld = tensor->strides[block.layout == BERTH_COL_MAJOR];
    if (tensor->device.device_type == kDLCPU) {
        unpack(&block, block.data, seen);
    } else { /* a lease's work runs after that of the lease that gathered it */
        berth_lease *lease = take_lease(berth_runtime_pool(on->runtime), 0, flags);
        assert_ok(berth_matrix_wait(matrix, -1));
        assert_ok(download(lease, &block, seen));
        assert_ok(berth_lease_release(lease));
    }
    managed->deleter(managed);
    return BERTH_OK;
}

static berth_status by_export(const rig *on, berth_matrix *matrix, double *seen) {
    return by_export_with(BERTH_ON(1), on, matrix, seen);
}

static const gatherer GATHERERS[] = {by_lease, by_task, by_export};
enum { TRIAL_COUNT = 3 * FORM_COUNT };

/* With one lane, all of a context's work is in one order, whoever launches it. */
static rig open_one_lane_rig(int trial) {
    return open_rig(3, unit_bytes(), "LANES=1 PEER=%s", trial % 2 ? "off" : "on");
}

static void add_to_rows(const known *x, int64_t first, int64_t count, berth_flags flags) {
    berth_matrix *rows = view_of(x->matrix, first, 0, count, COLS);
    assert_ok(berth_binary_scalar(rows, rows, BERTH_ADD, 10, flags));
    destroy_matrices(rows);
    for (int64_t at = first * COLS; at < (first + count) * COLS; at++) x->values[at] += 10;
}

/* It is too large for any context, and the host has none of it. */
static known matrix_in_bands(const rig *on, form kind) {
    known x =
        known_integers(on, kind, rows_for(0.6 * (double)on->total_bytes, kind, COLS), COLS, 1);
    add_to_rows(&x, 0, x.rows, BERTH_FORCE_GPU);
    check_every_context_worked(on, x.matrix);
    assert_false(describe_matrix(x.matrix).on_host);
    return x;
}

static void check_seen(const double *seen, const known *x, int64_t first, int64_t count) {
    for (int64_t at = 0; at < count * COLS; at++)
        assert_close(seen[at], x->values[first * COLS + at], 0);
}

static void finish(const rig *on, const known *x, double *seen) {
    assert_known(x);
    free(seen);
    known_free(x);
    close_rig(on);
}

static void pieces_from_every_place_are_gathered(void **state) {
    (void)state;
    const berth_flags places[] = {BERTH_ON(0), BERTH_FORCE_CPU, BERTH_ON(1), BERTH_ON(2)};
    for (int i = 0; i < TRIAL_COUNT; i++) {
        rig on = open_one_lane_rig(i);
        int64_t rows = rows_for(0.6 * (double)unit_bytes(), form_at(i), COLS);
        known x = known_integers(&on, form_at(i), rows, COLS, 1);
        for (int part = 0; part < 8; part++)
            add_to_rows(&x, part * (rows / 8), rows / 7 - (part == 7) * rows / 8, places[part % 4]);
        double *seen = allocate_zeroed(rows * COLS, sizeof *seen);
        assert_ok(GATHERERS[i % 3](&on, x.matrix, seen));
        check_seen(seen, &x, 0, rows);
        assert_true(describe_matrix(x.matrix).on_contexts >> 1 & 1);
        finish(&on, &x, seen);
    }
}

static void a_view_that_fits_is_gathered_from_a_matrix_that_does_not(void **state) {
    (void)state;
    for (int i = 0; i < TRIAL_COUNT; i++) {
        rig on = open_one_lane_rig(i);
        known x = matrix_in_bands(&on, form_at(i));
        int64_t first = x.rows / 10, count = x.rows / 3;
        berth_matrix *view = view_of(x.matrix, first, 0, count, COLS);
        double *seen = allocate_zeroed(count * COLS, sizeof *seen);
        assert_ok(GATHERERS[i % 3](&on, view, seen));
        check_seen(seen, &x, first, count);
        destroy_matrices(view);
        finish(&on, &x, seen);
    }
}

static void what_cannot_fit_is_refused_clearly_and_nothing_is_lost(void **state) {
    (void)state;
    for (int i = 0; i < TRIAL_COUNT; i++) {
        rig on = open_one_lane_rig(i);
        known x = matrix_in_bands(&on, form_at(i));
        double *seen = allocate_zeroed(x.rows * COLS, sizeof *seen);
        assert_error(GATHERERS[i % 3](&on, x.matrix, seen), BERTH_ERR_NO_MEMORY,
                     GATHERERS[i % 3] == by_task ? "look" : "do not fit the GPU in one piece");
        add_to_rows(&x, 0, x.rows, BERTH_FORCE_GPU);
        check_every_context_worked(&on, x.matrix);
        finish(&on, &x, seen);
    }
}

static void a_refused_lease_for_writing_loses_nothing_either(void **state) {
    (void)state;
    rig on = open_one_lane_rig(0);
    known x = matrix_in_bands(&on, form_at(0));
    berth_lease *lease = take_lease(berth_runtime_pool(on.runtime), 0, BERTH_ON(1));
    void *device = NULL;
    int64_t ld = 0;
    DLManagedTensor *tensor = NULL;
    assert_error(berth_lease_matrix(lease, x.matrix, BERTH_WRITE, &device, &ld),
                 BERTH_ERR_NO_MEMORY, "in one piece");
    assert_ok(berth_lease_release(lease));
    assert_error(berth_dlpack_export(x.matrix, BERTH_WRITE, BERTH_ON(1), NULL, NULL, &tensor),
                 BERTH_ERR_NO_MEMORY, "in one piece");
    finish(&on, &x, NULL);
}

static void a_call_that_is_free_to_choose_gathers_on_the_host(void **state) {
    (void)state;
    for (int i = 0; i < 2 * FORM_COUNT; i++) {
        rig on = open_one_lane_rig(i);
        known x = matrix_in_bands(&on, form_at(i));
        double *seen = allocate_zeroed(x.rows * COLS, sizeof *seen);
        assert_ok(
            (i < FORM_COUNT ? by_task_with : by_export_with)(BERTH_AUTO, &on, x.matrix, seen));
        check_seen(seen, &x, 0, x.rows);
        finish(&on, &x, seen);
    }
}

static void what_a_lease_writes_to_a_gathered_view_replaces_the_pieces(void **state) {
    (void)state;
    rig on = open_one_lane_rig(0);
    known x = matrix_in_bands(&on, form_at(2));
    int64_t first = x.rows / 10, count = x.rows / 3, ld = 0;
    berth_matrix *view = view_of(x.matrix, first, 0, count, COLS);
    berth_lease *lease = take_lease(berth_runtime_pool(on.runtime), 0, BERTH_ON(1));
    void *device = NULL;
    assert_ok(berth_lease_matrix(lease, view, BERTH_READ_WRITE, &device, &ld));
    assert_int_equal(ld, COLS);
    for (int64_t at = 0; at < count / 2 * COLS; at++) x.values[first * COLS + at] = (double)at;
    assert_ok(berth_lease_upload(lease, device, known_at(&x, first, 0),
                                 (uint64_t)(count / 2 * COLS) * sizeof(double)));
    assert_ok(berth_lease_release(lease));
    destroy_matrices(view);
    add_to_rows(&x, 0, x.rows, BERTH_FORCE_GPU);
    finish(&on, &x, NULL);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pieces_from_every_place_are_gathered),
        cmocka_unit_test(a_view_that_fits_is_gathered_from_a_matrix_that_does_not),
        cmocka_unit_test(what_cannot_fit_is_refused_clearly_and_nothing_is_lost),
        cmocka_unit_test(a_refused_lease_for_writing_loses_nothing_either),
        cmocka_unit_test(a_call_that_is_free_to_choose_gathers_on_the_host),
        cmocka_unit_test(what_a_lease_writes_to_a_gathered_view_replaces_the_pieces),
    };
    return run_on_backend(tests);
}
