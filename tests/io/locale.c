/* Files under a locale whose decimal mark is a comma. */
#include <locale.h>
#include <stdlib.h>
#include <unistd.h>

#include "files.h"

/* Few machines have such a locale installed, so the test compiles a minimal one if it must. */
static bool enter_comma_locale(void) {
    if (setlocale(LC_NUMERIC, "de_DE.UTF-8")) return true;
    put_text("definition",
             "LC_NUMERIC\ndecimal_point \",\"\nthousands_sep \".\"\ngrouping 3\nEND LC_NUMERIC\n");
    /* It exits with 1 over the categories left out, so only setlocale can tell. */
    if (system("localedef -c -i ./definition ./comma >/dev/null 2>&1") < 0) return false;
    char folder[4096];
    if (!getcwd(folder, sizeof folder) || setenv("LOCPATH", folder, 1) != 0) return false;
    return setlocale(LC_NUMERIC, "comma") != NULL;
}

static void a_decimal_comma_locale_changes_nothing_and_is_kept(void **state) {
    (void)state;
    if (!enter_comma_locale()) skip();
    assert_string_equal(localeconv()->decimal_point, ",");

    io_matrix matrix = must_read(put_text("in.csv", "0.5,0.30000000000000004\n"));
    expect_values(&matrix, 1, 2, (double[]){0.5, 0.30000000000000004});
    io_error error;
    assert_true(io_write("out", &matrix, &error));
    expect_contents("out", "0.5 0.30000000000000004\n");
    io_matrix_free(&matrix);

    assert_string_equal(localeconv()->decimal_point, ",");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_decimal_comma_locale_changes_nothing_and_is_kept),
    };
    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
