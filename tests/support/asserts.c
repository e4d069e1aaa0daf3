/* Assertions that say what berth said, and fail at the caller's line. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "support/support.h"

bool is_close(long double actual, long double expected, long double tolerance) {
    if (isnan(expected)) return isnan(actual);
    if (isinf(expected)) return actual == expected;
    return fabsl(actual - expected) <= tolerance;
}

void check_status(berth_status actual, berth_status expected, const char *text, const char *call,
                  const char *file, int line) {
    const char *message = actual == BERTH_OK ? "" : berth_last_error();
    if (actual == expected && strstr(message, text)) return;
    print_error("%s\n", call);
    print_error("    gave \"%s\"", message);
    print_error(" as %s\n", berth_status_name(actual));
    print_error("    expected \"%s\" as %s\n", text, berth_status_name(expected));
    _fail(file, line);
}

void check_close(long double actual, long double expected, long double tolerance, const char *what,
                 const char *file, int line) {
    if (is_close(actual, expected, tolerance)) return;
    print_error("%s is %.17Lg, not %.17Lg within %.3Lg\n", what, actual, expected, tolerance);
    _fail(file, line);
}

void check_matrix(berth_matrix *matrix, const double *expected, double tolerance, const char *what,
                  const char *file, int line) {
    berth_matrix_info info = describe_matrix(matrix);
    double *actual = read_matrix(matrix);
    int64_t count = info.rows * info.cols;
    int64_t at = 0;
    while (at < count && is_close(actual[at], expected[at], tolerance)) at++;
    if (at < count) {
        print_error("%s(%lld, %lld) is %.17g, not %.17g within %.3g\n", what,
                    (long long)(at / info.cols), (long long)(at % info.cols), actual[at],
                    expected[at], tolerance);
    }
    free(actual);
    if (at < count) _fail(file, line);
}
