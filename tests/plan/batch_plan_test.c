/* The planner's choices for whole batches on described machines. */
#include "plan/described.h"
#include "plan/memo.h"
#include "plan/rent.h"

static const decision *decided(int index) { return &planned.verdicts[index].decision; }

static int count_on(int place) {
    int count = 0;
    for (int i = 0; i < described.task_count; i++) count += decided(i)->place == place;
    return count;
}

static int add_map(int a) { return add_call(0, described.values[a].bytes, a, NO_VALUE); }

static int add_sum(int a) {
    int sum = add_call(0, sizeof(double), a, NO_VALUE);
    described.values[sum].lives_on = true;
    return sum;
}

static int add_chain(int from, int length) {
    for (int i = 0; i < length; i++) from = add_map(from);
    described.values[from].lives_on = true;
    return from;
}

static void plan_sums_of_host_data(int count) {
    begin_batch();
    int data = add_input(GIB, HOST_BIT);
    for (int i = 0; i < count; i++) add_sum(data);
    plan_described();
}

static void a_move_that_no_one_call_repays_is_made_for_many(void **state) {
    (void)state;
    plan_sums_of_host_data(2); /* the move takes as long as four */
    assert_int_equal(count_on(HOST), 2);
    plan_sums_of_host_data(50);
    assert_int_equal(count_on(0), 50);
    assert_int_equal(decided(0)->reason, REASON_EARLIEST);
    assert_true(decided(0)->transfer_seconds > 0 && decided(1)->transfer_seconds == 0);
}

static void the_totals_of_the_plans_are_those_worked_out_by_hand(void **state) {
    (void)state;
    plan_sums_of_host_data(50);
    const decision *last = decided(49);
    assert_int_equal(last->together, 50);
    assert_int_equal(last->kind, PLAN_GPU);
    assert_close(last->plan_seconds[PLAN_CPU], 50 * (double)GIB / 20e9, 1e-3);
    assert_close(last->plan_seconds[PLAN_GPU], (double)GIB / 5e9 + 50 * (double)GIB / 2e12, 1e-3);
    assert_close(last->seconds, last->plan_seconds[PLAN_GPU], 1e-6);
    char text[256];
    decision_text(last, text, sizeof text);
    assert_non_null(
        strstr(text, "its batch of 50 finishes first on a GPU: CPU 2.7 s, GPU 241.9 ms"));
}

static void the_last_download_counts_only_if_the_host_will_read_it(void **state) {
    (void)state;
    int result = add_chain(add_input(GIB, HOST_BIT), 3); /* each way takes as long as two steps */
    plan_described();
    assert_int_equal(count_on(0), 3);
    described.values[result].wanted_on_host = true;
    plan_described();
    assert_int_equal(count_on(HOST), 3);
}

static void a_small_step_stays_where_its_neighbours_run(void **state) {
    (void)state;
    int data = add_input(GIB, place_bit(0)), weights = add_input(KIB, place_bit(0));
    for (int i = 0; i < 10; i++) weights = add_map(add_call(0, KIB, data, weights));
    plan_described();
    assert_int_equal(count_on(0), 20);
}

static void a_step_that_a_gpu_is_slow_at_goes_to_the_cpu_between_large_ones(void **state) {
    (void)state;
    int data = add_input(GIB, place_bit(0));
    int solved = add_map(add_call(0, KIB, data, NO_VALUE));
    described.tasks[1].work.launches = 1000;
    add_call(0, KIB, data, solved);
    plan_described();
    const int places[] = {0, HOST, 0};
    for (int i = 0; i < 3; i++) assert_int_equal(decided(i)->place, places[i]);
    assert_int_equal(decided(0)->kind, PLAN_MIXED);
    assert_int_equal(planned.verdicts[0].notes.wanted_on_host, 1);
}

static void an_intermediate_is_made_where_its_forced_consumer_runs(void **state) {
    (void)state;
    add_sum(add_map(add_input(GIB, HOST_BIT | place_bit(0))));
    plan_task *consumer = &described.tasks[1];
    consumer->restriction = REASON_FORCED_BY_FLAG;
    const int places[] = {HOST, 0};
    for (int i = 0; i < 2; i++) {
        consumer->allowed = place_bit(places[i]);
        plan_described();
        assert_int_equal(count_on(places[i]), 2);
        assert_int_equal(decided(1)->reason, REASON_FORCED_BY_FLAG);
    }
}

static void the_budget_policy_decides_for_each_call_alone(void **state) {
    (void)state;
    described.policy = POLICY_BUDGET;
    hardware.budget_bytes = MIB;
    add_map(add_sum(add_input(GIB, place_bit(0))));
    plan_described();
    assert_int_equal(decided(0)->reason, REASON_NOT_BELOW_BUDGET);
    assert_int_equal(decided(0)->place, HOST);
    assert_int_equal(decided(1)->reason, REASON_BELOW_BUDGET);
    assert_int_equal(decided(1)->place, 0);
}

static void independent_chains_each_stay_on_the_card_that_has_their_data(void **state) {
    (void)state;
    add_second_card();
    int ends[] = {add_input(GIB, place_bit(0)), add_input(GIB, place_bit(1))};
    for (int i = 0; i < 20; i++) ends[i % 2] = add_map(ends[i % 2]);
    plan_described();
    for (int i = 0; i < 20; i++) assert_int_equal(decided(i)->place, i % 2);
}

static void temporaries_that_together_exceed_the_card_still_stay_on_it(void **state) {
    (void)state;
    add_chain(add_input(4 * GIB, place_bit(0)), 100);
    plan_described();
    assert_int_equal(count_on(0), 100);
    assert_true(decided(99)->transfer_seconds == 0);
}

static void plan_products(int count) {
    begin_batch();
    int data = add_input(MIB, HOST_BIT);
    for (int i = 0; i < count; i++) {
        add_call(1e9, KIB, data, NO_VALUE); /* 10 ms on the CPU */
        described.tasks[i].work.routine = ROUTINE_GEMM;
    }
    plan_described();
}

static void a_first_use_is_left_to_the_background_unless_the_batch_repays_it(void **state) {
    (void)state;
    hardware.gpus[0].first_use = (first_use_prices){.routine_seconds = 0.1};
    plan_products(2);
    assert_int_equal(count_on(HOST), 2);
    assert_int_equal(decided(0)->reason, REASON_NOT_LOADED);
    assert_int_equal(planned.cold_context, 0);
    assert_true(planned.loading_rent_seconds == 0);
    routine_set wanted = planned.missing_routines;
    assert_int_equal(wanted, routine_bit_of(ROUTINE_GEMM, BERTH_F64));

    plan_products(100);
    assert_true(count_on(0) > 80);
    assert_int_equal(planned.cold_context, HOST);

    hardware.gpus[0].state.loaded = wanted;
    plan_products(2);
    assert_int_equal(count_on(0), 2);
    assert_int_equal(planned.cold_context, HOST);
}

static void a_routine_that_would_gain_little_is_loaded_only_by_rent(void **state) {
    (void)state;
    hardware.gpus[0].first_use = (first_use_prices){.routine_seconds = 0.1};
    hardware.gpus[0].chip = single_unit(1, 5e-6, 1.25 * hardware.cpu.unit_flops[0], 2e12);
    plan_products(1);
    assert_int_equal(planned.cold_context, 0);
    assert_close(planned.loading_rent_seconds, 0.1, 1e-9);
    assert_close(planned.verdicts[0].notes.start_rent_seconds, 2e-3, 1e-4);
}

static void plan_sums_into(bool one_output) {
    begin_batch();
    int data = add_input(160 * KIB, HOST_BIT | place_bit(0)); /* 8 us on the CPU */
    for (int i = 0; i < 32; i++) {
        int sum = add_sum(data);
        described.values[sum].replaces = one_output && i > 0;
        described.values[sum].earlier = sum - 1;
    }
    plan_described();
}

static void calls_that_overwrite_one_output_are_not_taken_to_overlap(void **state) {
    (void)state;
    hardware.gpus[0].chip = single_unit(1, 1e-6, 10e12, 20e9);
    plan_sums_into(false);
    assert_int_equal(decided(0)->kind, PLAN_MIXED);
    plan_sums_into(true);
    assert_int_not_equal(decided(0)->kind, PLAN_MIXED);
}

static void tiny_calls_stay_on_the_cpu_though_their_data_is_on_a_gpu_too(void **state) {
    (void)state;
    int data = add_input(8 * KIB, HOST_BIT | place_bit(0));
    for (int i = 0; i < 32; i++) add_sum(data);
    plan_described();
    assert_int_equal(count_on(HOST), 32);
}

static void nothing_is_loaded_for_work_that_a_gpu_would_not_win(void **state) {
    (void)state;
    hardware.gpus[0].first_use = (first_use_prices){.routine_seconds = 0.1};
    add_chain(add_input(KIB, HOST_BIT), 20);
    for (int i = 0; i < 20; i++) described.tasks[i].work.routine = ROUTINE_GEMM;
    plan_described();
    assert_int_equal(count_on(HOST), 20);
    assert_int_equal(planned.cold_context, HOST);
}

static void a_batch_repays_the_start_that_none_of_its_calls_would(void **state) {
    (void)state;
    hardware.started = false;
    plan_products(2);
    assert_int_equal(decided(0)->reason, REASON_NOT_STARTED);
    plan_products(100);
    assert_int_equal(count_on(HOST), 100);
    assert_int_equal(decided(0)->reason, REASON_START_PAYS);
}

/* A step reads the data twice, and then the program waits. */
static void rent_is_charged_once_for_a_batch_and_then_buys_the_move(void **state) {
    (void)state;
    float rent = 0;
    int steps = 0;
    for (; steps < 100; steps++) {
        begin_batch();
        int data = add_input(GIB, HOST_BIT);
        described.values[data].rent_seconds[TOWARDS_GPU] = rent;
        add_call(0, KIB, data, add_call(0, KIB, data, NO_VALUE));
        plan_described();
        if (count_on(0) == 2) break;
        for (int i = 0; i < 2; i++) rent += planned.verdicts[i].notes.rent_seconds[1];
    }
    assert_int_equal(decided(0)->reason, REASON_MOVE_PAYS);
    assert_in_range(steps, 1, 2); /* the move takes as long as two steps */
    assert_true(rent <= steps * decided(0)->plan_seconds[PLAN_CPU]);
}

/* Each step replaces the data, and sums the new data three times. */
static void rent_that_is_handed_on_is_no_more_than_the_time_lost(void **state) {
    (void)state;
    set_link(SLOW_LINK);
    float rent = 0, spent = 0;
    for (int step = 0; step < 10; step++) {
        begin_batch();
        int data = add_input(GIB, HOST_BIT), next = add_chain(data, 1);
        described.values[data].lives_on = false;
        described.values[data].rent_seconds[TOWARDS_GPU] = rent;
        for (int i = 0; i < 3; i++) add_sum(next);
        plan_described();
        assert_int_equal(count_on(HOST), 4);
        const plan_notes *heir = &planned.verdicts[0].notes;
        rent =
            heir->rent_seconds[0] + heir->rent_shares[0] * rent_bequeathed(&described, TOWARDS_GPU);
        for (int i = 1; i < 4; i++) rent += planned.verdicts[i].notes.rent_seconds[1];
        spent += decided(0)->plan_seconds[PLAN_CPU];
        assert_true(rent > 0.9 * spent && rent <= spent);
    }
}

/* A loop of short steps, each on the last one's result, which the GPU is a little faster at. */
static void a_loop_returns_from_a_trial_at_once(void **state) {
    (void)state;
    plan_value last = {.places = place_bit(0) | HOST_BIT};
    int steps_on_cpu = 0;
    for (int step = 0; step < 20; step++) {
        begin_batch();
        described.may_experiment = step == 0;
        int data = add_input(KIB, last.places);
        described.values[data].lives_on = false;
        described.values[data].rent_seconds[TOWARDS_GPU] = last.rent_seconds[TOWARDS_GPU];
        described.values[add_call(4.5e5, KIB, data, NO_VALUE)].lives_on = true;
        prediction usual = model_predict(&model, &hardware.gpus[0].chip, &described.tasks->work);
        model_entry_for(&model, usual.key)->runs = 100;
        plan_described();
        assert_int_equal(decided(0)->reason == REASON_TRIAL, step == 0);
        steps_on_cpu += count_on(HOST);
        last.places = decided(0)->places;
        last.rent_seconds[TOWARDS_GPU] = planned.verdicts[0].notes.rent_seconds[0];
    }
    assert_int_equal(steps_on_cpu, 1);
}

static void draw_batch(generator *random) {
    begin_batch();
    for (int i = 0; i < 4; i++)
        add_input(KIB << random_below(random, 20), place_bit(random_below(random, 2) ? HOST : 0));
    for (int64_t count = 1 + random_below(random, MAX_BATCH); count > 0; count--) {
        int a = (int)random_below(random, described.value_count);
        int b = (int)random_below(random, a + 1) - 1;
        int result =
            add_call(random_between(random, 0, 1e8), KIB << random_below(random, 20), a, b);
        described.values[result].lives_on = random_below(random, 4) == 0;
        if (random_below(random, 16)) continue;
        plan_task *forced = &described.tasks[described.task_count - 1];
        forced->restriction = REASON_FORCED_BY_FLAG;
        forced->allowed = random_below(random, 2) ? HOST_BIT : ALL_CONTEXTS;
    }
}

static void any_batch_gets_allowed_places_and_no_worse_a_plan_than_one_side(void **state) {
    (void)state;
    add_second_card();
    generator random = {14};
    for (int round = 0; round < 200; round++) {
        draw_batch(&random);
        plan_described();
        for (int i = 0; i < described.task_count; i++) {
            const decision *made = decided(i);
            assert_true(made->reason && made->places && made->seconds > 0);
            assert_int_equal(made->places & ~described.tasks[i].allowed, 0);
            for (int kind = 0; kind < PLAN_KINDS; kind++)
                assert_true(made->plan_seconds[kind] == 0 ||
                            made->plan_seconds[made->kind] <= made->plan_seconds[kind]);
        }
    }
}

static void a_repeated_batch_is_found_again_until_it_expires_or_anything_changes(void **state) {
    (void)state;
    plan_memo memo = {0};
    plan_sums_of_host_data(50);
    memo_keep(&memo, memo_key(&hardware, &described), planned.verdicts, 50, 0, 1000);
    plan_sums_of_host_data(50);
    uint64_t key = memo_key(&hardware, &described);
    assert_memory_equal(memo_find(&memo, key, 999), planned.verdicts, 50 * sizeof(verdict));
    assert_null(memo_find(&memo, key, 1000));
    memo_keep(&memo, key, planned.verdicts, 50, 1000, 1000);
    assert_non_null(memo_find(&memo, key, 4999));
    planned.verdicts[3].decision.places = HOST_BIT;
    memo_keep(&memo, key, planned.verdicts, 50, 5000, 1000);
    assert_null(memo_find(&memo, key, 6000));

    for (int change = 0; change < 6; change++) {
        if (change == 0) described.values[0].places = place_bit(0);
        if (change == 1) described.values[50].wanted_on_host = true;
        if (change == 2) described.tasks[7].allowed = HOST_BIT;
        if (change == 3) hardware.gpus[0].state.queue_seconds = 1;
        if (change == 4) hardware.gpus[0].state.loaded = 2;
        if (change == 5) hardware.contexts = 0;
        assert_int_not_equal(memo_key(&hardware, &described), key);
        key = memo_key(&hardware, &described);
    }
    memo_clear(&memo);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        machine_test(a_move_that_no_one_call_repays_is_made_for_many),
        machine_test(the_totals_of_the_plans_are_those_worked_out_by_hand),
        machine_test(the_last_download_counts_only_if_the_host_will_read_it),
        machine_test(a_small_step_stays_where_its_neighbours_run),
        machine_test(a_step_that_a_gpu_is_slow_at_goes_to_the_cpu_between_large_ones),
        machine_test(an_intermediate_is_made_where_its_forced_consumer_runs),
        machine_test(the_budget_policy_decides_for_each_call_alone),
        machine_test(independent_chains_each_stay_on_the_card_that_has_their_data),
        machine_test(temporaries_that_together_exceed_the_card_still_stay_on_it),
        machine_test(a_first_use_is_left_to_the_background_unless_the_batch_repays_it),
        machine_test(a_routine_that_would_gain_little_is_loaded_only_by_rent),
        machine_test(calls_that_overwrite_one_output_are_not_taken_to_overlap),
        machine_test(tiny_calls_stay_on_the_cpu_though_their_data_is_on_a_gpu_too),
        machine_test(nothing_is_loaded_for_work_that_a_gpu_would_not_win),
        machine_test(a_batch_repays_the_start_that_none_of_its_calls_would),
        machine_test(rent_is_charged_once_for_a_batch_and_then_buys_the_move),
        machine_test(rent_that_is_handed_on_is_no_more_than_the_time_lost),
        machine_test(a_loop_returns_from_a_trial_at_once),
        machine_test(any_batch_gets_allowed_places_and_no_worse_a_plan_than_one_side),
        machine_test(a_repeated_batch_is_found_again_until_it_expires_or_anything_changes),
    };
    return cmocka_run_group_tests(tests, NULL, describe_machine);
}
