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

/* The host's capture of one memset, in global mode and on a stream that does not block, as
 * PyTorch's are. */
static struct capture {
    cudaStream_t stream;
    unsigned char *byte;
    cudaGraph_t graph;
    sem_t begun, may_end;
} capture;

static void prepare_capture(void) {
    assert_int_equal(cudaStreamCreateWithFlags(&capture.stream, cudaStreamNonBlocking), 0);
    assert_int_equal(cudaMalloc((void **)&capture.byte, 1), cudaSuccess);
    sem_init(&capture.begun, 0, 0);
    sem_init(&capture.may_end, 0, 0);
}

static void begin_capture(void) {
    cudaStreamBeginCapture(capture.stream, cudaStreamCaptureModeGlobal);
    cudaMemsetAsync(capture.byte, 7, 1, capture.stream);
}

static berth_status capture_until_told(void *unused) {
    (void)unused;
    begin_capture();
    sem_post(&capture.begun);
    sem_wait(&capture.may_end);
    return cudaStreamEndCapture(capture.stream, &capture.graph) ? BERTH_ERR_DEVICE : BERTH_OK;
}

static cudaError_t own_capture_mode(enum cudaStreamCaptureMode *mode) {
    *mode = cudaStreamCaptureModeRelaxed;
    cudaError_t error = cudaThreadExchangeStreamCaptureMode(mode);
    enum cudaStreamCaptureMode restored = *mode;
    return error ? error : cudaThreadExchangeStreamCaptureMode(&restored);
}

static void assert_undisturbed_by(const char *step) {
    enum cudaStreamCaptureStatus status;
    enum cudaStreamCaptureMode mode;
    assert_int_equal(cudaStreamIsCapturing(capture.stream, &status), cudaSuccess);
    if (status != cudaStreamCaptureStatusActive) fail_msg("%s spoilt the capture", step);
    assert_int_equal(own_capture_mode(&mode), cudaSuccess);
    if (mode != cudaStreamCaptureModeGlobal) fail_msg("%s changed the thread's mode", step);
}

static void assert_graph_is_the_memset_alone(void) {
    size_t nodes = 0;
    cudaGraphExec_t runnable;
    unsigned char byte = 0;
    assert_int_equal(cudaGraphGetNodes(capture.graph, NULL, &nodes), cudaSuccess);
    assert_int_equal(nodes, 1);
    assert_int_equal(cudaGraphInstantiateWithFlags(&runnable, capture.graph, 0), cudaSuccess);
    assert_int_equal(cudaGraphLaunch(runnable, capture.stream), cudaSuccess);
    assert_int_equal(cudaStreamSynchronize(capture.stream), cudaSuccess);
    assert_int_equal(cudaMemcpy(&byte, capture.byte, 1, cudaMemcpyDeviceToHost), cudaSuccess);
    assert_int_equal(byte, 7);
    assert_int_equal(cudaGraphExecDestroy(runnable), cudaSuccess);
    assert_int_equal(cudaGraphDestroy(capture.graph), cudaSuccess);
    assert_int_equal(cudaStreamDestroy(capture.stream), cudaSuccess);
    assert_int_equal(cudaFree(capture.byte), cudaSuccess);
    capture.stream = NULL;
}

/* A test that failed may have left a capture open, which would fail those after it. */
static int abandon_capture(void **state) {
    if (*state) {
        sem_post(&capture.may_end);
        aside_finish(*state);
    } else if (capture.stream) {
        cudaStreamEndCapture(capture.stream, &capture.graph);
    }
    cudaGetLastError();
    capture.stream = NULL;
    return 0;
}

/* Both calls are forbidden during a global capture, unless the thread's mode is relaxed. */
static berth_status allocate_and_wait(berth_lease *lease, const berth_block *blocks,
                                      void *workspace, void *user) {
    (void)blocks, (void)workspace, (void)user;
    void *memory;
    if (cudaMalloc(&memory, MIB) || cudaStreamSynchronize(berth_lease_stream(lease)) ||
        cudaFree(memory))
        return berth_fail(BERTH_ERR_DEVICE, "a call of the task's was refused");
    return BERTH_OK;
}

static void solve_and_factor(berth_runtime *runtime) {
    enum { ROWS = 2000, COLS = 100 };
    berth_matrix *a = constant_matrix(runtime, ROWS, COLS, 0);
    berth_matrix *b = constant_matrix(runtime, ROWS, 1, 0);
    berth_matrix *x = constant_matrix(runtime, COLS, 1, 0);
    fill_random(a, &(generator){1}, -1, 1);
    assert_ok(berth_reduce(b, BERTH_SUM, BERTH_EACH_ROW, a, BERTH_AUTO));
    assert_ok(berth_solve(x, a, b, NULL, BERTH_AUTO));
    assert_close(read_element(x, COLS - 1, 0), 1, 1e-10);
    assert_undisturbed_by("a solve");
    assert_ok(berth_qr(a, x, a, BERTH_AUTO));
    assert_ok(berth_matrix_wait(x, -1));
    assert_undisturbed_by("a QR");
    destroy_matrices(a, b, x);
}

/* The small product is launched by the caller, and the large one by workers and copying threads. */
static void multiply_small_and_large(berth_runtime *runtime) {
    for (int64_t side = 8; side <= 2048; side *= 16) {
        berth_matrix *a = constant_matrix(runtime, side, side, 1);
        assert_ok(berth_gram(a, a, BERTH_TRANS, BERTH_AUTO));
        assert_true(holds_constant(a, (double)side));
        assert_undisturbed_by("a product");
        destroy_matrices(a);
    }
}

static void live_a_runtimes_whole_life(void) {
    berth_runtime *runtime = make_runtime("DEVICES=0 FORCE=gpu LANES=2");
    berth_pool *pool = berth_runtime_pool(runtime);
    assert_int_equal(berth_pool_context_count(pool), 1);
    assert_undisturbed_by("starting the GPU");
    multiply_small_and_large(runtime);
    solve_and_factor(runtime);

    berth_operand operand = {constant_matrix(runtime, 8, 8, 3), BERTH_READ_WRITE};
    berth_task task = {
        .size = sizeof task, .operands = &operand, .operand_count = 1, .gpu = allocate_and_wait};
    assert_ok(berth_submit(runtime, &task, BERTH_AUTO));
    assert_true(holds_constant(operand.matrix, 3));
    assert_undisturbed_by("a task");

    berth_lease *lease = take_lease(pool, MIB, BERTH_AUTO);
    assert_ok(berth_lease_free(lease, lease_memory(lease, MIB)));
    assert_ok(berth_lease_wait(lease));
    assert_undisturbed_by("holding a lease");
    assert_ok(berth_lease_release(lease));
    assert_ok(berth_pool_trim(pool));
    assert_undisturbed_by("freeing memory");

    assert_int_equal(settled_counter(runtime, "devices_lost"), 0);
    assert_int_equal(read_counter(runtime, "fallbacks"), 0);
    tear_down(runtime, operand.matrix);
    assert_undisturbed_by("destroying the runtime");
}

/* This comes early, so that the plugin and the libraries' kernels load during the capture. */
static void a_capture_on_another_thread_and_berth_both_carry_on(void **state) {
    static aside host;
    prepare_capture();
    aside_start(&host, capture_until_told, NULL);
    *state = &host;
    sem_wait(&capture.begun);
    live_a_runtimes_whole_life();
    sem_post(&capture.may_end);
    *state = NULL;
    assert_ok(aside_finish(&host));
    assert_graph_is_the_memset_alone();
}

static void a_capture_on_the_calling_thread_and_berth_both_carry_on(void **state) {
    (void)state;
    prepare_capture();
    begin_capture();
    live_a_runtimes_whole_life();
    assert_int_equal(cudaStreamEndCapture(capture.stream, &capture.graph), cudaSuccess);
    assert_graph_is_the_memset_alone();
}

static size_t free_bytes_after_a_runtime(void) {
    berth_runtime *runtime = make_runtime("DEVICES=0 FORCE=gpu LANES=2");
    berth_matrix *a = constant_matrix(runtime, 600, 600, 1);
    assert_ok(berth_gram(a, a, BERTH_TRANS, BERTH_AUTO));
    assert_true(holds_constant(a, 600));
    tear_down(runtime, a);
    size_t free_bytes = 0, total_bytes = 0;
    assert_int_equal(cudaMemGetInfo(&free_bytes, &total_bytes), cudaSuccess);
    return free_bytes;
}

static void each_runtime_takes_over_the_handles_of_the_last(void **state) {
    (void)state;
    size_t first_bytes = free_bytes_after_a_runtime();
    for (int i = 0; i < 8; i++) free_bytes_after_a_runtime();
    assert_true(free_bytes_after_a_runtime() + 32 * MIB >= first_bytes);
}

/* This comes last, since the reset takes with it whatever the process has on the card. */
static void a_runtime_made_after_a_device_reset_works(void **state) {
    (void)state;
    free_bytes_after_a_runtime();
    assert_int_equal(cudaDeviceReset(), cudaSuccess);
    free_bytes_after_a_runtime();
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
        cmocka_unit_test_teardown(a_capture_on_another_thread_and_berth_both_carry_on,
                                  abandon_capture),
        cmocka_unit_test_teardown(a_capture_on_the_calling_thread_and_berth_both_carry_on,
                                  abandon_capture),
        cmocka_unit_test(each_runtime_takes_over_the_handles_of_the_last),
        cmocka_unit_test(only_a_lease_changes_the_callers_device_and_only_while_it_is_held),
        cmocka_unit_test(the_next_holder_finds_the_handles_as_they_were_and_the_work_done),
        cmocka_unit_test(answers_stay_right_when_the_host_takes_the_free_memory),
        cmocka_unit_test(a_card_too_full_for_the_handles_is_skipped_with_the_reason),
        cmocka_unit_test(nothing_spins_while_long_kernels_run),
        cmocka_unit_test(a_runtime_made_after_a_device_reset_works),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
