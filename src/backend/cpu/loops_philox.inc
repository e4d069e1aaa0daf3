/* The generator of philox.h, on vectors. Each word has a lane of 64 bits, whose upper half is
 * ignored. Left to itself, the compiler packs the words and unpacks them again in every round. */

typedef uint64_t wide_words __attribute__((vector_size(sizeof(vector)), aligned(8), may_alias));

enum { WIDE_WORDS = sizeof(wide_words) / sizeof(uint64_t) };

typedef struct philox_blocks {
    uint64_t a[DRAW_BATCH], b[DRAW_BATCH], c[DRAW_BATCH], d[DRAW_BATCH];
} philox_blocks;

ALWAYS_INLINE wide_words multiply_words(wide_words words, uint32_t factor) {
#if defined(STEPS_ONLY)
    return (wide_words)_mm512_mul_epu32((__m512i)words, _mm512_set1_epi64(factor));
#elif defined(__AVX2__)
    return (wide_words)_mm256_mul_epu32((__m256i)words, _mm256_set1_epi64x(factor));
#else
    return (words & UINT32_MAX) * factor;
#endif
}

/* `positions` may be read up to the end of a vector. */
static void philox_batch(int map, bool is_float, uint64_t seed, const uint64_t *positions,
                         int count, philox_blocks *out) {
    for (int i = 0; i < count; i += WIDE_WORDS) {
        wide_words a = *(const wide_words *)(positions + i) >> philox_shift(is_float), b = a >> 32;
        wide_words d = {0}, c = d + philox_stream(map, is_float);
        UNROLLED for (uint32_t round = 0; round < PHILOX_ROUNDS; round++) {
            wide_words left = multiply_words(a, PHILOX_LEFT_FACTOR),
                       right = multiply_words(c, PHILOX_RIGHT_FACTOR);
            a = right >> 32 ^ (b ^ philox_low_key(seed, round));
            c = left >> 32 ^ (d ^ philox_high_key(seed, round));
            b = right;
            d = left;
        }
        *(wide_words *)(out->a + i) = a;
        *(wide_words *)(out->b + i) = b;
        *(wide_words *)(out->c + i) = c;
        *(wide_words *)(out->d + i) = d;
    }
}

ALWAYS_INLINE philox_block block_at(const philox_blocks *all, int i) {
    return (philox_block){(uint32_t)all->a[i], (uint32_t)all->b[i], (uint32_t)all->c[i],
                          (uint32_t)all->d[i]};
}
