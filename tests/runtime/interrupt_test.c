/* The interrupt check: every wait of the engine's ends when it says so, and nothing is lost. */
#include "runtime/harness/harness.h"

enum { SIDE = 8 };

typedef struct scene {
    berth_runtime *runtime;
    berth_matrix *a, *b; /* they start as 1 and 2 */
    atomic_bool interrupts;
    atomic_int checks;
    berth_matrix *awaited; /* unless NULL, the check waits for it */
    berth_status nested;   /* and this is what that gave */
} scene;

static int check(void *user) {
    scene *self = user;
    self->checks++;
    if (self->awaited) self->nested = berth_matrix_wait(self->awaited, 1);
    return self->interrupts;
}

static void open_scene(scene *self, const char *settings) {
    berth_config *config = make_config("MAX_GPUS=1 %s", settings);
    assert_ok(berth_config_set_interrupt_check(config, check, self));
    *self = (scene){.runtime = runtime_from(config)};
    self->a = constant_matrix(self->runtime, SIDE, SIDE, 1);
    self->b = constant_matrix(self->runtime, SIDE, SIDE, 2);
}

static void close_scene(scene *self, double a, double b) {
    self->interrupts = false;
    assert_true(holds_constant(self->a, a));
    assert_true(holds_constant(self->b, b));
    tear_down(self->runtime, self->a, self->b);
}

#define assert_interrupted(call) assert_error(call, BERTH_ERR_INTERRUPTED, "interrupted")

static void assert_reads_are_interrupted(scene *self) {
    void *data = NULL;
    double value = 0;
    self->interrupts = true;
    assert_interrupted(berth_matrix_wait(self->a, -1));
    assert_interrupted(berth_matrix_wait(self->a, 60000));
    assert_interrupted(berth_matrix_acquire(self->a, BERTH_READ, &data, NULL));
    assert_interrupted(berth_matrix_acquire(self->a, BERTH_READ_WRITE, &data, NULL));
    assert_interrupted(berth_matrix_get(self->a, 0, 0, &value));
    assert_interrupted(berth_runtime_wait(self->runtime));
}

static void waits_for_queued_work_are_interrupted(void **state) {
    (void)state;
    scene s;
    open_scene(&s, "MAX_PENDING=3");
    static blocker work;
    block_matrix(&work, s.runtime, s.a, BERTH_READ_WRITE);
    assert_ok(berth_binary_scalar(s.a, s.a, BERTH_ADD, 1, BERTH_AUTO));
    s.awaited = s.a;
    assert_reads_are_interrupted(&s);
    assert_int_equal(s.nested, BERTH_ERR_TIMEOUT);
    s.awaited = NULL;

    berth_matrix *x = constant_matrix(s.runtime, SIDE, SIDE, 0);
    berth_solve_report report = {.size = sizeof report};
    assert_interrupted(berth_solve(x, s.a, s.b, &report, BERTH_AUTO));
    assert_interrupted(berth_binary_scalar(s.b, s.a, BERTH_ADD, 5, BERTH_AUTO)); /* no room */
    s.interrupts = false;
    blocker_open(&work);
    assert_close(read_element(x, 0, 0), 1.0 / SIDE, 1e-14);
    destroy_matrices(x);
    close_scene(&s, 2, 2);
}

static void waits_for_a_gpu_are_interrupted(void **state) {
    (void)state;
    scene s;
    open_scene(&s, "LANES=1 MAX_GPUS=2 SIM_DEVICES=1G,1G");
    assert_ok(berth_matrix_prefetch(s.a, BERTH_ON(0)));
    assert_ok(berth_runtime_wait(s.runtime));
    berth_lease *lease = take_lease(berth_runtime_pool(s.runtime), 0, BERTH_ON(0));
    void *memory = lease_memory(lease, KIB);
    static blocker kernel;
    block_stream(&kernel, lease);
    s.interrupts = true;
    char bytes[8];
    assert_interrupted(berth_lease_wait(lease));
    assert_interrupted(berth_lease_download(lease, bytes, memory, sizeof bytes));
    assert_ok(berth_lease_free(lease, memory));
    assert_ok(berth_lease_release(lease));

    assert_ok(berth_binary_scalar(s.a, s.a, BERTH_ADD, 1, BERTH_ON(0)));
    s.interrupts = false;
    decision_of(s.a); /* it is launched */
    assert_reads_are_interrupted(&s);
    lease = take_lease(berth_runtime_pool(s.runtime), 0, BERTH_ON(1));
    assert_interrupted(berth_lease_matrix(lease, s.a, BERTH_READ, &memory, NULL));
    assert_ok(berth_lease_release(lease));

    /* Neither call waits for the download, although the second is predicted to need none. */
    berth_matrix *c = constant_matrix(s.runtime, SIDE, SIDE, 0);
    assert_ok(berth_binary_scalar(s.b, s.a, BERTH_ADD, 1, BERTH_FORCE_CPU));
    assert_ok(berth_binary_scalar(c, s.a, BERTH_ADD, 1, BERTH_FORCE_CPU));
    destroy_matrices(c);
    blocker_open(&kernel);
    close_scene(&s, 2, 3);
}

static berth_status lease_briefly(void *runtime) {
    berth_lease *lease = NULL;
    berth_status status = berth_lease_acquire(berth_runtime_pool(runtime), 0, -1, 0, &lease);
    return status == BERTH_OK ? berth_lease_release(lease) : status;
}

static void a_lease_request_waits_until_the_check_says_stop(void **state) {
    (void)state;
    scene s;
    open_scene(&s, "LANES=1");
    berth_lease *lease = take_lease(berth_runtime_pool(s.runtime), 0, BERTH_AUTO);
    aside request;
    aside_start(&request, lease_briefly, s.runtime);
    while (s.checks < 3) assert_true(aside_blocks(&request));
    s.interrupts = true;
    assert_int_equal(aside_finish(&request), BERTH_ERR_INTERRUPTED);
    assert_ok(berth_lease_release(lease));
    assert_ok(call_aside(lease_briefly, s.runtime));
    close_scene(&s, 1, 2);
}

static berth_status destroy(void *matrix) { return berth_matrix_destroy(matrix); }

static void destroying_a_wrapped_matrix_is_not_interrupted(void **state) {
    (void)state;
    scene s;
    open_scene(&s, "");
    double element = 3;
    berth_matrix *wrapped = NULL;
    assert_ok(
        berth_matrix_wrap(s.runtime, BERTH_F64, BERTH_COL_MAJOR, 1, 1, &element, 1, &wrapped));
    static blocker work;
    block_matrix(&work, s.runtime, wrapped, BERTH_READ_WRITE);
    assert_ok(berth_binary_scalar(wrapped, wrapped, BERTH_ADD, 1, BERTH_FORCE_GPU));
    s.interrupts = true;
    aside ending;
    aside_start(&ending, destroy, wrapped);
    assert_true(aside_blocks(&ending));
    blocker_open(&work);
    assert_ok(aside_finish(&ending));
    assert_close(element, 4, 0);
    assert_int_equal(s.checks, 0);
    close_scene(&s, 1, 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(waits_for_queued_work_are_interrupted),
        cmocka_unit_test(waits_for_a_gpu_are_interrupted),
        cmocka_unit_test(a_lease_request_waits_until_the_check_says_stop),
        cmocka_unit_test(destroying_a_wrapped_matrix_is_not_interrupted),
    };
    return run_on_backend(tests);
}
