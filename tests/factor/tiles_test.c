/* Cholesky and triangular solves of matrices that are larger than the GPU. */
#include "factor/sweep.h"

static trial oversized_trial(const routine *of, int turn, generator *random) {
    berth_dtype dtype = both_dtypes[turn % 2];
    return random_trial(of, benign(dtype, oversized_square(dtype)), random);
}

static void cholesky_goes_by_tiles(void **state) {
    static const recipe recipes[] = {{GRADED, 0.5, 0},
                                     {SCALED_COLUMNS, 0.1, 0},
                                     {GRADED, 0.1, 1},
                                     {TWO_CLUSTERS, 0.1, -1},
                                     {GRADED, 0.9, 0}};
    generator random = {1};
    int misses = 0;
    for (int i = 0; i < (int)COUNT_OF(recipes); i++) {
        trial t = oversized_trial(&cholesky, i, &random);
        t.specimen.recipe = recipes[i];
        t.layouts = (unsigned)i % 4;
        t.form = (form)(i % FORM_COUNT);
        misses += misses_of(t, *state);
    }
    assert_int_equal(misses, 0);
}

static void every_triangular_solve_goes_by_tiles(void **state) {
    generator random = {2};
    int misses = 0;
    for (int variant = 0; variant < triangular_solve.variant_count; variant++) {
        trial t = oversized_trial(&triangular_solve, variant + variant / 2, &random);
        t.specimen.recipe = (recipe){variant % 3 ? GRADED : ONE_SMALL, 0.5, 0};
        t.variant = variant;
        misses += misses_of(t, *state);
    }
    assert_int_equal(misses, 0);
}

static void right_hand_sides_may_be_what_does_not_fit(void **state) {
    generator random = {3};
    int misses = 0;
    for (int i = 0; i < 2; i++) {
        shape tall = oversized_tall(both_dtypes[i]);
        trial t = random_trial(&triangular_solve,
                               benign(both_dtypes[i], (shape){tall.cols, tall.cols}), &random);
        t.sides = tall.rows;
        t.variant = i ? LOWER : TRANSPOSED;
        misses += misses_of(t, *state);
    }
    assert_int_equal(misses, 0);
}

static void tiles_feed_later_calls_without_a_wait(void **state) {
    generator random = {4};
    assert_int_equal(misses_of(oversized_trial(&cholesky_then_solves, 0, &random), *state), 0);
}

static void a_tiled_output_may_lie_over_an_input(void **state) {
    static const struct {
        const routine *of;
        overlap how;
        int input;
    } cases[] = {{&cholesky, OVER_INPUT, 1},
                 {&cholesky, OVER_TRANSPOSED_INPUT, 1},
                 {&triangular_solve, OVER_INPUT, 2},
                 {&triangular_solve, OVER_INPUT, 1}};
    generator random = {5};
    int misses = 0;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        trial t = oversized_trial(cases[i].of, 0, &random);
        t.overlap = cases[i].how, t.overlapped_input = cases[i].input;
        misses += misses_of(t, *state);
    }
    assert_int_equal(misses, 0);
}

/* No one tile overwrites the whole output. */
static void tiles_pass_on_the_mark_of_an_input_and_clear_that_of_the_output(void **state) {
    const routine *routines[] = {&cholesky, &triangular_solve};
    int misses = 0;
    for (size_t i = 0; i < COUNT_OF(routines); i++) {
        trial t = plain_trial(routines[i], benign(BERTH_F64, oversized_square(BERTH_F64)));
        misses += misses_of_marked_input(t, *state, 1);
        t.marks = 1;
        misses += misses_of(t, *state);
    }
    assert_int_equal(misses, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_SMALL_GPU(cholesky_goes_by_tiles),
        ON_SMALL_GPU(every_triangular_solve_goes_by_tiles),
        ON_SMALL_GPU(right_hand_sides_may_be_what_does_not_fit),
        ON_SMALL_GPU(tiles_feed_later_calls_without_a_wait),
        ON_SMALL_GPU(a_tiled_output_may_lie_over_an_input),
        ON_SMALL_GPU(tiles_pass_on_the_mark_of_an_input_and_clear_that_of_the_output),
    };
    return run_on_backend(tests);
}
