/* Fuzzes the option parser. The input is NAME=VALUE, or one byte that picks a real option and then
 * its value. A refused value must change nothing, and an accepted one must be accepted again in the
 * form in which it is shown. */
#include <berth/config.h>
#include <stdbool.h>
#include <string.h>

#include "harness.h"

enum { VALUE_BYTES = 8192 };

static const char *pick_option(uint8_t choice) {
    int count = 1;
    while (berth_option_name(count)) count++;
    return berth_option_name(choice % count);
}

static void check_setting(berth_config *config, const char *name, const char *value) {
    char before[VALUE_BYTES] = "";
    char after[VALUE_BYTES] = "";
    bool known = berth_config_get(config, name, before, sizeof before) == BERTH_OK;
    berth_status status = berth_config_set(config, name, value);
    if (status != BERTH_OK) REQUIRE(status == BERTH_ERR_CONFIG && *berth_last_error());
    if (!known) {
        REQUIRE(status != BERTH_OK);
        return;
    }
    if (berth_config_get(config, name, after, sizeof after) != BERTH_OK) {
        REQUIRE(strlen(value) >= sizeof after);
    } else if (status == BERTH_OK) {
        REQUIRE(berth_config_set(config, name, after) == BERTH_OK);
    } else {
        REQUIRE(strcmp(before, after) == 0);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size == 0 || data[0] == '\0') return 0;
    char *input = strndup((const char *)data, size);
    berth_config *config = NULL;
    REQUIRE(input && berth_config_create(&config) == BERTH_OK);

    check_setting(config, pick_option(data[0]), input + 1);
    char *equals = strchr(input, '=');
    if (equals) {
        *equals = '\0';
        check_setting(config, input, equals + 1);
    }
    berth_config_destroy(config);
    free(input);
    return 0;
}
