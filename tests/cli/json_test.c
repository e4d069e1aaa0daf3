/* The JSON writer's output, byte for byte. LOCPATH names a folder with a locale called "comma". */
#include "cli/json.h"

#include <locale.h>
#include <math.h>

#include "support/support.h"

static char written[256];

static json_writer start(void) {
    FILE *stream = fmemopen(written, sizeof written, "w");
    assert_non_null(stream);
    return json_start(stream);
}

static const char *finish(json_writer *json) {
    assert_int_equal(fclose(json->stream), 0);
    return written;
}

static const char *string_as_json(const char *text) {
    json_writer json = start();
    json_string(&json, NULL, text);
    return finish(&json);
}

static const char *double_as_json(double value) {
    json_writer json = start();
    json_double(&json, NULL, value);
    return finish(&json);
}

static void commas_stand_only_between_items(void **state) {
    (void)state;
    json_writer json = start();
    json_begin_object(&json, NULL);
    json_begin_array(&json, "empty");
    json_end_array(&json);
    json_begin_array(&json, "a\"b");
    json_int(&json, NULL, INT64_MIN);
    json_uint(&json, NULL, UINT64_MAX);
    json_end_array(&json);
    json_bool(&json, "last", true);
    json_end_object(&json);
    assert_string_equal(finish(&json),
                        "{\n"
                        "  \"empty\": [],\n"
                        "  \"a\\\"b\": [\n"
                        "    -9223372036854775808,\n"
                        "    18446744073709551615\n"
                        "  ],\n"
                        "  \"last\": true\n"
                        "}\n");
}

static void strings_are_escaped_and_valid_utf8_is_kept(void **state) {
    (void)state;
    assert_string_equal(string_as_json("\"\\\n\x1f"), "\"\\\"\\\\\\u000a\\u001f\"");
    assert_string_equal(string_as_json("\u00e9\u20ac\U0001F680"), "\"\u00e9\u20ac\U0001F680\"");
    assert_string_equal(string_as_json(NULL), "null");
}

static void each_byte_of_invalid_utf8_is_replaced(void **state) {
    (void)state;
    const char *cut_off = "\xe2\x82", *overlong = "\xc0\xaf", *surrogate = "\xed\xa0\x80";
    const char *beyond_unicode = "\xf4\x90\x80\x80", *latin1 = "\xe9t";
    assert_string_equal(string_as_json(cut_off), "\"\\ufffd\\ufffd\"");
    assert_string_equal(string_as_json(overlong), "\"\\ufffd\\ufffd\"");
    assert_string_equal(string_as_json(surrogate), "\"\\ufffd\\ufffd\\ufffd\"");
    assert_string_equal(string_as_json(beyond_unicode), "\"\\ufffd\\ufffd\\ufffd\\ufffd\"");
    assert_string_equal(string_as_json(latin1), "\"\\ufffdt\"");
}

static void numbers_read_back_exactly_or_are_null(void **state) {
    (void)state;
    assert_string_equal(double_as_json(0.1), "0.1");
    assert_string_equal(double_as_json(0.1 + 0.2), "0.30000000000000004");
    assert_string_equal(double_as_json(-1e300), "-1e+300");
    assert_string_equal(double_as_json(NAN), "null");
    assert_string_equal(double_as_json(-INFINITY), "null");
}

static void a_decimal_comma_locale_changes_nothing(void **state) {
    assert_non_null(setlocale(LC_NUMERIC, "comma"));
    assert_string_equal(localeconv()->decimal_point, ",");
    numbers_read_back_exactly_or_are_null(state);
    assert_non_null(setlocale(LC_NUMERIC, "C"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(commas_stand_only_between_items),
        cmocka_unit_test(strings_are_escaped_and_valid_utf8_is_kept),
        cmocka_unit_test(each_byte_of_invalid_utf8_is_replaced),
        cmocka_unit_test(numbers_read_back_exactly_or_are_null),
        cmocka_unit_test(a_decimal_comma_locale_changes_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
