/* The batch: what goes together, what closes it, and what is dropped. A pause may close a batch at
 * any moment, so a test either does not depend on that or tries until it has not happened. */
#include <sys/wait.h>
#include <unistd.h>

#include "runtime/harness/harness.h"

enum { SIDE = 100, TRIES = 1000, PATIENCE_SECONDS = 60 }; /* too large for the short cut */

static berth_runtime *runtime;

static berth_matrix *blank(void) {
    return make_matrix(runtime, BERTH_F64, BERTH_COL_MAJOR, SIDE, SIDE, NULL);
}

static berth_matrix *filled(double value) { return constant_matrix(runtime, SIDE, SIDE, value); }

static void add_one(berth_matrix *out, berth_matrix *a, berth_flags flags) {
    assert_ok(berth_binary_scalar(out, a, BERTH_ADD, 1, flags));
}

/* Only the last result keeps its handle. */
static berth_matrix *chain_from(berth_matrix *a, int length, berth_flags flags) {
    berth_matrix *last = a;
    for (int i = 0; i < length; i++) {
        berth_matrix *next = blank();
        add_one(next, last, flags);
        if (last != a) destroy_matrices(last);
        last = next;
    }
    return last;
}

static uint64_t operations_run(void) {
    return settled_counter(runtime, "ops_cpu") + settled_counter(runtime, "ops_gpu");
}

/* Frees the end of a chain of three that cannot have started. Returns how many are dropped. */
static uint64_t drop_blocked_chain(const char *settings, berth_flags flags, bool is_queued) {
    runtime = make_runtime("%s", settings);
    berth_matrix *a = filled(1);
    blocker writer;
    block_matrix(&writer, runtime, a, BERTH_READ_WRITE);
    berth_matrix *end = chain_from(a, 3, flags);
    if (is_queued) assert_int_equal(read_counter(runtime, "ops_dropped"), 0);
    destroy_matrices(end);
    blocker_open(&writer);
    uint64_t dropped = settled_counter(runtime, "ops_dropped");
    assert_int_equal(operations_run(), 1 + 3 - dropped);
    tear_down(runtime, a);
    return dropped;
}

static void a_chain_that_nobody_can_read_is_dropped_from_the_batch_or_the_queue(void **state) {
    (void)state;
    assert_int_equal(drop_blocked_chain("", BERTH_AUTO, false), 3);
    assert_int_equal(drop_blocked_chain("", BERTH_AUTO, true), 3);
    assert_int_equal(drop_blocked_chain("DETERMINISTIC=1", BERTH_AUTO, false), 3);
}

static void work_whose_place_is_prescribed_is_never_dropped(void **state) {
    (void)state;
    assert_int_equal(drop_blocked_chain("", BERTH_FORCE_CPU, false), 0);
    assert_int_equal(drop_blocked_chain("", BERTH_FORCE_GPU, false), 0);
    assert_int_equal(drop_blocked_chain("FORCE=cpu", BERTH_AUTO, false), 0);
    assert_int_equal(drop_blocked_chain("POLICY=budget", BERTH_AUTO, false), 0);
}

static void ready_work_that_awaits_a_worker_is_dropped(void **state) {
    (void)state;
    runtime = make_runtime("BACKEND=none WORKERS=1");
    berth_matrix *a = constant_matrix(runtime, 1000, 1000, 1), *held = filled(1);
    berth_matrix *out = make_matrix(runtime, BERTH_F64, BERTH_COL_MAJOR, 1000, 1000, NULL);
    blocker only_worker;
    block_matrix(&only_worker, runtime, held, BERTH_READ);
    assert_ok(berth_matmul(out, 1, a, BERTH_NO_TRANS, a, BERTH_NO_TRANS, 0, BERTH_AUTO));
    assert_int_equal(read_counter(runtime, "ops_dropped"), 0);
    destroy_matrices(out);
    blocker_open(&only_worker);
    assert_int_equal(settled_counter(runtime, "ops_dropped"), 1);
    assert_int_equal(operations_run(), 1);
    tear_down(runtime, a, held);
}

static void only_the_writes_after_the_last_reader_are_dropped(void **state) {
    (void)state;
    runtime = make_runtime(NULL);
    berth_matrix *a = filled(1), *reused = blank(), *kept = blank();
    blocker writer;
    block_matrix(&writer, runtime, a, BERTH_READ_WRITE);
    add_one(reused, a, BERTH_AUTO);
    add_one(kept, reused, BERTH_AUTO);
    add_one(reused, reused, BERTH_AUTO);
    add_one(reused, reused, BERTH_AUTO);
    destroy_matrices(reused);
    blocker_open(&writer);
    assert_true(holds_constant(kept, 3));
    assert_int_equal(settled_counter(runtime, "ops_dropped"), 2);
    tear_down(runtime, a, kept);
}

static berth_status count_call(const berth_block *blocks, void *workspace, void *user) {
    (void)blocks, (void)workspace;
    ++*(atomic_int *)user;
    return BERTH_OK;
}

static void a_view_a_buffer_or_a_task_keeps_work_from_being_dropped(void **state) {
    (void)state;
    runtime = make_runtime(NULL);
    berth_matrix *a = filled(1), *viewed = blank(), *given = blank(), *view, *wrapped;
    double *buffer = allocate_zeroed((int64_t)SIDE * SIDE, sizeof *buffer);
    assert_ok(
        berth_matrix_wrap(runtime, BERTH_F64, BERTH_COL_MAJOR, SIDE, SIDE, buffer, SIDE, &wrapped));
    assert_ok(berth_matrix_view(viewed, 1, 1, 2, 2, &view));
    blocker writer;
    block_matrix(&writer, runtime, a, BERTH_READ_WRITE);
    berth_matrix *outputs[] = {viewed, wrapped, given};
    for (size_t i = 0; i < COUNT_OF(outputs); i++) add_one(outputs[i], a, BERTH_AUTO);
    atomic_int calls = 0;
    berth_task counting = {.size = sizeof counting,
                           .operands = &(berth_operand){given, BERTH_READ_WRITE},
                           .operand_count = 1,
                           .cpu = count_call,
                           .user = &calls};
    assert_ok(berth_submit(runtime, &counting, BERTH_AUTO));
    destroy_matrices(viewed, given);
    assert_ok(berth_matrix_discard(wrapped, free, buffer));
    blocker_open(&writer);
    assert_true(holds_constant(view, 2));
    assert_int_equal(settled_counter(runtime, "ops_dropped"), 0);
    assert_int_equal(calls, 1);
    tear_down(runtime, a, view);
}

static void readers_in_the_batch_see_an_input_as_it_was_at_their_call(void **state) {
    (void)state;
    runtime = make_runtime(NULL);
    berth_matrix *a = filled(1), *first = chain_from(a, 1, BERTH_AUTO);
    assert_ok(berth_fill(a, 10, BERTH_AUTO));
    berth_matrix *second = chain_from(a, 1, BERTH_AUTO);
    fill_constant(a, 20);
    berth_matrix *third = chain_from(a, 1, BERTH_AUTO);
    destroy_matrices(a);
    assert_true(holds_constant(first, 2) && holds_constant(second, 11) &&
                holds_constant(third, 21));
    tear_down(runtime, first, second, third);
}

static void a_program_that_only_polls_sees_its_work_done(void **state) {
    (void)state;
    runtime = make_runtime(NULL);
    berth_matrix *a = filled(1);
    for (int round = 0; round < 20; round++) {
        berth_matrix *end = chain_from(a, 1 + round, round % 2 ? BERTH_FORCE_GPU : BERTH_FORCE_CPU);
        double give_up = clock_seconds(CLOCK_MONOTONIC) + PATIENCE_SECONDS;
        while (round % 2 ? !describe_matrix(end).on_contexts : !describe_matrix(end).on_host)
            assert_true(clock_seconds(CLOCK_MONOTONIC) < give_up);
        destroy_matrices(end);
        usleep(200 * (unsigned)round); /* so that the watcher is found napping, and asleep */
    }
    tear_down(runtime, a);
}

static void a_steady_stream_of_dropped_calls_does_not_keep_the_batch_open(void **state) {
    (void)state;
    runtime = make_runtime("BACKEND=none THREADS=1");
    berth_matrix *a = filled(1), *large = constant_matrix(runtime, 1000, 1000, 1);
    berth_matrix *out = make_matrix(runtime, BERTH_F64, BERTH_COL_MAJOR, 1000, 1000, NULL);
    assert_ok(berth_matmul(out, 1, large, BERTH_NO_TRANS, large, BERTH_NO_TRANS, 0, BERTH_AUTO));
    double give_up = clock_seconds(CLOCK_MONOTONIC) + PATIENCE_SECONDS;
    while (!describe_matrix(out).on_host) {
        assert_true(clock_seconds(CLOCK_MONOTONIC) < give_up);
        destroy_matrices(chain_from(a, 1, BERTH_AUTO));
    }
    tear_down(runtime, a, large, out);
}

static berth_status sum_and_read(const berth_block *blocks, void *workspace, void *user) {
    (void)blocks, (void)workspace;
    berth_matrix **own = user;
    berth_status status = BERTH_OK;
    for (int i = 0; i < 100 && status == BERTH_OK; i++) {
        double sum;
        status = berth_reduce(own[1], BERTH_SUM, BERTH_ALL, own[0], BERTH_FORCE_CPU);
        if (i % 10 == 0) usleep(200);
        if (status == BERTH_OK) status = berth_matrix_get(own[1], 0, 0, &sum);
    }
    return status;
}

static void a_tasks_function_can_read_the_result_of_its_own_brief_call(void **state) {
    (void)state;
    runtime = make_runtime("BACKEND=none DETERMINISTIC=1"); /* so that the sum is always brief */
    berth_matrix *own[] = {filled(1), constant_matrix(runtime, 1, 1, 0)};
    berth_task reading = {.size = sizeof reading, .cpu = sum_and_read, .user = own};
    assert_ok(berth_submit(runtime, &reading, BERTH_AUTO));
    assert_int_equal(settled_counter(runtime, "ops_failed"), 0);
    assert_true(holds_constant(own[1], SIDE * SIDE));
    tear_down(runtime, own[0], own[1]);
}

static void a_lease_does_not_overtake_brief_calls_that_a_pause_has_started(void **state) {
    (void)state;
    runtime = make_runtime("MAX_GPUS=1 DETERMINISTIC=1");
    berth_matrix *a = constant_matrix(runtime, 8, 8, 0);
    for (unsigned round = 0; round < 20; round++) {
        for (int i = 0; i < 200; i++) add_one(a, a, BERTH_FORCE_GPU);
        usleep(20 * round);
        berth_lease *lease = take_lease(berth_runtime_pool(runtime), 0, BERTH_EXCLUSIVE);
        void *on_device;
        assert_ok(berth_lease_matrix(lease, a, BERTH_READ, &on_device, NULL));
        assert_ok(berth_lease_release(lease));
    }
    assert_true(holds_constant(a, 20 * 200));
    tear_down(runtime, a);
}

static void a_result_that_returns_to_its_buffer_is_charged_for_the_way_back(void **state) {
    (void)state;
    enum { LONG_SIDE = 2000 };
    runtime = make_runtime("THREADS=16");
    berth_matrix *a = constant_matrix(runtime, LONG_SIDE, 2, 1), *out;
    double *buffer = allocate_zeroed((int64_t)LONG_SIDE * LONG_SIDE, sizeof *buffer);
    assert_ok(berth_matrix_wrap(runtime, BERTH_F64, BERTH_COL_MAJOR, LONG_SIDE, LONG_SIDE, buffer,
                                LONG_SIDE, &out));
    berth_pool_context_count(berth_runtime_pool(runtime));
    assert_ok(berth_matmul(out, 1, a, BERTH_NO_TRANS, a, BERTH_TRANS, 0, BERTH_AUTO));
    destroy_matrices(out);
    assert_int_equal(settled_counter(runtime, "ops_cpu"), 1);
    tear_down(runtime, a);
    assert_close(buffer[LONG_SIDE], 2, 0);
    free(buffer);
}

static void post(void *semaphore) { sem_post(semaphore); }

static void a_program_that_only_awaits_a_callback_gets_it(void **state) {
    (void)state;
    runtime = make_runtime(NULL);
    berth_matrix *a = filled(1), *end = chain_from(a, 3, BERTH_AUTO);
    sem_t freed;
    assert_int_equal(sem_init(&freed, 0, 0), 0);
    assert_ok(berth_matrix_discard(a, post, &freed));
    assert_int_equal(sem_timedwait(&freed, &(struct timespec){time(NULL) + PATIENCE_SECONDS, 0}),
                     0);
    assert_true(holds_constant(end, 4));
    tear_down(runtime, end);
    sem_destroy(&freed);
}

static void calls_with_no_wait_between_them_are_placed_together(void **state) {
    (void)state;
    runtime = make_runtime(NULL);
    berth_pool_context_count(berth_runtime_pool(runtime));
    berth_matrix *a = filled(1);
    berth_decision made = {0};
    for (int i = 0;
         i < TRIES && !(strstr(made.reason, "its batch of 3") && made.batch_dropped == 1); i++) {
        berth_matrix *end = chain_from(a, 3, BERTH_AUTO);
        describe_matrix(end);
        destroy_matrices(chain_from(end, 1, BERTH_AUTO));
        made = decision_of(end);
        destroy_matrices(end);
    }
    assert_true(made.batch > 0 && made.batch_size == 3 && made.batch_dropped == 1);
    assert_true(made.cpu_plan_seconds > 0 && made.gpu_plan_seconds > 0);
    assert_non_null(strstr(made.reason, "its batch of 3"));
    tear_down(runtime, a);
}

static void look(int way, berth_matrix *unrelated) {
    berth_lease *lease = way == 0 ? take_lease(berth_runtime_pool(runtime), 0, BERTH_AUTO) : NULL;
    if (lease) assert_ok(berth_lease_release(lease));
    if (way == 1) read_counter(runtime, "ops_cpu");
    if (way == 2) read_element(unrelated, 0, 0);
    if (way == 3) assert_ok(berth_matrix_wait(unrelated, 0));
    if (way == 4) assert_ok(berth_runtime_wait(runtime));
    if (way == 5) decision_of(unrelated);
    if (way == 6) add_one(unrelated, unrelated, BERTH_EXPLAIN);
}

static void each_way_of_looking_at_the_runtime_closes_the_batch(void **state) {
    (void)state;
    runtime = make_runtime(NULL);
    berth_matrix *a = filled(1), *unrelated = filled(1), *before = blank(), *after = blank();
    for (int i = 0; i < 70; i++) {
        add_one(before, a, BERTH_AUTO);
        look(i % 7, unrelated);
        add_one(after, a, BERTH_AUTO);
        assert_true(decision_of(after).batch == decision_of(before).batch + 1);
    }
    tear_down(runtime, a, unrelated, before, after);
}

static void a_long_loop_is_cut_into_batches(void **state) {
    (void)state;
    runtime = make_runtime(NULL);
    berth_matrix *a = filled(0), *end = chain_from(a, 2000, BERTH_AUTO);
    assert_true(holds_constant(end, 2000));
    assert_true(decision_of(end).batch >= 4);
    tear_down(runtime, a, end);
}

static void a_forked_child_finds_the_brief_work_of_the_batch_done(void **state) {
    (void)state;
    if (under_thread_sanitizer()) skip();
    runtime = make_runtime("BACKEND=none DETERMINISTIC=1");
    berth_matrix *a = filled(1), *end = chain_from(a, 3000, BERTH_AUTO);
    pid_t child = fork();
    if (child == 0) _exit(holds_constant(end, 3001) ? EXIT_SUCCESS : EXIT_FAILURE);
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    tear_down(runtime, a, end);
}

enum { SIDES = 12 };

/* Products on either side of the crossover, each with a second that nobody reads. */
static void run_deterministically(bool waits, berth_decision *made, double *corners) {
    runtime = make_runtime("DETERMINISTIC=1 THREADS=1");
    generator random = {14};
    berth_matrix *outputs[SIDES];
    for (int i = 0; i < SIDES; i++) {
        int64_t side = 20 + 15 * i;
        berth_matrix *a = constant_matrix(runtime, side, side, random_between(&random, 0, 1));
        berth_matrix *unread = make_matrix(runtime, BERTH_F64, BERTH_COL_MAJOR, side, side, NULL);
        outputs[i] = make_matrix(runtime, BERTH_F64, BERTH_COL_MAJOR, side, side, NULL);
        assert_ok(berth_gram(unread, a, BERTH_TRANS, BERTH_AUTO));
        if (waits) assert_ok(berth_runtime_wait(runtime));
        destroy_matrices(unread);
        assert_ok(berth_gram(outputs[i], a, BERTH_TRANS, BERTH_AUTO));
        destroy_matrices(a);
    }
    for (int i = 0; i < SIDES; i++) {
        made[i] = decision_of(outputs[i]);
        corners[i] = read_element(outputs[i], 0, 0);
    }
    destroy_matrix_list(outputs, SIDES);
    assert_ok(berth_runtime_destroy(runtime));
}

static void when_deterministic_no_place_depends_on_batches_or_drops(void **state) {
    (void)state;
    berth_decision made[2][SIDES];
    double corners[2][SIDES];
    for (int i = 0; i < 2; i++) run_deterministically(i, made[i], corners[i]);
    assert_int_not_equal(made[0][0].place, made[0][SIDES - 1].place);
    for (int i = 0; i < SIDES; i++) {
        assert_int_equal(made[0][i].place, made[1][i].place);
        assert_true(made[0][i].predicted_seconds == made[1][i].predicted_seconds);
        assert_true(corners[0][i] == corners[1][i]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_chain_that_nobody_can_read_is_dropped_from_the_batch_or_the_queue),
        cmocka_unit_test(work_whose_place_is_prescribed_is_never_dropped),
        cmocka_unit_test(ready_work_that_awaits_a_worker_is_dropped),
        cmocka_unit_test(only_the_writes_after_the_last_reader_are_dropped),
        cmocka_unit_test(a_view_a_buffer_or_a_task_keeps_work_from_being_dropped),
        cmocka_unit_test(readers_in_the_batch_see_an_input_as_it_was_at_their_call),
        cmocka_unit_test(a_program_that_only_polls_sees_its_work_done),
        cmocka_unit_test(a_steady_stream_of_dropped_calls_does_not_keep_the_batch_open),
        cmocka_unit_test(a_tasks_function_can_read_the_result_of_its_own_brief_call),
        cmocka_unit_test(a_lease_does_not_overtake_brief_calls_that_a_pause_has_started),
        cmocka_unit_test(a_result_that_returns_to_its_buffer_is_charged_for_the_way_back),
        cmocka_unit_test(a_program_that_only_awaits_a_callback_gets_it),
        cmocka_unit_test(calls_with_no_wait_between_them_are_placed_together),
        cmocka_unit_test(each_way_of_looking_at_the_runtime_closes_the_batch),
        cmocka_unit_test(a_long_loop_is_cut_into_batches),
        cmocka_unit_test(a_forked_child_finds_the_brief_work_of_the_batch_done),
        cmocka_unit_test(when_deterministic_no_place_depends_on_batches_or_drops),
    };
    return run_on_backend(tests);
}
