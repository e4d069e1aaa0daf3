/* The streams of random numbers, which every back end makes from the same words. A word follows
 * from the seed and its position alone, so it does not depend on the place or the cut.
 *
 * The generator is Philox4x32-10, of Salmon, Moraes, Dror and Shaw. A block of four words gives two
 * float64 numbers, or four float32. Neighbouring normal numbers share a radius and an angle, by the
 * method of Box and Muller. Programs rely on all of this staying as it is. */
#pragma once

#include "backend/expression.h"

typedef struct philox_block {
    uint32_t a, b, c, d;
} philox_block;

enum { PHILOX_ROUNDS = 10 };
#define PHILOX_LEFT_FACTOR 0xD2511F53U
#define PHILOX_RIGHT_FACTOR 0xCD9E8D57U

ANYWHERE uint32_t philox_low_key(uint64_t seed, uint32_t round) {
    return (uint32_t)seed + round * 0x9E3779B9U;
}
ANYWHERE uint32_t philox_high_key(uint64_t seed, uint32_t round) {
    return (uint32_t)(seed >> 32) + round * 0xBB67AE85U;
}

/* A counter's first two words are the position, shifted by this. Its third names the stream. */
ANYWHERE int philox_shift(bool is_float) { return is_float ? 2 : 1; }
ANYWHERE uint32_t philox_stream(int map, bool is_float) {
    return (uint32_t)(2 * (map - MAP_UNIFORM) + is_float);
}

/* The block that has the number at `position`, for MAP_UNIFORM or MAP_NORMAL. */
ANYWHERE philox_block philox_at(int map, bool is_float, uint64_t seed, uint64_t position) {
    uint64_t counter = position >> philox_shift(is_float);
    philox_block x = {(uint32_t)counter, (uint32_t)(counter >> 32), philox_stream(map, is_float),
                      0};
    for (uint32_t round = 0; round < PHILOX_ROUNDS; round++) {
        uint64_t left = (uint64_t)x.a * PHILOX_LEFT_FACTOR,
                 right = (uint64_t)x.c * PHILOX_RIGHT_FACTOR;
        philox_block next = {
            (uint32_t)(right >> 32) ^ x.b ^ philox_low_key(seed, round), (uint32_t)right,
            (uint32_t)(left >> 32) ^ x.d ^ philox_high_key(seed, round), (uint32_t)left};
        x = next;
    }
    return x;
}

/* These two lie in [0, 1). */
ANYWHERE double uniform_double(uint32_t high, uint32_t low) {
    return (int)(high >> 5) * 0x1p-27 + (int)(low >> 6) * 0x1p-53;
}
ANYWHERE float uniform_float(uint32_t word) { return (float)(int)(word >> 8) * 0x1p-24F; }

/* A normal number's radius is the root of -2 times the logarithm of one of these, in (0, 1]. */
ANYWHERE double tail_double(uint32_t high, uint32_t low) { return 1 - uniform_double(high, low); }
ANYWHERE float tail_float(uint32_t word) { return ((float)(int)(word >> 1) + 0.5F) * 0x1p-31F; }
