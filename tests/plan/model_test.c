/* How the cost model takes in measurements. Times are given as multiples of the formula's. */
#include "plan/model.h"

#include "support/support.h"

static cost_model model;
static const processor chip = {
    .id = 1, .units = 1, .unit_flops = {1e9, 1e9}, .unit_bandwidth = 1e9, .bandwidth = 1e9};

static int forget(void **state) {
    (void)state;
    model_clear(&model);
    return 0;
}

static estimate product(int64_t m, int64_t n, int64_t k) {
    return (estimate){.family = "product",
                      .dtype = BERTH_F64,
                      .extent = {m, n, k},
                      .flops = 2 * (double)(m * n * k),
                      .launches = 1};
}

static void measure(estimate work, double ratio, int times) {
    for (int i = 0; i < times; i++)
        model_learn(&model, &chip, &work, ratio * formula_seconds(&chip, &work), false);
}

static double ratio_on(processor who, estimate work) {
    return model_predict(&model, &who, &work).seconds / formula_seconds(&who, &work);
}

#define assert_ratio(work, ratio) assert_close(ratio_on(chip, work), ratio, 1e-3)

static void an_empty_model_gives_the_time_by_the_hardware_figures(void **state) {
    (void)state;
    estimate work = product(1000, 1000, 1000);
    assert_close(model_predict(&model, &chip, &work).seconds, 2, 1e-9);
    work.bytes = 5e9;
    assert_close(model_predict(&model, &chip, &work).seconds, 5, 1e-9);
}

static void the_cold_sample_is_skipped(void **state) {
    (void)state;
    estimate work = product(256, 256, 256);
    measure(work, 1000, 1);
    assert_ratio(work, 1);
    measure(work, 3, 1);
    assert_ratio(work, 3);
}

static void the_cold_sample_of_a_new_shape_does_not_spoil_its_family(void **state) {
    (void)state;
    measure(product(256, 256, 256), 3, 2);
    for (int64_t k = 1; k <= 64; k *= 2) {
        estimate work = product(256, 65536 / k, k);
        measure(work, 1000, 1);
        assert_ratio(work, 3);
    }
}

static void outliers_in_either_direction_are_resisted(void **state) {
    (void)state;
    estimate work = product(256, 256, 256);
    for (int round = 0; round < 20; round++) {
        measure(work, 2, 4);
        measure(work, round % 2 ? 1000 : 0.001, 1);
        assert_ratio(work, 2);
    }
}

static void on_steady_hardware_one_clean_sample_outweighs_stalls(void **state) {
    (void)state;
    estimate work = product(256, 256, 256);
    processor steady = chip;
    steady.is_steady = true;
    const double ratios[] = {40, 2, 30, 9, 7, 6, 6, 6, 6, 6};
    for (size_t i = 0; i < COUNT_OF(ratios); i++) {
        model_learn(&model, &steady, &work, ratios[i] * formula_seconds(&steady, &work), true);
        if (i > 0) assert_ratio(work, i <= MODEL_SAMPLES ? 2 : 6);
    }
}

static void a_lasting_change_is_followed(void **state) {
    (void)state;
    estimate work = product(256, 256, 256);
    measure(work, 2, 1000);
    measure(work, 6, MODEL_SAMPLES);
    assert_ratio(work, 6);
}

static void a_time_that_is_not_positive_is_ignored(void **state) {
    (void)state;
    estimate work = product(256, 256, 256);
    measure(work, 2, 2);
    measure(work, 0, MODEL_SAMPLES);
    measure(work, -1, MODEL_SAMPLES);
    measure(work, __builtin_nan(""), MODEL_SAMPLES);
    assert_ratio(work, 2);
}

static void an_unseen_shape_is_served_by_its_family_until_it_is_measured(void **state) {
    (void)state;
    estimate seen = product(256, 256, 256), unseen = product(1024, 128, 256);
    measure(seen, 4, 3);
    assert_ratio(unseen, 4);
    measure(unseen, 9, 3);
    assert_ratio(unseen, 9);
    assert_ratio(seen, 4);
}

static void a_measurement_says_nothing_of_unlike_work_or_other_hardware(void **state) {
    (void)state;
    estimate seen = product(256, 256, 256), other_family = seen, other_type = seen;
    processor other_chip = chip;
    other_family.family = "sum";
    other_type.dtype = BERTH_F32;
    other_chip.id++;
    measure(seen, 4, 3);
    assert_ratio(other_family, 1);
    assert_ratio(other_type, 1);
    assert_ratio(product(2, 2, 2), 1);
    assert_close(ratio_on(other_chip, seen), 1, 1e-3);
}

#define model_test(test) cmocka_unit_test_teardown(test, forget)

static void work_far_longer_than_any_measured_runs_at_the_rate_of_the_longest(void **state) {
    (void)state;
    measure(product(100, 100, 100), 3, 4);
    assert_ratio(product(10000, 10000, 10000), 3);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        model_test(an_empty_model_gives_the_time_by_the_hardware_figures),
        model_test(the_cold_sample_is_skipped),
        model_test(the_cold_sample_of_a_new_shape_does_not_spoil_its_family),
        model_test(outliers_in_either_direction_are_resisted),
        model_test(on_steady_hardware_one_clean_sample_outweighs_stalls),
        model_test(a_lasting_change_is_followed),
        model_test(work_far_longer_than_any_measured_runs_at_the_rate_of_the_longest),

        model_test(a_time_that_is_not_positive_is_ignored),
        model_test(an_unseen_shape_is_served_by_its_family_until_it_is_measured),
        model_test(a_measurement_says_nothing_of_unlike_work_or_other_hardware),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
