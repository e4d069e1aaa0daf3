/* The engine's own work: tasks given to berth_submit, and matrices held under a lease. */
#include "runtime/harness/harness.h"

enum { ROWS = 40, COLS = 30, WORKSPACE_BYTES = sizeof(double) * ROWS * COLS };

/* What became of one task. */
typedef struct history {
    atomic_int cpu_calls, gpu_calls, done_calls;
    berth_status gpu_result, cpu_result; /* what each function returns, after doing its work */
    berth_status reported;
} history;

/* Both functions copy operand 1 to operand 0 by way of the workspace. */
static berth_status copy_on_cpu(const berth_block *blocks, void *workspace, void *user) {
    history *seen = user;
    seen->cpu_calls++;
    for (int64_t col = 0; col < blocks[0].cols; col++) {
        size_t bytes = sizeof(double) * (size_t)blocks[0].rows;
        memcpy(workspace, (double *)blocks[1].data + col * blocks[1].ld, bytes);
        memcpy((double *)blocks[0].data + col * blocks[0].ld, workspace, bytes);
    }
    return seen->cpu_result;
}

static berth_status copy_on_gpu(berth_lease *lease, const berth_block *blocks, void *workspace,
                                void *user) {
    history *seen = user;
    seen->gpu_calls++;
    berth_status status = BERTH_OK;
    for (int64_t col = 0; col < blocks[0].cols && status == BERTH_OK; col++) {
        uint64_t bytes = sizeof(double) * (uint64_t)blocks[0].rows;
        double *to = (double *)blocks[0].data + col * blocks[0].ld;
        status = berth_lease_copy(lease, workspace, (double *)blocks[1].data + col * blocks[1].ld,
                                  bytes);
        if (status == BERTH_OK) status = berth_lease_copy(lease, to, workspace, bytes);
    }
    return status == BERTH_OK ? seen->gpu_result : status;
}

static void note_end(berth_status status, void *user) {
    history *seen = user;
    seen->reported = status;
    seen->done_calls++;
}

typedef struct scene {
    berth_runtime *runtime;
    berth_matrix *out, *in; /* they start as 0 and 1 */
    berth_operand operands[2];
    berth_task task;
    history seen;
} scene;

static void open_scene(scene *self, const char *settings) {
    berth_runtime *runtime = make_runtime("MAX_GPUS=1 LANES=2 POLICY=budget LOG=off %s", settings);
    berth_matrix *out = constant_matrix(runtime, ROWS, COLS, 0);
    berth_matrix *in = constant_matrix(runtime, ROWS, COLS, 1);
    *self = (scene){.runtime = runtime,
                    .out = out,
                    .in = in,
                    .operands = {{out, BERTH_WRITE}, {in, BERTH_READ}},
                    .task = {.size = sizeof(berth_task),
                             .name = "my copy",
                             .operands = self->operands,
                             .operand_count = 2,
                             .cpu = copy_on_cpu,
                             .gpu = copy_on_gpu,
                             .done = note_end,
                             .user = &self->seen,
                             .workspace_bytes = WORKSPACE_BYTES}};
}

static void close_scene(scene *self, int cpu_calls, int gpu_calls, int done_calls) {
    tear_down(self->runtime, self->out, self->in);
    assert_int_equal(self->seen.cpu_calls, cpu_calls);
    assert_int_equal(self->seen.gpu_calls, gpu_calls);
    assert_int_equal(self->seen.done_calls, done_calls);
}

static void a_task_is_ordered_and_placed_like_a_built_in(void **state) {
    (void)state;
    scene s;
    open_scene(&s, "");
    const berth_flags flags[] = {BERTH_AUTO, BERTH_FORCE_CPU, BERTH_FORCE_GPU};
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        assert_ok(berth_submit(s.runtime, &s.task, flags[i]));
        assert_ok(berth_binary(s.in, s.in, BERTH_ADD, s.out, BERTH_AUTO));
    }
    assert_true(holds_constant(s.in, 8));
    close_scene(&s, 1, 2, 3);
    assert_int_equal(s.seen.reported, BERTH_OK);
}

static void a_task_with_one_function_runs_where_that_can(void **state) {
    (void)state;
    scene s;
    open_scene(&s, "POLICY=cost");
    berth_task gpu_only = s.task, cpu_only = s.task;
    gpu_only.cpu = NULL;
    cpu_only.gpu = NULL;
    assert_ok(berth_submit(s.runtime, &gpu_only, BERTH_AUTO));
    assert_ok(berth_submit(s.runtime, &cpu_only, BERTH_AUTO));
    assert_error(berth_submit(s.runtime, &gpu_only, BERTH_FORCE_CPU), BERTH_ERR_ARGUMENT, "");
    assert_error(berth_submit(s.runtime, &cpu_only, BERTH_FORCE_GPU), BERTH_ERR_ARGUMENT, "");
    assert_true(holds_constant(s.out, 1));
    close_scene(&s, 1, 1, 2);
}

static void a_task_too_large_for_the_gpu_runs_on_the_cpu_or_says_so(void **state) {
    (void)state;
    scene s;
    open_scene(&s, "MEMORY_LIMIT=16K");
    assert_ok(berth_submit(s.runtime, &s.task, BERTH_AUTO));
    assert_true(holds_constant(s.out, 1));
    s.task.done = NULL;
    berth_status status = berth_submit(s.runtime, &s.task, BERTH_FORCE_GPU);
    if (status == BERTH_OK) status = berth_matrix_wait(s.out, -1);
    assert_error(status, BERTH_ERR_NO_MEMORY, "my copy");
    close_scene(&s, 1, 0, 1);
}

static void a_task_that_fails_on_the_gpu_runs_again_on_the_cpu(void **state) {
    (void)state;
    scene s;
    open_scene(&s, "");
    s.seen.gpu_result = BERTH_ERR_DEVICE;
    assert_ok(berth_submit(s.runtime, &s.task, BERTH_AUTO));
    assert_true(holds_constant(s.out, 1));
    assert_int_equal(settled_counter(s.runtime, "fallbacks"), 1);
    assert_true(s.seen.gpu_calls > 0);
    close_scene(&s, 1, s.seen.gpu_calls, 1);
    assert_int_equal(s.seen.reported, BERTH_OK);
}

static void a_task_that_fails_for_good_marks_its_output_and_reports_the_cause(void **state) {
    (void)state;
    scene s;
    open_scene(&s, "");
    s.seen.cpu_result = BERTH_ERR_NUMERIC;
    assert_ok(berth_submit(s.runtime, &s.task, BERTH_FORCE_CPU));
    assert_error(berth_matrix_wait(s.out, -1), BERTH_ERR_NUMERIC, "my copy");
    assert_true(holds_constant(s.in, 1));
    close_scene(&s, 1, 0, 1);
    assert_int_equal(s.seen.reported, BERTH_ERR_NUMERIC);
}

/* Succeeds if every wait is refused, and an operation is accepted. */
static berth_status call_back_on_cpu(const berth_block *blocks, void *workspace, void *user) {
    (void)blocks, (void)workspace;
    scene *s = user;
    void *data = NULL;
    double value = 0;
    bool refused = berth_matrix_acquire(s->out, BERTH_READ, &data, NULL) == BERTH_ERR_DEADLOCK &&
                   berth_matrix_get(s->out, 0, 0, &value) == BERTH_ERR_DEADLOCK &&
                   berth_matrix_wait(s->out, -1) == BERTH_ERR_DEADLOCK &&
                   berth_runtime_wait(s->runtime) == BERTH_ERR_DEADLOCK &&
                   berth_runtime_destroy(s->runtime) != BERTH_OK;
    return refused ? berth_binary_scalar(s->out, s->out, BERTH_ADD, 1, BERTH_AUTO) : BERTH_ERR_BUSY;
}

static berth_status call_back_on_gpu(berth_lease *lease, const berth_block *blocks, void *workspace,
                                     void *user) {
    if (berth_lease_release(lease) == BERTH_OK) return BERTH_ERR_BUSY;
    return call_back_on_cpu(blocks, workspace, user);
}

static void a_task_may_submit_work_but_never_waits_for_it(void **state) {
    (void)state;
    scene s;
    open_scene(&s, "MAX_PENDING=1 WORKERS=1");
    s.operands[0].access = BERTH_READ_WRITE;
    s.task.cpu = call_back_on_cpu;
    s.task.gpu = call_back_on_gpu;
    s.task.done = NULL;
    s.task.user = &s;
    assert_ok(berth_submit(s.runtime, &s.task, BERTH_FORCE_CPU));
    assert_ok(berth_submit(s.runtime, &s.task, BERTH_FORCE_GPU));
    assert_ok(berth_runtime_wait(s.runtime)); /* now the operations that they add are queued */
    assert_true(holds_constant(s.out, 2));
    close_scene(&s, 0, 0, 0);
}

static void a_lease_sees_earlier_work_and_later_work_sees_what_it_wrote(void **state) {
    (void)state;
    scene s;
    open_scene(&s, "");
    berth_block blocks[2] = {{.rows = ROWS, .cols = COLS}, {.rows = ROWS, .cols = COLS}};
    assert_ok(berth_binary_scalar(s.in, s.in, BERTH_ADD, 1, BERTH_FORCE_CPU));
    assert_ok(berth_binary_scalar(s.in, s.in, BERTH_MUL, 3, BERTH_FORCE_GPU));
    berth_lease *lease = take_lease(berth_runtime_pool(s.runtime), WORKSPACE_BYTES, BERTH_AUTO);
    assert_ok(berth_lease_matrix(lease, s.out, BERTH_WRITE, &blocks[0].data, &blocks[0].ld));
    assert_ok(berth_lease_matrix(lease, s.in, BERTH_READ, &blocks[1].data, &blocks[1].ld));
    assert_ok(berth_binary_scalar(s.out, s.out, BERTH_ADD, 1, BERTH_FORCE_CPU));
    assert_ok(berth_fill(s.in, -1, BERTH_FORCE_GPU));
    assert_error(berth_matrix_wait(s.out, -1), BERTH_ERR_DEADLOCK, "");
    void *workspace = lease_memory(lease, WORKSPACE_BYTES);
    assert_ok(copy_on_gpu(lease, blocks, workspace, &s.seen));
    assert_ok(berth_lease_free(lease, workspace));
    assert_ok(berth_lease_release(lease));
    assert_true(holds_constant(s.out, 7) && holds_constant(s.in, -1));
    close_scene(&s, 0, 1, 0);
}

static void write_nine(void *arguments) { **(double **)arguments = 9; }

static void a_matrix_is_not_ready_until_the_kernels_of_its_lease_have_run(void **state) {
    (void)state;
    skip_unless_sim();
    scene s;
    open_scene(&s, "");
    berth_matrix *element = NULL;
    void *device = NULL;
    int64_t ld = 0;
    static blocker stream;
    assert_ok(berth_matrix_view(s.in, 3, 2, 1, 1, &element));
    berth_lease *lease = take_lease(berth_runtime_pool(s.runtime), 0, BERTH_AUTO);
    assert_ok(berth_lease_matrix(lease, element, BERTH_READ_WRITE, &device, &ld));
    block_stream(&stream, lease);
    assert_ok(berth_lease_simulate(lease, write_nine, &device, sizeof device));
    assert_ok(berth_lease_release(lease));
    assert_error(berth_matrix_wait(s.in, 20), BERTH_ERR_TIMEOUT, "");
    blocker_open(&stream);
    assert_close(read_element(s.in, 3, 2), 9, 0);
    assert_close(read_element(s.in, 2, 3), 1, 0);
    destroy_matrices(element);
    close_scene(&s, 0, 0, 0);
}

static void a_matrix_under_a_lease_is_never_evicted(void **state) {
    (void)state;
    scene s;
    open_scene(&s, "MEMORY_LIMIT=16K");
    void *device = NULL, *refused = NULL;
    int64_t ld = 0;
    double first = 0;
    berth_lease *lease = take_lease(berth_runtime_pool(s.runtime), 0, BERTH_AUTO);
    assert_ok(berth_lease_matrix(lease, s.in, BERTH_READ, &device, &ld));
    assert_error(berth_lease_matrix(lease, s.out, BERTH_READ, &refused, &ld), BERTH_ERR_NO_MEMORY,
                 "");
    assert_ok(berth_lease_download(lease, &first, device, sizeof first));
    assert_close(first, 1, 0);
    assert_ok(berth_lease_release(lease));
    assert_true(holds_constant(s.out, 0));
    close_scene(&s, 0, 0, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_task_is_ordered_and_placed_like_a_built_in),
        cmocka_unit_test(a_task_with_one_function_runs_where_that_can),
        cmocka_unit_test(a_task_too_large_for_the_gpu_runs_on_the_cpu_or_says_so),
        cmocka_unit_test(a_task_that_fails_on_the_gpu_runs_again_on_the_cpu),
        cmocka_unit_test(a_task_that_fails_for_good_marks_its_output_and_reports_the_cause),
        cmocka_unit_test(a_task_may_submit_work_but_never_waits_for_it),
        cmocka_unit_test(a_lease_sees_earlier_work_and_later_work_sees_what_it_wrote),
        cmocka_unit_test(a_matrix_is_not_ready_until_the_kernels_of_its_lease_have_run),
        cmocka_unit_test(a_matrix_under_a_lease_is_never_evicted),
    };
    return run_on_backend(tests);
}
