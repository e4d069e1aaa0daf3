/* Words for people: errors, sizes, times and places. */
#pragma once

#include "cli/command.h"

/* A short text, passed by value so that it can be made inside a printf call. */
typedef struct phrase {
    char text[512];
} phrase;

/* Cuts off what does not fit. */
void phrase_append(phrase *start, const char *format, ...) __attribute__((format(printf, 2, 3)));

phrase bytes_phrase(uint64_t bytes);
phrase seconds_phrase(double seconds);

/* "CPU", "GPU 0" or "simulated GPUs 0, 1". Asks the pool only about a GPU, which has started. */
phrase place_phrase(berth_pool *pool, berth_place place, uint64_t contexts);

/* The same for one context. */
phrase context_phrase(berth_pool *pool, int context);

/* Starts the GPUs. */
bool is_simulated(berth_pool *pool);

/* A monotonic clock. */
double now_seconds(void);

/* Prints one line on standard error, and returns `status`. */
exit_status fail(exit_status status, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* The exit status for what a call into berth has just returned. Prints berth's error, if any. */
exit_status outcome_of(berth_status status);
