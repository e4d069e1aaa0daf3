/* How far a program may get ahead of its slowest work: temporaries, and pending tasks. */
#include <unistd.h>

#include "runtime/harness/harness.h"

enum { SIDE = 1024, STEPS = 60 }; /* a matrix is 8 MiB */
enum { MOST_ALIVE = 16 };         /* temporaries at once; unbounded, there would be about STEPS */

/* Counts the temporaries that have memory: from their maker's end until berth frees them. */
typedef struct census {
    atomic_int alive, most;
} census;

static void count_made(census *self) {
    int alive = ++self->alive, most = self->most;
    while (alive > most && !atomic_compare_exchange_weak(&self->most, &most, alive)) continue;
}

static void count_freed(void *user) { ((census *)user)->alive--; }

static berth_status make_two(const berth_block *blocks, void *workspace, void *user) {
    (void)workspace;
    *(double *)blocks[0].data = 2;
    count_made(user);
    return BERTH_OK;
}

static berth_status add_slowly(const berth_block *blocks, void *workspace, void *user) {
    (void)workspace, (void)user;
    usleep(3000);
    *(double *)blocks[0].data += *(const double *)blocks[1].data;
    return BERTH_OK;
}

static void submit(berth_runtime *runtime, berth_cpu_fn function, void *user,
                   const berth_operand *operands, int count) {
    berth_task task = {.size = sizeof task,
                       .operands = operands,
                       .operand_count = count,
                       .cpu = function,
                       .user = user};
    assert_ok(berth_submit(runtime, &task, BERTH_AUTO));
}

static berth_matrix *blank_matrix(berth_runtime *runtime) {
    return make_matrix(runtime, BERTH_F64, BERTH_COL_MAJOR, SIDE, SIDE, NULL);
}

typedef enum source { MADE_BY_A_TASK, BEHIND_A_HOLD, AWAITED_FIRST, FILLED_BY_THE_CALLER } source;

/* Adds a new temporary to a total at each step, and gives the most that were alive at once. */
static int most_temporaries(source from) {
    berth_runtime *runtime = make_runtime("BACKEND=none");
    berth_matrix *total = blank_matrix(runtime);
    census temporaries = {0};
    void *held = NULL;
    if (from == BEHIND_A_HOLD) assert_ok(berth_matrix_acquire(total, BERTH_READ, &held, NULL));
    for (int step = 0; step < STEPS; step++) {
        berth_matrix *term = blank_matrix(runtime);
        /* Work that starts before its output's handle has gone makes no temporary. Behind a hold
         * nothing stops the submitter either, so there a gate keeps it from starting that early. */
        berth_matrix *gate = constant_matrix(runtime, 1, 1, 0);
        void *shut;
        if (held) assert_ok(berth_matrix_acquire(gate, BERTH_WRITE, &shut, NULL));
        if (from == FILLED_BY_THE_CALLER) {
            berth_block first = {0};
            assert_ok(berth_matrix_acquire(term, BERTH_READ_WRITE, &first.data, NULL));
            assert_ok(make_two(&first, NULL, &temporaries));
            assert_ok(berth_matrix_release(term));
        } else {
            submit(runtime, make_two, &temporaries,
                   (berth_operand[]){{term, BERTH_READ_WRITE}, {gate, BERTH_READ}}, 2);
        }
        if (from == AWAITED_FIRST) assert_ok(berth_matrix_wait(term, -1));
        submit(runtime, add_slowly, NULL,
               (berth_operand[]){{total, BERTH_READ_WRITE}, {term, BERTH_READ}}, 2);
        assert_ok(berth_matrix_discard(term, count_freed, &temporaries));
        destroy_matrices(gate);
    }
    if (held) {
        usleep(200000); /* in which every term could be made */
        assert_ok(berth_matrix_release(total));
    }
    assert_close(read_element(total, 0, 0), 2.0 * STEPS, 0);
    tear_down(runtime, total);
    assert_int_equal(temporaries.alive, 0);
    return temporaries.most;
}

static void temporaries_are_not_made_far_ahead_of_the_chain_that_frees_them(void **state) {
    (void)state;
    for (source from = MADE_BY_A_TASK; from <= FILLED_BY_THE_CALLER; from++)
        assert_in_range(most_temporaries(from), 1, MOST_ALIVE);
}

/* The chain cannot move until the test goes on, and the test needs every product to have ended. */
static void work_that_is_held_back_runs_if_the_older_work_never_ends(void **state) {
    (void)state;
    berth_runtime *runtime = make_runtime("BACKEND=none");
    berth_matrix *a = constant_matrix(runtime, SIDE, SIDE, 1), *total = blank_matrix(runtime);
    static blocker work;
    block_matrix(&work, runtime, total, BERTH_READ_WRITE);
    for (int step = 0; step < 12; step++) {
        berth_matrix *term = blank_matrix(runtime);
        assert_ok(berth_binary_scalar(term, a, BERTH_MUL, 2, BERTH_AUTO));
        assert_ok(berth_binary(total, total, BERTH_ADD, term, BERTH_AUTO));
        destroy_matrices(term);
    }
    fill_constant(a, 0);
    blocker_open(&work);
    assert_true(holds_constant(total, 24));
    tear_down(runtime, a, total);
}

/* Patience runs out once, and not once for each of the tasks that the lease keeps out. */
static void a_lease_holder_submits_past_the_limit_behind_its_own_lease(void **state) {
    (void)state;
    berth_runtime *runtime = make_runtime("LANES=1 MAX_PENDING=16");
    berth_lease *lease = take_lease(berth_runtime_pool(runtime), 0, BERTH_AUTO);
    berth_matrix *outputs[1000];
    for (size_t i = 0; i < COUNT_OF(outputs); i++) {
        outputs[i] = make_matrix(runtime, BERTH_F64, BERTH_COL_MAJOR, 2, 2, NULL);
        assert_ok(berth_fill(outputs[i], 3, BERTH_FORCE_GPU));
    }
    assert_ok(berth_lease_release(lease));
    assert_true(holds_constant(outputs[COUNT_OF(outputs) - 1], 3));
    destroy_matrix_list(outputs, COUNT_OF(outputs));
    assert_ok(berth_runtime_destroy(runtime));
}

typedef struct submitter {
    berth_matrix *held, *busy;
} submitter;

static berth_status hold_and_submit(void *argument) {
    const submitter *self = argument;
    void *data = NULL;
    berth_status status = berth_matrix_acquire(self->held, BERTH_READ, &data, NULL);
    for (int i = 0; i < 20 && status == BERTH_OK; i++)
        status = berth_binary_scalar(self->busy, self->busy, BERTH_ADD, 1, BERTH_AUTO);
    return status == BERTH_OK ? berth_matrix_release(self->held) : status;
}

static void only_a_hold_that_blocks_queued_work_lifts_the_limit_on_pending_tasks(void **state) {
    (void)state;
    berth_runtime *runtime = make_runtime("BACKEND=none MAX_PENDING=8");
    berth_matrix *busy = constant_matrix(runtime, 2, 2, 0);
    berth_matrix *unrelated = constant_matrix(runtime, 2, 2, 0);
    static blocker work;
    aside other;
    block_matrix(&work, runtime, busy, BERTH_READ);
    aside_start(&other, hold_and_submit, &(submitter){unrelated, busy});
    assert_true(aside_blocks(&other));
    blocker_open(&work);
    assert_ok(aside_finish(&other));

    assert_ok(hold_and_submit(&(submitter){busy, busy}));
    assert_true(holds_constant(busy, 40));
    tear_down(runtime, busy, unrelated);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(temporaries_are_not_made_far_ahead_of_the_chain_that_frees_them),
        cmocka_unit_test(work_that_is_held_back_runs_if_the_older_work_never_ends),
        cmocka_unit_test(a_lease_holder_submits_past_the_limit_behind_its_own_lease),
        cmocka_unit_test(only_a_hold_that_blocks_queued_work_lifts_the_limit_on_pending_tasks),
    };
    return run_on_backend(tests);
}
