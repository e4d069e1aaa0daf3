/* Checked arithmetic on sizes. Sums and products stop at UINT64_MAX, which fits nowhere. */
#pragma once

#include <stdint.h>

#define KIB (UINT64_C(1) << 10)
#define MIB (UINT64_C(1) << 20)
#define GIB (UINT64_C(1) << 30)
#define COUNT_OF(array) ((int)(sizeof(array) / sizeof *(array)))
#define ALWAYS_INLINE static inline __attribute__((always_inline))

enum { DEVICE_ALIGNMENT = 256 };

static inline uint64_t size_add(uint64_t a, uint64_t b) {
    uint64_t sum;
    return __builtin_add_overflow(a, b, &sum) ? UINT64_MAX : sum;
}

static inline uint64_t size_mul(uint64_t a, uint64_t b) {
    uint64_t product;
    return __builtin_mul_overflow(a, b, &product) ? UINT64_MAX : product;
}

/* a - b, or 0 if b is the larger. */
static inline uint64_t size_sub(uint64_t a, uint64_t b) { return a > b ? a - b : 0; }

static inline uint64_t size_round_up(uint64_t size, uint64_t step) {
    return size_add(size, (step - size % step) % step);
}

static inline uint64_t size_aligned(uint64_t size) { return size_round_up(size, DEVICE_ALIGNMENT); }
static inline uint64_t size_min(uint64_t a, uint64_t b) { return a < b ? a : b; }
static inline uint64_t size_max(uint64_t a, uint64_t b) { return a > b ? a : b; }

/* What a device buffer of `bytes` takes from a reservation. Even an empty one has an address. */
static inline uint64_t buffer_footprint(uint64_t bytes) { return size_aligned(size_max(bytes, 1)); }

static inline int64_t min_i64(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t max_i64(int64_t a, int64_t b) { return a > b ? a : b; }
static inline int64_t divide_up(int64_t a, int64_t b) { return a / b + (a % b != 0); }

/* Where one of `count` nearly equal shares of `all` starts. The longer ones come first. */
static inline int64_t share_start(int64_t all, int64_t count, int64_t index) {
    return all / count * index + min_i64(index, all % count);
}
