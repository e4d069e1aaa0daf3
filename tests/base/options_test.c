/* Options: how values are read, from calls and from the environment, and what a bad one says. */
#include <limits.h>
#include <locale.h>

#include "runtime/harness/harness.h"

static const char *value_of(const berth_config *config, const char *name) {
    static char value[256];
    assert_ok(berth_config_get(config, name, value, sizeof value));
    return value;
}

static berth_config *default_config(void) {
    berth_config *config = NULL;
    assert_ok(berth_config_create(&config));
    return with_recorded_log(config);
}

/* The budget of one simulated GPU of 1 TiB, with one more option set. */
static uint64_t budget_with(const char *name, const char *value) {
    berth_config *config = make_config("SIM_DEVICES=1024G MEMORY_FRACTION=1");
    assert_ok(berth_config_set(config, name, value));
    berth_pool *pool = pool_from(config);
    uint64_t budget = berth_pool_initial_budget(pool);
    assert_ok(berth_pool_destroy(pool));
    return budget;
}

static void sizes_read_in_powers_of_1024(void **state) {
    (void)state;
    const struct {
        const char *text;
        uint64_t bytes;
    } sizes[] = {{"4096", 4 * KIB},      {"16K", 16 * KIB},    {"512M", 512 * MIB},
                 {"1.5GiB", 1536 * MIB}, {"80G", 80 * GIB},    {"2gb", 2 * GIB},
                 {" 3mib\t", 3 * MIB},   {"0.25T", 256 * GIB}, {"5000000000", 5000000000}};
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        assert_int_equal(budget_with("MEMORY_LIMIT", sizes[i].text), sizes[i].bytes);
}

static void letter_case_and_outer_spaces_do_not_matter(void **state) {
    (void)state;
    assert_int_equal(budget_with("BACKEND", "  SiM "), 1024 * GIB);
    assert_int_equal(budget_with("BACKEND", "\tNONE\n"), 0);
    assert_int_equal(budget_with("MEMORY_FRACTION", " 0.5 "), 512 * GIB);
    assert_int_equal(budget_with("SIM_DEVICES", " 4g,2G "), 2 * GIB);
}

static void an_empty_value_restores_the_default(void **state) {
    (void)state;
    assert_close(budget_with("MEMORY_FRACTION", ""), 0.9L * 1024 * GIB, 256);
    assert_close(budget_with("MEMORY_FRACTION", "  "), 0.9L * 1024 * GIB, 256);
}

static void a_bad_value_names_the_variable_and_changes_nothing(void **state) {
    (void)state;
    const char *bad[][2] = {{"BACKEND", "opencl"},
                            {"POLICY", "budgets"},
                            {"FORCE", "1"},
                            {"LOG", "loud"},
                            {"PEER", "maybe"},
                            {"MEMORY_FRACTION", "0"},
                            {"MEMORY_FRACTION", "1.5"},
                            {"MEMORY_FRACTION", "nan"},
                            {"MEMORY_FRACTION", "0,5"},
                            {"MEMORY_LIMIT", "-1G"},
                            {"MEMORY_LIMIT", "12Q"},
                            {"MEMORY_LIMIT", "G"},
                            {"MEMORY_LIMIT", "1G2"},
                            {"MEMORY_LIMIT", "99999999999T"},
                            {"LANES", "0"},
                            {"LANES", "2.5"},
                            {"THREADS", "-3"},
                            {"WORKERS", "99999999999999999999"},
                            {"MAX_GPUS", "two"},
                            {"MAX_PENDING", "0"},
                            {"DEVICES", "0,,1"},
                            {"DEVICES", "-1"},
                            {"SIM_DEVICES", "8G,big"},
                            {"SIM_FAULTS", "alloc"},
                            {"SIM_FAULTS", "fire:1"},
                            {"SIM_FAULTS", "copy:0"},
                            {"SIM_FAULTS", "copy:1++"}};
    berth_config *config = default_config();
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        char before[256];
        snprintf(before, sizeof before, "%s", value_of(config, bad[i][0]));
        berth_status status = berth_config_set(config, bad[i][0], bad[i][1]);
        if (status == BERTH_OK) fail_msg("%s accepted '%s'", bad[i][0], bad[i][1]);
        assert_error(status, BERTH_ERR_CONFIG, bad[i][0]);
        assert_string_equal(value_of(config, bad[i][0]), before);
    }
    assert_error(berth_config_set(config, "POLICY", "fast"), BERTH_ERR_CONFIG, "budget");
    berth_config_destroy(config);
}

static void a_bad_variable_stops_the_whole_environment_from_applying(void **state) {
    (void)state;
    berth_config *config = default_config();
    berth_runtime *runtime = NULL;
    berth_pool *pool = NULL;
    setenv("BERTH_LANES", "7", 1);
    setenv("BERTH_FORCE", "tpu", 1);
    assert_error(berth_config_read_environment(config), BERTH_ERR_CONFIG, "BERTH_FORCE");
    assert_error(berth_runtime_create(NULL, &runtime), BERTH_ERR_CONFIG, "BERTH_FORCE");
    assert_error(berth_pool_create(NULL, &pool), BERTH_ERR_CONFIG, "BERTH_FORCE");
    assert_string_not_equal(value_of(config, "LANES"), "7");
    setenv("BERTH_FORCE", "", 1);
    assert_ok(berth_config_read_environment(config));
    assert_string_equal(value_of(config, "LANES"), "7");
    unsetenv("BERTH_LANES");
    berth_config_destroy(config);
}

static void a_config_reads_the_environment_only_when_asked(void **state) {
    (void)state;
    setenv("BERTH_LANES", "7", 1);
    berth_config *config = default_config();
    assert_ok(berth_config_set(config, "BACKEND", "sim"));
    berth_pool *pool = pool_from(config);
    assert_int_equal(describe_context(pool, 0).lanes, 4);
    assert_ok(berth_pool_destroy(pool));
    unsetenv("BERTH_LANES");
}

static void an_unknown_name_draws_one_warning_with_the_nearest_real_one(void **state) {
    (void)state;
    berth_config *config = default_config();
    setenv("BERTH_MEMORY_LIMT", "1G", 1);
    assert_ok(berth_config_read_environment(config));
    unsetenv("BERTH_MEMORY_LIMT");
    assert_error(berth_config_set(config, "POLICI", "cost"), BERTH_ERR_CONFIG, "POLICY");
    assert_ok(berth_runtime_destroy(runtime_from(config)));
    assert_int_equal(warnings_with(""), 1);
    assert_int_equal(warnings_with("BERTH_MEMORY_LIMT"), 1);
    assert_int_equal(warnings_with("BERTH_MEMORY_LIMIT"), 1);
}

static void count_message(berth_log_level level, const char *message, void *counts) {
    if (message[0] && !strchr(message, '\n')) ((atomic_int *)counts)[level - BERTH_LOG_WARN]++;
}

/* Counts, by level, the messages of an operation whose first kernel fails. */
static void count_messages(const char *level, atomic_int counts[3]) {
    berth_config *config = make_config("LOG=%s POLICY=budget SIM_FAULTS=kernel:1", level);
    assert_ok(berth_config_set_logger(config, count_message, counts));
    berth_runtime *runtime = runtime_from(config);
    berth_matrix *a = constant_matrix(runtime, 4, 4, 1);
    assert_ok(berth_binary(a, a, BERTH_ADD, a, BERTH_AUTO));
    tear_down(runtime, a);
}

static void the_logger_hears_single_lines_up_to_the_chosen_level(void **state) {
    (void)state;
    atomic_int off[3] = {0}, warn[3] = {0}, debug[3] = {0};
    count_messages("off", off);
    count_messages("warn", warn);
    count_messages("debug", debug);
    assert_int_equal(off[0] + off[1] + off[2], 0);
    assert_true(warn[0] > 0 && warn[1] + warn[2] == 0);
    assert_true(debug[0] > 0 && debug[1] + debug[2] > 0);
}

static void every_option_is_described_and_can_be_read(void **state) {
    (void)state;
    berth_config *config = default_config();
    int count = 0;
    for (const char *name; (name = berth_option_name(count)); count++) {
        assert_non_null(berth_option_default(count));
        assert_true(berth_option_accepts(count)[0] && berth_option_meaning(count)[0]);
        assert_ok(berth_config_set(config, name, value_of(config, name)));
    }
    assert_true(count >= 20);
    assert_null(berth_option_meaning(count));
    assert_null(berth_option_name(-1));
    berth_config_destroy(config);
}

static void a_decimal_comma_locale_changes_no_value(void **state) {
    (void)state;
    char *folder = make_folder(), path[PATH_MAX], output[256];
    snprintf(path, sizeof path, "%s/comma", folder);
    run_program((const char *[]){"localedef", "-i", "de_DE", "-f", "ISO-8859-1", path, NULL},
                output, sizeof output);
    setenv("LOCPATH", folder, 1);
    bool has_comma = setlocale(LC_NUMERIC, "comma") && localeconv()->decimal_point[0] == ',';
    unsetenv("LOCPATH");
    remove_folder(folder);
    if (!has_comma) skip();
    assert_int_equal(budget_with("MEMORY_FRACTION", "0.5"), 512 * GIB);
    assert_int_equal(budget_with("MEMORY_LIMIT", "1.5G"), 1536 * MIB);
    assert_string_equal(localeconv()->decimal_point, ",");
    setlocale(LC_NUMERIC, "C");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sizes_read_in_powers_of_1024),
        cmocka_unit_test(letter_case_and_outer_spaces_do_not_matter),
        cmocka_unit_test(an_empty_value_restores_the_default),
        cmocka_unit_test(a_bad_value_names_the_variable_and_changes_nothing),
        cmocka_unit_test(a_bad_variable_stops_the_whole_environment_from_applying),
        cmocka_unit_test(a_config_reads_the_environment_only_when_asked),
        cmocka_unit_test(an_unknown_name_draws_one_warning_with_the_nearest_real_one),
        cmocka_unit_test(the_logger_hears_single_lines_up_to_the_chosen_level),
        cmocka_unit_test(every_option_is_described_and_can_be_read),
        cmocka_unit_test(a_decimal_comma_locale_changes_no_value),
    };
    return run_on_backend(tests);
}
