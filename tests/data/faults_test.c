/* A data operation whose GPU fails it, at any point, runs again and is still right. Above all, a
 * put never adds twice. */
#include <stdio.h>

#include "ops/conformance/series.h"

enum { TRIALS = 15, LIMIT_BYTES = 64 << 10 };

/* All but the first are over the limit, in lines that are short enough to be split. */
static const shape shapes[] = {
    {TIER_SMALL, 31, 33, 1}, {TIER_MEDIUM, 90, 90, 1}, {TIER_MEDIUM, 70, 100, 1}};

/* Gives the number of retries. The first fault comes early, and the second anywhere. */
static uint64_t run_with_faults(const operation *op, int number) {
    static const char *const kinds[] = {"kernel", "copy", "alloc", "kernel", "copy"};
    generator random = {(uint64_t)number};
    bool is_limited = number % COUNT_OF(shapes) > 0;
    berth_runtime *runtime = make_runtime(
        "LOG=off MEMORY_LIMIT=%d SIM_FAULTS=%s:%d,%s:%d", is_limited ? LIMIT_BYTES : 1 << 30,
        kinds[random_below(&random, COUNT_OF(kinds))], 1 + (int)random_below(&random, 3),
        kinds[random_below(&random, COUNT_OF(kinds))], 4 + (int)random_below(&random, 8));
    series work = {op, .seed = (uint64_t)number, .shapes = &shapes[number % COUNT_OF(shapes)],
                   .shape_count = 1, .trial_count = 1};
    work.where = (venue){"faulty", runtime, BERTH_FORCE_GPU, is_limited ? LIMIT_BYTES : 0,
                         .has_faults = true};
    int faults = run_series(&work);
    uint64_t retries = read_counter(runtime, "fallbacks");
    assert_ok(berth_runtime_destroy(runtime));
    assert_int_equal(faults, 0);
    return retries;
}

static void survives_two_faults(void **state) {
    uint64_t retries = 0;
    for (int number = 0; number < TRIALS; number++) retries += run_with_faults(*state, number);
    assert_true(retries > 0);
}

int main(void) {
    enum { MOST_TESTS = 16 };
    struct CMUnitTest tests[MOST_TESTS];
    char names[MOST_TESTS][64];
    size_t count = 0;
    for (const operation *op = data_operations; op->name && count < MOST_TESTS; op++, count++) {
        (void)snprintf(names[count], sizeof names[count], "%s_survives_two_faults", op->name);
        tests[count] =
            (struct CMUnitTest){names[count], survives_two_faults, NULL, NULL, (void *)op};
    }
    return run_tests_on_backend(tests, count);
}
