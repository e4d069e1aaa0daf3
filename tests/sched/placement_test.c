/* Where operations go: the budget rule, the force flag and option, and several GPUs. */
#include <inttypes.h>

#include "runtime/harness/harness.h"

enum { SIDE = 96 };

static berth_status multiply(berth_matrix *c, berth_matrix *a, berth_matrix *b, berth_flags flags) {
    return berth_matmul(c, 1, a, BERTH_NO_TRANS, b, BERTH_NO_TRANS, 0, flags);
}

/* Runs or explains one product on `runtime`, which it then destroys. */
static berth_decision place_product(berth_runtime *runtime, berth_flags flags) {
    berth_matrix *a = constant_matrix(runtime, SIDE, SIDE, 2);
    berth_matrix *b = constant_matrix(runtime, SIDE, SIDE, 3);
    berth_matrix *c = constant_matrix(runtime, SIDE, SIDE, -1);
    berth_decision decision = {.size = sizeof decision};
    bool runs = !(flags & BERTH_EXPLAIN);
    assert_ok(multiply(c, a, b, flags));
    assert_ok(runs ? berth_matrix_decision(c, &decision) : berth_explained_decision(&decision));
    assert_true(decision.reason[0]);
    assert_true(holds_constant(c, runs ? 6 * SIDE : -1));
    assert_int_equal(settled_counter(runtime, "ops_gpu"),
                     runs && decision.place == BERTH_PLACE_GPU);
    assert_int_equal(read_counter(runtime, "ops_cpu"), runs && decision.place == BERTH_PLACE_CPU);
    tear_down(runtime, a, b, c);
    return decision;
}

static uint64_t estimate_bytes(void) {
    static uint64_t bytes;
    if (!bytes) bytes = place_product(make_runtime("LANES=1"), BERTH_EXPLAIN).estimate_bytes;
    assert_true(bytes >= 3 * sizeof(double) * SIDE * SIDE);
    return bytes;
}

static berth_place place_with(uint64_t budget_bytes, const char *force, berth_flags flags) {
    berth_runtime *runtime =
        make_runtime("LANES=1 POLICY=budget FORCE=%s MEMORY_LIMIT=%" PRIu64, force, budget_bytes);
    assert_int_equal(berth_pool_initial_budget(berth_runtime_pool(runtime)), budget_bytes);
    return place_product(runtime, flags).place;
}

static void an_estimate_must_be_strictly_below_the_budget(void **state) {
    (void)state;
    assert_int_equal(place_with(estimate_bytes(), "none", BERTH_AUTO), BERTH_PLACE_CPU);
    assert_int_equal(place_with(estimate_bytes() + 1, "none", BERTH_AUTO), BERTH_PLACE_GPU);
}

static void a_flag_overrides_the_budget_both_ways(void **state) {
    (void)state;
    assert_int_equal(place_with(estimate_bytes(), "none", BERTH_FORCE_GPU), BERTH_PLACE_GPU);
    assert_int_equal(place_with(estimate_bytes() + 1, "none", BERTH_FORCE_CPU), BERTH_PLACE_CPU);
}

static void the_option_overrides_the_budget_both_ways(void **state) {
    (void)state;
    assert_int_equal(place_with(estimate_bytes(), "gpu", BERTH_AUTO), BERTH_PLACE_GPU);
    assert_int_equal(place_with(estimate_bytes() + 1, "cpu", BERTH_AUTO), BERTH_PLACE_CPU);
}

static void a_flag_overrides_the_option(void **state) {
    (void)state;
    assert_int_equal(place_with(GIB, "cpu", BERTH_FORCE_GPU), BERTH_PLACE_GPU);
    assert_int_equal(place_with(GIB, "gpu", BERTH_FORCE_CPU), BERTH_PLACE_CPU);
}

static void the_smallest_gpu_sets_the_budget_for_all(void **state) {
    (void)state;
    skip_unless_sim();
    berth_runtime *runtime = make_runtime("POLICY=budget SIM_DEVICES=80G,100K");
    assert_int_equal(place_product(runtime, BERTH_AUTO).place, BERTH_PLACE_CPU);
}

static void with_no_gpu_free_work_runs_and_forced_work_is_refused(void **state) {
    (void)state;
    berth_runtime *runtime = make_runtime("BACKEND=none POLICY=budget");
    berth_matrix *a = constant_matrix(runtime, 2, 2, 1);
    assert_error(multiply(a, a, a, BERTH_FORCE_GPU), BERTH_ERR_NO_DEVICE, "");
    assert_true(holds_constant(a, 1));
    destroy_matrices(a);
    assert_int_equal(place_product(runtime, BERTH_AUTO).place, BERTH_PLACE_CPU);
}

static void an_operation_goes_to_the_context_it_names(void **state) {
    (void)state;
    berth_runtime *runtime = make_runtime("LANES=1 %s", two_contexts_setting());
    assert_int_equal(place_product(runtime, BERTH_ON(1)).contexts, 1U << 1);
}

static void operations_follow_their_data(void **state) {
    (void)state;
    berth_runtime *runtime = make_runtime("POLICY=budget LANES=1 %s", two_contexts_setting());
    berth_matrix *homes[2];
    for (int context = 0; context < 2; context++) {
        homes[context] = constant_matrix(runtime, SIDE, SIDE, 0);
        assert_ok(berth_fill(homes[context], context, BERTH_ON(context)));
    }
    for (int step = 0; step < 10; step++) {
        berth_matrix *home = homes[step % 2];
        assert_ok(berth_binary_scalar(home, home, BERTH_ADD, 1, BERTH_AUTO));
        assert_int_equal(decision_of(home).contexts, 1U << step % 2);
    }
    assert_int_equal(settled_counter(runtime, "bytes_between_devices"), 0);
    assert_true(holds_constant(homes[0], 5) && holds_constant(homes[1], 6));
    tear_down(runtime, homes[0], homes[1]);
}

static void independent_operations_spread_over_the_gpus(void **state) {
    (void)state;
    skip_unless_sim();
    berth_runtime *runtime = make_runtime("POLICY=budget SIM_DEVICES=1G,1G,1G");
    berth_matrix *matrices[12];
    uint64_t used = 0;
    for (size_t i = 0; i < COUNT_OF(matrices); i++)
        matrices[i] = constant_matrix(runtime, 256, 256, 1);
    for (size_t i = 0; i < COUNT_OF(matrices); i++)
        assert_ok(multiply(matrices[i], matrices[i], matrices[i], BERTH_AUTO));
    for (size_t i = 0; i < COUNT_OF(matrices); i++) {
        used |= decision_of(matrices[i]).contexts;
        assert_true(holds_constant(matrices[i], 256));
    }
    assert_int_equal(used, 0x7);
    destroy_matrix_list(matrices, COUNT_OF(matrices));
    assert_ok(berth_runtime_destroy(runtime));
}

static void a_forced_operation_too_large_for_one_gpu_is_shared(void **state) {
    (void)state;
    berth_runtime *runtime = make_runtime("MEMORY_LIMIT=512K LANES=2 %s", two_contexts_setting());
    berth_matrix *a = constant_matrix(runtime, 400, 300, 2);
    berth_matrix *b = constant_matrix(runtime, 300, 500, 3);
    berth_matrix *c = constant_matrix(runtime, 400, 500, 1);
    assert_ok(berth_matmul(c, 1, a, BERTH_NO_TRANS, b, BERTH_NO_TRANS, 5, BERTH_FORCE_GPU));
    assert_true(holds_constant(c, 6 * 300 + 5));
    assert_int_equal(decision_of(c).contexts, 0x3);
    assert_int_equal(settled_counter(runtime, "ops_shared"), 1);
    assert_in_range(read_counter(runtime, "peak_device_bytes"), 1, 512 * KIB);
    tear_down(runtime, a, b, c);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_estimate_must_be_strictly_below_the_budget),
        cmocka_unit_test(a_flag_overrides_the_budget_both_ways),
        cmocka_unit_test(the_option_overrides_the_budget_both_ways),
        cmocka_unit_test(a_flag_overrides_the_option),
        cmocka_unit_test(the_smallest_gpu_sets_the_budget_for_all),
        cmocka_unit_test(with_no_gpu_free_work_runs_and_forced_work_is_refused),
        cmocka_unit_test(an_operation_goes_to_the_context_it_names),
        cmocka_unit_test(operations_follow_their_data),
        cmocka_unit_test(independent_operations_spread_over_the_gpus),
        cmocka_unit_test(a_forced_operation_too_large_for_one_gpu_is_shared),
    };
    return run_on_backend(tests);
}
