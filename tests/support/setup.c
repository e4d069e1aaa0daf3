/* Choosing the back end, and making configs and runtimes on it. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support/support.h"

bool backend_is(const char *name) {
    const char *backend = getenv("BERTH_BACKEND");
    return backend && strcmp(backend, name) == 0;
}

/* 0 if the tests can run, else the program's exit status. */
static int probe_gpu(void) {
    berth_pool *pool = NULL;
    berth_pool_info info = {.size = sizeof info};
    int status = 0;
    if (berth_pool_create(NULL, &pool) != BERTH_OK ||
        berth_pool_describe(pool, &info) != BERTH_OK) {
        print_error("%s\n", berth_last_error());
        status = EXIT_FAILURE;
    } else if (berth_pool_context_count(pool) == 0) {
        print_message("skipped: %s\n", info.problem);
        status = EXIT_SKIPPED;
    }
    berth_pool_destroy(pool);
    return status;
}

int run_tests_on_backend(const struct CMUnitTest *tests, size_t count) {
    if (!getenv("BERTH_BACKEND")) setenv("BERTH_BACKEND", "sim", 1);
    int status = backend_is("cuda") ? probe_gpu() : 0;
    if (status != 0) return status;
    int failures = _cmocka_run_group_tests(program_invocation_short_name, tests, count, NULL, NULL);
    return failures == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

__attribute__((format(printf, 1, 0))) static berth_config *config_from(const char *settings,
                                                                       va_list arguments) {
    char text[1024] = "";
    if (settings) {
        assert_in_range(vsnprintf(text, sizeof text, settings, arguments), 0, sizeof text - 1);
    }
    berth_config *config = NULL;
    assert_ok(berth_config_create(&config));
    assert_ok(berth_config_read_environment(config));
    char *rest = NULL;
    for (char *name = strtok_r(text, " ", &rest); name; name = strtok_r(NULL, " ", &rest)) {
        size_t length = strcspn(name, "=");
        assert_int_equal(name[length], '=');
        name[length] = '\0';
        assert_ok(berth_config_set(config, name, name + length + 1));
    }
    return config;
}

berth_config *make_config(const char *settings, ...) {
    va_list arguments;
    va_start(arguments, settings);
    berth_config *config = config_from(settings, arguments);
    va_end(arguments);
    return config;
}

berth_runtime *make_runtime(const char *settings, ...) {
    va_list arguments;
    va_start(arguments, settings);
    berth_config *config = config_from(settings, arguments);
    va_end(arguments);
    berth_runtime *runtime = NULL;
    assert_ok(berth_runtime_create(config, &runtime));
    berth_config_destroy(config);
    return runtime;
}

const char *two_contexts_setting(void) {
    if (backend_is("cuda")) return "DEVICES=0,0";
    return backend_is("sim") ? "SIM_DEVICES=8G,8G" : "";
}

uint64_t read_counter(berth_runtime *runtime, const char *name) {
    uint64_t value = 0;
    assert_ok(berth_runtime_counter(runtime, name, &value));
    return value;
}
