/* What a runtime costs the process around it: threads, cores and CPU time. */
#include <dlfcn.h>
#include <sched.h>
#include <unistd.h>

#include "runtime/harness/harness.h"

static void a_runtime_starts_no_thread_and_cpu_work_starts_no_gpu(void **state) {
    (void)state;
    assert_ok(berth_runtime_destroy(make_runtime(NULL))); /* BLAS may start threads as it loads */
    int64_t threads_before = process_figure("Threads");
    berth_runtime *runtime = make_runtime(NULL);
    assert_in_range(process_figure("Threads"), 1, threads_before);
    berth_matrix *a = constant_matrix(runtime, 4, 4, 1);
    assert_ok(berth_binary(a, a, BERTH_ADD, a, BERTH_AUTO));
    assert_true(holds_constant(a, 2));
    assert_int_equal(settled_counter(runtime, "contexts_started"), 0);
    tear_down(runtime, a);
}

/* BLAS's own threads spin for a while after a call, so the process has several chances. */
static void assert_settles_below(double share_of_a_core) {
    double share = 1;
    for (int chance = 0; chance < 10 && share >= share_of_a_core; chance++) {
        double cpu = clock_seconds(CLOCK_PROCESS_CPUTIME_ID), wall = clock_seconds(CLOCK_MONOTONIC);
        usleep(300000);
        share = (clock_seconds(CLOCK_PROCESS_CPUTIME_ID) - cpu) /
                (clock_seconds(CLOCK_MONOTONIC) - wall);
    }
    assert_close(share, 0, share_of_a_core);
}

static void an_idle_runtime_uses_under_a_hundredth_of_a_core(void **state) {
    (void)state;
    berth_runtime *runtime = make_runtime("MAX_GPUS=1");
    berth_matrix *a = constant_matrix(runtime, 512, 512, 1);
    assert_ok(berth_binary(a, a, BERTH_ADD, a, BERTH_FORCE_CPU));
    assert_ok(berth_binary(a, a, BERTH_ADD, a, BERTH_FORCE_GPU));
    assert_true(holds_constant(a, 4));
    assert_settles_below(0.01);
    tear_down(runtime, a);
}

static berth_status wait_for_matrix(void *matrix) { return berth_matrix_wait(matrix, -1); }

static void nothing_spins_while_a_long_kernel_runs(void **state) {
    (void)state;
    skip_unless_sim();
    berth_runtime *runtime = make_runtime("LANES=1");
    berth_matrix *a = constant_matrix(runtime, 8, 8, 1);
    berth_lease *lease = take_lease(berth_runtime_pool(runtime), 0, BERTH_AUTO);
    static blocker kernel;
    aside waiter;
    block_stream(&kernel, lease);
    assert_ok(berth_lease_release(lease));
    assert_ok(berth_fill(a, 2, BERTH_FORCE_GPU));
    aside_start(&waiter, wait_for_matrix, a);
    assert_settles_below(0.2);
    blocker_open(&kernel);
    assert_ok(aside_finish(&waiter));
    tear_down(runtime, a);
}

static berth_status count_threads_when_pinned(void *info) {
    cpu_set_t mask;
    CPU_ZERO(&mask);
    CPU_SET(sched_getcpu(), &mask);
    if (sched_setaffinity(0, sizeof mask, &mask) != 0) return BERTH_ERR_SYSTEM;
    berth_pool *pool = NULL;
    berth_status status = berth_pool_create(NULL, &pool);
    if (status == BERTH_OK) status = berth_pool_describe(pool, info);
    berth_pool_destroy(pool);
    return status;
}

static void the_thread_count_follows_the_affinity_mask(void **state) {
    (void)state;
    berth_pool_info info = {.size = sizeof info};
    assert_ok(call_aside(count_threads_when_pinned, &info));
    assert_int_equal(info.threads, 1);
}

/* OpenBLAS's thread setting, or 0 if that is not the BLAS in use. */
static int blas_thread_setting(void) {
    void *library = dlopen("libopenblas.so.0", RTLD_LAZY | RTLD_NOLOAD);
    if (!library) return 0;
    void *symbol = dlsym(library, "openblas_get_num_threads");
    int (*get)(void);
    memcpy(&get, &symbol, sizeof get);
    int setting = get ? get() : 0;
    dlclose(library);
    return setting;
}

enum { CROWD = 512, CROWD_SIDE = 72 };

typedef struct multiplier {
    aside thread;
    pthread_barrier_t *all_ready;
    berth_matrix *a;
} multiplier;

static berth_status square_in_place(void *argument) {
    multiplier *self = argument;
    pthread_barrier_wait(self->all_ready);
    berth_status status = berth_gram(self->a, self->a, BERTH_TRANS, BERTH_FORCE_CPU);
    return status == BERTH_OK ? berth_matrix_wait(self->a, -1) : status;
}

static void a_crowd_of_512_threads_computes_on_the_cpu_at_once(void **state) {
    (void)state;
    static multiplier crowd[CROWD];
    berth_runtime *runtime = make_runtime("THREADS=3 WORKERS=64");
    int blas_threads = blas_thread_setting();
    pthread_barrier_t all_ready;
    assert_int_equal(pthread_barrier_init(&all_ready, NULL, CROWD), 0);
    for (int i = 0; i < CROWD; i++) {
        crowd[i].all_ready = &all_ready;
        crowd[i].a = constant_matrix(runtime, CROWD_SIDE, CROWD_SIDE, i);
        aside_start(&crowd[i].thread, square_in_place, &crowd[i]);
    }
    for (int i = 0; i < CROWD; i++) {
        assert_ok(aside_finish(&crowd[i].thread));
        assert_true(holds_constant(crowd[i].a, (double)i * i * CROWD_SIDE));
        destroy_matrices(crowd[i].a);
    }
    if (blas_threads) assert_int_equal(blas_thread_setting(), blas_threads);
    assert_ok(berth_runtime_destroy(runtime));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_runtime_starts_no_thread_and_cpu_work_starts_no_gpu),
        cmocka_unit_test(an_idle_runtime_uses_under_a_hundredth_of_a_core),
        cmocka_unit_test(nothing_spins_while_a_long_kernel_runs),
        cmocka_unit_test(the_thread_count_follows_the_affinity_mask),
        cmocka_unit_test(a_crowd_of_512_threads_computes_on_the_cpu_at_once),
    };
    return run_on_backend(tests);
}
