/* Call order, waiting, and waits that could never end. */
#include "runtime/harness/harness.h"

enum { SIDE = 32, SHORT_WAIT_MS = 20 };

typedef struct scene {
    berth_runtime *runtime;
    berth_matrix *a, *b; /* they start as 1 and 2 */
} scene;

static scene open_scene(const char *settings) {
    berth_runtime *runtime = make_runtime("MAX_GPUS=1 LANES=2 WORKERS=4 %s", settings);
    return (scene){runtime, constant_matrix(runtime, SIDE, SIDE, 1),
                   constant_matrix(runtime, SIDE, SIDE, 2)};
}

static void close_scene(scene *self, double a, double b) {
    assert_true(holds_constant(self->a, a));
    assert_true(holds_constant(self->b, b));
    tear_down(self->runtime, self->a, self->b);
}

static berth_status add(berth_matrix *out, berth_matrix *in, double amount, berth_flags flags) {
    return berth_binary_scalar(out, in, BERTH_ADD, amount, flags);
}

static berth_status hold(berth_matrix *matrix, berth_access access) {
    void *data = NULL;
    return berth_matrix_acquire(matrix, access, &data, NULL);
}

static berth_status read_briefly(void *matrix) {
    berth_status status = hold(matrix, BERTH_READ);
    return status == BERTH_OK ? berth_matrix_release(matrix) : status;
}

static void queued_operations_give_the_result_of_call_order_wherever_they_run(void **state) {
    (void)state;
    scene s = open_scene("");
    generator random = {1};
    double a = 1, b = 2;
    static blocker work;
    block_matrix(&work, s.runtime, s.a, BERTH_READ_WRITE);
    for (int step = 0; step < 200; step++) {
        berth_flags flags = random_below(&random, 2) ? BERTH_FORCE_GPU : BERTH_FORCE_CPU;
        if (random_below(&random, 2)) {
            assert_ok(berth_scalar_binary(s.a, step, BERTH_SUB, s.a, flags));
            a = step - a;
        } else {
            assert_ok(berth_binary(s.b, s.a, BERTH_SUB, s.b, flags));
            b = a - b;
        }
    }
    blocker_open(&work);
    close_scene(&s, a, b);
}

static void a_view_is_ordered_against_its_parent(void **state) {
    (void)state;
    scene s = open_scene("");
    berth_matrix *left = NULL, *right = NULL;
    assert_ok(berth_matrix_view(s.a, 0, 0, SIDE, 5, &left));
    assert_ok(berth_matrix_view(s.a, 0, 5, SIDE, SIDE - 5, &right));
    assert_ok(add(s.a, s.a, 1, BERTH_FORCE_GPU));
    assert_ok(add(left, left, 10, BERTH_FORCE_CPU));
    assert_ok(add(right, right, 10, BERTH_FORCE_GPU));
    assert_ok(add(s.b, s.a, 1, BERTH_FORCE_CPU));
    assert_ok(hold(left, BERTH_READ_WRITE));
    assert_ok(hold(right, BERTH_READ_WRITE)); /* disjoint, so both may be held */
    destroy_matrices(left, right);
    close_scene(&s, 12, 13);
}

static void a_wait_times_out_and_ignores_unrelated_work(void **state) {
    (void)state;
    scene s = open_scene("");
    static blocker work;
    block_matrix(&work, s.runtime, s.a, BERTH_READ_WRITE);
    assert_ok(add(s.a, s.a, 1, BERTH_FORCE_GPU));
    assert_ok(add(s.b, s.b, 1, BERTH_FORCE_GPU));
    assert_ok(add(s.b, s.b, 1, BERTH_FORCE_CPU));
    assert_error(berth_matrix_wait(s.a, 0), BERTH_ERR_TIMEOUT, "");
    assert_error(berth_matrix_wait(s.a, SHORT_WAIT_MS), BERTH_ERR_TIMEOUT, "");
    assert_ok(berth_matrix_wait(s.b, INT64_MAX));
    assert_true(holds_constant(s.b, 4));
    blocker_open(&work);
    close_scene(&s, 2, 4);
}

static void reads_are_shared_and_a_write_waits_for_them(void **state) {
    (void)state;
    scene s = open_scene("");
    assert_ok(hold(s.a, BERTH_READ));
    assert_ok(call_aside(read_briefly, s.a));
    assert_ok(add(s.b, s.a, 5, BERTH_FORCE_GPU));
    assert_true(holds_constant(s.b, 6));
    assert_ok(add(s.a, s.a, 1, BERTH_FORCE_CPU));
    aside later_reader;
    aside_start(&later_reader, read_briefly, s.a);
    assert_true(aside_blocks(&later_reader));
    assert_ok(berth_matrix_release(s.a));
    assert_ok(aside_finish(&later_reader));
    close_scene(&s, 2, 6);
}

static berth_status wait_for_runtime(void *runtime) { return berth_runtime_wait(runtime); }

static void waiting_for_the_runtime_covers_only_earlier_work(void **state) {
    (void)state;
    scene s = open_scene("");
    static blocker earlier, later;
    aside waiter;
    block_matrix(&earlier, s.runtime, s.a, BERTH_READ);
    aside_start(&waiter, wait_for_runtime, s.runtime);
    assert_true(aside_blocks(&waiter));
    block_matrix(&later, s.runtime, s.b, BERTH_READ);
    blocker_open(&earlier);
    assert_ok(aside_finish(&waiter));
    blocker_open(&later);
    close_scene(&s, 1, 2);
}

static berth_status add_twenty_times(void *matrix) {
    berth_status status = BERTH_OK;
    for (int i = 0; i < 20 && status == BERTH_OK; i++) status = add(matrix, matrix, 1, BERTH_AUTO);
    return status;
}

static void past_max_pending_a_submitter_waits_unless_it_holds_something(void **state) {
    (void)state;
    scene s = open_scene("MAX_PENDING=8");
    static blocker work;
    aside submitter;
    block_matrix(&work, s.runtime, s.a, BERTH_READ_WRITE);
    aside_start(&submitter, add_twenty_times, s.a);
    assert_true(aside_blocks(&submitter));
    assert_ok(hold(s.b, BERTH_READ));
    assert_ok(add_twenty_times(s.a));
    assert_ok(berth_matrix_release(s.b));
    berth_lease *lease = take_lease(berth_runtime_pool(s.runtime), 0, BERTH_AUTO);
    assert_ok(add_twenty_times(s.a));
    assert_ok(berth_lease_release(lease));
    blocker_open(&work);
    assert_ok(aside_finish(&submitter));
    close_scene(&s, 61, 2);
}

static void a_wait_that_depends_on_the_threads_own_hold_is_a_deadlock(void **state) {
    (void)state;
    scene s = open_scene("");
    double value = 0;
    assert_ok(hold(s.a, BERTH_READ_WRITE));
    assert_error(hold(s.a, BERTH_READ_WRITE), BERTH_ERR_DEADLOCK, "");
    assert_ok(add(s.b, s.a, 5, BERTH_FORCE_GPU));
    assert_ok(add(s.b, s.b, 5, BERTH_FORCE_CPU));
    assert_error(hold(s.b, BERTH_READ), BERTH_ERR_DEADLOCK, "");
    assert_error(berth_matrix_get(s.b, 0, 0, &value), BERTH_ERR_DEADLOCK, "");
    assert_error(berth_matrix_wait(s.b, -1), BERTH_ERR_DEADLOCK, "");
    assert_error(berth_runtime_wait(s.runtime), BERTH_ERR_DEADLOCK, "");
    assert_ok(berth_matrix_release(s.a));
    close_scene(&s, 1, 11);
}

typedef struct crossing {
    berth_matrix *mine, *theirs;
    pthread_barrier_t *both_hold;
} crossing;

static berth_status hold_mine_then_theirs(void *argument) {
    crossing *self = argument;
    berth_status status = hold(self->mine, BERTH_READ_WRITE);
    pthread_barrier_wait(self->both_hold);
    if (status != BERTH_OK) return status;
    status = read_briefly(self->theirs);
    berth_matrix_release(self->mine);
    return status;
}

static void of_two_threads_that_wait_for_each_other_one_is_told(void **state) {
    (void)state;
    scene s = open_scene("");
    pthread_barrier_t both_hold;
    assert_int_equal(pthread_barrier_init(&both_hold, NULL, 2), 0);
    for (int round = 0; round < 50; round++) {
        aside other;
        aside_start(&other, hold_mine_then_theirs, &(crossing){s.b, s.a, &both_hold});
        berth_status mine = hold_mine_then_theirs(&(crossing){s.a, s.b, &both_hold});
        berth_status theirs = aside_finish(&other);
        assert_true(mine == BERTH_ERR_DEADLOCK || theirs == BERTH_ERR_DEADLOCK);
        assert_true(mine == theirs || mine == BERTH_OK || theirs == BERTH_OK);
    }
    close_scene(&s, 1, 2);
}

/* Holds a lease that leaves nothing for a forced operation, and waits for one. */
static void wait_behind_own_lease(const char *settings, uint64_t bytes, berth_flags flags) {
    scene s = open_scene(settings);
    berth_lease *lease = take_lease(berth_runtime_pool(s.runtime), bytes, flags);
    assert_ok(add(s.b, s.a, 5, BERTH_FORCE_GPU));
    assert_error(hold(s.b, BERTH_READ), BERTH_ERR_DEADLOCK, "");
    assert_ok(berth_lease_release(lease));
    close_scene(&s, 1, 6);
}

static void waiting_for_work_that_the_threads_own_lease_keeps_out_is_a_deadlock(void **state) {
    (void)state;
    wait_behind_own_lease("", 0, BERTH_EXCLUSIVE);
    wait_behind_own_lease("LANES=1", 0, BERTH_AUTO);
    wait_behind_own_lease("MEMORY_LIMIT=1M", MIB, BERTH_AUTO);
}

static berth_status lease_two_mebibytes(void *pool) {
    berth_lease *lease = NULL;
    berth_status status = berth_lease_acquire(pool, 2 * MIB, -1, BERTH_AUTO, &lease);
    return status == BERTH_OK ? berth_lease_release(lease) : status;
}

/* The request is first in line for both contexts, but only the held one could ever serve it. */
static void an_idle_context_that_is_no_use_does_not_hide_a_deadlock(void **state) {
    (void)state;
    if (!backend_is("sim")) skip();
    for (int context = 0; context < 2; context++) {
        scene s = open_scene("MAX_GPUS=2 SIM_DEVICES=1M,64M");
        berth_pool *pool = berth_runtime_pool(s.runtime);
        berth_lease *lease = take_lease(pool, 0, BERTH_ON(1) | BERTH_EXCLUSIVE);
        aside request;
        aside_start(&request, lease_two_mebibytes, pool);
        assert_true(aside_blocks(&request));
        assert_ok(add(s.b, s.a, 5, BERTH_ON(context)));
        assert_error(berth_matrix_wait(s.b, 10000), BERTH_ERR_DEADLOCK, "");
        assert_ok(berth_lease_release(lease));
        assert_ok(aside_finish(&request));
        close_scene(&s, 1, 6);
    }
}

static void a_lease_holder_may_wait_for_work_that_has_room_to_run(void **state) {
    (void)state;
    scene s = open_scene("");
    berth_lease *lease = take_lease(berth_runtime_pool(s.runtime), MIB, BERTH_AUTO);
    assert_ok(add(s.b, s.a, 5, BERTH_FORCE_GPU));
    assert_true(holds_constant(s.b, 6));
    assert_ok(berth_lease_release(lease));
    close_scene(&s, 1, 6);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(queued_operations_give_the_result_of_call_order_wherever_they_run),
        cmocka_unit_test(a_view_is_ordered_against_its_parent),
        cmocka_unit_test(a_wait_times_out_and_ignores_unrelated_work),
        cmocka_unit_test(reads_are_shared_and_a_write_waits_for_them),
        cmocka_unit_test(waiting_for_the_runtime_covers_only_earlier_work),
        cmocka_unit_test(past_max_pending_a_submitter_waits_unless_it_holds_something),
        cmocka_unit_test(a_wait_that_depends_on_the_threads_own_hold_is_a_deadlock),
        cmocka_unit_test(of_two_threads_that_wait_for_each_other_one_is_told),
        cmocka_unit_test(waiting_for_work_that_the_threads_own_lease_keeps_out_is_a_deadlock),
        cmocka_unit_test(an_idle_context_that_is_no_use_does_not_hide_a_deadlock),
        cmocka_unit_test(a_lease_holder_may_wait_for_work_that_has_room_to_run),
    };
    return run_on_backend(tests);
}
