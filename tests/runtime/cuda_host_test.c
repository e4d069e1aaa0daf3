/* berth inside a host that uses CUDA itself. */
#include <berth/cuda.h>
#include <dlfcn.h>

#include "runtime/harness/harness.h"

static int card_count(void) {
    int count = 0;
    assert_int_equal(cudaGetDeviceCount(&count), cudaSuccess);
    return count;
}

static int current_card(void) {
    int card = -1;
    assert_int_equal(cudaGetDevice(&card), cudaSuccess);
    return card;
}

/* Only the driver can tell without starting the card. */
static bool card_is_started(int card) {
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY);
    assert_non_null(driver);
    void *symbol = dlsym(driver, "cuDevicePrimaryCtxGetState");
    assert_non_null(symbol);
    int (*get_state)(int card, unsigned *flags, int *active), active = 0;
    memcpy(&get_state, &symbol, sizeof get_state);
    assert_int_equal(get_state(card, &(unsigned){0}, &active), 0);
    dlclose(driver);
    return active;
}

/* This comes first, while nothing has touched card 0. */
static void a_card_that_is_not_selected_is_left_alone(void **state) {
    (void)state;
    if (card_count() < 2) skip();
    berth_runtime *runtime = make_runtime("DEVICES=1");
    berth_matrix *a = constant_matrix(runtime, 256, 256, 1);
    assert_ok(berth_gram(a, a, BERTH_TRANS, BERTH_FORCE_GPU));
    assert_true(holds_constant(a, 256));
    assert_true(card_is_started(1));
    tear_down(runtime, a);
    assert_false(card_is_started(0));
}

static void only_a_lease_changes_the_callers_device_and_only_while_it_is_held(void **state) {
    (void)state;
    int mine = card_count() - 1;
    assert_int_equal(cudaSetDevice(mine), cudaSuccess);
    berth_runtime *runtime = make_runtime("DEVICES=0 LANES=1");
    berth_matrix *a = constant_matrix(runtime, 8, 8, 1);
    assert_ok(berth_gram(a, a, BERTH_TRANS, BERTH_FORCE_GPU));
    assert_true(holds_constant(a, 8));
    assert_int_equal(current_card(), mine);
    berth_lease *lease = take_lease(berth_runtime_pool(runtime), 0, BERTH_AUTO);
    assert_int_equal(current_card(), 0);
    assert_ok(berth_lease_release(lease));
    assert_int_equal(current_card(), mine);
    tear_down(runtime, a);
    assert_int_equal(current_card(), mine);
    assert_int_equal(cudaSetDevice(0), cudaSuccess);
}

static void the_next_holder_finds_the_handles_as_they_were_and_the_work_done(void **state) {
    (void)state;
    const size_t bytes = 256 * MIB;
    berth_pool *pool = pool_from(make_config("DEVICES=0 LANES=1"));
    berth_lease *lease = take_lease(pool, bytes, BERTH_AUTO);
    char *device = lease_memory(lease, bytes), last = 0;
    cublasPointerMode_t mode;
    cudaStream_t stream;
    assert_int_equal(cudaMemsetAsync(device, 7, bytes, berth_lease_stream(lease)), cudaSuccess);
    assert_int_equal(cublasSetPointerMode(berth_lease_cublas(lease), CUBLAS_POINTER_MODE_DEVICE),
                     0);
    assert_int_equal(cublasSetStream(berth_lease_cublas(lease), NULL), 0);
    assert_ok(berth_lease_release(lease));
    lease = take_lease(pool, 0, BERTH_AUTO);
    assert_int_equal(cublasGetPointerMode(berth_lease_cublas(lease), &mode), 0);
    assert_int_equal(cublasGetStream(berth_lease_cublas(lease), &stream), 0);
    assert_true(mode == CUBLAS_POINTER_MODE_HOST && stream == berth_lease_stream(lease));
    assert_ok(berth_lease_download(lease, &last, device + bytes - 1, 1));
    assert_int_equal(last, 7);
    assert_ok(berth_lease_release(lease));
    assert_ok(berth_pool_destroy(pool));
}

static void *take_free_memory_except(size_t spared_bytes) {
    size_t free_bytes = 0, total_bytes = 0;
    void *taken = NULL;
    assert_int_equal(cudaMemGetInfo(&free_bytes, &total_bytes), cudaSuccess);
    assert_true(free_bytes > spared_bytes);
    assert_int_equal(cudaMalloc(&taken, free_bytes - spared_bytes), cudaSuccess);
    return taken;
}

static void answers_stay_right_when_the_host_takes_the_free_memory(void **state) {
    (void)state;
    enum { SIDE = 4096, COUNT = 4 }; /* 128 MiB each */
    berth_runtime *runtime = make_runtime("DEVICES=0 POLICY=budget LOG=off");
    berth_matrix *m[COUNT];
    for (int i = 0; i < COUNT; i++) m[i] = constant_matrix(runtime, SIDE, SIDE, i);
    assert_ok(berth_binary_scalar(m[0], m[0], BERTH_ADD, 5, BERTH_AUTO));
    assert_ok(berth_runtime_wait(runtime));
    void *taken = take_free_memory_except(96 * MIB);
    for (int i = 1; i < COUNT; i++)
        assert_ok(berth_binary(m[i], m[i], BERTH_ADD, m[i - 1], BERTH_AUTO));
    assert_true(holds_constant(m[COUNT - 1], 5 + 1 + 2 + 3));
    assert_true(settled_counter(runtime, "evictions") + read_counter(runtime, "fallbacks") > 0);
    assert_int_equal(cudaFree(taken), cudaSuccess);
    assert_ok(berth_binary(m[0], m[0], BERTH_ADD, m[1], BERTH_AUTO));
    assert_true(holds_constant(m[0], 11));
    assert_int_equal(decision_of(m[0]).place, BERTH_PLACE_GPU);
    assert_int_equal(read_counter(runtime, "devices_lost"), 0);
    tear_down(runtime, m[0], m[1], m[2], m[3]);
}

static void a_card_too_full_for_the_handles_is_skipped_with_the_reason(void **state) {
    (void)state;
    void *taken = take_free_memory_except(16 * MIB);
    berth_pool *pool = pool_from(make_config("DEVICES=0 LANES=8 LOG=off"));
    int contexts = berth_pool_context_count(pool);
    assert_int_equal(cudaFree(taken), cudaSuccess);
    assert_int_equal(contexts, 0);
    berth_device_info skipped = {.size = sizeof skipped};
    assert_ok(berth_pool_describe_skipped(pool, 0, &skipped));
    assert_true(skipped.problem[0]);
    assert_ok(berth_pool_destroy(pool));
}

static void nothing_spins_while_long_kernels_run(void **state) {
    (void)state;
    enum { SIDE = 8192, PRODUCTS = 25 };
    berth_runtime *runtime = make_runtime("DEVICES=0 FORCE=gpu");
    berth_matrix *a = make_matrix(runtime, BERTH_F32, BERTH_COL_MAJOR, SIDE, SIDE, NULL);
    berth_matrix *c = make_matrix(runtime, BERTH_F32, BERTH_COL_MAJOR, SIDE, SIDE, NULL);
    assert_ok(berth_fill(a, 1, BERTH_AUTO));
    for (int i = 0; i < PRODUCTS; i++) {
        assert_ok(berth_matmul(c, 1, a, BERTH_NO_TRANS, a, BERTH_NO_TRANS, 1, BERTH_AUTO));
        if (i == 0) assert_ok(berth_matrix_wait(c, -1)); /* the first call loads kernels */
    }
    double cpu = clock_seconds(CLOCK_PROCESS_CPUTIME_ID), wall = clock_seconds(CLOCK_MONOTONIC);
    assert_ok(berth_matrix_wait(c, -1));
    assert_close(clock_seconds(CLOCK_PROCESS_CPUTIME_ID) - cpu, 0,
                 0.5 * (clock_seconds(CLOCK_MONOTONIC) - wall));
    assert_close(read_element(c, 1, 2), PRODUCTS * SIDE, 0);
    tear_down(runtime, a, c);
}

int main(void) {
    int count = 0;
    if (cudaGetDeviceCount(&count) != cudaSuccess || count == 0) return EXIT_SKIPPED;
    setenv("BERTH_BACKEND", "cuda", 1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_card_that_is_not_selected_is_left_alone),
        cmocka_unit_test(only_a_lease_changes_the_callers_device_and_only_while_it_is_held),
        cmocka_unit_test(the_next_holder_finds_the_handles_as_they_were_and_the_work_done),
        cmocka_unit_test(answers_stay_right_when_the_host_takes_the_free_memory),
        cmocka_unit_test(a_card_too_full_for_the_handles_is_skipped_with_the_reason),
        cmocka_unit_test(nothing_spins_while_long_kernels_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
