/* Seeded numbers that are the same on every machine: the SplitMix64 sequence. */
#include "support/support.h"

uint64_t random_bits(generator *random) {
    uint64_t bits = random->state += 0x9e3779b97f4a7c15U;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebU;
    return bits ^ (bits >> 31);
}

int64_t random_below(generator *random, int64_t bound) {
    return (int64_t)(random_bits(random) % (uint64_t)bound);
}

double random_between(generator *random, double low, double high) {
    return low + (high - low) * (double)(random_bits(random) >> 11) * 0x1p-53;
}
