/* A first use is paid in the background. It is free on a simulated GPU, so that is given a price.
 */
#include "runtime/runtime.h"
// The harness has the last word on COUNT_OF.
#include "runtime/harness/harness.h"

enum { SIDE = 400, PATIENCE_SECONDS = 60 };

static berth_runtime *runtime;
static berth_matrix *a, *out;

static void set_up(berth_dtype dtype, int64_t side, const char *faults) {
    runtime = make_runtime("THREADS=1 SIM_FAULTS=%s", faults);
    a = make_matrix(runtime, dtype, BERTH_ROW_MAJOR, side, side, NULL);
    out = make_matrix(runtime, dtype, BERTH_COL_MAJOR, side, side, NULL);
    fill_constant(a, 2);
    assert_ok(berth_gram(out, a, BERTH_TRANS, BERTH_EXPLAIN));
    store_lock(&runtime->scheduler.store);
    runtime->scheduler.placer.machine.gpus[0].first_use.routine_seconds = 1000;
    store_unlock(&runtime->scheduler.store);
}

/* What a card has loaded outlasts its runtime, so each test has a routine or a type of its own. */
static void multiply_until_on_gpu(berth_dtype dtype, const char *faults) {
    set_up(dtype, SIDE, faults);
    double give_up = clock_seconds(CLOCK_MONOTONIC) + PATIENCE_SECONDS;
    uint64_t calls = 0;
    berth_decision made;
    do {
        assert_true(clock_seconds(CLOCK_MONOTONIC) < give_up);
        assert_ok(berth_gram(out, a, BERTH_TRANS, BERTH_AUTO));
        made = decision_of(out);
        if (calls++ == 0) assert_non_null(strstr(made.reason, "first use"));
    } while (made.place != BERTH_PLACE_GPU);

    assert_true(calls > 1);
    assert_close(read_element(out, SIDE - 1, 0), 4 * SIDE, 0);
    assert_int_equal(settled_counter(runtime, "ops_cpu") + settled_counter(runtime, "ops_gpu"),
                     calls);
    assert_int_equal(read_counter(runtime, "fallbacks") + read_counter(runtime, "ops_failed"), 0);
    destroy_matrices(a, out);
    assert_int_equal(describe_context(berth_runtime_pool(runtime), 0).live_bytes, 0);
    assert_ok(berth_runtime_destroy(runtime));
}

static void the_cpu_does_the_work_until_the_gpu_has_loaded_its_routine(void **state) {
    (void)state;
    multiply_until_on_gpu(BERTH_F64, "none");
}

static void a_rehearsal_that_fails_harms_nothing(void **state) {
    (void)state;
    multiply_until_on_gpu(BERTH_F32, "kernel:2");
}

/* The product is dropped once its batch is planned, so nothing but the rehearsal runs. */
static void start_long_rehearsal(berth_dtype dtype) {
    set_up(dtype, 2 * (int64_t)SIDE, "none");
    void *held;
    assert_ok(berth_matrix_acquire(a, BERTH_READ_WRITE, &held, NULL));
    assert_ok(berth_gram(out, a, BERTH_TRANS, BERTH_AUTO));
    assert_int_equal(read_counter(runtime, "ops_cpu"), 0);
    destroy_matrices(out, a);
    while (read_counter(runtime, "peak_device_bytes") == 0) sched_yield();
}

static void a_rehearsal_stands_in_the_way_of_neither_a_lease_nor_the_end(void **state) {
    (void)state;
    start_long_rehearsal(BERTH_F64);
    berth_lease *lease;
    assert_ok(berth_lease_acquire(berth_runtime_pool(runtime), 0, 0, BERTH_EXCLUSIVE, &lease));
    assert_ok(berth_lease_release(lease));
    assert_ok(berth_runtime_destroy(runtime));
    start_long_rehearsal(BERTH_F32);
    assert_ok(berth_runtime_destroy(runtime));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_cpu_does_the_work_until_the_gpu_has_loaded_its_routine),
        cmocka_unit_test(a_rehearsal_that_fails_harms_nothing),
        cmocka_unit_test(a_rehearsal_stands_in_the_way_of_neither_a_lease_nor_the_end),
    };
    return run_on_backend(tests);
}
