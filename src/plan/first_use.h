/* The price of doing something on a GPU for the first time: its libraries load a routine when it is
 * first called, and memory is pinned as copies need it. */
#pragma once

#include "backend/routines.h"

/* What has been paid for. */
typedef struct warmth {
    unsigned routines;        /* a bit for each routine_kind of each type */
    uint64_t pinned_bytes[2]; /* for uploads, then downloads */
} warmth;

#define FULLY_WARM ((warmth){~0U, {UINT64_MAX, UINT64_MAX}})

/* All zeros for a GPU on which a first use costs nothing. */
typedef struct first_use_prices {
    double library_seconds; /* for the first routine of each type */
    double routine_seconds;
    double pin_seconds_a_byte;
} first_use_prices;

/* On an H100, with CUDA 13 in the page cache. */
#define CUDA_FIRST_USE ((first_use_prices){45e-3, 8e-3, 0.43e-9})

static inline unsigned routine_bit_of(routine_kind kind, berth_dtype dtype) {
    return kind == ROUTINE_OWN ? 0 : 1U << (kind + (dtype == BERTH_F32 ? ROUTINE_COUNT : 0));
}

void warmth_add_copy(warmth *self, bool to_host, uint64_t bytes);
double first_use_seconds(const first_use_prices *prices, const warmth *before, const warmth *after);
