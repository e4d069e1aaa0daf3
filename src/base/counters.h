/* Counters. Their names and meanings are the table in counters.c. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

typedef enum counter {
    OPS_CPU,
    OPS_GPU,
    OPS_SPLIT,
    OPS_SHARED,
    OPS_FAILED,
    BYTES_TO_DEVICE,
    BYTES_TO_HOST,
    BYTES_BETWEEN_DEVICES,
    EVICTIONS,
    FALLBACKS,
    DEVICES_LOST,
    PEERS_CORRUPT,
    PEAK_DEVICE_BYTES,
    CONTEXTS_STARTED,
    OPS_DROPPED,
    OPS_FUSED,
    KERNELS_COMPILED,
    COUNTER_COUNT
} counter;

typedef struct counters {
    _Atomic uint64_t values[COUNTER_COUNT];
} counters;

static inline void counter_add(counters *all, counter which, uint64_t amount) {
    atomic_fetch_add_explicit(&all->values[which], amount, memory_order_relaxed);
}

/* For a counter that is only ever changed under one lock. */
static inline void counter_step(counters *all, counter which, int amount) {
    atomic_store_explicit(&all->values[which], all->values[which] + (uint64_t)amount,
                          memory_order_relaxed);
}

/* Raises `value` to `least` if it is lower. */
static inline void atomic_raise(_Atomic uint64_t *value, uint64_t least) {
    uint64_t seen = *value;
    while (seen < least && !atomic_compare_exchange_weak(value, &seen, least)) continue;
}
