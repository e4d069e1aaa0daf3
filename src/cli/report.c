/* Formats quantities and places, and reports failures. */
#include "cli/report.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

void phrase_append(phrase *start, const char *format, ...) {
    size_t length = strlen(start->text);
    va_list values;
    va_start(values, format);
    vsnprintf(start->text + length, sizeof start->text - length, format, values);
    va_end(values);
}

phrase bytes_phrase(uint64_t bytes) {
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    double amount = (double)bytes;
    int unit = 0;
    for (; amount >= 1024; unit++) amount /= 1024;
    phrase result = {""};
    phrase_append(&result, "%.4g %s", amount, units[unit]);
    return result;
}

phrase seconds_phrase(double seconds) {
    phrase result = {""};
    if (seconds <= 0)
        phrase_append(&result, "0");
    else if (seconds < 0.9995e-3) /* the least that rounds up to 1 ms at three digits */
        phrase_append(&result, "%.3g us", seconds * 1e6);
    else if (seconds < 0.9995)
        phrase_append(&result, "%.3g ms", seconds * 1e3);
    else
        phrase_append(&result, "%.2f s", seconds);
    return result;
}

phrase place_phrase(berth_pool *pool, berth_place place, uint64_t contexts) {
    if (place == BERTH_PLACE_CPU) return (phrase){"CPU"};
    phrase result = {""};
    phrase_append(&result, "%sGPU%s", is_simulated(pool) ? "simulated " : "",
                  __builtin_popcountll(contexts) > 1 ? "s" : "");
    for (uint64_t rest = contexts; rest; rest &= rest - 1)
        phrase_append(&result, "%s %d", rest == contexts ? "" : ",", __builtin_ctzll(rest));
    return result;
}

phrase context_phrase(berth_pool *pool, int context) {
    return place_phrase(pool, BERTH_PLACE_GPU, UINT64_C(1) << context);
}

bool is_simulated(berth_pool *pool) {
    berth_pool_info info = {.size = sizeof info};
    return berth_pool_describe(pool, &info) == BERTH_OK && strcmp(info.backend, "sim") == 0;
}

double now_seconds(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

exit_status fail(exit_status status, const char *format, ...) {
    va_list values;
    va_start(values, format);
    fputs("berth: ", stderr);
    vfprintf(stderr, format, values);
    fputc('\n', stderr);
    va_end(values);
    return status;
}

exit_status outcome_of(berth_status status) {
    if (status == BERTH_OK) return EXIT_OK;
    bool is_misuse = status == BERTH_ERR_ARGUMENT || status == BERTH_ERR_CONFIG;
    return fail(is_misuse ? EXIT_USAGE : EXIT_FAILED, "%s", berth_last_error());
}
