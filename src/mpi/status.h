/* Failing in libberth's manner, from outside it. */
#pragma once

#include <berth/berth.h>

enum { MESSAGE_CAPACITY = 512 };

/* Sets berth_last_error(), which may itself be one of the arguments, and returns `status`. */
berth_status refuse(berth_status status, const char *format, ...)
    __attribute__((format(printf, 2, 3), cold));

static inline berth_status refuse_host_memory(const char *what) {
    refuse(BERTH_ERR_NO_MEMORY, "out of host memory for %s", what);
    return BERTH_ERR_NO_MEMORY;
}

/* Whether a caller's struct is there, and has its size field set. */
berth_status check_struct(const void *out);

/* Fills as much of a checked struct as it has room for. */
void fill_struct(void *out, const void *value, size_t value_bytes);

/* Returns unless the step succeeds. Where other ranks wait, the step must be a collective one. */
#define REQUIRE(step)                              \
    do {                                           \
        berth_status required = (step);            \
        if (required != BERTH_OK) return required; \
    } while (0)
