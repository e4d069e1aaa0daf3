/* Filling in an io_error. Each fail function returns false, for the caller to return. */
#pragma once

#include "io/io.h"

/* Enough of a cell or a name to recognise it by. */
enum { EXCERPT_BYTES = 40 };

typedef struct excerpt {
    char text[2 * (size_t)EXCERPT_BYTES + sizeof "..."];
} excerpt;

/* The start of a user's text, as UTF-8, for a message. */
excerpt excerpt_of(const char *text);

/* "FILE: message", as bad input. `file` may be NULL. */
bool fail_input(io_error *error, const char *file, const char *format, ...)
    __attribute__((format(printf, 3, 4), cold));

/* "FILE: line L, column C: message", as bad input. Columns count values, not characters. */
bool fail_at(io_error *error, const char *file, int64_t line, int64_t column, const char *format,
             ...) __attribute__((format(printf, 5, 6), cold));

/* "FILE: cannot ACTION: " and what errno says, which also tells whose fault it is. */
bool fail_errno(io_error *error, const char *file, const char *action) __attribute__((cold));
