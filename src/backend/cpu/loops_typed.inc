/* The loops that compute in the elements' own type, REAL. TYPED(name) is a name for that type, and
 * LIBRARY_NAME that of a function in glibc's libmvec. */

#define REALS TYPED(reals)
#define LANES ((int)(sizeof(vector) / sizeof(REAL)))
#define LINE ((int)(CACHE_LINE_BYTES / sizeof(REAL)))
#define IS_FLOAT _Generic((REAL)0, float : true, default : false)

typedef REAL REALS __attribute__((vector_size(sizeof(vector)), aligned(sizeof(REAL)), may_alias));

ALWAYS_INLINE REALS TYPED(splat)(REAL value) {
    REALS all = {0};
    UNROLLED for (int i = 0; i < LANES; i++) all[i] = value;
    return all;
}

/* Reads the first `count` lanes, which may be all or none. The others get `filler`. */
ALWAYS_INLINE REALS TYPED(load_some)(const REAL *from, int64_t count, REAL filler) {
    REALS some = TYPED(splat)(filler);
#if defined(STEPS_ONLY)
    int words = (int)min_i64(max_i64(count, 0), LANES) * (16 / LANES);
    return (REALS)_mm512_mask_loadu_epi32((__m512i)some, (__mmask16)((1U << words) - 1), from);
#elif defined(__AVX2__)
    __m256i wanted = _mm256_cmpgt_epi32(_mm256_set1_epi32((int)count * (8 / LANES)),
                                        _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
    return (REALS)(_mm256_maskload_epi32((const int *)from, wanted) | (~wanted & (__m256i)some));
#else
    UNROLLED for (int i = 0; i < LANES; i++) if (i < count) some[i] = from[i];
    return some;
#endif
}

#ifndef STEPS_ONLY
ALWAYS_INLINE REALS TYPED(multiply_add)(REALS a, REALS b, REALS sum) {
#if defined(__AVX2__)
    if (IS_FLOAT) return (REALS)_mm256_fmadd_ps((__m256)a, (__m256)b, (__m256)sum);
    return (REALS)_mm256_fmadd_pd((__m256d)a, (__m256d)b, (__m256d)sum);
#else
    return a * b + sum;
#endif
}

#include "backend/cpu/loops_chain.inc"
#endif
#include "backend/cpu/loops_step.inc"
/* This uses the last. */
#include "backend/cpu/loops_draw.inc"

#undef IS_FLOAT
#undef LINE
#undef LANES
#undef REALS
#undef LIBRARY_NAME
#undef TYPED
#undef REAL
