/* Random programs on random machines give the results of running them one by one on the CPU.
 *
 *   test-property [SEED [ROUNDS]]
 *
 * Round i has the seed SEED + i, so `test-property N 1` repeats a round that reported seed N. */
#include <inttypes.h>

#include "runtime/harness/harness.h"
#include "sched/workload/workload.h"

enum { STEPS_A_ROUND = 400, MOST_THREADS = 16, ROUNDS_THAT_REACH_EVERYTHING = 8 };

static uint64_t first_seed = 1, round_count;

/* A test that never reached the hard paths would prove little. */
static const char *const PATHS[] = {"ops_gpu",   "ops_split",   "evictions",
                                    "fallbacks", "ops_dropped", "ops_fused"};

static bool must_reach(const char *path, bool forced, fault_level faults) {
    if (strcmp(path, "fallbacks") == 0) return faults != NO_FAULTS;
    if (strcmp(path, "ops_dropped") == 0) return !forced;
    /* Where no call is forced, work too large for its tiny GPU nearly always stays on the CPU. */
    return strcmp(path, "ops_split") != 0 || forced || faults != SURVIVABLE_FAULTS;
}

static void run_rounds(bool forced, fault_level faults) {
    workload_outcome outcome = {0};
    uint64_t reached[COUNT_OF(PATHS)] = {0};
    for (uint64_t seed = first_seed; seed < first_seed + round_count && !outcome.wrong; seed++) {
        int threads = seed % 3 == 0 ? 1 : 1 + (int)(seed * 7 % MOST_THREADS);
        workload work = {seed, threads, STEPS_A_ROUND / threads, forced, faults};
        berth_runtime *runtime = workload_runtime(&work);
        workload_run(runtime, &work, &outcome);
        for (size_t i = 0; i < COUNT_OF(PATHS); i++) reached[i] += read_counter(runtime, PATHS[i]);
        assert_ok(berth_runtime_destroy(runtime));
    }
    print_message("%" PRIu64 " right, %" PRIu64 " marked failed", outcome.right, outcome.failed);
    for (size_t i = 0; i < COUNT_OF(PATHS); i++)
        print_message(", %s %" PRIu64, PATHS[i], reached[i]);
    print_message("\n");
    assert_int_equal(outcome.wrong, 0);
    for (size_t i = 0; i < COUNT_OF(PATHS) && round_count >= ROUNDS_THAT_REACH_EVERYTHING; i++)
        if (must_reach(PATHS[i], forced, faults)) assert_true(reached[i] > 0);
}

static void under_either_policy_every_result_is_right(void **state) {
    (void)state;
    run_rounds(false, NO_FAULTS);
}

static void forced_to_the_gpus_every_result_is_right(void **state) {
    (void)state;
    run_rounds(true, NO_FAULTS);
}

static void free_work_survives_any_number_of_failed_allocations_and_kernels(void **state) {
    (void)state;
    skip_unless_sim();
    run_rounds(false, SURVIVABLE_FAULTS);
}

static void forced_work_survives_any_two_failed_calls(void **state) {
    (void)state;
    skip_unless_sim();
    run_rounds(true, SURVIVABLE_FAULTS);
}

static void with_faults_every_result_is_right_or_marked_failed(void **state) {
    (void)state;
    skip_unless_sim();
    run_rounds(false, ANY_FAULTS);
}

static void forced_and_with_faults_every_result_is_right_or_marked_failed(void **state) {
    (void)state;
    skip_unless_sim();
    run_rounds(true, ANY_FAULTS);
}

int main(int count, char **arguments) {
    round_count = backend_is("cuda") ? 3 : ROUNDS_THAT_REACH_EVERYTHING / SEED_DIVISOR;
    workload_arguments(count, arguments, "ROUNDS", &first_seed, &round_count);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(under_either_policy_every_result_is_right),
        cmocka_unit_test(forced_to_the_gpus_every_result_is_right),
        cmocka_unit_test(free_work_survives_any_number_of_failed_allocations_and_kernels),
        cmocka_unit_test(forced_work_survives_any_two_failed_calls),
        cmocka_unit_test(with_faults_every_result_is_right_or_marked_failed),
        cmocka_unit_test(forced_and_with_faults_every_result_is_right_or_marked_failed),
    };
    return run_on_backend(tests);
}
