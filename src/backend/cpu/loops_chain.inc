/* A panel times a vector, either way round, for elements of type REAL. Both loops take a few lines
 * at a time. */

/* Lane i is the sum of the lanes of x[i], for four of them. */
ALWAYS_INLINE void TYPED(store_four_sums)(REAL *out, const REALS *x) {
#if defined(__AVX2__)
    if (IS_FLOAT) {
        __m256 sums = _mm256_hadd_ps(_mm256_hadd_ps((__m256)x[0], (__m256)x[1]),
                                     _mm256_hadd_ps((__m256)x[2], (__m256)x[3]));
        _mm_storeu_ps((void *)out, _mm256_castps256_ps128(sums) + _mm256_extractf128_ps(sums, 1));
        return;
    }
    __m256d low = _mm256_hadd_pd((__m256d)x[0], (__m256d)x[1]);
    __m256d high = _mm256_hadd_pd((__m256d)x[2], (__m256d)x[3]);
    _mm256_storeu_pd((void *)out,
                     _mm256_permute2f128_pd(low, high, 0x21) + _mm256_blend_pd(low, high, 0xc));
#else
    UNROLLED for (int k = 0; k < 4; k++) {
        out[k] = x[k][0];
        UNROLLED for (int i = 1; i < LANES; i++) out[k] += x[k][i];
    }
#endif
}

/* Goes with reading one vector of each line of a group. */
ALWAYS_INLINE void TYPED(prefetch_lines)(panel_lines *p, int count) {
    if (count < PANEL_GROUP || !p->ahead) return;
    prefetch(p->ahead, 1);
    prefetch(p->ahead + p->gap_bytes, 1);
    p->ahead += PANEL_GROUP * sizeof(vector) / 4;
}

/* `count` is a constant, here and in add_lines, so that the sums stay in registers. */
ALWAYS_INLINE void TYPED(dot_lines)(REAL *out, panel_lines *p, int64_t first, int count,
                                    const REAL *x) {
    const REAL *lines = (const REAL *)p->data + first * p->stride;
    REALS sums[PANEL_GROUP] = {0};
    int64_t i = 0;
    for (; i + LANES <= p->length; i += LANES) {
        TYPED(prefetch_lines)(p, count);
        REALS factor = *(const REALS *)(x + i);
        UNROLLED for (int k = 0; k < count; k++) {
            const REAL *at = lines + k * p->stride + i;
            sums[k] = TYPED(multiply_add)(*(const REALS *)at, factor, sums[k]);
        }
    }
    if (i < p->length) {
        TYPED(prefetch_lines)(p, count);
        REALS factor = TYPED(load_some)(x + i, p->length - i, 0);
        UNROLLED for (int k = 0; k < count; k++) {
            REALS some = TYPED(load_some)(lines + k * p->stride + i, p->length - i, 0);
            sums[k] = TYPED(multiply_add)(some, factor, sums[k]);
        }
    }
    UNROLLED for (int k = 0; k < count; k += 4) TYPED(store_four_sums)(out + first + k, sums + k);
}

static void TYPED(dots)(void *out, const panel_lines *shared, const void *x) {
    panel_lines p = *shared;
    int64_t k = 0;
    for (; k + PANEL_GROUP <= p.count; k += PANEL_GROUP)
        TYPED(dot_lines)(out, &p, k, PANEL_GROUP, x);
    for (; k + 2 <= p.count; k += 2) TYPED(dot_lines)(out, &p, k, 2, x);
    if (k < p.count) TYPED(dot_lines)(out, &p, k, 1, x);
}

ALWAYS_INLINE void TYPED(add_vectors)(REAL *out, const REAL *lines, int64_t stride, int count,
                                      const REALS *weights, int64_t lanes) {
    REALS sum = {0};
    UNROLLED for (int k = 0; k < count; k++) {
        const REAL *at = lines + k * stride;
        REALS x = lanes == LANES ? *(const REALS *)at : TYPED(load_some)(at, lanes, 0);
        sum = TYPED(multiply_add)(x, weights[k], sum);
    }
    *(REALS *)out += sum;
}

ALWAYS_INLINE void TYPED(add_lines)(REAL *out, panel_lines *p, int64_t first, int count,
                                    const REAL *x) {
    const REAL *lines = (const REAL *)p->data + first * p->stride;
    REALS weights[PANEL_GROUP];
    UNROLLED for (int k = 0; k < count; k++) weights[k] = TYPED(splat)(x[first + k]);
    int64_t i = 0;
    for (; i + LANES <= p->length; i += LANES) {
        TYPED(prefetch_lines)(p, count);
        TYPED(add_vectors)(out + i, lines + i, p->stride, count, weights, LANES);
    }
    if (i < p->length) {
        TYPED(prefetch_lines)(p, count);
        TYPED(add_vectors)(out + i, lines + i, p->stride, count, weights, p->length - i);
    }
}

static void TYPED(combination)(void *out, const panel_lines *shared, const void *x) {
    panel_lines p = *shared;
    memset(out, 0, (size_t)(p.length + LANES) * sizeof(REAL));
    int64_t k = 0;
    for (; k + PANEL_GROUP <= p.count; k += PANEL_GROUP)
        TYPED(add_lines)(out, &p, k, PANEL_GROUP, x);
    for (; k + 2 <= p.count; k += 2) TYPED(add_lines)(out, &p, k, 2, x);
    if (k < p.count) TYPED(add_lines)(out, &p, k, 1, x);
}

static void TYPED(accumulate)(double *sums, const void *terms, int64_t count) {
#pragma omp simd
    for (int64_t i = 0; i < count; i++) sums[i] += ((const REAL *)terms)[i];
}
