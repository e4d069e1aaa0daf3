/* A device call that fails, and leaves the device sound, costs neither the context nor its data.
 * The linker lets this file put faulty calls into the table of the simulated GPUs. */
#include "backend/sim/sim.h"
#include "runtime/harness/harness.h"

enum { SIDE = 200, STEPS = 4 }; /* a matrix is large enough for the upload stream */

typedef enum call { RECORD, QUERY, WAIT, FINISH, RESET, CALL_KINDS } call;

static const device_table *sound;
static atomic_int failures_left[CALL_KINDS], resets;

static berth_status refusal(call which) {
    if (failures_left[which] <= 0) return BERTH_OK;
    failures_left[which]--;
    return berth_fail(BERTH_ERR_DEVICE, "the call was refused");
}

static berth_status faulty_record(device *gpu, device_event *event, device_stream *stream) {
    return refusal(RECORD) ? BERTH_ERR_DEVICE : sound->event_record(gpu, event, stream);
}

static berth_status faulty_query(device *gpu, device_event *event, bool *happened) {
    return refusal(QUERY) ? BERTH_ERR_DEVICE : sound->event_query(gpu, event, happened);
}

static berth_status faulty_wait(device *gpu, device_stream *stream, device_event *event) {
    return refusal(WAIT) ? BERTH_ERR_DEVICE : sound->stream_wait(gpu, stream, event);
}

static berth_status faulty_finish(device *gpu, device_stream *stream) {
    return refusal(FINISH) ? BERTH_ERR_DEVICE : sound->stream_finish(gpu, stream);
}

static berth_status faulty_reset(device_lane *lane) {
    if (refusal(RESET)) return BERTH_ERR_DEVICE;
    resets++;
    return sound->lane_reset(lane);
}

/* NOLINTBEGIN(*-reserved-identifier,cert-dcl*): the linker chooses these names. */
berth_status __real_sim_backend_open(const berth_config *config, backend **out);
berth_status __wrap_sim_backend_open(const berth_config *config, backend **out);

berth_status __wrap_sim_backend_open(const berth_config *config, backend **out) {
    static device_table faulty;
    berth_status status = __real_sim_backend_open(config, out);
    if (status != BERTH_OK) return status;
    sound = (*out)->table;
    faulty = *sound;
    faulty.event_record = faulty_record;
    faulty.event_query = faulty_query;
    faulty.stream_wait = faulty_wait;
    faulty.stream_finish = faulty_finish;
    faulty.lane_reset = faulty_reset;
    (*out)->table = &faulty;
    return BERTH_OK;
}
/* NOLINTEND(*-reserved-identifier,cert-dcl*) */

static int mend(void **state) {
    (void)state;
    for (int i = 0; i < CALL_KINDS; i++) failures_left[i] = 0;
    return 0;
}

/* The sum is updated in place, on two contexts in turn, so a loss could not be made good. */
static void assert_sum_survives(call which, int failures) {
    berth_runtime *runtime = make_runtime("SIM_DEVICES=64M,64M LOG=off");
    berth_matrix *sum = constant_matrix(runtime, SIDE, SIDE, 1);
    berth_matrix *step = constant_matrix(runtime, SIDE, SIDE, 0);
    failures_left[which] = failures;
    for (int i = 1; i <= STEPS; i++) {
        fill_constant(step, i);
        assert_ok(berth_binary(sum, sum, BERTH_ADD, step, BERTH_ON(i / 2 % 2)));
    }
    assert_true(holds_constant(sum, 1 + STEPS * (STEPS + 1) / 2.0));
    assert_int_equal(settled_counter(runtime, "devices_lost"), 0);
    assert_int_equal(read_counter(runtime, "ops_gpu"), STEPS);
    assert_true(failures_left[which] < failures);
    tear_down(runtime, sum, step);
}

static void work_goes_on_though_no_event_can_be_recorded(void **state) {
    (void)state;
    assert_sum_survives(RECORD, 1);
    assert_sum_survives(RECORD, INT32_MAX);
}

static void work_goes_on_though_no_stream_can_wait(void **state) {
    (void)state;
    assert_sum_survives(WAIT, INT32_MAX);
}

static void a_query_that_fails_is_asked_again(void **state) {
    (void)state;
    assert_sum_survives(QUERY, 100);
}

static void handles_that_were_not_reset_are_reset_before_anyone_has_them(void **state) {
    (void)state;
    berth_pool *pool = pool_from(make_config("SIM_DEVICES=64M LANES=1"));
    berth_lease *lease = take_lease(pool, 0, BERTH_AUTO);
    berth_lease_native(lease, BERTH_NATIVE_CUBLAS);
    failures_left[RESET] = INT32_MAX;
    assert_ok(berth_lease_release(lease));
    assert_error(berth_lease_acquire(pool, 0, -1, BERTH_AUTO, &lease), BERTH_ERR_DEVICE, "refused");
    failures_left[RESET] = resets = 0;
    lease = take_lease(pool, 0, BERTH_AUTO);
    assert_int_equal(resets, 1);
    assert_ok(berth_lease_release(lease));
    assert_ok(berth_pool_destroy(pool));
}

static void assert_wait_retires(call first, call second) {
    berth_pool *pool = pool_from(make_config("SIM_DEVICES=64M LOG=off"));
    berth_lease *lease = take_lease(pool, 0, BERTH_AUTO);
    failures_left[first] = failures_left[second] = INT32_MAX;
    assert_int_equal(berth_lease_wait(lease), BERTH_ERR_DEVICE);
    assert_non_null(strstr(describe_context(pool, 0).problem, "refused"));
    assert_ok(berth_lease_release(lease));
    assert_ok(berth_pool_destroy(pool));
}

static void a_device_that_cannot_be_waited_for_in_any_way_is_retired(void **state) {
    assert_wait_retires(RECORD, FINISH);
    mend(state);
    assert_wait_retires(QUERY, FINISH);
}

static void a_wait_that_is_taken_in_slices_also_comes_to_an_end(void **state) {
    (void)state;
    berth_runtime *runtime = make_runtime("SIM_DEVICES=64M LOG=off");
    berth_matrix *m = constant_matrix(runtime, SIDE, SIDE, 1);
    failures_left[QUERY] = INT32_MAX;
    assert_ok(berth_binary(m, m, BERTH_ADD, m, BERTH_ON(0)));
    berth_status status = BERTH_ERR_TIMEOUT;
    for (int i = 0; i < 10000 && status == BERTH_ERR_TIMEOUT; i++) status = berth_matrix_wait(m, 2);
    assert_int_equal(read_counter(runtime, "devices_lost"), 1);
    berth_matrix_destroy(m);
    assert_ok(berth_runtime_destroy(runtime));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(work_goes_on_though_no_event_can_be_recorded, mend),
        cmocka_unit_test_teardown(work_goes_on_though_no_stream_can_wait, mend),
        cmocka_unit_test_teardown(a_query_that_fails_is_asked_again, mend),
        cmocka_unit_test_teardown(handles_that_were_not_reset_are_reset_before_anyone_has_them,
                                  mend),
        cmocka_unit_test_teardown(a_device_that_cannot_be_waited_for_in_any_way_is_retired, mend),
        cmocka_unit_test_teardown(a_wait_that_is_taken_in_slices_also_comes_to_an_end, mend),
    };
    return run_on_backend(tests);
}
