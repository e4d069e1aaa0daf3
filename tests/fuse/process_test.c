/* A fork, an exit or the runtime's end in the middle of a compilation. Each test starts this
 * program again with the name of a scenario, which must print nothing and end with OWN_STATUS. */
#include <signal.h>
#include <sys/wait.h>

#include "fuse/compiler.h"

enum { OWN_STATUS = 42, HANG_SECONDS = 60, SIDE = 100, MOST_LAUNCHES = 100000 };

static berth_runtime *runtime;
static berth_matrix *sum, *one;
static int additions;

static void add_one(void) {
    assert_ok(berth_add_product(sum, sum, 1, one, one, BERTH_AUTO));
    read_counter(runtime, "ops_gpu");
    additions++;
}

/* Returns `delay_ms` into a compilation, unless the machine has no compiler. */
static void start_compiling(unsigned delay_ms) {
    runtime = make_runtime("FUSE=auto %s", one_place());
    sum = constant_matrix(runtime, SIDE, SIDE, 0);
    one = constant_matrix(runtime, SIDE, SIDE, 1);
    while (additions < MOST_LAUNCHES && !compiler_is_running())
        for (int i = 0; i < 100; i++) add_one();
    usleep(1000 * delay_ms);
}

static void fork_and_go_on(void) {
    pid_t child = fork();
    if (child == 0) {
        alarm(HANG_SECONDS);
        assert_ok(berth_binary_scalar(one, one, BERTH_ADD, 1, BERTH_FORCE_CPU));
        assert_ok(berth_binary_scalar(one, one, BERTH_MUL, 2, BERTH_FORCE_CPU));
        exit(holds_constant(one, 4) ? OWN_STATUS : EXIT_FAILURE);
    }
    int status = 0;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFEXITED(status) && WEXITSTATUS(status) == OWN_STATUS);
    add_one();
    settled_compilations(runtime);
    add_one();
    assert_true(holds_constant(sum, additions));
}

static void *leave(void *unused) {
    (void)unused;
    exit(OWN_STATUS);
}

static void exit_from_another_thread(void) {
    pthread_t thread;
    assert_ok(berth_runtime_wait(runtime));
    assert_int_equal(pthread_create(&thread, NULL, leave, NULL), 0);
    pthread_join(thread, NULL);
}

static void go_on(int unused) { (void)unused; }

static void interrupt_and_go_on(void) {
    kill(getpid(), SIGINT);
    assert_true(settled_compilations(runtime) <= 1);
    assert_true(holds_constant(sum, additions));
}

static int play(const char *scenario, const char *delay_ms) {
    alarm(HANG_SECONDS);
    signal(SIGINT, go_on);
    start_compiling((unsigned)strtoul(delay_ms, NULL, 10));
    if (strcmp(scenario, "fork") == 0) fork_and_go_on();
    if (strcmp(scenario, "thread") == 0) exit_from_another_thread();
    if (strcmp(scenario, "signal") == 0) interrupt_and_go_on();
    if (strcmp(scenario, "destroy") == 0) tear_down(runtime, sum, one);
    return OWN_STATUS;
}

static const char *program_path;

/* The first delay finds the compiler being loaded, and the second finds it at work. */
static void assert_plays(const char *scenario) {
    const char *delays_ms[] = {"0", "120"};
    for (size_t i = 0; i < COUNT_OF(delays_ms); i++) {
        char output[8192];
        const char *command[] = {program_path, scenario, delays_ms[i], NULL};
        int status = run_program(command, output, sizeof output);
        fputs(output, stderr);
        if (status != OWN_STATUS || output[0])
            fail_msg("%s after %s ms ended with %d", scenario, delays_ms[i], status);
    }
}

static void a_program_may_end_in_the_middle_of_a_compilation(void **state) {
    (void)state;
    assert_plays("exit");
    assert_plays("thread");
}

static void a_signal_in_the_middle_of_a_compilation_reaches_the_programs_handler(void **state) {
    (void)state;
    assert_plays("signal");
}

static void a_runtime_may_be_destroyed_in_the_middle_of_a_compilation(void **state) {
    (void)state;
    assert_plays("destroy");
}

static void both_sides_of_a_fork_in_the_middle_of_a_compilation_go_on(void **state) {
    (void)state;
    if (under_thread_sanitizer()) skip(); /* it allows no threads after such a fork */
    assert_plays("fork");
}

int main(int count, char **arguments) {
    if (count > 2) return play(arguments[1], arguments[2]);
    program_path = arguments[0];
    /* The scenarios end with memory and threads in use, on purpose. */
    setenv("ASAN_OPTIONS", "detect_leaks=0", 1);
    setenv("TSAN_OPTIONS", "report_thread_leaks=0 atexit_sleep_ms=50", 1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_program_may_end_in_the_middle_of_a_compilation),
        cmocka_unit_test(a_signal_in_the_middle_of_a_compilation_reaches_the_programs_handler),
        cmocka_unit_test(a_runtime_may_be_destroyed_in_the_middle_of_a_compilation),
        cmocka_unit_test(both_sides_of_a_fork_in_the_middle_of_a_compilation_go_on),
    };
    return run_on_backend(tests);
}
