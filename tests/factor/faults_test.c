/* Factorisations on simulated GPUs that fail at each of many points in the work. */
#include <stdio.h>

#include "factor/sweep.h"

enum { ROOMY_BYTES = 1 << 24 };

/* Says whether the work went on for long enough to meet the fault. */
static bool meets_fault(trial *t, place where, const char *fault) {
    char settings[128];
    (void)snprintf(settings, sizeof settings, "POLICY=budget LOG=off SIM_FAULTS=%s", fault);
    where.name = fault;
    where.runtime = make_runtime_for(&where, settings);
    run(t, &where);
    /* Nothing can repeat a result that was lost after it had replaced its input. */
    bool lost = read_counter(where.runtime, "devices_lost") > 0;
    if (!(lost && t->status == BERTH_ERR_DEVICE)) judge(t);
    assert_ok(berth_runtime_wait(where.runtime));
    expect(t, read_counter(where.runtime, "peak_device_bytes") <= where.limit_bytes,
           "over the limit");
    bool met = lost || read_counter(where.runtime, "fallbacks") > 0;
    assert_ok(berth_runtime_destroy(where.runtime));
    return met;
}

/* Fails the 1st call of the kind, then a later one, and so on until the work ends before it. */
static int try_fault(trial posed, place where, const char *kind, const char *onwards) {
    int misses = 0;
    for (int nth = 1;; nth += 1 + nth / 12) {
        char fault[32];
        (void)snprintf(fault, sizeof fault, "%s:%d%s", kind, nth, onwards);
        trial t = posed;
        pose(&t);
        bool met = meets_fault(&t, where, fault);
        misses += conclude(&t);
        if (!met) return misses;
    }
}

/* Forced work is tried again on the GPU. Free work goes to the CPU if the GPU stays broken. */
static int try_faults(trial t, uint64_t limit_bytes) {
    place forced = {.flags = BERTH_FORCE_GPU, .limit_bytes = limit_bytes};
    place unforced = {.flags = BERTH_AUTO, .limit_bytes = limit_bytes};
    return try_fault(t, forced, "kernel", "") + try_fault(t, forced, "copy", "") +
           try_fault(t, unforced, "kernel", "+") + try_fault(t, unforced, "alloc", "+") +
           try_fault(t, unforced, "lost", "");
}

static trial over_its_last_input(trial t) {
    t.overlap = OVER_INPUT;
    t.overlapping_output = t.routine == &eigh;
    t.overlapped_input = t.routine == &qr_form_q ? 1 : t.routine->operand_count - 1;
    return t;
}

static void whole_work_survives_a_fault(void **state) {
    (void)state;
    int misses = 0;
    for (const routine *const *of = single_routines; *of; of++) {
        trial t = plain_trial(*of, benign(BERTH_F64, (shape){(*of)->needs_square ? 4 : 30, 4}));
        misses += try_faults(t, ROOMY_BYTES) + try_faults(over_its_last_input(t), ROOMY_BYTES);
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
        misses += try_faults(t, small_gpu_bytes()) +
                  try_faults(over_its_last_input(t), small_gpu_bytes());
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
