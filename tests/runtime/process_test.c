/* The end of the host's process, its forks, and its view of the cards. Each test starts this
 * program again with the name of a scenario, which must print nothing and end with OWN_STATUS. */
#include <sys/wait.h>
#include <unistd.h>

#include "runtime/harness/harness.h"

enum { OWN_STATUS = 42, HANG_SECONDS = 60, SIDE = 160, BUSY_THREADS = 4, FORKS = 5 };

static berth_runtime *runtime;
static berth_matrix *kept;

static berth_status square(berth_matrix *c, berth_matrix *a, berth_flags flags) {
    return berth_matmul(c, 1, a, BERTH_NO_TRANS, a, BERTH_NO_TRANS, 0, flags);
}

static void assert_computes(berth_runtime *on, berth_flags flags) {
    berth_matrix *a = constant_matrix(on, SIDE, SIDE, 1);
    assert_ok(square(a, a, flags));
    assert_true(holds_constant(a, SIDE));
    destroy_matrices(a);
}

/* A thread that multiplies until it is told to stop or gets an error. */
typedef struct busy {
    aside thread;
    berth_matrix *a, *c;
    berth_flags flags;
    atomic_int rounds;
} busy;

static busy crew[BUSY_THREADS];
static atomic_bool stop;

static berth_status keep_busy(void *argument) {
    busy *self = argument;
    berth_status status = BERTH_OK;
    for (; !stop && status == BERTH_OK; self->rounds++) {
        bool right = true;
        for (int i = 0; i < 3 && status == BERTH_OK; i++)
            status = square(self->c, self->a, self->flags);
        if (status == BERTH_OK) status = compare_with_constant(self->c, SIDE, &right);
        if (!right) fputs("a busy thread got a wrong result\n", stderr);
    }
    return status;
}

static void start_crew(void) {
    runtime = make_runtime("MAX_GPUS=1 LANES=2 POLICY=budget");
    for (int i = 0; i < BUSY_THREADS; i++) {
        crew[i].a = constant_matrix(runtime, SIDE, SIDE, 1);
        crew[i].c = constant_matrix(runtime, SIDE, SIDE, 0);
        crew[i].flags = i % 2 ? BERTH_FORCE_GPU : BERTH_FORCE_CPU;
        aside_start(&crew[i].thread, keep_busy, &crew[i]);
    }
    for (int i = 0; i < BUSY_THREADS; i++)
        while (crew[i].rounds == 0) usleep(1000);
}

static void queue_work(void) {
    runtime = make_runtime("MAX_GPUS=1 LANES=2");
    berth_matrix *a = constant_matrix(runtime, SIDE, SIDE, 1);
    kept = constant_matrix(runtime, SIDE, SIDE, 0);
    for (int i = 0; i < 100; i++)
        assert_ok(square(kept, a, i % 2 ? BERTH_FORCE_GPU : BERTH_FORCE_CPU));
    destroy_matrices(a);
}

static berth_status exit_now(void *unused) {
    (void)unused;
    exit(OWN_STATUS);
}

static void exit_from_another_thread(void) {
    start_crew();
    call_aside(exit_now, NULL);
}

static void hold_things(void) {
    queue_work();
    assert_ok(berth_matrix_acquire(kept, BERTH_READ_WRITE, &(void *){0}, NULL));
    assert_ok(square(kept, kept, BERTH_FORCE_GPU));
    take_lease(berth_runtime_pool(runtime), 0, BERTH_EXCLUSIVE);
}

static void destroy_everything(void) {
    bool right = true;
    compare_with_constant(kept, SIDE, &right); /* unfinished work may be marked failed */
    berth_matrix_destroy(kept);
    if (!right) fputs("a wrong result at exit\n", stderr);
    if (berth_runtime_destroy(runtime) != BERTH_OK) fputs(berth_last_error(), stderr);
}

static void destroy_after_berths_own_handler(void) {
    assert_int_equal(atexit(destroy_everything), 0);
    queue_work();
}

static void destroy_before_berths_own_handler(void) {
    queue_work();
    assert_int_equal(atexit(destroy_everything), 0);
}

static void be_the_child(berth_matrix *on_host, berth_matrix *on_gpu) {
    bool right = true;
    alarm(HANG_SECONDS);
    assert_int_not_equal(compare_with_constant(on_gpu, 3, &right), BERTH_OK);
    assert_ok(square(on_host, on_host, BERTH_AUTO));
    assert_true(holds_constant(on_host, 4 * SIDE));
    assert_int_equal(decision_of(on_host).place, BERTH_PLACE_CPU);
    for (int i = 0; i < BUSY_THREADS; i++) { /* their work was cut off at any point */
        compare_with_constant(crew[i].c, SIDE, &right);
        assert_true(right);
    }
    destroy_matrices(on_host);
    berth_runtime *fresh = make_runtime("POLICY=budget LOG=off");
    assert_computes(fresh, BERTH_AUTO);
    assert_ok(berth_runtime_destroy(fresh));
    exit(OWN_STATUS);
}

static void fork_among_busy_threads(void) {
    start_crew();
    berth_matrix *on_host = constant_matrix(runtime, SIDE, SIDE, 2);
    berth_matrix *on_gpu = constant_matrix(runtime, SIDE, SIDE, 0);
    assert_ok(berth_fill(on_gpu, 3, BERTH_FORCE_GPU));
    assert_ok(berth_matrix_wait(on_gpu, -1));
    for (int i = 0; i < FORKS; i++) {
        pid_t child = fork();
        if (child == 0) be_the_child(on_host, on_gpu);
        int status = 0;
        assert_int_equal(waitpid(child, &status, 0), child);
        if (status != W_EXITCODE(OWN_STATUS, 0)) fprintf(stderr, "a child ended as %#x\n", status);
    }
    stop = true;
    for (int i = 0; i < BUSY_THREADS; i++) assert_ok(aside_finish(&crew[i].thread));
    assert_true(holds_constant(on_gpu, 3) && holds_constant(on_host, 2));
}

static void count_real_gpus(int expected) {
    runtime = make_runtime("BACKEND=auto DEVICES=all POLICY=budget LANES=1");
    berth_pool_info info = {.size = sizeof info};
    assert_ok(berth_pool_describe(berth_runtime_pool(runtime), &info));
    assert_string_equal(info.cuda_visible_devices, getenv("CUDA_VISIBLE_DEVICES"));
    assert_int_equal(berth_pool_context_count(berth_runtime_pool(runtime)), expected);
    assert_int_equal(info.problem[0] == '\0', expected);
    assert_computes(runtime, BERTH_AUTO);
    assert_int_equal(settled_counter(runtime, "ops_gpu"), expected);
}

static void see_no_gpu(void) { count_real_gpus(0); }
static void see_one_gpu(void) { count_real_gpus(1); }

static const struct {
    const char *name;
    void (*play)(void);
} SCENARIOS[] = {{"queued", queue_work},
                 {"busy", start_crew},
                 {"exit-aside", exit_from_another_thread},
                 {"holding", hold_things},
                 {"destroy-late", destroy_after_berths_own_handler},
                 {"destroy-early", destroy_before_berths_own_handler},
                 {"fork", fork_among_busy_threads},
                 {"no-gpu", see_no_gpu},
                 {"one-gpu", see_one_gpu}};

static int play(const char *name) {
    alarm(HANG_SECONDS);
    for (size_t i = 0; i < COUNT_OF(SCENARIOS); i++) {
        if (strcmp(SCENARIOS[i].name, name) != 0) continue;
        SCENARIOS[i].play();
        return OWN_STATUS;
    }
    fprintf(stderr, "there is no scenario named %s\n", name);
    return EXIT_FAILURE;
}

static const char *program_path;

/* `visible_devices` is NULL to leave CUDA_VISIBLE_DEVICES as it is. */
static void assert_plays(const char *scenario, const char *visible_devices) {
    char output[8192], setting[128] = "--";
    if (visible_devices)
        snprintf(setting, sizeof setting, "CUDA_VISIBLE_DEVICES=%s", visible_devices);
    const char *command[] = {"env", setting, program_path, scenario, NULL};
    int status = run_program(command, output, sizeof output);
    fputs(output, stderr);
    if (status != OWN_STATUS || output[0]) fail_msg("scenario %s ended with %d", scenario, status);
}

static void a_program_may_end_in_the_middle_of_its_work(void **state) {
    (void)state;
    assert_plays("queued", NULL);
    assert_plays("busy", NULL);
    assert_plays("exit-aside", NULL);
}

static void a_program_may_end_while_it_holds_a_matrix_and_a_lease(void **state) {
    (void)state;
    assert_plays("holding", NULL);
}

static void a_runtime_may_be_destroyed_from_atexit(void **state) {
    (void)state;
    assert_plays("destroy-late", NULL);
    assert_plays("destroy-early", NULL);
}

static void a_child_forked_among_busy_threads_computes_on_the_cpu(void **state) {
    (void)state;
    if (under_thread_sanitizer()) skip(); /* it allows no threads after such a fork */
    assert_plays("fork", NULL);
}

static void with_no_card_visible_work_runs_on_the_cpu(void **state) {
    (void)state;
    assert_plays("no-gpu", "");
    assert_plays("no-gpu", "-1");
    assert_plays("no-gpu", "MIG-00000000-0000-0000-0000-000000000000");
}

static void a_card_made_visible_by_its_uuid_is_found(void **state) {
    (void)state;
    if (!backend_is("cuda")) skip();
    berth_pool *pool = pool_from(make_config("MAX_GPUS=1 LANES=1"));
    berth_device_info card = describe_context(pool, 0);
    assert_ok(berth_pool_destroy(pool));
    assert_plays("one-gpu", card.uuid);
}

int main(int count, char **arguments) {
    if (count > 1) return play(arguments[1]);
    program_path = arguments[0];
    /* The scenarios end with memory and threads in use, on purpose. */
    setenv("ASAN_OPTIONS", "detect_leaks=0", 1);
    setenv("TSAN_OPTIONS", "report_thread_leaks=0 atexit_sleep_ms=50", 1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_program_may_end_in_the_middle_of_its_work),
        cmocka_unit_test(a_program_may_end_while_it_holds_a_matrix_and_a_lease),
        cmocka_unit_test(a_runtime_may_be_destroyed_from_atexit),
        cmocka_unit_test(a_child_forked_among_busy_threads_computes_on_the_cpu),
        cmocka_unit_test(with_no_card_visible_work_runs_on_the_cpu),
        cmocka_unit_test(a_card_made_visible_by_its_uuid_is_found),
    };
    return run_on_backend(tests);
}
