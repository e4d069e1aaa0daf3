/* Passes with several outputs, when they are cut into tiles, tried again or taken apart. */
#include "fuse/fixture.h"

enum { UPDATED, FIRST, SECOND, MATRIX_COUNT };

/* Wrapped buffers that the host has read before, so that results go back to it tile by tile. */
typedef struct scene {
    int64_t rows, cols;
    double *buffers[MATRIX_COUNT];
    berth_matrix *matrices[MATRIX_COUNT];
} scene;

static double first_value(int64_t index) { return (double)(index % 1009); }

static void open_scene(scene *self, berth_runtime *runtime) {
    for (int i = 0; i < MATRIX_COUNT; i++) {
        self->buffers[i] = allocate_zeroed(self->rows * self->cols, sizeof(double));
        assert_ok(berth_matrix_wrap(runtime, BERTH_F64, BERTH_COL_MAJOR, self->rows, self->cols,
                                    self->buffers[i], self->rows, &self->matrices[i]));
        read_element(self->matrices[i], 0, 0);
    }
    double *values = NULL;
    assert_ok(berth_matrix_acquire(self->matrices[UPDATED], BERTH_WRITE, (void **)&values, NULL));
    for (int64_t i = 0; i < self->rows * self->cols; i++) values[i] = first_value(i);
    assert_ok(berth_matrix_release(self->matrices[UPDATED]));
}

/* An update in place would show if it were applied twice. */
static void make_calls(const scene *self, bool updates) {
    berth_matrix *const *m = self->matrices;
    assert_ok(berth_binary_scalar(m[FIRST], m[UPDATED], BERTH_MUL, 2, BERTH_AUTO));
    if (updates) assert_ok(berth_binary_scalar(m[UPDATED], m[FIRST], BERTH_ADD, 1, BERTH_AUTO));
    assert_ok(berth_binary(m[SECOND], m[UPDATED], BERTH_MUL, m[FIRST], BERTH_AUTO));
}

static void check_and_close_scene(scene *self, bool updates) {
    destroy_matrix_list(self->matrices, MATRIX_COUNT);
    for (int64_t i = 0; i < self->rows * self->cols; i++) {
        double first = 2 * first_value(i), updated = updates ? first + 1 : first_value(i);
        if (self->buffers[FIRST][i] != first || self->buffers[UPDATED][i] != updated ||
            self->buffers[SECOND][i] != updated * first)
            fail_msg("element %lld is wrong", (long long)i);
    }
    for (int i = 0; i < MATRIX_COUNT; i++) free(self->buffers[i]);
}

/* Runs the calls as one pass, and gives how much that has added to a counter. */
static uint64_t run_as_one_pass(berth_runtime *runtime, int64_t rows, int64_t cols, bool updates,
                                const char *counter) {
    gathering batch = {.runtime = runtime};
    uint64_t before = 0;
    for (bool was_one = false; !was_one;) {
        scene own = {.rows = rows, .cols = cols};
        open_scene(&own, runtime);
        before = settled_counter(runtime, counter);
        begin_batch(&batch);
        make_calls(&own, updates);
        was_one = end_batch(&batch);
        check_and_close_scene(&own, updates);
    }
    assert_int_equal(fused_in(&batch), 1 + updates);
    return settled_counter(runtime, counter) - before;
}

static void a_pass_too_large_for_its_gpu_is_split(void **state) {
    (void)state;
    berth_runtime *runtime = runtime_with_memory(64 * KIB, "");
    assert_int_equal(run_as_one_pass(runtime, 257, 130, true, "ops_split"), 3);
    assert_int_equal(run_as_one_pass(runtime, 20001, 1, true, "ops_split"), 3);
    assert_int_equal(run_as_one_pass(runtime, 3, 5000, false, "ops_split"), 2);
    assert_in_range(read_counter(runtime, "peak_device_bytes"), 1, 64 * KIB);
    assert_ok(berth_runtime_destroy(runtime));
}

static void a_pass_too_large_for_one_gpu_is_shared(void **state) {
    (void)state;
    uint64_t shared = 0;
    for (int i = 0; i < 20 && !shared; i++) { /* the plan follows the times that it sees */
        berth_runtime *runtime =
            make_runtime("FORCE=gpu MEMORY_LIMIT=4M %s", two_contexts_setting());
        shared = run_as_one_pass(runtime, 1500, 1001, true, "ops_shared");
        assert_ok(berth_runtime_destroy(runtime));
    }
    assert_int_equal(shared, 3);
}

static void a_large_pass_from_the_host_overlaps_with_its_copies(void **state) {
    (void)state;
    berth_runtime *runtime = make_runtime("%s", one_place());
    assert_int_equal(run_as_one_pass(runtime, 1500, 1031, false, "ops_split"), 2);
    run_as_one_pass(runtime, 1500, 1031, true, "ops_split");
    assert_ok(berth_runtime_destroy(runtime));
}

static void a_split_pass_that_fails_at_any_call_updates_each_element_once(void **state) {
    (void)state;
    skip_unless_sim();
    const char *kinds[] = {"copy", "kernel", "alloc", "lost"};
    uint64_t fallbacks = 0;
    for (size_t kind = 0; kind < COUNT_OF(kinds); kind++) {
        for (int call = 1; call <= 30; call++) {
            berth_runtime *runtime =
                make_runtime("LOG=off FORCE=gpu PEER=off SIM_DEVICES=48K,48K SIM_FAULTS=%s:%d",
                             kinds[kind], call);
            run_as_one_pass(runtime, 70, 65, true, "fallbacks");
            fallbacks += read_counter(runtime, "fallbacks");
            assert_ok(berth_runtime_destroy(runtime));
        }
    }
    assert_true(fallbacks > 0);
}

static void a_pipelined_pass_that_fails_midway_gives_every_result(void **state) {
    (void)state;
    skip_unless_sim();
    const char *faults[] = {"kernel:2", "copy:4", "copy:9"};
    uint64_t fallbacks = 0;
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        berth_runtime *runtime = make_runtime("LOG=off FORCE=gpu SIM_FAULTS=%s", faults[i]);
        run_as_one_pass(runtime, 1500, 1031, false, "fallbacks");
        fallbacks += read_counter(runtime, "fallbacks");
        assert_ok(berth_runtime_destroy(runtime));
    }
    assert_true(fallbacks > 0);
}

typedef enum doubling { INTO_A_RESULT, INTO_A_TEMPORARY, IN_PLACE } doubling;

/* The sum of 2x fits when it is fused. Before it can start, the engine takes most of the memory. */
static void sum_after_losing_room(const char *settings, doubling how) {
    enum { SIDE = 200 };
    berth_runtime *runtime = runtime_with_memory(MIB, settings);
    gathering batch = {.runtime = runtime};
    uint64_t split_before = 0;
    for (bool was_one = false; !was_one;) {
        berth_matrix *x = batch.held = constant_matrix(runtime, SIDE, SIDE, 1);
        berth_matrix *twice = how == IN_PLACE ? x : blank_matrix(runtime, SIDE, SIDE);
        berth_matrix *sum = blank_matrix(runtime, 1, 1);
        split_before = settled_counter(runtime, "ops_split");
        begin_batch(&batch);
        assert_ok(berth_binary_scalar(twice, x, BERTH_MUL, 2, BERTH_AUTO));
        assert_ok(berth_reduce(sum, BERTH_SUM, BERTH_ALL, twice, BERTH_AUTO));
        if (how == INTO_A_TEMPORARY) destroy_matrices(twice);
        void *borrowed = borrow(runtime, 900 * KIB);
        was_one = end_batch(&batch);
        assert_close(read_element(sum, 0, 0), 2 * SIDE * SIDE, 0);
        if (how != INTO_A_TEMPORARY) assert_true(holds_constant(twice, 2));
        give_back(runtime, borrowed);
        destroy_matrices(x, sum, how == INTO_A_RESULT ? twice : NULL);
    }
    assert_int_equal(fused_in(&batch), 1);
    assert_int_equal(read_counter(runtime, "ops_split") - split_before, 2);
    assert_ok(berth_runtime_destroy(runtime));
}

static void a_pass_that_cannot_be_split_and_no_longer_fits_is_taken_apart(void **state) {
    (void)state;
    sum_after_losing_room("LOG=off", INTO_A_RESULT);
    sum_after_losing_room("LOG=off", IN_PLACE);
    sum_after_losing_room("LOG=off DETERMINISTIC=1", INTO_A_RESULT);
    sum_after_losing_room("LOG=off DETERMINISTIC=1", INTO_A_TEMPORARY);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_pass_too_large_for_its_gpu_is_split),
        cmocka_unit_test(a_pass_too_large_for_one_gpu_is_shared),
        cmocka_unit_test(a_large_pass_from_the_host_overlaps_with_its_copies),
        cmocka_unit_test(a_split_pass_that_fails_at_any_call_updates_each_element_once),
        cmocka_unit_test(a_pipelined_pass_that_fails_midway_gives_every_result),
        cmocka_unit_test(a_pass_that_cannot_be_split_and_no_longer_fits_is_taken_apart),
    };
    return run_on_backend(tests);
}
