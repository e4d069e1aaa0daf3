/* The answer does not depend on how the operands lie in memory, or on what an output held. */
#include "factor/sweep.h"

typedef int (*trial_set)(trial base, const place *where, generator *random);

/* Gives `try_all` each variant of each routine in each shape. */
static void for_each_variant(const place *where, trial_set try_all) {
    static const shape shapes[] = {{5, 5}, {24, 3}, {3, 7}};
    generator random = {5};
    int misses = 0;
    for (const routine *const *of = single_routines; *of; of++) {
        for (int i = 0; i < (*of)->variant_count * (int)COUNT_OF(shapes); i++) {
            specimen s =
                benign(both_dtypes[random_below(&random, 2)], shapes[i % COUNT_OF(shapes)]);
            trial base = plain_trial(*of, s);
            base.variant = i / (int)COUNT_OF(shapes);
            if (suits(*of, s)) misses += try_all(base, where, &random);
        }
    }
    assert_int_equal(misses, 0);
}

static trial reshuffled(trial base, generator *random) {
    base.specimen.dtype = both_dtypes[random_below(random, 2)];
    trial t = random_trial(base.routine, base.specimen, random);
    t.variant = base.variant;
    return t;
}

static int try_layouts(trial base, const place *where, generator *random) {
    int misses = 0;
    for (unsigned layouts = 0; layouts < 1U << base.routine->operand_count; layouts++) {
        trial t = reshuffled(base, random);
        t.layouts = layouts;
        misses += misses_of(t, where);
    }
    return misses;
}

static int try_forms(trial base, const place *where, generator *random) {
    int misses = 0;
    for (form how = PLAIN; how < FORM_COUNT; how++) {
        trial t = reshuffled(base, random);
        t.form = how;
        misses += misses_of(t, where);
    }
    return misses;
}

static bool overlap_fits(const trial *t) {
    precise output = t->values[t->overlapping_output], input = t->values[t->overlapped_input];
    if (t->overlap == OVER_TRANSPOSED_INPUT) input = transposed(input);
    return output.data && output.rows <= input.rows && output.cols <= input.cols &&
           operand_dtype(t, t->overlapping_output) == operand_dtype(t, t->overlapped_input);
}

static int try_overlap(trial t, const place *where) {
    pose(&t);
    if (overlap_fits(&t)) {
        run(&t, where);
        judge(&t);
    }
    return conclude(&t);
}

static int try_overlaps(trial base, const place *where, generator *random) {
    int misses = 0;
    for (int output = 0; output < base.routine->output_count; output++) {
        for (int input = base.routine->output_count; input < base.routine->operand_count; input++) {
            for (overlap how = OVER_INPUT; how <= OVER_TRANSPOSED_INPUT; how++) {
                trial t = reshuffled(base, random);
                t.overlap = how, t.overlapping_output = output, t.overlapped_input = input;
                misses += try_overlap(t, where);
            }
        }
    }
    return misses;
}

static int try_marked_outputs(trial base, const place *where, generator *random) {
    trial t = reshuffled(base, random);
    t.form = PLAIN;
    t.marks = (1U << t.routine->output_count) - 1;
    return misses_of(t, where);
}

static int try_marked_inputs(trial base, const place *where, generator *random) {
    int misses = 0;
    for (int input = base.routine->output_count; input < base.routine->operand_count; input++)
        misses += misses_of_marked_input(reshuffled(base, random), where, input);
    return misses;
}

static void operands_may_have_any_mix_of_layouts(void **state) {
    for_each_variant(*state, try_layouts);
}

static void operands_may_be_views_wraps_or_results(void **state) {
    for_each_variant(*state, try_forms);
}

static void an_output_may_lie_over_an_input(void **state) {
    for_each_variant(*state, try_overlaps);
}

static void a_result_clears_the_marks_of_its_outputs(void **state) {
    for_each_variant(*state, try_marked_outputs);
}

static void the_mark_of_an_input_reaches_every_output(void **state) {
    for_each_variant(*state, try_marked_inputs);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_CPU_AND_GPU(operands_may_have_any_mix_of_layouts),
        ON_CPU_AND_GPU(operands_may_be_views_wraps_or_results),
        ON_CPU_AND_GPU(an_output_may_lie_over_an_input),
        ON_CPU_AND_GPU(a_result_clears_the_marks_of_its_outputs),
        ON_CPU_AND_GPU(the_mark_of_an_input_reaches_every_output),
    };
    return run_on_backend(tests);
}
