/* Wrong calls get an error and change nothing, and two runtimes keep out of each other's way. */
#include "runtime/harness/harness.h"

#define assert_refused(call) assert_error(call, BERTH_ERR_ARGUMENT, "")

static berth_runtime *small_runtime(void) { return make_runtime("MAX_GPUS=1 LANES=1"); }

static void a_null_handle_is_refused(void **state) {
    (void)state;
    berth_matrix *matrix = NULL;
    berth_lease *lease = NULL;
    void *data = NULL;
    uint64_t count = 0;
    double value = 0;
    assert_refused(berth_config_read_environment(NULL));
    assert_refused(berth_config_set(NULL, "LOG", "off"));
    assert_refused(berth_config_set_logger(NULL, NULL, NULL));
    assert_refused(berth_runtime_wait(NULL));
    assert_refused(berth_runtime_counter(NULL, "ops_cpu", &count));
    assert_refused(berth_pool_trim(NULL));
    assert_refused(berth_pool_describe(NULL, &(berth_pool_info){.size = sizeof(berth_pool_info)}));
    assert_refused(berth_lease_acquire(NULL, 0, 0, BERTH_AUTO, &lease));
    assert_refused(berth_lease_release(NULL));
    assert_refused(berth_lease_alloc(NULL, 8, &data));
    assert_refused(berth_lease_upload(NULL, &value, &value, 8));
    assert_refused(berth_matrix_create(NULL, BERTH_F64, BERTH_COL_MAJOR, 1, 1, &matrix));
    assert_refused(berth_matrix_view(NULL, 0, 0, 1, 1, &matrix));
    assert_refused(berth_matrix_view_transposed(NULL, &matrix));
    assert_refused(berth_matrix_acquire(NULL, BERTH_READ, &data, NULL));
    assert_refused(berth_matrix_release(NULL));
    assert_refused(berth_matrix_get(NULL, 0, 0, &value));
    assert_refused(berth_matrix_wait(NULL, 0));
    assert_refused(berth_matrix_prefetch(NULL, BERTH_AUTO));
    assert_refused(berth_fill(NULL, 0, BERTH_AUTO));
    assert_null(berth_runtime_pool(NULL));
    assert_int_equal(berth_pool_context_count(NULL), 0);
    assert_int_equal(berth_lease_context(NULL), -1);
    assert_ok(berth_matrix_destroy(NULL));
    assert_ok(berth_pool_destroy(NULL));
    assert_ok(berth_runtime_destroy(NULL));
}

static void a_null_result_or_operand_is_refused(void **state) {
    (void)state;
    berth_runtime *runtime = small_runtime();
    berth_matrix *a = constant_matrix(runtime, 2, 2, 1);
    berth_lease *lease = take_lease(berth_runtime_pool(runtime), 0, BERTH_AUTO);
    assert_refused(berth_config_create(NULL));
    assert_refused(berth_runtime_create(NULL, NULL));
    assert_refused(berth_pool_create(NULL, NULL));
    assert_refused(berth_runtime_counter(runtime, "ops_cpu", NULL));
    assert_refused(berth_runtime_counter(runtime, NULL, &(uint64_t){0}));
    assert_refused(berth_lease_acquire(berth_runtime_pool(runtime), 0, 0, BERTH_AUTO, NULL));
    assert_refused(berth_lease_alloc(lease, 8, NULL));
    assert_refused(berth_lease_download(lease, NULL, lease_memory(lease, 8), 8));
    assert_refused(berth_lease_matrix(lease, NULL, BERTH_READ, &(void *){0}, &(int64_t){0}));
    assert_refused(berth_matrix_create(runtime, BERTH_F64, BERTH_COL_MAJOR, 1, 1, NULL));
    assert_refused(berth_matrix_view(a, 0, 0, 1, 1, NULL));
    assert_refused(berth_matrix_acquire(a, BERTH_READ, NULL, NULL));
    assert_refused(berth_matrix_get(a, 0, 0, NULL));
    assert_refused(berth_matrix_describe(a, NULL));
    assert_refused(berth_matrix_decision(a, NULL));
    assert_refused(berth_binary(a, a, BERTH_ADD, NULL, BERTH_AUTO));
    assert_refused(berth_submit(runtime, NULL, BERTH_AUTO));
    assert_ok(berth_lease_release(lease));
    tear_down(runtime, a);
}

static berth_status try_wrap(berth_runtime *runtime, berth_layout layout, int64_t rows,
                             int64_t cols, void *data, int64_t ld) {
    berth_matrix *matrix = NULL;
    return berth_matrix_wrap(runtime, BERTH_F64, layout, rows, cols, data, ld, &matrix);
}

static void impossible_sizes_are_refused(void **state) {
    (void)state;
    berth_runtime *runtime = small_runtime();
    berth_matrix *a = constant_matrix(runtime, 3, 4, 1), *out = NULL;
    const int64_t huge = INT64_C(1) << 32;
    double buffer[12], value = 0;
    assert_refused(berth_matrix_create(runtime, BERTH_F64, BERTH_COL_MAJOR, -1, 1, &out));
    assert_refused(berth_matrix_create(runtime, BERTH_F64, BERTH_COL_MAJOR, huge, huge, &out));
    assert_refused(berth_matrix_create(runtime, BERTH_F64, BERTH_ROW_MAJOR, INT64_MAX, 1, &out));
    assert_error(try_wrap(runtime, BERTH_COL_MAJOR, 3, 4, buffer, 2), BERTH_ERR_ARGUMENT, "ld");
    assert_error(try_wrap(runtime, BERTH_ROW_MAJOR, 3, 4, buffer, 3), BERTH_ERR_ARGUMENT, "ld");
    assert_refused(try_wrap(runtime, BERTH_COL_MAJOR, 3, 4, buffer, INT64_MAX));
    assert_refused(try_wrap(runtime, BERTH_COL_MAJOR, 3, 4, NULL, 3));
    assert_refused(berth_matrix_view(a, 1, 0, 3, 4, &out));
    assert_refused(berth_matrix_view(a, 0, -1, 1, 1, &out));
    assert_refused(berth_matrix_view(a, INT64_MAX, 0, INT64_MAX, 1, &out));
    assert_refused(berth_matrix_get(a, 3, 0, &value));
    assert_refused(berth_matrix_get(a, 0, -1, &value));
    tear_down(runtime, a);
}

static void a_matrix_larger_than_any_host_fails_only_when_it_is_used(void **state) {
    (void)state;
    berth_runtime *runtime = small_runtime();
    const int64_t side = INT64_C(1) << 27;
    berth_matrix *vast = make_matrix(runtime, BERTH_F64, BERTH_COL_MAJOR, side, side, NULL);
    assert_error(berth_matrix_acquire(vast, BERTH_WRITE, &(void *){0}, NULL), BERTH_ERR_NO_MEMORY,
                 "");
    tear_down(runtime, vast);
}

static void a_value_of_the_wrong_kind_is_refused(void **state) {
    (void)state;
    berth_runtime *runtime = small_runtime();
    berth_pool *pool = berth_runtime_pool(runtime);
    berth_matrix *a = constant_matrix(runtime, 2, 2, 1), *out = NULL;
    berth_lease *lease = NULL;
    assert_refused(berth_matrix_create(runtime, (berth_dtype)BERTH_COL_MAJOR,
                                       (berth_layout)BERTH_F64, 1, 1, &out));
    assert_refused(berth_matrix_acquire(a, (berth_access)BERTH_TRANS, &(void *){0}, NULL));
    assert_refused(berth_fill(a, 2, BERTH_FORCE_GPU | BERTH_FORCE_CPU));
    assert_refused(berth_fill(a, 2, BERTH_EXCLUSIVE));
    assert_refused(berth_fill(a, 2, 0x100));
    assert_refused(berth_lease_acquire(pool, 0, 0, BERTH_FORCE_CPU, &lease));
    assert_refused(berth_matrix_describe(a, &(berth_matrix_info){.size = 0}));
    assert_refused(berth_pool_describe_context(
        pool, 1, &(berth_device_info){.size = sizeof(berth_device_info)}));
    assert_error(berth_runtime_counter(runtime, "ops_tpu", &(uint64_t){0}), BERTH_ERR_ARGUMENT,
                 "ops_tpu");
    assert_true(holds_constant(a, 1));
    tear_down(runtime, a);
}

static berth_status do_nothing(const berth_block *blocks, void *workspace, void *user) {
    (void)blocks, (void)workspace, (void)user;
    return BERTH_OK;
}

static berth_task task_on(const berth_operand *operand) {
    return (berth_task){.size = sizeof(berth_task),
                        .name = "nothing",
                        .operands = operand,
                        .operand_count = 1,
                        .cpu = do_nothing};
}

static void a_task_from_a_later_header_runs_unless_it_sets_a_new_member(void **state) {
    (void)state;
    berth_runtime *runtime = small_runtime();
    berth_matrix *a = constant_matrix(runtime, 2, 2, 1);
    struct {
        berth_task known;
        uint64_t added;
    } later = {task_on(&(berth_operand){a, BERTH_READ}), 1};
    later.known.size = sizeof later;
    uint64_t before = settled_counter(runtime, "ops_cpu");
    assert_error(berth_submit(runtime, &later.known, BERTH_AUTO), BERTH_ERR_ARGUMENT,
                 "a later berth");
    later.added = 0;
    assert_ok(berth_submit(runtime, &later.known, BERTH_FORCE_CPU));
    assert_int_equal(settled_counter(runtime, "ops_cpu"), before + 1);
    tear_down(runtime, a);
}

static void a_malformed_task_is_refused(void **state) {
    (void)state;
    berth_runtime *runtime = small_runtime();
    berth_matrix *a = constant_matrix(runtime, 2, 2, 1);
    berth_task good = task_on(&(berth_operand){a, BERTH_READ});
    berth_task bad[] = {good, good, good, good, task_on(NULL), task_on(&(berth_operand){a, 0})};
    bad[0].size = 0;
    bad[1].cpu = NULL;
    bad[2].operand_count = -1;
    bad[3].operand_count = BERTH_MAX_OPERANDS + 1;
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_refused(berth_submit(runtime, &bad[i], BERTH_AUTO));
    assert_ok(berth_submit(runtime, &good, BERTH_AUTO));
    tear_down(runtime, a);
}

static void a_read_only_wrap_is_never_an_output(void **state) {
    (void)state;
    static const double ones[] = {1, 1, 1, 1};
    berth_runtime *runtime = small_runtime();
    berth_matrix *wrap = NULL, *view = NULL;
    assert_ok(berth_matrix_wrap_const(runtime, BERTH_F64, BERTH_COL_MAJOR, 2, 2, ones, 2, &wrap));
    assert_ok(berth_matrix_view(wrap, 0, 0, 1, 2, &view));
    berth_lease *lease = take_lease(berth_runtime_pool(runtime), 0, BERTH_AUTO);
    berth_task task = task_on(&(berth_operand){wrap, BERTH_READ_WRITE});
    assert_error(berth_fill(wrap, 2, BERTH_AUTO), BERTH_ERR_ARGUMENT, "read-only");
    assert_refused(berth_fill(view, 2, BERTH_AUTO));
    assert_refused(berth_matrix_acquire(view, BERTH_WRITE, &(void *){0}, NULL));
    assert_refused(berth_lease_matrix(lease, wrap, BERTH_WRITE, &(void *){0}, &(int64_t){0}));
    assert_refused(berth_submit(runtime, &task, BERTH_AUTO));
    assert_ok(berth_lease_release(lease));
    assert_true(holds_constant(wrap, 1));
    tear_down(runtime, wrap, view);
}

static void a_second_release_is_refused(void **state) {
    (void)state;
    berth_runtime *runtime = small_runtime();
    berth_matrix *a = constant_matrix(runtime, 2, 2, 1);
    assert_ok(berth_matrix_acquire(a, BERTH_READ, &(void *){0}, NULL));
    assert_ok(berth_matrix_release(a));
    assert_refused(berth_matrix_release(a));
    tear_down(runtime, a);
}

static berth_status release_lease(void *lease) { return berth_lease_release(lease); }

static void only_the_thread_that_took_a_lease_releases_it(void **state) {
    (void)state;
    berth_runtime *runtime = small_runtime();
    berth_lease *lease = take_lease(berth_runtime_pool(runtime), 0, BERTH_AUTO);
    assert_int_equal(call_aside(release_lease, lease), BERTH_ERR_ARGUMENT);
    assert_ok(berth_lease_release(lease));
    assert_ok(berth_runtime_destroy(runtime));
}

static void a_runtime_in_use_is_not_destroyed_and_stays_usable(void **state) {
    (void)state;
    berth_runtime *runtime = small_runtime();
    berth_lease *lease = take_lease(berth_runtime_pool(runtime), 0, BERTH_AUTO);
    assert_error(berth_runtime_destroy(runtime), BERTH_ERR_BUSY, "lease");
    assert_ok(berth_lease_release(lease));
    berth_matrix *a = constant_matrix(runtime, 2, 2, 1);
    assert_error(berth_runtime_destroy(runtime), BERTH_ERR_BUSY, "matri");
    assert_int_not_equal(berth_pool_destroy(berth_runtime_pool(runtime)), BERTH_OK);
    assert_ok(berth_fill(a, 2, BERTH_FORCE_GPU));
    assert_true(holds_constant(a, 2));
    tear_down(runtime, a);
}

static void two_runtimes_share_no_matrix_and_no_counter(void **state) {
    (void)state;
    berth_runtime *first = small_runtime(), *second = small_runtime();
    berth_matrix *a = constant_matrix(first, 200, 200, 1),
                 *b = constant_matrix(second, 200, 200, 1);
    berth_task task = task_on(&(berth_operand){b, BERTH_READ});
    berth_lease *lease = take_lease(berth_runtime_pool(first), 0, BERTH_AUTO);
    assert_error(berth_binary(a, a, BERTH_ADD, b, BERTH_AUTO), BERTH_ERR_ARGUMENT, "runtime");
    assert_refused(berth_submit(first, &task, BERTH_AUTO));
    assert_refused(berth_lease_matrix(lease, b, BERTH_READ, &(void *){0}, &(int64_t){0}));
    assert_ok(berth_lease_release(lease));
    for (int step = 0; step < 4; step++) {
        assert_ok(berth_binary(a, a, BERTH_ADD, a, BERTH_FORCE_GPU));
        assert_ok(berth_binary(b, b, BERTH_ADD, b, step % 2 ? BERTH_FORCE_GPU : BERTH_FORCE_CPU));
    }
    assert_true(holds_constant(a, 16));
    assert_int_equal(settled_counter(first, "ops_gpu"), 4);
    tear_down(first, a);
    assert_ok(berth_binary(b, b, BERTH_ADD, b, BERTH_FORCE_GPU));
    assert_true(holds_constant(b, 32));
    assert_int_equal(settled_counter(second, "ops_gpu"), 3);
    tear_down(second, b);
}

static berth_status fail_in_another_way(void *unused) {
    (void)unused;
    return berth_runtime_wait(NULL);
}

static void each_thread_has_its_own_last_error(void **state) {
    (void)state;
    berth_config *config = make_config(NULL);
    berth_status status = berth_config_set(config, "LANES", "many");
    assert_int_equal(call_aside(fail_in_another_way, NULL), BERTH_ERR_ARGUMENT);
    assert_error(status, BERTH_ERR_CONFIG, "LANES");
    berth_config_destroy(config);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_null_handle_is_refused),
        cmocka_unit_test(a_null_result_or_operand_is_refused),
        cmocka_unit_test(impossible_sizes_are_refused),
        cmocka_unit_test(a_matrix_larger_than_any_host_fails_only_when_it_is_used),
        cmocka_unit_test(a_value_of_the_wrong_kind_is_refused),
        cmocka_unit_test(a_task_from_a_later_header_runs_unless_it_sets_a_new_member),
        cmocka_unit_test(a_malformed_task_is_refused),
        cmocka_unit_test(a_read_only_wrap_is_never_an_output),
        cmocka_unit_test(a_second_release_is_refused),
        cmocka_unit_test(only_the_thread_that_took_a_lease_releases_it),
        cmocka_unit_test(a_runtime_in_use_is_not_destroyed_and_stays_usable),
        cmocka_unit_test(two_runtimes_share_no_matrix_and_no_counter),
        cmocka_unit_test(each_thread_has_its_own_last_error),
    };
    return run_on_backend(tests);
}
