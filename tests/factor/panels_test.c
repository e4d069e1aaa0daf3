/* Tall matrices that are larger than the GPU, and the calls that cannot be split to fit one. */
#include "factor/sweep.h"

static const routine *const by_panels[] = {&qr_thin, &svd, &solve_rcond, NULL};

static specimen oversized(berth_dtype dtype) { return benign(dtype, oversized_tall(dtype)); }

static void any_tall_matrix_goes_by_panels(void **state) {
    static const recipe recipes[] = {
        {GRADED, 0.1, 0},        {GRADED, 0.1, 1},       {GRADED, 1, 0}, {ONE_SMALL, 0.5, 0},
        {TWO_CLUSTERS, 0.3, -1}, {TWIN_COLUMNS, 0.1, 0}, {ZEROS, 0, 0}};
    generator random = {1};
    int misses = 0;
    for (size_t i = 0; i < COUNT_OF(recipes); i++) {
        specimen s = oversized(both_dtypes[i % 2]);
        s.recipe = recipes[i];
        misses += try_routines(*state, by_panels, s, false, &random);
    }
    assert_int_equal(misses, 0);
}

static void panels_may_leave_outputs_out(void **state) {
    generator random = {2};
    int misses = 0;
    for (const routine *const *of = by_panels; *of; of++) {
        for (int variant = 1; variant < (*of)->variant_count; variant++) {
            trial t = random_trial(*of, oversized(BERTH_F64), &random);
            t.variant = variant;
            misses += misses_of(t, *state);
        }
    }
    assert_int_equal(misses, 0);
}

static void the_svd_of_a_wide_matrix_goes_by_panels(void **state) {
    shape tall = oversized_tall(BERTH_F64);
    generator random = {4};
    int misses = 0;
    for (int variant = 0; variant < (NO_U | NO_VT); variant++) {
        trial t = random_trial(&svd, benign(BERTH_F64, (shape){tall.cols, tall.rows}), &random);
        t.variant = variant;
        misses += misses_of(t, *state);
    }
    assert_int_equal(misses, 0);
}

/* The ill-conditioned matrix must be read again after a first method has failed on it. */
static void panels_may_overwrite_their_input(void **state) {
    generator random = {3};
    int misses = 0;
    for (int i = 0; i < 6; i++) {
        trial t = random_trial(by_panels[i / 2], oversized(BERTH_F64), &random);
        t.specimen.recipe.depth = i % 2 ? 0.6 : 0.1;
        t.overlap = OVER_INPUT, t.overlapped_input = t.routine->operand_count - 1;
        misses += misses_of(t, *state);
    }
    assert_int_equal(misses, 0);
}

static void panels_pass_on_the_mark_of_an_input_and_clear_those_of_the_outputs(void **state) {
    int misses = 0;
    for (const routine *const *of = by_panels; *of; of++) {
        trial t = plain_trial(*of, oversized(BERTH_F64));
        misses += misses_of_marked_input(t, *state, (*of)->output_count);
        t.marks = (1U << (*of)->output_count) - 1;
        misses += misses_of(t, *state);
    }
    assert_int_equal(misses, 0);
}

static int try_unsplittable(const place *forced, trial t) {
    pose(&t);
    run(&t, forced);
    expect_failure(&t, BERTH_ERR_NO_MEMORY, "split");
    expect_failure(&t, BERTH_ERR_NO_MEMORY, t.routine->name);
    run(&t, &(place){"free", BERTH_AUTO, forced->limit_bytes, forced->runtime});
    judge(&t);
    return conclude(&t);
}

/* The budget policy sends to the GPU whatever can go there. */
static void the_rest_fail_if_forced_and_otherwise_go_to_the_cpu(void **state) {
    (void)state;
    const routine *routines[] = {&lu, &lu_solve, &qr_thin, &qr_form_q, &eigh, &svd, &solve_rcond};
    place forced = {"forced", BERTH_FORCE_GPU, 16 << 10, NULL};
    forced.runtime = make_runtime_for(&forced, "POLICY=budget");
    int misses = 0;
    for (size_t i = 0; i < COUNT_OF(routines); i++)
        misses +=
            try_unsplittable(&forced, plain_trial(routines[i], benign(BERTH_F64, (shape){50, 50})));
    assert_int_equal(misses, 0);
    assert_int_equal(read_counter(forced.runtime, "ops_gpu"), 0);
    assert_int_equal(read_counter(forced.runtime, "fallbacks"), 0);
    assert_ok(berth_runtime_destroy(forced.runtime));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        BY_PANELS(any_tall_matrix_goes_by_panels),
        BY_PANELS(panels_may_leave_outputs_out),
        BY_PANELS(the_svd_of_a_wide_matrix_goes_by_panels),
        BY_PANELS(panels_may_overwrite_their_input),
        BY_PANELS(panels_pass_on_the_mark_of_an_input_and_clear_those_of_the_outputs),
        cmocka_unit_test(the_rest_fail_if_forced_and_otherwise_go_to_the_cpu),
    };
    return run_on_backend(tests);
}
