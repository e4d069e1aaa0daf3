/* Why a script stopped, and where. */
#ifndef INTERPRETER_ERROR_H
#define INTERPRETER_ERROR_H

#include <stdbool.h>

struct error {
    int line; /* 0 until a caller that knows it fills it in */
    char message[512];
};

__attribute__((format(printf, 3, 4))) void error_set(struct error *error, int line,
                                                     const char *format, ...);

/* Sets the error and is false, so that a function can end with `return FAIL(...)`. */
#define FAIL(...) (error_set(__VA_ARGS__), false)

#endif
