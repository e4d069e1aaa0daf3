/* Which cards become contexts, how much memory each may use, and the budget that follows. */
#include "runtime/harness/harness.h"

/* A fraction of a size may be rounded to the devices' alignment. */
enum { ROUNDING_BYTES = 256 };

static berth_pool *simulated_pool(const char *settings) {
    skip_unless_sim();
    return pool_from(with_recorded_log(make_config("SIM_DEVICES=80G,40G,60G %s", settings)));
}

static berth_pool_info describe_pool(berth_pool *pool) {
    berth_pool_info info = {.size = sizeof info};
    assert_ok(berth_pool_describe(pool, &info));
    return info;
}

static void every_context_is_described(void **state) {
    (void)state;
    berth_pool *pool = pool_from(make_config("LANES=2 DEVICES=all"));
    assert_true(backend_is(describe_pool(pool).backend));
    assert_string_equal(describe_pool(pool).problem, "");
    uint64_t least = UINT64_MAX;
    for (int context = 0; context < berth_pool_context_count(pool); context++) {
        berth_device_info info = describe_context(pool, context);
        assert_true(info.name[0] && info.uuid[0] && info.pci_bus_id[0] && !info.problem[0]);
        assert_true(info.compute_major > 0 && info.multiprocessors > 0);
        assert_int_equal(info.lanes, 2);
        assert_in_range(info.free_bytes, 1, info.total_bytes);
        assert_close(info.available_bytes, 0.9L * info.free_bytes, ROUNDING_BYTES);
        assert_int_equal(info.live_bytes + info.cached_bytes, 0);
        if (info.available_bytes < least) least = info.available_bytes;
    }
    assert_int_equal(berth_pool_initial_budget(pool), least);
    assert_ok(berth_pool_destroy(pool));
}

static void the_budget_is_the_least_available_memory(void **state) {
    (void)state;
    berth_pool *pool = simulated_pool("");
    assert_int_equal(berth_pool_context_count(pool), 3);
    assert_int_equal(berth_pool_initial_budget(pool), 36 * GIB);
    assert_int_equal(describe_context(pool, 0).available_bytes, 72 * GIB);
    assert_int_equal(describe_context(pool, 2).available_bytes, 54 * GIB);
    assert_ok(berth_pool_destroy(pool));
}

static void the_budget_does_not_change_with_use(void **state) {
    (void)state;
    berth_pool *pool = pool_from(make_config("MAX_GPUS=1 MEMORY_LIMIT=64M"));
    berth_lease *lease = take_lease(pool, 0, BERTH_AUTO);
    lease_memory(lease, 32 * MIB);
    assert_int_equal(berth_pool_initial_budget(pool), 64 * MIB);
    assert_ok(berth_lease_release(lease));
    assert_ok(berth_pool_destroy(pool));
}

static void the_limit_caps_only_the_contexts_above_it(void **state) {
    (void)state;
    berth_pool *pool = simulated_pool("MEMORY_FRACTION=0.5 MEMORY_LIMIT=25G");
    assert_int_equal(describe_context(pool, 0).available_bytes, 25 * GIB);
    assert_int_equal(describe_context(pool, 1).available_bytes, 20 * GIB);
    assert_ok(berth_pool_destroy(pool));
}

static void devices_selects_cards_in_its_own_order(void **state) {
    (void)state;
    berth_pool *pool = simulated_pool("DEVICES=2,0");
    assert_int_equal(berth_pool_context_count(pool), 2);
    assert_int_equal(describe_context(pool, 0).ordinal, 2);
    assert_int_equal(describe_context(pool, 1).ordinal, 0);
    assert_int_equal(berth_pool_initial_budget(pool), 54 * GIB);
    assert_ok(berth_pool_destroy(pool));
}

static void a_card_may_be_selected_by_uuid(void **state) {
    (void)state;
    berth_pool *all = pool_from(make_config("LANES=1 %s", two_contexts_setting()));
    berth_device_info last = describe_context(all, 1);
    assert_ok(berth_pool_destroy(all));
    berth_pool *one =
        pool_from(make_config("LANES=1 %s DEVICES=%s", two_contexts_setting(), last.uuid));
    assert_int_equal(berth_pool_context_count(one), 1);
    assert_int_equal(describe_context(one, 0).ordinal, last.ordinal);
    assert_ok(berth_pool_destroy(one));
}

static void max_gpus_caps_the_contexts(void **state) {
    (void)state;
    const char *settings[] = {"MAX_GPUS=0", "MAX_GPUS=1", "MAX_GPUS=2", "MAX_GPUS=9"};
    for (int i = 0; i < 4; i++) {
        berth_pool *pool = simulated_pool(settings[i]);
        assert_int_equal(berth_pool_context_count(pool), i);
        assert_ok(berth_pool_destroy(pool));
    }
}

static void two_contexts_on_one_card_split_its_memory(void **state) {
    (void)state;
    berth_pool *pool = pool_from(make_config("DEVICES=0,0 LANES=1"));
    assert_int_equal(berth_pool_context_count(pool), 2);
    berth_device_info first = describe_context(pool, 0), second = describe_context(pool, 1);
    assert_string_equal(first.uuid, second.uuid);
    assert_in_range(first.available_bytes + second.available_bytes, 1, first.total_bytes * 9 / 10);
    assert_close(first.available_bytes, second.available_bytes, 0.05L * first.available_bytes);
    assert_ok(berth_pool_destroy(pool));
}

static void a_full_card_is_skipped_with_its_reason(void **state) {
    (void)state;
    berth_pool *pool = simulated_pool("SIM_DEVICES=512,10G,20G MAX_GPUS=1");
    assert_int_equal(berth_pool_context_count(pool), 1);
    assert_int_equal(berth_pool_initial_budget(pool), 9 * GIB);
    assert_int_equal(berth_pool_skipped_count(pool), 1);
    berth_device_info skipped = {.size = sizeof skipped};
    assert_ok(berth_pool_describe_skipped(pool, 0, &skipped));
    assert_int_equal(skipped.ordinal, 0);
    assert_true(skipped.problem[0]);
    assert_error(berth_pool_describe_skipped(pool, 1, &skipped), BERTH_ERR_ARGUMENT, "");
    assert_ok(berth_pool_destroy(pool));
}

static void without_a_gpu_the_budget_is_zero_and_the_pool_says_why(void **state) {
    (void)state;
    const char *settings[] = {"BACKEND=none", "SIM_DEVICES=512", "DEVICES=7"};
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        berth_pool *pool = simulated_pool(settings[i]);
        berth_lease *lease = NULL;
        assert_int_equal(berth_pool_context_count(pool), 0);
        assert_int_equal(berth_pool_initial_budget(pool), 0);
        assert_true(describe_pool(pool).problem[0]);
        assert_error(berth_lease_acquire(pool, 0, -1, BERTH_AUTO, &lease), BERTH_ERR_NO_DEVICE, "");
        assert_ok(berth_pool_destroy(pool));
    }
}

static void simulated_gpus_are_never_chosen_unasked(void **state) {
    (void)state;
    berth_pool *pool = simulated_pool("BACKEND=auto MAX_GPUS=0");
    assert_string_not_equal(describe_pool(pool).backend, "sim");
    assert_ok(berth_pool_destroy(pool));
}

static berth_status expect_three_contexts(void *pool) {
    return berth_pool_context_count(pool) == 3 ? BERTH_OK : BERTH_ERR_NO_DEVICE;
}

static void threads_that_race_to_start_the_gpus_see_the_same_ones(void **state) {
    (void)state;
    berth_pool *pool = simulated_pool("");
    aside racers[8];
    for (size_t i = 0; i < COUNT_OF(racers); i++)
        aside_start(&racers[i], expect_three_contexts, pool);
    for (size_t i = 0; i < COUNT_OF(racers); i++) assert_ok(aside_finish(&racers[i]));
    assert_ok(berth_pool_destroy(pool));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_context_is_described),
        cmocka_unit_test(the_budget_is_the_least_available_memory),
        cmocka_unit_test(the_budget_does_not_change_with_use),
        cmocka_unit_test(the_limit_caps_only_the_contexts_above_it),
        cmocka_unit_test(devices_selects_cards_in_its_own_order),
        cmocka_unit_test(a_card_may_be_selected_by_uuid),
        cmocka_unit_test(max_gpus_caps_the_contexts),
        cmocka_unit_test(two_contexts_on_one_card_split_its_memory),
        cmocka_unit_test(a_full_card_is_skipped_with_its_reason),
        cmocka_unit_test(without_a_gpu_the_budget_is_zero_and_the_pool_says_why),
        cmocka_unit_test(simulated_gpus_are_never_chosen_unasked),
        cmocka_unit_test(threads_that_race_to_start_the_gpus_see_the_same_ones),
    };
    return run_on_backend(tests);
}
