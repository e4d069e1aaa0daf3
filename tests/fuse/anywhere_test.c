/* Random programs where fusion meets the rest: the planner, the splitter, faults and marks. */
#include "fuse/program/program.h"

static berth_runtime *reference;

static results *true_results(const program *drawn) {
    return run_checked(reference, drawn, (manner){0});
}

static int open_reference(void **state) {
    (void)state;
    reference = make_runtime("BACKEND=none FUSE=off");
    return 0;
}

static int close_reference(void **state) {
    (void)state;
    return berth_runtime_destroy(reference);
}

static program *exact_program(uint64_t seed) {
    return draw_program((recipe){seed, 200, 9000, .most_calls = 20, .is_exact = true});
}

static void run_exact_programs(berth_runtime *runtime, uint64_t seed, int count, manner how) {
    for (int i = 0; i < count; i++) {
        program *drawn = exact_program(seed + (uint64_t)i);
        results *expected = true_results(drawn);
        assert_same_results(drawn, run_program_in(runtime, drawn, how), expected);
        free_results(expected);
        free(drawn);
    }
}

static void exact_programs_are_right_wherever_they_are_placed_and_cut(void **state) {
    (void)state;
    if (backend_is("none")) skip();
    const char *settings[] = {"FORCE=gpu MEMORY_LIMIT=48K", "FORCE=gpu MEMORY_LIMIT=200K",
                              "POLICY=budget MEMORY_LIMIT=64K",
                              "DETERMINISTIC=1 FORCE=gpu MEMORY_LIMIT=100K",
                              "MEMORY_LIMIT=1M MAX_PENDING=8"};
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        berth_runtime *runtime = make_runtime("%s %s", two_contexts_setting(), settings[i]);
        berth_pool_context_count(berth_runtime_pool(runtime));
        run_exact_programs(runtime, 10000000 + 100000 * i, scaled(50), (manner){0});
        assert_true(settled_counter(runtime, "ops_fused") > 0);
        if (i == 0) assert_true(settled_counter(runtime, "ops_split") > 0);
        assert_ok(berth_runtime_destroy(runtime));
    }
}

static void exact_programs_are_right_if_their_room_is_taken_after_they_are_fused(void **state) {
    (void)state;
    if (backend_is("none")) skip();
    berth_runtime *runtime = runtime_with_memory(MIB, "LOG=off");
    manner how = {.starts_blocked = true, .borrowed_bytes = MIB - 32 * KIB};
    run_exact_programs(runtime, 17000000, scaled(150), how);
    assert_true(settled_counter(runtime, "fallbacks") > 0);
    assert_ok(berth_runtime_destroy(runtime));
}

static void no_call_is_moved_past_one_that_uses_its_buffers(void **state) {
    (void)state;
    bool has_gpu = !backend_is("none");
    berth_runtime *runtime = make_runtime("%s", one_place());
    for (int i = 0; i < scaled(has_gpu ? 5000 : 500); i++) {
        program *drawn = draw_crowded_program(18000000 + (uint64_t)i, has_gpu ? 4 : 40);
        results *expected = true_results(drawn);
        manner how = {.starts_blocked = !has_gpu};
        assert_same_results(drawn, run_program_in(runtime, drawn, how), expected);
        free_results(expected);
        free(drawn);
    }
    assert_true(settled_counter(runtime, "ops_fused") > 0);
    assert_ok(berth_runtime_destroy(runtime));
}

static void exact_programs_survive_any_two_failed_calls(void **state) {
    (void)state;
    skip_unless_sim();
    const char *kinds[] = {"alloc", "copy", "copy", "kernel"};
    generator random = {1};
    uint64_t fallbacks = 0;
    for (int i = 0; i < scaled(150); i++) {
        char faults[2][32];
        for (int n = 0; n < 2; n++) {
            int kind = (int)random_below(&random, COUNT_OF(kinds));
            snprintf(faults[n], sizeof faults[n], "%s:%d", kinds[kind],
                     1 + (int)random_below(&random, n ? 30 : 6));
        }
        berth_runtime *runtime = make_runtime("LOG=off %s SIM_DEVICES=%s SIM_FAULTS=%s,%s",
                                              i % 2 ? "FORCE=gpu" : "POLICY=budget",
                                              i % 3 ? "64K" : "1M", faults[0], faults[1]);
        run_exact_programs(runtime, 11000000 + (uint64_t)i, 1, (manner){0});
        fallbacks += settled_counter(runtime, "fallbacks");
        assert_ok(berth_runtime_destroy(runtime));
    }
    assert_true(fallbacks > 0);
}

/* Calls are forced, so that none is dropped and the counts of failures can be compared. */
static void a_failed_input_marks_just_what_it_would_without_fusion(void **state) {
    (void)state;
    const char *place = backend_is("none") ? "FORCE=cpu" : one_place();
    berth_runtime *off = make_runtime("FUSE=off %s", place), *fusing = make_runtime("%s", place);
    generator random = {2};
    for (int i = 0; i < scaled(300); i++) {
        program *drawn = exact_program(12000000 + (uint64_t)i);
        manner how = {.failed_bits = random_bits(&random) & ~UINT64_C(1)};
        how.failed_bits &= random_bits(&random);
        how.failed_bits |= i % 8 == 0;
        results *expected = run_program_in(off, drawn, how);
        results *actual = run_program_in(fusing, drawn, how);
        uint64_t failed_calls = actual->failed_calls;
        assert_same_results(drawn, actual, expected);
        if (failed_calls != expected->failed_calls) print_program(drawn);
        assert_int_equal(failed_calls, expected->failed_calls);
        free_results(expected);
        free(drawn);
    }
    assert_true(settled_counter(fusing, "ops_fused") > 0);
    assert_ok(berth_runtime_destroy(off));
    assert_ok(berth_runtime_destroy(fusing));
}

static results *run_and_lose_gpu(const program *drawn, const char *fuse) {
    berth_runtime *runtime = make_runtime(
        "FUSE=%s POLICY=budget LANES=1 LOG=off SIM_DEVICES=1G SIM_FAULTS=lost:100", fuse);
    results *found =
        run_program_in(runtime, drawn, (manner){.starts_on_gpu = true, .loses_gpu = true});
    assert_ok(berth_runtime_destroy(runtime));
    return found;
}

static void whatever_separate_calls_compute_again_after_a_loss_fused_ones_do(void **state) {
    (void)state;
    skip_unless_sim();
    int recovered = 0;
    for (int i = 0; i < scaled(100); i++) {
        program *drawn = draw_program((recipe){13000000 + (uint64_t)i, 4, 300, .most_calls = 10,
                                               .is_exact = true, .has_no_wraps = true});
        for (int n = 0; n < drawn->buffer_count; n++)
            drawn->buffers[n].is_kept |= drawn->buffers[n].is_input || (i + n) % 7 || i % 2;
        results *off = run_and_lose_gpu(drawn, "off"), *fused = run_and_lose_gpu(drawn, "auto");
        results *expected = true_results(drawn);
        for (int n = 0; n < drawn->buffer_count; n++) {
            recovered += off->values[n] && !drawn->buffers[n].is_input;
            if (off->statuses[n] == BERTH_OK || fused->statuses[n] == BERTH_OK) continue;
            expected->statuses[n] = fused->statuses[n];
            free(expected->values[n]);
            expected->values[n] = NULL;
        }
        assert_same_results(drawn, fused, expected);
        free_results(off);
        free_results(expected);
        free(drawn);
    }
    assert_true(recovered > 0);
}

/* Runtimes that have seen the same calls make the same choices, so they are kept in step. */
static void compare_closings(const char *settings, recipe wanted, int count) {
    static const int calls_a_batch[] = {1, 0, 3};
    berth_runtime *runtimes[COUNT_OF(calls_a_batch)];
    for (size_t n = 0; n < COUNT_OF(runtimes); n++)
        runtimes[n] = make_runtime("DETERMINISTIC=1 %s %s", two_contexts_setting(), settings);
    for (int i = 0; i < scaled(count); i++, wanted.seed++) {
        program *drawn = draw_program(wanted);
        results *expected = run_program_in(runtimes[0], drawn, (manner){.calls_a_batch = 1});
        for (size_t n = 1; n < COUNT_OF(runtimes); n++) {
            manner how = {.calls_a_batch = calls_a_batch[n]};
            assert_same_results(drawn, run_program_in(runtimes[n], drawn, how), expected);
        }
        free_results(expected);
        free(drawn);
    }
    assert_true(settled_counter(runtimes[1], "ops_fused") > 0);
    for (size_t n = 0; n < COUNT_OF(runtimes); n++) assert_ok(berth_runtime_destroy(runtimes[n]));
}

static void when_deterministic_no_bit_depends_on_where_batches_close(void **state) {
    (void)state;
    compare_closings("", (recipe){14000000, 1000, 60000, .most_calls = 14}, 30);
    if (backend_is("none")) return;
    compare_closings("FORCE=gpu MEMORY_LIMIT=100K",
                     (recipe){15000000, 200, 20000, .most_calls = 14}, 50);
    compare_closings("POLICY=budget MEMORY_LIMIT=100K",
                     (recipe){16000000, 200, 20000, .most_calls = 14}, 30);
}

#define program_test(name) cmocka_unit_test_setup_teardown(name, open_reference, close_reference)

int main(void) {
    const struct CMUnitTest tests[] = {
        program_test(exact_programs_are_right_wherever_they_are_placed_and_cut),
        program_test(exact_programs_are_right_if_their_room_is_taken_after_they_are_fused),
        program_test(no_call_is_moved_past_one_that_uses_its_buffers),
        program_test(exact_programs_survive_any_two_failed_calls),
        cmocka_unit_test(a_failed_input_marks_just_what_it_would_without_fusion),
        program_test(whatever_separate_calls_compute_again_after_a_loss_fused_ones_do),
        cmocka_unit_test(when_deterministic_no_bit_depends_on_where_batches_close),
    };
    return run_on_backend(tests);
}
