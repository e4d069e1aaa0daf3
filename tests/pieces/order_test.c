/* Tasks on disjoint views run at the same time, yet waits and failure marks follow call order. */
#include <unistd.h>

#include "pieces/fixture.h"

enum { SIDE = 64, HALF = SIDE / 2, WORKERS = 4, PATIENCE_SECONDS = 30, GLANCE_MS = 30 };
#define SPOILT "spoilt on purpose"

/* A task whose function waits to be let go, and then adds 1 to what it writes, or fails. */
typedef struct errand {
    berth_flags flags;   /* the CPU if 0. On a GPU it leaves its operands as they are */
    bool fails, is_free; /* a free one does not wait */
    sem_t started, may_end, told;
    berth_status status; /* that `done` was given */
    berth_operand operands[2];
} errand;

static berth_status wait_until_let_go(errand *self) {
    sem_post(&self->started);
    while (!self->is_free && sem_wait(&self->may_end) != 0) continue;
    return self->fails ? berth_fail(BERTH_ERR_NUMERIC, SPOILT) : BERTH_OK;
}

static berth_status errand_on_cpu(const berth_block *blocks, void *workspace, void *user) {
    (void)workspace;
    errand *self = user;
    berth_status status = wait_until_let_go(self);
    for (int i = 0; i < 2 && self->operands[i].matrix && status == BERTH_OK; i++) {
        const berth_block *own = &blocks[i];
        for (int64_t at = 0; at < own->rows * own->cols && self->operands[i].access != BERTH_READ;
             at++)
            ((double *)own->data)[at % own->rows + at / own->rows * own->ld]++;
    }
    return status;
}

static berth_status errand_on_gpu(berth_lease *lease, const berth_block *blocks, void *workspace,
                                  void *user) {
    (void)lease, (void)blocks, (void)workspace;
    return wait_until_let_go(user);
}

static void errand_done(berth_status status, void *user) {
    errand *self = user;
    self->status = status;
    sem_post(&self->told);
}

/* Either of `updated` and `read` may be NULL. */
static void send_errand(berth_runtime *runtime, errand *self, berth_matrix *updated,
                        berth_matrix *read) {
    assert_int_equal(sem_init(&self->started, 0, 0), 0);
    assert_int_equal(sem_init(&self->may_end, 0, 0), 0);
    assert_int_equal(sem_init(&self->told, 0, 0), 0);
    int count = 0;
    if (updated) self->operands[count++] = (berth_operand){updated, BERTH_READ_WRITE};
    if (read) self->operands[count++] = (berth_operand){read, BERTH_READ};
    berth_task task = {.size = sizeof task,
                       .name = "errand",
                       .operands = self->operands,
                       .operand_count = count,
                       .cpu = errand_on_cpu,
                       .gpu = errand_on_gpu,
                       .done = errand_done,
                       .user = self,
                       .flops = 1e12}; /* too large to run on the calling thread */
    assert_ok(berth_submit(runtime, &task, self->flags ? self->flags : BERTH_FORCE_CPU));
}

static bool happens(sem_t *event) {
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += PATIENCE_SECONDS;
    return sem_timedwait(event, &deadline) == 0;
}

/* A slow machine can only make this miss a fault. */
static bool is_held_back(sem_t *event) {
    usleep(GLANCE_MS * 1000);
    return sem_trywait(event) != 0;
}

static void let_go(errand *self) { assert_int_equal(sem_post(&self->may_end), 0); }

static berth_status status_of(errand *self) {
    assert_true(happens(&self->told));
    return self->status;
}

/* A matrix of ones and views of it, and another matrix. */
typedef struct scene {
    berth_runtime *runtime;
    berth_matrix *whole, *top, *bottom, *middle, *other;
} scene;

static int open_scene(void **state) {
    scene *self = *state = allocate_zeroed(1, sizeof *self);
    self->runtime = make_runtime("WORKERS=%d %s", WORKERS, two_contexts_setting());
    self->whole = constant_matrix(self->runtime, SIDE, SIDE, 1);
    self->other = constant_matrix(self->runtime, HALF, SIDE, 1);
    self->top = view_of(self->whole, 0, 0, HALF, SIDE);
    self->bottom = view_of(self->whole, HALF, 0, HALF, SIDE);
    self->middle = view_of(self->whole, HALF - 1, 0, 2, 1); /* an element of each */
    return 0;
}

static int close_scene(void **state) {
    scene *self = *state;
    tear_down(self->runtime, self->whole, self->top, self->bottom, self->middle, self->other);
    free(self);
    return 0;
}

static void tasks_on_disjoint_views_run_at_the_same_time(void **state) {
    scene *s = *state;
    const berth_flags places[][2] = {{0, 0},
                                     {0, BERTH_ON(0)},
                                     {BERTH_ON(0), 0},
                                     {BERTH_ON(0), BERTH_ON(1)},
                                     {BERTH_ON(1), BERTH_ON(1)}};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        errand first = {.flags = places[i][0]}, second = {.flags = places[i][1]};
        send_errand(s->runtime, &first, s->top, NULL);
        assert_true(happens(&first.started));
        send_errand(s->runtime, &second, s->bottom, NULL);
        bool overlapped = happens(&second.started);
        let_go(i % 2 ? &first : &second);
        let_go(i % 2 ? &second : &first);
        assert_ok(status_of(&first));
        assert_ok(status_of(&second));
        assert_true(overlapped);
    }
    assert_true(holds_constant(s->top, 3) && holds_constant(s->bottom, 3));
}

static void tasks_on_views_that_share_one_element_take_turns(void **state) {
    scene *s = *state;
    for (int i = 0; i < 3; i++) { /* write and write, write and read, read and write */
        errand first = {0}, second = {.is_free = true};
        send_errand(s->runtime, &first, i == 2 ? NULL : s->top, i == 2 ? s->top : NULL);
        assert_true(happens(&first.started));
        send_errand(s->runtime, &second, i == 1 ? NULL : s->middle, i == 1 ? s->middle : NULL);
        bool waited = is_held_back(&second.started);
        let_go(&first);
        assert_ok(status_of(&first));
        assert_ok(status_of(&second));
        assert_true(waited);
    }
    assert_matrix(s->middle, ((double[]){5, 3}), 0);
}

static void a_task_does_not_overtake_one_that_waits_and_overlaps_it(void **state) {
    scene *s = *state;
    errand first = {0}, bridge = {.is_free = true}, last = {.is_free = true};
    send_errand(s->runtime, &first, s->top, NULL);
    send_errand(s->runtime, &bridge, s->middle, NULL);
    send_errand(s->runtime, &last, s->bottom, NULL);
    bool waited = is_held_back(&last.started);
    let_go(&first);
    assert_ok(status_of(&first));
    assert_ok(status_of(&bridge));
    assert_ok(status_of(&last));
    assert_true(waited);
}

static void a_transposed_view_is_judged_by_the_elements_it_has(void **state) {
    scene *s = *state;
    berth_matrix *turned = NULL;
    assert_ok(berth_matrix_view_transposed(s->whole, &turned));
    berth_matrix *apart = view_of(turned, 0, HALF, HALF, HALF); /* in the bottom */
    berth_matrix *within = view_of(turned, HALF, 0, HALF, HALF);
    errand first = {0}, beside = {.is_free = true}, behind = {.is_free = true};
    send_errand(s->runtime, &first, s->top, NULL);
    send_errand(s->runtime, &beside, NULL, apart);
    send_errand(s->runtime, &behind, NULL, within);
    bool overlapped = happens(&beside.started), waited = is_held_back(&behind.started);
    let_go(&first);
    assert_ok(status_of(&first));
    assert_ok(status_of(&beside));
    assert_ok(status_of(&behind));
    assert_true(overlapped && waited);
    destroy_matrices(turned, apart, within);
}

static void overtake_a_failing_write(const scene *s, berth_flags flags) {
    errand failing = {.fails = true}, later = {flags, .is_free = true};
    send_errand(s->runtime, &failing, s->top, NULL);
    send_errand(s->runtime, &later, s->other, s->bottom);
    bool overtook = happens(&later.started), kept_quiet = is_held_back(&later.told);
    berth_status early = berth_matrix_wait(s->other, GLANCE_MS);
    let_go(&failing);
    assert_int_equal(status_of(&failing), BERTH_ERR_NUMERIC);
    assert_true(overtook && kept_quiet);
    assert_int_equal(early, BERTH_ERR_TIMEOUT);
    assert_int_equal(status_of(&later), BERTH_ERR_NUMERIC);
    assert_error(berth_matrix_wait(s->other, -1), BERTH_ERR_NUMERIC, SPOILT);
    assert_error(berth_matrix_wait(s->bottom, -1), BERTH_ERR_NUMERIC, SPOILT);
}

static void a_task_that_overtakes_a_failing_write_gets_its_failure(void **state) {
    overtake_a_failing_write(*state, BERTH_FORCE_CPU);
}

static void so_does_one_on_a_gpu(void **state) { overtake_a_failing_write(*state, BERTH_ON(0)); }

static void so_do_operations_and_all_that_follows_from_them(void **state) {
    scene *s = *state;
    const berth_flags places[] = {BERTH_AUTO, BERTH_FORCE_CPU, BERTH_FORCE_GPU};
    berth_matrix *sum = constant_matrix(s->runtime, 1, 1, 0);
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        errand failing = {.fails = true};
        send_errand(s->runtime, &failing, s->top, NULL);
        assert_ok(berth_binary_scalar(s->other, s->bottom, BERTH_ADD, 1, places[i]));
        assert_ok(berth_reduce(sum, BERTH_SUM, BERTH_ALL, s->other, places[i]));
        berth_status early = berth_matrix_wait(sum, GLANCE_MS);
        let_go(&failing);
        assert_int_equal(status_of(&failing), BERTH_ERR_NUMERIC);
        assert_int_equal(early, BERTH_ERR_TIMEOUT);
        assert_error(berth_matrix_wait(sum, -1), BERTH_ERR_NUMERIC, SPOILT);
        assert_error(berth_matrix_wait(s->other, -1), BERTH_ERR_NUMERIC, SPOILT);
        fill_constant(s->whole, 1);
    }
    destroy_matrices(sum);
}

static void an_earlier_task_does_not_get_the_failure_of_one_that_overtakes_it(void **state) {
    scene *s = *state;
    errand reader = {0}, failing = {.fails = true, .is_free = true};
    send_errand(s->runtime, &reader, s->other, s->top);
    send_errand(s->runtime, &failing, s->bottom, NULL);
    bool overtook = happens(&failing.started);
    usleep(GLANCE_MS * 1000);
    let_go(&reader);
    assert_ok(status_of(&reader));
    assert_int_equal(status_of(&failing), BERTH_ERR_NUMERIC);
    assert_true(overtook && holds_constant(s->other, 2));
    assert_error(berth_matrix_wait(s->top, -1), BERTH_ERR_NUMERIC, SPOILT);
}

static void nor_does_an_earlier_reader_that_has_yet_to_start(void **state) {
    scene *s = *state;
    errand in_the_way = {0}, failing = {.fails = true, .is_free = true};
    send_errand(s->runtime, &in_the_way, s->other, NULL);
    assert_ok(berth_binary(s->other, s->other, BERTH_ADD, s->top, BERTH_FORCE_GPU));
    send_errand(s->runtime, &failing, s->bottom, NULL);
    bool overtook = happens(&failing.started);
    usleep(GLANCE_MS * 1000);
    let_go(&in_the_way);
    assert_ok(status_of(&in_the_way));
    assert_int_equal(status_of(&failing), BERTH_ERR_NUMERIC);
    assert_true(overtook && holds_constant(s->other, 3));
}

/* The update spoils the only copy, which is on the GPU. */
static void nor_does_one_that_has_yet_to_fetch_its_view_from_the_gpu(void **state) {
    scene *s = *state;
    errand failing = {BERTH_ON(0), .fails = true, .is_free = true};
    assert_ok(berth_fill(s->whole, 2, BERTH_ON(0)));
    assert_ok(berth_matrix_wait(s->whole, -1));
    void *data = NULL;
    assert_ok(berth_matrix_acquire(s->other, BERTH_READ_WRITE, &data, NULL));
    assert_ok(berth_binary(s->other, s->other, BERTH_ADD, s->top, BERTH_FORCE_CPU));
    send_errand(s->runtime, &failing, s->bottom, NULL);
    bool overtook = happens(&failing.started);
    usleep(GLANCE_MS * 1000);
    assert_ok(berth_matrix_release(s->other));
    assert_int_not_equal(status_of(&failing), BERTH_OK);
    assert_true(overtook && holds_constant(s->other, 3));
    assert_int_equal(berth_matrix_wait(s->bottom, -1), failing.status);
}

static void an_early_gpu_task_ends_while_every_cpu_worker_is_busy(void **state) {
    scene *s = *state;
    errand busy[WORKERS] = {0}, first = {.flags = BERTH_ON(0)},
           last = {BERTH_ON(0), .is_free = true};
    berth_matrix *left = view_of(s->bottom, 0, 0, HALF, HALF);
    berth_matrix *right = view_of(s->bottom, 0, HALF, HALF, HALF);
    assert_ok(berth_fill(s->whole, 2, BERTH_ON(0)));
    assert_ok(berth_matrix_wait(s->whole, -1));
    for (int i = 0; i < WORKERS; i++) {
        send_errand(s->runtime, &busy[i], NULL, s->other);
        assert_true(happens(&busy[i].started));
    }
    send_errand(s->runtime, &first, s->top, NULL);
    assert_true(happens(&first.started));
    assert_ok(berth_fill(left, 3, BERTH_ON(0)));
    send_errand(s->runtime, &last, right, NULL);
    bool overtook = happens(&last.started), kept_quiet = is_held_back(&last.told);
    let_go(&first);
    berth_status ended = berth_matrix_wait(s->whole, (int64_t)PATIENCE_SECONDS * 1000);
    for (int i = 0; i < WORKERS; i++) let_go(&busy[i]);
    for (int i = 0; i < WORKERS; i++) assert_ok(status_of(&busy[i]));
    assert_ok(status_of(&first));
    assert_true(overtook && kept_quiet);
    assert_ok(status_of(&last));
    assert_ok(ended);
    assert_true(holds_constant(s->top, 2) && holds_constant(left, 3) && holds_constant(right, 2));
    destroy_matrices(left, right);
}

static void of_two_failures_the_mark_is_that_of_the_first_call(void **state) {
    scene *s = *state;
    errand first = {.fails = true};
    send_errand(s->runtime, &first, s->top, NULL);
    berth_task huge = {.size = sizeof huge,
                       .name = "huge",
                       .operands = &(berth_operand){s->bottom, BERTH_READ_WRITE},
                       .operand_count = 1,
                       .cpu = errand_on_cpu,
                       .workspace_bytes = UINT64_C(1) << 63};
    berth_status submitted = berth_submit(s->runtime, &huge, BERTH_FORCE_CPU);
    usleep(GLANCE_MS * 1000);
    let_go(&first);
    assert_int_equal(status_of(&first), BERTH_ERR_NUMERIC);
    assert_ok(submitted);
    assert_error(berth_matrix_wait(s->bottom, -1), BERTH_ERR_NUMERIC, SPOILT);
}

static void a_later_overwrite_of_the_whole_clears_the_mark_for_good(void **state) {
    scene *s = *state;
    errand failing = {.fails = true}, later = {.is_free = true};
    send_errand(s->runtime, &failing, s->top, NULL);
    assert_ok(berth_fill(s->whole, 5, BERTH_FORCE_GPU));
    send_errand(s->runtime, &later, s->bottom, NULL);
    bool waited = is_held_back(&later.started);
    let_go(&failing);
    assert_int_equal(status_of(&failing), BERTH_ERR_NUMERIC);
    assert_ok(status_of(&later));
    assert_true(waited && holds_constant(s->top, 5) && holds_constant(s->bottom, 6));
}

static berth_status get_corner(void *matrix) {
    double value;
    return berth_matrix_get(matrix, 0, 0, &value);
}

static berth_status acquire_briefly(void *matrix) {
    bool equal;
    return compare_with_constant(matrix, 0, &equal);
}

static berth_status wait_for(void *matrix) { return berth_matrix_wait(matrix, -1); }

static void a_wait_on_a_view_awaits_every_earlier_write(void **state) {
    scene *s = *state;
    berth_status (*const waits[])(void *) = {wait_for, get_corner, acquire_briefly};
    for (size_t i = 0; i < COUNT_OF(waits); i++) {
        errand failing = {.fails = true};
        aside waiter;
        send_errand(s->runtime, &failing, s->top, NULL);
        assert_ok(berth_fill(s->bottom, 2, BERTH_AUTO));
        aside_start(&waiter, waits[i], s->bottom);
        bool waited = aside_blocks(&waiter);
        let_go(&failing);
        assert_int_equal(aside_finish(&waiter), BERTH_ERR_NUMERIC);
        assert_int_equal(status_of(&failing), BERTH_ERR_NUMERIC);
        assert_true(waited);
        fill_constant(s->whole, 1);
    }
}

#define scene_test(test) cmocka_unit_test_setup_teardown(test, open_scene, close_scene)

int main(void) {
    const struct CMUnitTest tests[] = {
        scene_test(tasks_on_disjoint_views_run_at_the_same_time),
        scene_test(tasks_on_views_that_share_one_element_take_turns),
        scene_test(a_task_does_not_overtake_one_that_waits_and_overlaps_it),
        scene_test(a_transposed_view_is_judged_by_the_elements_it_has),
        scene_test(a_task_that_overtakes_a_failing_write_gets_its_failure),
        scene_test(so_does_one_on_a_gpu),
        scene_test(so_do_operations_and_all_that_follows_from_them),
        scene_test(an_earlier_task_does_not_get_the_failure_of_one_that_overtakes_it),
        scene_test(nor_does_an_earlier_reader_that_has_yet_to_start),
        scene_test(nor_does_one_that_has_yet_to_fetch_its_view_from_the_gpu),
        scene_test(an_early_gpu_task_ends_while_every_cpu_worker_is_busy),
        scene_test(of_two_failures_the_mark_is_that_of_the_first_call),
        scene_test(a_later_overwrite_of_the_whole_clears_the_mark_for_good),
        scene_test(a_wait_on_a_view_awaits_every_earlier_write),
    };
    return run_on_backend(tests);
}
