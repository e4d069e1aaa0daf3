/* Repeats a program's tests for each place, on one runtime a place. */
#include "ops/places.h"

#include <stdio.h>
#include <stdlib.h>

berth_runtime *make_runtime_for(const place *where, const char *settings) {
    if (where->limit_bytes == 0) return make_runtime("MAX_GPUS=1 %s", settings);
    return make_runtime("MAX_GPUS=1 MEMORY_LIMIT=%llu %s", (unsigned long long)where->limit_bytes,
                        settings);
}

berth_matrix *reduce_in(const place *where, berth_reduction reduction, berth_axis axis,
                        berth_matrix *a) {
    berth_matrix_info info = describe_matrix(a);
    berth_matrix *out = make_matrix(where->runtime, info.dtype, BERTH_COL_MAJOR,
                                    axis == BERTH_EACH_ROW ? info.rows : 1,
                                    axis == BERTH_EACH_COL ? info.cols : 1, NULL);
    assert_ok(berth_reduce(out, reduction, axis, a, where->flags));
    return out;
}

static int open_place(void **state) {
    place *where = *state;
    if (!where->runtime) where->runtime = make_runtime_for(where, "");
    return 0;
}

static void all_work_ran_in_its_place(void **state) {
    place *where = *state;
    bool on_cpu = where->flags == BERTH_FORCE_CPU;
    assert_ok(berth_runtime_wait(where->runtime));
    assert_true(read_counter(where->runtime, on_cpu ? "ops_cpu" : "ops_gpu") > 0);
    assert_int_equal(read_counter(where->runtime, on_cpu ? "ops_gpu" : "ops_cpu"), 0);
    assert_int_equal(read_counter(where->runtime, "fallbacks"), 0);
    if (where->limit_bytes > 0) {
        assert_in_range(read_counter(where->runtime, "peak_device_bytes"), 1, where->limit_bytes);
    }
    assert_ok(berth_runtime_destroy(where->runtime));
}

int run_in_every_place(const struct CMUnitTest *tests, size_t count, uint64_t limit_bytes) {
    place places[] = {{"cpu", BERTH_FORCE_CPU, 0, NULL},
                      {"whole", BERTH_FORCE_GPU, 0, NULL},
                      {"split", BERTH_FORCE_GPU, limit_bytes, NULL}};
    const struct CMUnitTest last = cmocka_unit_test(all_work_ran_in_its_place);
    size_t total = (backend_is("none") ? 1 : COUNT_OF(places)) * (count + 1);
    struct CMUnitTest *all = allocate_zeroed((int64_t)total, sizeof *all);
    char(*names)[128] = allocate_zeroed((int64_t)total, sizeof *names);
    for (size_t i = 0; i < total; i++) {
        const struct CMUnitTest *test = i % (count + 1) < count ? &tests[i % (count + 1)] : &last;
        place *where = &places[i / (count + 1)];
        (void)snprintf(names[i], sizeof names[i], "%s (%s)", test->name, where->name);
        all[i] = (struct CMUnitTest){names[i], test->test_func, open_place, NULL, where};
    }
    int status = run_tests_on_backend(all, total);
    free(names);
    free(all);
    return status;
}
