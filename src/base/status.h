/* Statuses and the calling thread's message. */
#pragma once

#include <berth/types.h>

enum { MESSAGE_CAPACITY = 512 };

/* Sets the thread's message, which may itself be one of the arguments, and returns `status`. */
berth_status fail(berth_status status, const char *format, ...)
    __attribute__((format(printf, 2, 3), cold));

#ifdef __clang_analyzer__ /* which would otherwise follow failures that succeed */
#define fail(status, ...) (fail(status, __VA_ARGS__), status)
#endif

void clear_message(void);

/* A status with its message, to be given again later or on another thread. Zeros are a success. */
typedef struct saved_status {
    berth_status status;
    char message[MESSAGE_CAPACITY];
} saved_status;

void status_save(saved_status *out, berth_status status);
berth_status status_restore(const saved_status *saved);

/* The failure of a host allocation for `what`. */
static inline berth_status fail_host_memory(const char *what) {
    fail(BERTH_ERR_NO_MEMORY, "out of host memory for %s", what);
    return BERTH_ERR_NO_MEMORY;
}

/* Copies a library struct, which starts with its size, into a caller's, which may be shorter. */
berth_status give_struct(void *out, const void *value, size_t value_bytes);

/* Copies a caller's struct, which starts with its size, into the library's. It may be as short as
 * `first_bytes`, its size in the first release, and the members that it lacks are then 0. It may be
 * longer than the library's if the rest is 0. */
berth_status take_struct(void *out, size_t out_bytes, const void *given, size_t first_bytes);

/* Returns from the calling function unless `call` succeeds. */
#define TRY(call)                                      \
    do {                                               \
        berth_status try_status = (call);              \
        if (try_status != BERTH_OK) return try_status; \
    } while (0)
