/* The run-time compiler accepts the source of every kind of sweep. This needs no GPU. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>

#include <atomic>
#include <thread>

#include "backend/cuda/source.cu"
#include "backend/cuda/spawn.cu"

extern "C" {
#include <cmocka.h>
}
#undef fail

static char message[2048];

static berth_status keep_message(berth_status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    return status;
}

plugin_fail_fn fail = keep_message;

static const int CAPABILITY = 75;

/* Each map takes the last step's value and, in turn, a matrix, a vector or its scalar. */
static expression some_maps(int first, int count) {
    expression formula = {2, 1, count, 0, {}, {}};
    for (int i = 0; i < count; i++) {
        uint8_t map = (first + i) % MAP_COUNT, a = i ? FIRST_STEP_VALUE + i - 1 : 0;
        uint8_t b = map_input_count(map_kind(map)) == 1 ? a
                    : i % 3 == 2                        ? int(SCALAR_VALUE)
                                                        : i % 3;
        if (map_generates(map)) a = b = SCALAR_VALUE;
        formula.steps[i] = {map, a, b, uint8_t(i == 1 ? 0 : NO_STORE), 1.5};
    }
    return formula;
}

static sweep_job job_for(int reducer) {
    sweep_job job = {};
    job.reducer = reducer_kind(reducer);
    job.results = reducer ? results_axis(reducer % 3) : ON_NEITHER;
    job.code.blocks[0].walk_step = 1;
    return job;
}

static void every_map_and_every_reducer_compiles(void **) {
    const int maps = 6;
    static_assert(maps * (REDUCE_PRODUCT + 1) >= MAP_COUNT);
    for (int reducer = NO_REDUCER; reducer <= REDUCE_PRODUCT; reducer++) {
        sweep_kind kind = kind_of(some_maps(maps * reducer, maps),
                                  reducer % 2 ? BERTH_F32 : BERTH_F64, job_for(reducer));
        std::string binary;
        if (compile_source(source_of(kind), CAPABILITY, true, &binary))
            print_error("%s\n", message);
        assert_true(binary.find(COMPILED_KERNEL) != std::string::npos);
    }
}

static void the_source_is_the_same_whatever_the_scalars_and_sizes(void **) {
    expression formula = some_maps(MAP_ADD, 4);
    sweep_job job = job_for(REDUCE_SUM);
    std::string first = source_of(kind_of(formula, BERTH_F64, job));
    formula.steps[2].scalar = -7;
    job.walk_length = job.code.blocks[0].walk_step = 130;
    assert_string_equal(source_of(kind_of(formula, BERTH_F64, job)).c_str(), first.c_str());
}

static void a_compilation_that_fails_says_why(void **) {
    std::string binary;
    assert_int_equal(compile_source("no such type;", CAPABILITY, false, &binary), BERTH_ERR_SYSTEM);
    assert_true(std::string(message).find("error") != std::string::npos);
}

static void note_signal(int) {}

/* Hosts have handlers of their own, and some leave their children to the system. */
static void a_compilation_leaves_signals_alone_and_needs_no_exit_status(void **) {
    signal(SIGINT, note_signal);
    signal(SIGCHLD, SIG_IGN);
    std::atomic<bool> is_done = false, was_changed = false;
    std::thread watcher([&] {
        for (struct sigaction now; !is_done; usleep(200)) {
            if (!sigaction(SIGINT, nullptr, &now) && now.sa_handler != note_signal)
                was_changed = true;
        }
    });
    std::string binary;
    berth_status status = compile_source("__global__ void kernel() {}", CAPABILITY, false, &binary);
    is_done = true;
    watcher.join();
    signal(SIGCHLD, SIG_DFL);
    assert_int_equal(status, BERTH_OK);
    assert_false(was_changed);
}

int main() {
    const CMUnitTest tests[] = {
        cmocka_unit_test(every_map_and_every_reducer_compiles),
        cmocka_unit_test(the_source_is_the_same_whatever_the_scalars_and_sizes),
        cmocka_unit_test(a_compilation_leaves_signals_alone_and_needs_no_exit_status),
        cmocka_unit_test(a_compilation_that_fails_says_why)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
