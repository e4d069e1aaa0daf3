#include "base/status.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { MAX_STRUCT_BYTES = 4096 }; /* of one that is read; a larger size was never set */

static _Thread_local char last_message[MESSAGE_CAPACITY];

berth_status(fail)(berth_status status, const char *format, ...) {
    char message[MESSAGE_CAPACITY];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    memcpy(last_message, message, strlen(message) + 1);
    return status;
}

void status_save(saved_status *out, berth_status status) {
    out->status = status;
    if (status != BERTH_OK) memcpy(out->message, last_message, sizeof last_message);
}

berth_status status_restore(const saved_status *saved) {
    return saved->status == BERTH_OK ? BERTH_OK : fail(saved->status, "%s", saved->message);
}

berth_status give_struct(void *out, const void *value, size_t value_bytes) {
    if (!out) return fail(BERTH_ERR_ARGUMENT, "the struct to fill is NULL");
    size_t bytes;
    memcpy(&bytes, out, sizeof bytes);
    if (bytes <= sizeof bytes)
        return fail(BERTH_ERR_ARGUMENT, "set the struct's size field to its sizeof first");
    if (bytes > value_bytes) bytes = value_bytes;
    memcpy((char *)out + sizeof bytes, (const char *)value + sizeof bytes, bytes - sizeof bytes);
    return BERTH_OK;
}

berth_status take_struct(void *out, size_t out_bytes, const void *given, size_t first_bytes) {
    size_t bytes;
    memcpy(&bytes, given, sizeof bytes);
    if (bytes < first_bytes || bytes > MAX_STRUCT_BYTES)
        return fail(BERTH_ERR_ARGUMENT, "set the struct's size field to its sizeof first");
    for (size_t at = out_bytes; at < bytes; at++)
        if (((const char *)given)[at])
            return fail(BERTH_ERR_ARGUMENT,
                        "the struct sets a member at byte %zu, which berth " BERTH_VERSION_TEXT
                        " does not have; zero the struct first, or use a later berth",
                        at);
    memset(out, 0, out_bytes);
    memcpy(out, given, bytes < out_bytes ? bytes : out_bytes);
    return BERTH_OK;
}

void clear_message(void) { last_message[0] = '\0'; }

const char *berth_last_error(void) { return last_message; }

berth_status berth_fail(berth_status status, const char *message) {
    return fail(status, "%s", message ? message : berth_status_name(status));
}

const char *berth_version(void) { return BERTH_VERSION_TEXT; }

const char *berth_status_name(berth_status status) {
    static const char *const names[] = {
        [BERTH_OK] = "BERTH_OK",
        [BERTH_ERR_ARGUMENT] = "BERTH_ERR_ARGUMENT",
        [BERTH_ERR_CONFIG] = "BERTH_ERR_CONFIG",
        [BERTH_ERR_NO_DEVICE] = "BERTH_ERR_NO_DEVICE",
        [BERTH_ERR_NO_MEMORY] = "BERTH_ERR_NO_MEMORY",
        [BERTH_ERR_TIMEOUT] = "BERTH_ERR_TIMEOUT",
        [BERTH_ERR_DEADLOCK] = "BERTH_ERR_DEADLOCK",
        [BERTH_ERR_DEVICE] = "BERTH_ERR_DEVICE",
        [BERTH_ERR_BUSY] = "BERTH_ERR_BUSY",
        [BERTH_ERR_SYSTEM] = "BERTH_ERR_SYSTEM",
        [BERTH_ERR_NUMERIC] = "BERTH_ERR_NUMERIC",
        [BERTH_ERR_INTERRUPTED] = "BERTH_ERR_INTERRUPTED",
    };
    return (size_t)status < sizeof names / sizeof *names ? names[status] : "(not a berth_status)";
}
