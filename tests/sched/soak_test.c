/* 64 threads of random programs with random faults: no wrong result, and memory that stays flat.
 *
 *   test-soak [SEED [SECONDS]] */
#include <inttypes.h>

#include "runtime/harness/harness.h"
#include "sched/workload/workload.h"

enum { STEPS_A_THREAD = 12, WARM_UP_ROUNDS = 2, LEAST_ROUNDS = 4 };

/* A runtime's rings of events, staging buffers and spare tasks are bounded but fill slowly: the
 * lasting one levels off about 4 MiB above its second round. Nothing outlives a runtime. */
static const uint64_t LASTING_GROWTH_BYTES = 6 * MIB, PASSING_GROWTH_BYTES = MIB / 2;

static uint64_t first_seed = 1, total_seconds = 3;

static workload round_of(uint64_t seed, fault_level faults) {
    return (workload){seed, WORKLOAD_MAX_THREADS, STEPS_A_THREAD, seed % 3 == 0, faults};
}

static void assert_no_live_device_memory(berth_runtime *runtime) {
    berth_pool *pool = berth_runtime_pool(runtime);
    for (int context = 0; context < berth_pool_context_count(pool); context++)
        assert_int_equal(describe_context(pool, context).live_bytes, 0);
}

/* Runs rounds for a third of the time, all on `lasting`, or each on a new runtime if that is NULL.
 */
static void soak(berth_runtime *lasting, fault_level faults) {
    workload_outcome outcome = {0};
    uint64_t warm_bytes = 0, round = 0;
    time_t end = time(NULL) + (time_t)total_seconds / 3;
    for (; round < LEAST_ROUNDS || time(NULL) < end; round++) {
        workload work = round_of(first_seed + round, faults);
        berth_runtime *runtime = lasting ? lasting : workload_runtime(&work);
        workload_run(runtime, &work, &outcome);
        assert_int_equal(outcome.wrong, 0);
        assert_no_live_device_memory(runtime);
        if (!lasting) assert_ok(berth_runtime_destroy(runtime));
        if (round < WARM_UP_ROUNDS) warm_bytes = heap_bytes();
        assert_in_range(heap_bytes(), 0,
                        warm_bytes + (lasting ? LASTING_GROWTH_BYTES : PASSING_GROWTH_BYTES));
    }
    print_message("%" PRIu64 " rounds, %" PRIu64 " right, %" PRIu64 " marked failed; heap %" PRIu64
                  " KiB when warm and %" PRIu64 " KiB at the end\n",
                  round, outcome.right, outcome.failed, warm_bytes / KIB, heap_bytes() / KIB);
}

static void runtimes_that_come_and_go_stay_right_in_flat_memory(void **state) {
    (void)state;
    soak(NULL, ANY_FAULTS);
}

static void faults_that_can_be_survived_are_among_many_threads(void **state) {
    (void)state;
    soak(NULL, SURVIVABLE_FAULTS);
}

static void one_lasting_runtime_stays_right_in_flat_memory(void **state) {
    (void)state;
    /* Each fault comes a few times later than the one before, so that they last for any length. */
    const char *kinds[] = {"kernel", "copy", "alloc"};
    char faults[256] = "lost:5000";
    generator random = {first_seed};
    for (int64_t i = 0, call = 100; i < 15; i++, call *= 2)
        snprintf(faults + strlen(faults), sizeof faults - strlen(faults), ",%s:%" PRId64,
                 kinds[i % 3], call + random_below(&random, call));
    berth_runtime *runtime =
        make_runtime("LOG=off POLICY=budget SIM_DEVICES=48K,200K,96K,1M SIM_FAULTS=%s", faults);
    soak(runtime, ANY_FAULTS);
    assert_ok(berth_runtime_destroy(runtime));
}

int main(int count, char **arguments) {
    workload_arguments(count, arguments, "SECONDS", &first_seed, &total_seconds);
    setenv("BERTH_BACKEND", "sim", 1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(runtimes_that_come_and_go_stay_right_in_flat_memory),
        cmocka_unit_test(faults_that_can_be_survived_are_among_many_threads),
        cmocka_unit_test(one_lasting_runtime_stays_right_in_flat_memory),
    };
    return run_on_backend(tests);
}
