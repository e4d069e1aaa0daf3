/* The parts of the health test. Each prints a line for each thing it tries. */
#pragma once

#include "cli/machine.h"
#include "cli/operations.h"
#include "cli/report.h"

typedef struct checkup {
    berth_runtime *runtime;
    const machine *host;
    int passed, failed;
    phrase problem; /* the first fault since the last verdict; empty if there is none */
} checkup;

/* Notes berth's error unless `status` is BERTH_OK, and returns whether it is. */
bool check_call(checkup *test, berth_status status);

/* Prints and counts the outcome for `subject`: what was noted, or else "ok" and the detail. */
void check_verdict(checkup *test, const char *subject, const char *detail);

/* Patterns to and from one context, and the bandwidth at each size. */
void check_transfers(checkup *test, int context);

/* A pattern from one context to another. */
void check_pair(checkup *test, int from_context, int to_context);

/* Every operation on one context, against the CPU. */
void check_operations(checkup *test, int context);

/* Whether the library takes this variant in this type. */
bool check_accepts(checkup *test, request work);

/* Makes up inputs, as large as lets the operation fit the context whole. */
bool check_make_inputs(checkup *test, request *work, int context);

/* Well-mixed bits that depend on `seed` alone. */
static inline uint64_t check_scramble(uint64_t seed) {
    const uint64_t golden_ratio = UINT64_C(0x9E3779B97F4A7C15);
    uint64_t bits = (seed + 1) * golden_ratio;
    bits = (bits ^ bits >> 32) * golden_ratio;
    return bits ^ bits >> 32;
}
