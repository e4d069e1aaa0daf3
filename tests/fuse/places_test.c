/* Where fused calls run, and how berth tells of them. */
#include "fuse/fixture.h"

enum { SIDE = 100, LINKS = 2 }; /* too large for the short cut */

/* Runs x + 1 and then the sum of that, in one batch. Gives ops_fused, and both decisions. */
static uint64_t add_and_sum(const char *settings, const char *fuse, const berth_flags flags[LINKS],
                            berth_decision made[LINKS]) {
    berth_runtime *runtime = make_runtime("%s %s FUSE=%s", two_contexts_setting(), settings, fuse);
    berth_matrix *x = constant_matrix(runtime, SIDE, SIDE, 1);
    berth_matrix *more = blank_matrix(runtime, SIDE, SIDE), *sum = blank_matrix(runtime, 1, 1);
    gathering batch = {.runtime = runtime};
    berth_pool_context_count(berth_runtime_pool(runtime));
    do {
        begin_batch(&batch);
        assert_ok(berth_binary_scalar(more, x, BERTH_ADD, 1, flags[0]));
        assert_ok(berth_reduce(sum, BERTH_SUM, BERTH_ALL, more, flags[1]));
    } while (!end_batch(&batch));
    made[0] = decision_of(more);
    made[1] = decision_of(sum);
    assert_true(holds_constant(more, 2) && holds_constant(sum, 2 * SIDE * SIDE));
    uint64_t fused = fused_in(&batch);
    tear_down(runtime, x, more, sum);
    return fused;
}

static void assert_kept_apart(const char *settings, berth_flags first, berth_flags second) {
    berth_flags flags[LINKS] = {first, second};
    berth_decision made[LINKS], expected[LINKS];
    add_and_sum(settings, "off", flags, expected);
    assert_int_equal(add_and_sum(settings, "auto", flags, made), 0);
    for (int i = 0; i < LINKS; i++) {
        assert_int_equal(made[i].place, expected[i].place);
        assert_int_equal(made[i].estimate_bytes, expected[i].estimate_bytes);
        assert_string_equal(made[i].reason, expected[i].reason);
    }
    assert_true(made[0].contexts != made[1].contexts);
}

static void calls_that_flags_send_to_different_places_are_not_fused(void **state) {
    (void)state;
    if (backend_is("none")) skip();
    assert_kept_apart("", BERTH_FORCE_CPU, BERTH_FORCE_GPU);
    assert_kept_apart("", BERTH_FORCE_GPU, BERTH_FORCE_CPU);
    assert_kept_apart("", BERTH_ON(0), BERTH_ON(1));
    assert_kept_apart("FORCE=gpu", BERTH_AUTO, BERTH_FORCE_CPU);
    assert_kept_apart("DETERMINISTIC=1", BERTH_ON(1), BERTH_ON(0));
}

/* The addition needs 160 kB and the sum half of that. */
static void calls_that_the_budget_sends_to_different_places_are_not_fused(void **state) {
    (void)state;
    if (backend_is("none")) skip();
    assert_kept_apart("POLICY=budget MEMORY_LIMIT=128K", BERTH_AUTO, BERTH_AUTO);
    assert_kept_apart("POLICY=budget MEMORY_LIMIT=64M", BERTH_FORCE_CPU, BERTH_AUTO);
}

static void assert_fused_on(const char *settings, berth_flags both, berth_place place) {
    berth_decision made[LINKS];
    assert_int_equal(add_and_sum(settings, "auto", (berth_flags[]){both, both}, made), 1);
    for (int i = 0; i < LINKS; i++) {
        assert_int_equal(made[i].place, place);
        if (both == BERTH_ON(1)) assert_int_equal(made[i].contexts, 1U << 1);
        assert_non_null(strstr(made[i].reason, "one of 2 calls fused into one pass"));
        assert_int_equal(made[i].batch_size, LINKS);
    }
}

static void calls_that_are_sent_to_one_place_are_fused_there_and_say_so(void **state) {
    (void)state;
    assert_fused_on("", BERTH_FORCE_CPU, BERTH_PLACE_CPU);
    assert_fused_on("POLICY=budget MEMORY_LIMIT=64K", BERTH_AUTO, BERTH_PLACE_CPU);
    if (backend_is("none")) return;
    assert_fused_on("", BERTH_ON(1), BERTH_PLACE_GPU);
    assert_fused_on("POLICY=budget", BERTH_AUTO, BERTH_PLACE_GPU);
}

/* Each call needs 240 kB at most, and all their inputs together 480 kB. */
static void the_budget_judges_each_call_of_a_pass_by_itself(void **state) {
    (void)state;
    if (backend_is("none")) skip();
    berth_runtime *runtime = make_runtime("MAX_GPUS=1 POLICY=budget MEMORY_LIMIT=256K");
    berth_matrix *terms[5], *total = blank_matrix(runtime, SIDE, SIDE);
    for (size_t i = 0; i < COUNT_OF(terms); i++) terms[i] = constant_matrix(runtime, SIDE, SIDE, 1);
    gathering batch = {.runtime = runtime};
    do {
        begin_batch(&batch);
        for (size_t i = 1; i < COUNT_OF(terms); i++)
            assert_ok(
                berth_binary(total, i > 1 ? total : terms[0], BERTH_ADD, terms[i], BERTH_AUTO));
    } while (!end_batch(&batch));
    assert_int_equal(fused_in(&batch), 3);
    assert_int_equal(decision_of(total).place, BERTH_PLACE_GPU);
    assert_true(holds_constant(total, 5));
    destroy_matrix_list(terms, COUNT_OF(terms));
    tear_down(runtime, total);
}

static atomic_bool log_has_batch, log_has_pass;

static void note_line(berth_log_level level, const char *message, void *user) {
    (void)level, (void)user;
    if (strstr(message, "batch ") && strstr(message, ", 2 fused")) log_has_batch = true;
    if (strstr(message, "fused 100x100x1 ran on") && strstr(message, "one of 3 calls fused"))
        log_has_pass = true;
}

static bool file_contains(const char *path, const char *text) {
    char *line = NULL;
    size_t capacity = 0;
    bool is_found = false;
    FILE *file = fopen(path, "r");
    while (file && !is_found && getline(&line, &capacity, file) > 0) is_found = strstr(line, text);
    free(line);
    if (file) fclose(file);
    return is_found;
}

static void the_log_and_the_trace_tell_of_fusion(void **state) {
    (void)state;
    char *folder = make_folder(), path[512];
    snprintf(path, sizeof path, "%s/trace.json", folder);
    berth_config *config = make_config("%s LOG=debug", one_place());
    assert_ok(berth_config_set(config, "TRACE", path));
    assert_ok(berth_config_set_logger(config, note_line, NULL));
    berth_runtime *runtime = runtime_from(config);
    berth_matrix *x = constant_matrix(runtime, SIDE, SIDE, 1);
    gathering batch = {.runtime = runtime};
    do {
        begin_batch(&batch);
        for (int i = 0; i < 3; i++) assert_ok(berth_binary_scalar(x, x, BERTH_ADD, 1, BERTH_AUTO));
    } while (!end_batch(&batch));
    assert_int_equal(fused_in(&batch), 2);
    tear_down(runtime, x);
    assert_true(log_has_batch && log_has_pass);
    assert_true(file_contains(path, "\"name\":\"fused\""));
    assert_true(file_contains(path, "\"fused\":2"));
    assert_true(file_contains(path, "one of 3 calls fused into one pass"));
    remove_folder(folder);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(calls_that_flags_send_to_different_places_are_not_fused),
        cmocka_unit_test(calls_that_the_budget_sends_to_different_places_are_not_fused),
        cmocka_unit_test(calls_that_are_sent_to_one_place_are_fused_there_and_say_so),
        cmocka_unit_test(the_budget_judges_each_call_of_a_pass_by_itself),
        cmocka_unit_test(the_log_and_the_trace_tell_of_fusion),
    };
    return run_on_backend(tests);
}
