/* Messages: one line each, whatever bytes a file or its name holds. */
#include "io/error.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "common/utf8.h"
#include "io/unicode.h"

/* The most of a path that is shown, so that the cause always fits after it. */
enum { PATH_SHOWN_BYTES = 500 };

excerpt excerpt_of(const char *text) {
    size_t length = strnlen(text, EXCERPT_BYTES);
    bool cut = text[length] != '\0';
    while (length > 0 && utf8_is_continuation(text[length])) length--;

    excerpt shown;
    size_t used = utf8_or_latin1(text, length, shown.text);
    snprintf(shown.text + used, sizeof shown.text - used, "%s", cut ? "..." : "");
    return shown;
}

static void compose(io_error *error, const char *file, const char *place, const char *format,
                    va_list arguments) {
    int used = snprintf(error->message, sizeof error->message, "%.*s%s%s", PATH_SHOWN_BYTES,
                        file ? file : "", file ? ": " : "", place);
    vsnprintf(error->message + used, sizeof error->message - (size_t)used, format, arguments);
    for (char *at = error->message; *at; at++) {
        if ((unsigned char)*at < ' ' || *at == '\x7f') *at = '?';
    }
    error->fault = IO_BAD_INPUT;
}

bool fail_input(io_error *error, const char *file, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    compose(error, file, "", format, arguments);
    va_end(arguments);
    return false;
}

bool fail_at(io_error *error, const char *file, int64_t line, int64_t column, const char *format,
             ...) {
    char place[64];
    snprintf(place, sizeof place, "line %" PRId64 ", column %" PRId64 ": ", line, column);
    va_list arguments;
    va_start(arguments, format);
    compose(error, file, place, format, arguments);
    va_end(arguments);
    return false;
}

bool fail_errno(io_error *error, const char *file, const char *action) {
    int code = errno;
    fail_input(error, file, "cannot %s: %s", action, strerror(code));
    bool path_is_wrong = code == ENOENT || code == ENOTDIR || code == EISDIR || code == EACCES ||
                         code == ELOOP || code == ENAMETOOLONG;
    if (!path_is_wrong) error->fault = IO_SYSTEM_FAILED;
    return false;
}
