/* Work that fails on a simulated GPU: where it runs again, and the mark it leaves if it cannot. */
#include "runtime/harness/harness.h"

enum { SIDE = 64 };

static berth_runtime *faulty_runtime(const char *devices, const char *faults) {
    return runtime_from(with_recorded_log(
        make_config("POLICY=budget SIM_DEVICES=%s SIM_FAULTS=%s", devices, faults)));
}

static berth_status twice(berth_matrix *out, berth_matrix *in, berth_flags flags) {
    return berth_binary_scalar(out, in, BERTH_MUL, 2, flags);
}

static void free_work_falls_back_to_the_cpu_counted_each_time_and_logged_once(void **state) {
    (void)state;
    const char *faults[] = {"alloc:1+", "copy:1+", "kernel:1+"};
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        berth_runtime *runtime = faulty_runtime("1G", faults[i]);
        berth_matrix *a = constant_matrix(runtime, SIDE, SIDE, 1);
        for (int step = 0; step < 5; step++) assert_ok(twice(a, a, BERTH_AUTO));
        assert_true(holds_constant(a, 32));
        assert_int_equal(decision_of(a).place, BERTH_PLACE_CPU);
        assert_int_equal(settled_counter(runtime, "fallbacks"), 5);
        assert_int_equal(read_counter(runtime, "ops_failed"), 0);
        tear_down(runtime, a);
        assert_int_equal(warnings_with(""), 1);
    }
}

static void each_cause_has_a_warning_of_its_own(void **state) {
    (void)state;
    berth_runtime *runtime = faulty_runtime("1G FUSE=off", "copy:1,kernel:1+");
    berth_matrix *a = constant_matrix(runtime, SIDE, SIDE, 1);
    for (int step = 0; step < 5; step++) assert_ok(twice(a, a, BERTH_AUTO));
    assert_true(holds_constant(a, 32));
    tear_down(runtime, a);
    assert_int_equal(warnings_with(""), 2);
}

static void forced_work_is_retried_on_gpus_only(void **state) {
    (void)state;
    berth_runtime *runtime = faulty_runtime("1G,1G", "kernel:1,kernel:3+");
    berth_matrix *a = constant_matrix(runtime, SIDE, SIDE, 1);
    assert_ok(twice(a, a, BERTH_FORCE_GPU));
    assert_true(holds_constant(a, 2));
    assert_ok(twice(a, a, BERTH_FORCE_GPU));
    assert_error(berth_matrix_wait(a, -1), BERTH_ERR_DEVICE, "kernel");
    assert_int_equal(settled_counter(runtime, "ops_cpu"), 0);
    assert_int_equal(read_counter(runtime, "ops_failed"), 1);
    tear_down(runtime, a);
}

static void a_mark_spreads_to_what_is_computed_from_it_and_nothing_else(void **state) {
    (void)state;
    berth_runtime *runtime = faulty_runtime("1G", "kernel:1+");
    berth_matrix *in = constant_matrix(runtime, SIDE, SIDE, 1);
    berth_matrix *failed = constant_matrix(runtime, SIDE, SIDE, 0);
    berth_matrix *derived = constant_matrix(runtime, SIDE, SIDE, 0);
    double value = 0;
    void *data = NULL;
    assert_ok(twice(failed, in, BERTH_FORCE_GPU));
    assert_ok(twice(derived, failed, BERTH_FORCE_CPU));
    assert_ok(twice(in, in, BERTH_FORCE_CPU));
    assert_ok(berth_runtime_wait(runtime));
    assert_error(berth_matrix_get(failed, 0, 0, &value), BERTH_ERR_DEVICE, "kernel");
    assert_error(berth_matrix_acquire(derived, BERTH_READ, &data, NULL), BERTH_ERR_DEVICE,
                 "kernel");
    assert_true(holds_constant(in, 2));
    tear_down(runtime, in, failed, derived);
}

static void only_overwriting_a_matrix_whole_clears_its_mark(void **state) {
    (void)state;
    berth_runtime *runtime = faulty_runtime("1G", "kernel:1+");
    berth_matrix *a = constant_matrix(runtime, SIDE, SIDE, 1), *part = NULL;
    void *data = NULL;
    assert_ok(berth_matrix_view(a, 0, 0, SIDE, SIDE - 1, &part));
    assert_ok(twice(a, a, BERTH_FORCE_GPU));
    assert_ok(berth_fill(part, 3, BERTH_FORCE_CPU));
    assert_error(berth_matrix_wait(a, -1), BERTH_ERR_DEVICE, "");
    assert_error(berth_matrix_acquire(a, BERTH_READ_WRITE, &data, NULL), BERTH_ERR_DEVICE, "");
    assert_ok(berth_fill(a, 4, BERTH_FORCE_CPU));
    assert_true(holds_constant(part, 4));
    assert_ok(twice(a, a, BERTH_FORCE_GPU));
    assert_error(berth_matrix_wait(part, -1), BERTH_ERR_DEVICE, "");
    fill_constant(a, 5);
    assert_true(holds_constant(a, 5));
    tear_down(runtime, a, part);
}

static void destroying_a_failed_wrap_says_that_the_buffer_is_not_current(void **state) {
    (void)state;
    berth_runtime *runtime = faulty_runtime("1G", "kernel:1+");
    double buffer[] = {1, 2};
    berth_matrix *wrap = NULL;
    assert_ok(berth_matrix_wrap(runtime, BERTH_F64, BERTH_COL_MAJOR, 2, 1, buffer, 2, &wrap));
    assert_ok(twice(wrap, wrap, BERTH_FORCE_GPU));
    assert_error(berth_matrix_destroy(wrap), BERTH_ERR_DEVICE, "kernel");
    assert_memory_equal(buffer, ((double[]){1, 2}), sizeof buffer);
    assert_ok(berth_runtime_destroy(runtime));
}

static void a_split_product_that_fails_midway_applies_beta_once(void **state) {
    (void)state;
    const char *kinds[] = {"kernel", "copy", "lost"};
    for (int trial = 0; trial < 60; trial++) {
        char fault[32];
        snprintf(fault, sizeof fault, "%s:%d", kinds[trial % 3], 1 + trial / 3 * 2);
        berth_runtime *runtime = faulty_runtime("24K,32K PEER=off", fault);
        berth_matrix *a = constant_matrix(runtime, 96, 96, 1);
        berth_matrix *c = constant_matrix(runtime, 96, 96, 1);
        assert_ok(berth_matmul(c, 1, a, BERTH_NO_TRANS, a, BERTH_TRANS, 3, BERTH_FORCE_GPU));
        assert_true(holds_constant(c, 96 + 3));
        assert_int_equal(settled_counter(runtime, "ops_split"), 1);
        tear_down(runtime, a, c);
    }
}

static void a_lost_gpu_is_retired_with_its_data_and_work_goes_on(void **state) {
    (void)state;
    berth_runtime *runtime = faulty_runtime("1G,1G PEER=off", "lost:2");
    berth_pool *pool = berth_runtime_pool(runtime);
    berth_matrix *stranded = constant_matrix(runtime, SIDE, SIDE, 0);
    berth_matrix *safe = constant_matrix(runtime, SIDE, SIDE, 1);
    berth_lease *lease = NULL;
    double value = 0;
    assert_ok(berth_fill(stranded, 1, BERTH_ON(0)));
    assert_ok(berth_matrix_wait(stranded, -1));
    assert_error(berth_matrix_get(stranded, 0, 0, &value), BERTH_ERR_DEVICE, "");
    for (int step = 0; step < 3; step++) assert_ok(twice(safe, safe, BERTH_FORCE_GPU));
    assert_true(holds_constant(safe, 8));
    assert_int_equal(decision_of(safe).contexts, 1U << 1);
    assert_int_equal(settled_counter(runtime, "devices_lost"), 1);
    assert_true(describe_context(pool, 0).problem[0] && !describe_context(pool, 1).problem[0]);
    assert_error(berth_lease_acquire(pool, 0, -1, BERTH_ON(0), &lease), BERTH_ERR_NO_DEVICE, "");
    assert_ok(twice(safe, stranded, BERTH_FORCE_CPU));
    assert_error(berth_matrix_wait(safe, -1), BERTH_ERR_DEVICE, "");
    tear_down(runtime, stranded, safe);
}

static void with_every_gpu_lost_free_work_goes_on_and_forced_work_fails(void **state) {
    (void)state;
    berth_runtime *runtime = faulty_runtime("1G,1G PEER=off FUSE=off", "lost:1+");
    berth_matrix *a = constant_matrix(runtime, SIDE, SIDE, 1);
    for (int step = 0; step < 4; step++) assert_ok(twice(a, a, BERTH_AUTO));
    assert_true(holds_constant(a, 16));
    assert_int_equal(settled_counter(runtime, "devices_lost"), 2);
    berth_status status = twice(a, a, BERTH_FORCE_GPU);
    assert_error(status == BERTH_OK ? berth_matrix_wait(a, -1) : status, BERTH_ERR_NO_DEVICE, "");
    tear_down(runtime, a);
}

/* Context 1's only worker retries on context 0, which the waiting thread has to itself. */
static void a_lease_holder_never_hangs_behind_a_retry_that_needs_its_lease(void **state) {
    (void)state;
    berth_runtime *runtime = faulty_runtime("1G,1G WORKERS=1", "kernel:1");
    berth_matrix *in = constant_matrix(runtime, SIDE, SIDE, 1);
    berth_matrix *retried = constant_matrix(runtime, SIDE, SIDE, 0);
    berth_matrix *behind = constant_matrix(runtime, SIDE, SIDE, 0);
    berth_lease *lease = take_lease(berth_runtime_pool(runtime), 0, BERTH_ON(0) | BERTH_EXCLUSIVE);
    assert_ok(berth_matrix_acquire(in, BERTH_READ_WRITE, &(void *){0}, NULL));
    assert_ok(twice(retried, in, BERTH_FORCE_GPU));
    assert_ok(twice(behind, in, BERTH_ON(1)));
    assert_ok(berth_matrix_release(in));
    berth_status status = berth_matrix_wait(behind, -1);
    assert_true(status == BERTH_OK || status == BERTH_ERR_DEADLOCK);
    assert_ok(berth_lease_release(lease));
    assert_true(holds_constant(retried, 2) && holds_constant(behind, 2));
    tear_down(runtime, in, retried, behind);
}

static void a_failed_download_is_tried_again(void **state) {
    (void)state;
    berth_runtime *runtime = faulty_runtime("1G", "copy:1");
    berth_matrix *a = constant_matrix(runtime, SIDE, SIDE, 1);
    assert_ok(berth_fill(a, 2, BERTH_FORCE_GPU));
    assert_true(holds_constant(a, 2));
    tear_down(runtime, a);
}

static void a_download_that_fails_every_try_loses_nothing(void **state) {
    (void)state;
    berth_runtime *runtime = faulty_runtime("1G", "copy:1,copy:2,copy:3");
    berth_matrix *a = constant_matrix(runtime, SIDE, SIDE, 1);
    assert_ok(berth_fill(a, 2, BERTH_FORCE_GPU));
    assert_error(berth_matrix_acquire(a, BERTH_READ, &(void *){0}, NULL), BERTH_ERR_DEVICE, "copy");
    assert_true(holds_constant(a, 2));
    tear_down(runtime, a);
}

static void a_failure_in_one_view_spares_the_input_beside_it(void **state) {
    (void)state;
    berth_runtime *runtime = faulty_runtime("1G", "kernel:2");
    berth_matrix *whole = constant_matrix(runtime, SIDE, 8, 0), *in, *out;
    assert_ok(berth_matrix_view(whole, 0, 0, SIDE, 7, &in));
    assert_ok(berth_matrix_view(whole, 0, 7, SIDE, 1, &out));
    assert_ok(berth_fill(whole, 1, BERTH_FORCE_GPU));
    assert_ok(berth_reduce(out, BERTH_SUM, BERTH_EACH_ROW, in, BERTH_FORCE_GPU));
    assert_true(holds_constant(in, 1) && holds_constant(out, 7));
    assert_int_equal(settled_counter(runtime, "fallbacks"), 1);
    tear_down(runtime, whole, in, out);
}

static berth_status refuse(const berth_block *blocks, void *workspace, void *user) {
    (void)blocks, (void)workspace, (void)user;
    return berth_fail(BERTH_ERR_SYSTEM, "the old cause");
}

static void an_overwrite_that_is_split_and_retried_clears_the_mark(void **state) {
    (void)state;
    berth_runtime *runtime = faulty_runtime("128K", "kernel:5");
    berth_matrix *a = constant_matrix(runtime, 256, 256, 0);
    berth_task failing = {sizeof failing, "failing", &(berth_operand){a, BERTH_WRITE}, 1,
                          .cpu = refuse};
    assert_ok(berth_submit(runtime, &failing, BERTH_AUTO));
    assert_error(berth_matrix_wait(a, -1), BERTH_ERR_SYSTEM, "failing: the old cause");
    assert_ok(berth_fill(a, 2, BERTH_FORCE_GPU));
    assert_true(holds_constant(a, 2));
    assert_int_equal(settled_counter(runtime, "fallbacks"), 1);
    tear_down(runtime, a);
}

/* The GPU is lost while the whole chain is queued behind a kernel that does not end. */
static berth_status lose_a_chain(int length, bool *right) {
    char faults[32];
    snprintf(faults, sizeof faults, "lost:%d", length + 3);
    berth_runtime *runtime = runtime_from(
        make_config("POLICY=budget LANES=1 LOG=off SIM_DEVICES=1G SIM_FAULTS=%s", faults));
    berth_matrix **links = calloc((size_t)length + 1, sizeof(berth_matrix *));
    blocker held;
    berth_lease *lease = take_lease(berth_runtime_pool(runtime), 0, BERTH_AUTO);
    block_stream(&held, lease);
    assert_ok(berth_lease_release(lease));
    links[0] = constant_matrix(runtime, 2, 2, 0);
    for (int i = 1; i <= length; i++) {
        links[i] = constant_matrix(runtime, 2, 2, 0);
        assert_ok(berth_binary_scalar(links[i], links[i - 1], BERTH_ADD, 1, BERTH_AUTO));
    }
    berth_matrix *last_straw = constant_matrix(runtime, 2, 2, 0);
    assert_ok(berth_fill(last_straw, 1, BERTH_AUTO));
    assert_true(holds_constant(last_straw, 1));
    assert_int_equal(read_counter(runtime, "devices_lost"), 1);
    berth_status status = compare_with_constant(links[length], length, right);
    blocker_open(&held);
    for (int i = 0; i <= length; i++) destroy_matrices(links[i]);
    free(links);
    tear_down(runtime, last_straw);
    return status;
}

static void work_in_flight_on_a_lost_gpu_runs_again_up_to_a_depth(void **state) {
    (void)state;
    bool right = false;
    assert_ok(lose_a_chain(20, &right));
    assert_true(right);
    assert_int_equal(lose_a_chain(900, &right), BERTH_ERR_DEVICE);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(free_work_falls_back_to_the_cpu_counted_each_time_and_logged_once),
        cmocka_unit_test(each_cause_has_a_warning_of_its_own),
        cmocka_unit_test(forced_work_is_retried_on_gpus_only),
        cmocka_unit_test(a_mark_spreads_to_what_is_computed_from_it_and_nothing_else),
        cmocka_unit_test(only_overwriting_a_matrix_whole_clears_its_mark),
        cmocka_unit_test(destroying_a_failed_wrap_says_that_the_buffer_is_not_current),
        cmocka_unit_test(a_split_product_that_fails_midway_applies_beta_once),
        cmocka_unit_test(a_lost_gpu_is_retired_with_its_data_and_work_goes_on),
        cmocka_unit_test(with_every_gpu_lost_free_work_goes_on_and_forced_work_fails),
        cmocka_unit_test(a_lease_holder_never_hangs_behind_a_retry_that_needs_its_lease),
        cmocka_unit_test(a_failed_download_is_tried_again),
        cmocka_unit_test(a_download_that_fails_every_try_loses_nothing),
        cmocka_unit_test(a_failure_in_one_view_spares_the_input_beside_it),
        cmocka_unit_test(an_overwrite_that_is_split_and_retried_clears_the_mark),
        cmocka_unit_test(work_in_flight_on_a_lost_gpu_runs_again_up_to_a_depth),
    };
    return run_on_backend(tests);
}
