/* Factorisations on simulated GPUs that fail at each of many points in the work. */
#include <stdio.h>

#include "factor/sweep.h"

enum { ROOMY_BYTES = 1 << 24 };

typedef struct scenario {
    const char *kind, *rest; /* of the settings, on either side of the failing call's number */
    berth_flags flags;
} scenario;

/* Forced work is tried again on a GPU. Free work goes to the CPU if the GPU stays broken. */
static const scenario forced[] = {
    {"kernel", "", BERTH_FORCE_GPU},
    {"copy", "", BERTH_FORCE_GPU},
    {"lost", " MAX_GPUS=2 SIM_DEVICES=1G,1G PEER=off", BERTH_FORCE_GPU}};
static const scenario unforced[] = {{"kernel", "+", BERTH_AUTO}, {"alloc", "+", BERTH_AUTO}};

/* Says whether the work went on for long enough to meet the fault. */
static bool meets_fault(trial *t, const place *where) {
    run(t, where);
    /* A result that only the lost GPU held is an error, and never a wrong answer. */
    bool lost = read_counter(where->runtime, "devices_lost") > 0;
    if (!(lost && t->status == BERTH_ERR_DEVICE)) judge(t);
    assert_ok(berth_runtime_wait(where->runtime));
    expect(t, read_counter(where->runtime, "peak_device_bytes") <= where->limit_bytes,
           "over the limit");
    return lost || read_counter(where->runtime, "fallbacks") > 0;
}

/* Fails the 1st call of the kind, then the 4th, the 16th and so on, until the work ends first. */
static int try_scenario(trial base, scenario how, uint64_t limit_bytes) {
    int misses = 0;
    for (int nth = 1;; nth *= 4) {
        char settings[128];
        (void)snprintf(settings, sizeof settings, "POLICY=budget LOG=off SIM_FAULTS=%s:%d%s",
                       how.kind, nth, how.rest);
        place where = {settings, how.flags, limit_bytes, NULL};
        where.runtime = make_runtime_for(&where, settings);
        trial t = base;
        pose(&t);
        bool met = meets_fault(&t, &where);
        expect(&t, met || nth > 1, "the work never met the fault");
        assert_ok(berth_runtime_destroy(where.runtime));
        misses += conclude(&t);
        if (!met) return misses;
    }
}

static trial over_an_input(trial t) {
    t.overlap = OVER_INPUT;
    t.overlapping_output = t.routine == &eigh;
    t.overlapped_input = t.routine == &qr_form_q ? 1 : t.routine->operand_count - 1;
    return t;
}

/* Work that overwrites its input must not have done so by the time that it starts again. */
static int try_scenarios(trial t, const scenario *scenarios, size_t count, uint64_t limit_bytes) {
    int misses = try_scenario(t, scenarios[0], limit_bytes);
    for (size_t i = 0; i < count; i++)
        misses += try_scenario(over_an_input(t), scenarios[i], limit_bytes);
    return misses;
}

static void whole_work_survives_a_fault(void **state) {
    (void)state;
    int misses = 0;
    for (const routine *const *of = single_routines; *of; of++) {
        trial t = plain_trial(*of, benign(BERTH_F64, (shape){(*of)->needs_square ? 4 : 30, 4}));
        misses += try_scenarios(t, forced, COUNT_OF(forced), ROOMY_BYTES);
        misses += try_scenarios(t, unforced, COUNT_OF(unforced), ROOMY_BYTES);
    }
    assert_int_equal(misses, 0);
}

static const routine *const splittable[] = {&cholesky, &triangular_solve, &qr_thin, &svd,
                                            &solve_rcond};

static trial oversized_trial(const routine *of) {
    shape size = of->needs_square ? oversized_square(BERTH_F64) : oversized_tall(BERTH_F64);
    return plain_trial(of, benign(BERTH_F64, size));
}

static void split_work_survives_a_fault(void **state) {
    (void)state;
    int misses = 0;
    for (size_t i = 0; i < COUNT_OF(splittable); i++) {
        trial t = oversized_trial(splittable[i]);
        misses += try_scenarios(t, forced, COUNT_OF(forced), small_gpu_bytes());
    }
    assert_int_equal(misses, 0);
}

static int try_broken_gpu(trial t, int first_failure) {
    char settings[64];
    (void)snprintf(settings, sizeof settings, "LOG=off SIM_FAULTS=kernel:%d+", first_failure);
    place broken = {"broken", BERTH_FORCE_GPU, small_gpu_bytes(), NULL};
    broken.runtime = make_runtime_for(&broken, settings);
    pose(&t);
    run(&t, &broken);
    expect_failure(&t, BERTH_ERR_DEVICE, "kernel");
    assert_ok(berth_runtime_destroy(broken.runtime));
    return conclude(&t);
}

/* Split work breaks after some of its parts have succeeded. */
static void forced_work_on_a_broken_gpu_marks_every_output(void **state) {
    (void)state;
    int misses = 0;
    for (const routine *const *of = single_routines; *of; of++)
        misses += try_broken_gpu(plain_trial(*of, benign(BERTH_F32, (shape){4, 4})), 1);
    for (size_t i = 0; i < COUNT_OF(splittable); i++)
        misses += try_broken_gpu(oversized_trial(splittable[i]), 12);
    assert_int_equal(misses, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(whole_work_survives_a_fault),
        cmocka_unit_test(split_work_survives_a_fault),
        cmocka_unit_test(forced_work_on_a_broken_gpu_marks_every_output),
    };
    return run_on_backend(tests);
}
