/* The planner's choices for one call on described machines. Each case is clear-cut, so that it
 * holds however the planner's constants are tuned. */
#include "place/place.h"
#include "plan/described.h"

/* A call that reads each of its inputs once and writes one result, which is kept. */
typedef struct lone_call {
    estimate work;
    uint64_t estimate_bytes, least_bytes, result_bytes;
    bool shareable, may_experiment, wanted_on_host;
    plan_reason restriction; /* if set, it may go only to GPUs */
    int policy, input_count;
    plan_value input; /* each of them */
} lone_call;

static const decision *const made = &planned.verdicts[0].decision;
static const plan_notes *const notes = &planned.verdicts[0].notes;

static lone_call request_for(double flops, int inputs, uint64_t input_bytes,
                             uint64_t result_bytes) {
    uint64_t bytes = (uint64_t)inputs * input_bytes + result_bytes;
    return (lone_call){
        .work = {.family = "work",
                 .dtype = BERTH_F64,
                 .flops = flops,
                 .bytes = (double)bytes,
                 .launches = 1},
        .estimate_bytes = bytes,
        .result_bytes = result_bytes,
        .policy = POLICY_COST,
        .input_count = inputs,
        .input = {input_bytes, .is_input = true, .lives_on = true, .places = HOST_BIT}};
}

static lone_call product(uint64_t side) {
    uint64_t bytes = side * side * sizeof(double);
    return request_for(2 * (double)(side * side * side), 2, bytes, bytes);
}

static lone_call sum(uint64_t bytes) { return request_for((double)bytes / 8, 1, bytes, 8); }

static lone_call with_inputs_on(int place, lone_call request) {
    request.input.places = place_bit(place);
    return request;
}

static lone_call shareable(lone_call request) {
    request.shareable = true;
    return request;
}

static int place_of(lone_call request) {
    begin_batch();
    described.policy = request.policy;
    described.may_experiment = request.may_experiment;
    int inputs[] = {NO_VALUE, NO_VALUE};
    for (int i = 0; i < request.input_count; i++)
        inputs[i] = batch_add_value(&described, request.input);
    plan_value *result =
        &described.values[add_call(request.work.flops, request.result_bytes, inputs[0], inputs[1])];
    result->lives_on = true;
    result->wanted_on_host = request.wanted_on_host;
    plan_task *only = described.tasks;
    only->work = request.work;
    only->least_bytes = request.least_bytes;
    only->shareable = request.shareable;
    only->restriction = request.restriction;
    if (request.restriction) only->allowed = ALL_CONTEXTS;
    plan_described();
    return made->place;
}

static prediction end_to_end_on_gpu(lone_call request) {
    candidate each[MAX_CANDIDATES];
    place_of(request);
    assert_int_equal(course_first_candidates(&scratch.planning, each), 2);
    return each[1].end_to_end;
}

static void the_link_decides_where_a_product_of_host_data_goes(void **state) {
    (void)state;
    set_link(SLOW_LINK);
    assert_int_equal(place_of(product(1024)), HOST);
    set_link(FAST_LINK);
    assert_int_equal(place_of(product(1024)), 0);
    assert_int_equal(made->reason, REASON_EARLIEST);
    assert_true(made->seconds < made->plan_seconds[PLAN_CPU]);
    assert_int_equal(place_of(product(16)), HOST);
}

static void enough_arithmetic_repays_even_a_slow_link(void **state) {
    (void)state;
    set_link(SLOW_LINK);
    assert_int_equal(place_of(request_for(1e13, 1, MIB, MIB)), 0);
}

static void a_result_that_the_host_wants_is_charged_for_the_way_back(void **state) {
    (void)state;
    lone_call filling = request_for(0, 0, 0, GIB);
    assert_int_equal(place_of(filling), 0);
    filling.wanted_on_host = true;
    assert_int_equal(place_of(filling), HOST);
}

static void one_sum_of_host_data_stays_on_the_cpu_at_any_size(void **state) {
    (void)state;
    for (int threads = 1; threads <= 256; threads *= 4) {
        hardware.cpu = describe_cpu(threads);
        hardware.gpus[0] = describe_typical_gpu(threads);
        for (uint64_t bytes = 8; bytes <= 512 * GIB; bytes *= 8)
            assert_int_equal(place_of(shareable(sum(bytes))), HOST);
    }
}

static void a_plain_pass_is_not_streamed_however_slow_the_cpu_has_been(void **state) {
    (void)state;
    hardware.cpu = describe_cpu(16);
    hardware.gpus[0] = describe_typical_gpu(16);
    lone_call pass = request_for(1e9, 1, 32 * GIB, 32 * GIB);
    model_learn(&model, &hardware.cpu, &pass.work, 5 * formula_seconds(&hardware.cpu, &pass.work),
                true);
    assert_int_equal(place_of(pass), HOST);
    pass.work.flops = 1e13;
    assert_int_equal(place_of(pass), 0);
}

static void the_faster_of_unequal_cards_is_chosen(void **state) {
    for (int fast = 0; fast < 2; fast++) {
        describe_machine(state);
        add_second_card();
        hardware.gpus[!fast].chip = single_unit(2, 5e-6, 1e12, 0.5e12);
        assert_int_equal(place_of(product(4096)), fast);
    }
}

static void a_busy_card_loses_work_to_an_idle_one_or_to_the_cpu(void **state) {
    (void)state;
    hardware.gpus[0].state.queue_seconds = 10;
    assert_int_equal(place_of(with_inputs_on(0, product(2048))), HOST);
    add_second_card();
    assert_int_equal(place_of(with_inputs_on(0, product(2048))), 1);
}

static void work_follows_its_data(void **state) {
    (void)state;
    add_second_card();
    const int places[] = {0, 1, HOST};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        assert_int_equal(place_of(shareable(with_inputs_on(places[i], sum(GIB)))), places[i]);
        assert_true(made->transfer_seconds == 0);
    }
}

static void only_long_work_that_can_be_cut_is_shared(void **state) {
    (void)state;
    add_second_card();
    set_link(FAST_LINK);
    place_of(shareable(product(16384)));
    assert_int_equal(made->places, place_bit(0) | place_bit(1));
    place_of(product(16384));
    assert_int_equal(made->places, place_bit(0));
    place_of(shareable(product(256)));
    assert_int_equal(made->places, place_bit(0));
}

static void two_contexts_on_one_card_do_not_speed_each_other_up(void **state) {
    (void)state;
    add_second_card();
    set_link(FAST_LINK);
    hardware.gpus[1].card = hardware.gpus[0].card;
    place_of(shareable(product(16384)));
    assert_int_equal(made->places, place_bit(0));
}

static void a_matrix_moves_once_staying_has_cost_about_as_much_as_moving(void **state) {
    (void)state;
    lone_call again = sum(GIB);
    int uses_on_cpu = 0;
    for (; uses_on_cpu < 100 && place_of(again) == HOST; uses_on_cpu++)
        again.input.rent_seconds[TOWARDS_GPU] += notes->rent_seconds[1];
    assert_int_equal(made->reason, REASON_MOVE_PAYS);
    assert_in_range(uses_on_cpu, 1, 8); /* the move takes as long as four sums */
}

static void no_amount_of_use_moves_a_matrix_to_a_slower_place(void **state) {
    (void)state;
    lone_call small = sum(8 * KIB);
    small.input.rent_seconds[TOWARDS_GPU] = 1000;
    assert_int_equal(place_of(small), HOST);
    assert_true(notes->rent_seconds[1] == 0);
}

static void the_gpus_start_at_once_only_for_work_that_repays_the_start(void **state) {
    (void)state;
    hardware.started = false;
    assert_int_equal(place_of(product(16)), HOST);
    assert_int_equal(made->reason, REASON_TOO_SMALL);
    assert_true(notes->start_rent_seconds == 0);

    assert_int_equal(place_of(product(64)), HOST);
    assert_int_equal(made->reason, REASON_NOT_WORTH_STARTING);
    assert_true(notes->start_rent_seconds == 0);

    assert_int_equal(place_of(product(1024)), HOST);
    assert_int_equal(made->reason, REASON_NOT_STARTED);
    assert_true(notes->start_rent_seconds > 0 && notes->start_rent_seconds < made->seconds);

    place_of(product(16384));
    assert_int_equal(made->reason, REASON_START_PAYS);
}

static model_entry *entry_for(const processor *who, const estimate *work) {
    return model_entry_for(&model, model_predict(&model, who, work).key);
}

/* Resident work on a GPU that is `slowdown` times as slow as the CPU, which has run it often. */
static lone_call with_rival(double slowdown) {
    lone_call request = product(1024);
    request.may_experiment = true;
    request.input.places = HOST_BIT | place_bit(0);
    hardware.gpus[0].chip = single_unit(1, 5e-6, hardware.cpu.unit_flops[0] / slowdown, 2e12);
    entry_for(&hardware.cpu, &request.work)->runs = 100;
    return request;
}

static void a_close_rival_is_tried_while_unknown_and_again_after_long_neglect(void **state) {
    (void)state;
    lone_call request = with_rival(1.1);
    assert_int_equal(place_of(request), 0);
    assert_int_equal(made->reason, REASON_TRIAL);

    model_entry *rival = entry_for(&hardware.gpus[0].chip, &request.work);
    rival->runs = 100;
    rival->passed_over = 1;
    assert_int_equal(place_of(request), HOST);
    rival->passed_over = 100000;
    assert_int_equal(place_of(request), 0);
    request.may_experiment = false;
    assert_int_equal(place_of(request), HOST);
}

static void a_distant_rival_is_never_tried(void **state) {
    (void)state;
    lone_call request = with_rival(100);
    entry_for(&hardware.gpus[0].chip, &request.work)->passed_over = 100000;
    assert_int_equal(place_of(request), HOST);
}

static void a_rival_that_one_stall_made_distant_is_tried_again(void **state) {
    (void)state;
    lone_call request = with_rival(1.5);
    const processor *chip = &hardware.gpus[0].chip;
    for (int i = 0; i < MODEL_SAMPLES; i++)
        model_learn(&model, chip, &request.work, 1000 * formula_seconds(chip, &request.work), true);
    assert_int_equal(place_of(request), HOST);
    entry_for(chip, &request.work)->passed_over = 10000000;
    assert_int_equal(place_of(request), 0);
}

static void a_long_queue_before_both_does_not_make_a_rival_close(void **state) {
    (void)state;
    lone_call request = with_rival(20);
    request.input.ready_seconds = 1000;
    entry_for(&hardware.gpus[0].chip, &request.work)->passed_over = 100000;
    assert_int_equal(place_of(request), HOST);
}

/* Plans and counts a run as the scheduler does. */
static int place_and_count(const lone_call *request) {
    int place = place_of(*request);
    model_entry_for(&model, notes->rival_key)->passed_over++;
    model_count_run(model_entry_for(&model, notes->subject_key), made->reason == REASON_TRIAL);
    return place;
}

/* Then measures it, given each place's true time. */
static double run_once(const lone_call *request, double cpu_seconds, double gpu_seconds) {
    bool on_cpu = place_and_count(request) == HOST;
    double seconds = on_cpu ? cpu_seconds : gpu_seconds;
    model_learn(&model, on_cpu ? &hardware.cpu : &hardware.gpus[0].chip, &request->work, seconds,
                false);
    return seconds;
}

static double mean_seconds(const lone_call *request, int runs, double cpu_seconds,
                           double gpu_seconds) {
    double seconds = 0;
    for (int i = 0; i < runs; i++) seconds += run_once(request, cpu_seconds, gpu_seconds);
    return seconds / runs;
}

static void trials_cost_a_few_percent_however_close_the_rival(void **state) {
    const double slowdowns[] = {1.05, 1.3, 2, 4, 7};
    for (size_t i = 0; i < COUNT_OF(slowdowns); i++) {
        describe_machine(state);
        lone_call request = with_rival(slowdowns[i]);
        double best = formula_seconds(&hardware.cpu, &request.work);
        double regret = mean_seconds(&request, 5000, best, best * slowdowns[i]) / best;
        assert_true(regret > 1 && regret < 1.03);
    }
}

static void a_rival_that_has_become_faster_takes_over_from_its_next_trial(void **state) {
    (void)state;
    lone_call request = with_rival(1.5);
    double cpu = formula_seconds(&hardware.cpu, &request.work);
    mean_seconds(&request, 500, cpu, 1.5 * cpu);
    for (int runs = 0; run_once(&request, cpu, cpu / 2) == cpu; runs++) assert_true(runs < 100);
    assert_close(mean_seconds(&request, 10, cpu, cpu / 2), cpu / 2, 1e-9);
    assert_int_equal(made->reason, REASON_EARLIEST);
}

static void trials_end_though_other_work_passes_the_rival_over_between_them(void **state) {
    (void)state;
    lone_call request = with_rival(1.5);
    double cpu = formula_seconds(&hardware.cpu, &request.work);
    int trials = 0;
    for (int i = 0; i < 1000; i++) {
        trials += run_once(&request, cpu, 1.5 * cpu) > cpu;
        entry_for(&hardware.gpus[0].chip, &request.work)->passed_over++;
    }
    assert_in_range(trials, 1, 100);
}

static void trials_end_though_the_rivals_kernels_are_faster_than_launching_them(void **state) {
    (void)state;
    lone_call request = with_rival(1);
    double cpu = formula_seconds(&hardware.cpu, &request.work);
    request.work.launches = (int)(2 * cpu / hardware.gpus[0].chip.launch_seconds);
    int trials = 0;
    for (int i = 0; i < 1000; i++) trials += run_once(&request, cpu, cpu / 2) < cpu;
    assert_in_range(trials, 1, 50);
}

/* Has the GPU take this long for `request`, from end to end. */
static void measure_end_to_end(lone_call request, double seconds) {
    prediction whole = end_to_end_on_gpu(request);
    for (int i = 0; i < 2; i++)
        model_learn_end_to_end(&model, whole.key, whole.formula_seconds, seconds);
}

static void an_end_to_end_time_overrules_its_parts_but_not_for_resident_data(void **state) {
    (void)state;
    lone_call request = shareable(product(4096));
    assert_int_equal(place_of(request), 0);
    measure_end_to_end(request, 100);
    assert_int_equal(place_of(request), HOST);
    assert_close(made->plan_seconds[PLAN_GPU], 100, 1e-4);
    request.input.places = HOST_BIT | place_bit(0);
    assert_int_equal(place_of(request), 0);
}

static void small_copies_are_not_timed_from_end_to_end(void **state) {
    (void)state;
    assert_int_equal(end_to_end_on_gpu(sum(8 * KIB)).key, 0);
    assert_int_not_equal(end_to_end_on_gpu(sum(MIB)).key, 0);
}

static void a_bad_end_to_end_time_is_forgotten_if_trials_cannot_measure_it_again(void **state) {
    (void)state;
    lone_call request = product(4096);
    measure_end_to_end(request, 2 * formula_seconds(&hardware.cpu, &request.work));
    request.may_experiment = true;
    assert_int_equal(place_and_count(&request), HOST);
    for (int i = 0; i < 1000; i++) place_and_count(&request);
    assert_int_equal(made->place, 0);
    assert_int_equal(made->reason, REASON_EARLIEST);
}

static void rent_pays_for_a_move_that_is_dearer_than_its_copies(void **state) {
    (void)state;
    lone_call again = sum(GIB);
    measure_end_to_end(again, 2); /* forty sums */
    int uses_on_cpu = 0;
    for (; uses_on_cpu < 100 && place_of(again) == HOST; uses_on_cpu++)
        again.input.rent_seconds[TOWARDS_GPU] += notes->rent_seconds[1];
    assert_in_range(uses_on_cpu, 30, 45);
}

static void a_measurement_overturns_the_formula(void **state) {
    (void)state;
    lone_call request = product(4096);
    assert_int_equal(place_of(request), 0);
    model_learn(&model, &hardware.gpus[0].chip, &request.work, 100, true);
    assert_int_equal(place_of(request), HOST);
}

static void the_budget_policy_wants_an_estimate_strictly_below_the_budget(void **state) {
    (void)state;
    lone_call request = product(16);
    request.policy = POLICY_BUDGET;
    hardware.budget_bytes = request.estimate_bytes + 1;
    assert_int_equal(place_of(request), 0);
    assert_int_equal(made->reason, REASON_BELOW_BUDGET);
    hardware.budget_bytes = request.estimate_bytes;
    assert_int_equal(place_of(request), HOST);
    assert_int_equal(made->reason, REASON_NOT_BELOW_BUDGET);
}

static void work_that_cannot_be_split_goes_where_it_fits_or_is_refused(void **state) {
    (void)state;
    lone_call request = product(32768);
    assert_true(request.estimate_bytes > hardware.gpus[0].capacity_bytes);
    assert_int_equal(place_of(request), 0);
    request.least_bytes = request.estimate_bytes;
    assert_int_equal(place_of(request), HOST);
    assert_int_equal(made->reason, REASON_TOO_LARGE);

    request.restriction = REASON_FORCED_BY_FLAG;
    place_of(request);
    assert_int_equal(made->reason, REASON_NONE);
    static placer refusing;
    refusing.machine = hardware;
    placement refused = {.allowed = ALL_CONTEXTS, .least_bytes = request.least_bytes};
    assert_error(place_refuse(&refusing, &refused), BERTH_ERR_NO_MEMORY, "24.0 GiB");
    add_second_card();
    hardware.gpus[1].capacity_bytes = hardware.gpus[1].state.room_bytes = request.least_bytes;
    assert_int_equal(place_of(request), 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        machine_test(the_link_decides_where_a_product_of_host_data_goes),
        machine_test(enough_arithmetic_repays_even_a_slow_link),
        machine_test(a_result_that_the_host_wants_is_charged_for_the_way_back),
        machine_test(one_sum_of_host_data_stays_on_the_cpu_at_any_size),
        machine_test(a_plain_pass_is_not_streamed_however_slow_the_cpu_has_been),
        machine_test(the_faster_of_unequal_cards_is_chosen),
        machine_test(a_busy_card_loses_work_to_an_idle_one_or_to_the_cpu),
        machine_test(work_follows_its_data),
        machine_test(only_long_work_that_can_be_cut_is_shared),
        machine_test(two_contexts_on_one_card_do_not_speed_each_other_up),
        machine_test(a_matrix_moves_once_staying_has_cost_about_as_much_as_moving),
        machine_test(no_amount_of_use_moves_a_matrix_to_a_slower_place),
        machine_test(the_gpus_start_at_once_only_for_work_that_repays_the_start),
        machine_test(a_close_rival_is_tried_while_unknown_and_again_after_long_neglect),
        machine_test(a_distant_rival_is_never_tried),
        machine_test(a_rival_that_one_stall_made_distant_is_tried_again),
        machine_test(a_long_queue_before_both_does_not_make_a_rival_close),
        machine_test(trials_cost_a_few_percent_however_close_the_rival),
        machine_test(a_rival_that_has_become_faster_takes_over_from_its_next_trial),
        machine_test(an_end_to_end_time_overrules_its_parts_but_not_for_resident_data),
        machine_test(trials_end_though_other_work_passes_the_rival_over_between_them),
        machine_test(trials_end_though_the_rivals_kernels_are_faster_than_launching_them),
        machine_test(small_copies_are_not_timed_from_end_to_end),
        machine_test(a_bad_end_to_end_time_is_forgotten_if_trials_cannot_measure_it_again),
        machine_test(rent_pays_for_a_move_that_is_dearer_than_its_copies),
        machine_test(a_measurement_overturns_the_formula),
        machine_test(the_budget_policy_wants_an_estimate_strictly_below_the_budget),
        machine_test(work_that_cannot_be_split_goes_where_it_fits_or_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, describe_machine);
}
