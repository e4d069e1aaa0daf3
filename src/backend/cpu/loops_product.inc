/* Products with the exponent carried apart, so that only a result can overflow or underflow. */

typedef uint64_t vector_bits __attribute__((vector_size(sizeof(vector))));

/* Each lane is value 2^exponent, and the exponent is in two's complement. */
typedef struct products {
    vector value;
    vector_bits exponent;
} products;

/* Adding this to a whole number leaves it, in two's complement, in the low bits of the sum. */
#define WHOLE_NUMBER_SHIFTER 0x1.8p52

ALWAYS_INLINE vector exponents_of(products p) {
    return (vector)(p.exponent + (vector_bits)splat(WHOLE_NUMBER_SHIFTER)) - WHOLE_NUMBER_SHIFTER;
}

/* The same products, with each value multiplied by its scale. */
ALWAYS_INLINE products scaled(vector value, vector_bits exponent) {
    vector_bits scale = (~(vector_bits)value & SCALE_MASK) | SCALE_FLOOR;
    return (products){value * (vector)scale, exponent + EXPONENT_BIAS - (scale >> FRACTION_BITS)};
}

/* The product of `count` vectors, which is a constant up to PRODUCT_BATCH. It cannot be trusted
 * if it leaves `doubts` with any bit of IMMODERATE_MASK. */
ALWAYS_INLINE products quick_product(const vector *x, int count, vector_bits *doubts) {
    vector value = splat(1);
    UNROLLED for (int j = 0; j < count; j += 2) {
        vector pair = j + 1 < count ? x[j] * x[j + 1] : x[j];
        *doubts |= (vector_bits)pair - LEAST_MODERATE;
        value *= pair;
    }
    return (products){value, {0}};
}

ALWAYS_INLINE bool in_doubt(vector_bits doubts) {
    vector_bits mask = (vector_bits){0} + IMMODERATE_MASK;
#if defined(__AVX2__)
    return !_mm256_testz_si256((__m256i)doubts, (__m256i)mask);
#else
    return (doubts[0] | doubts[1]) & mask[0];
#endif
}

/* The same product, for any factors, in three times the instructions. */
ALWAYS_INLINE products careful_product(const vector *x, int count) {
    products all = {splat(1), {0}};
    UNROLLED for (int j = 0; j < count; j++) {
        products factor = scaled(x[j], all.exponent);
        all = (products){all.value * factor.value, factor.exponent};
    }
    return all;
}

/* Multiplies CHAINS streams of `part` elements: quickly, or carefully if `doubts` is NULL. It
 * prefetches from `ahead` on, unless that is NULL. */
ALWAYS_INLINE products multiply_streams(berth_dtype dtype, const void *run, int64_t part,
                                        const char *ahead, vector_bits *doubts) {
    const int64_t each = PRODUCT_BATCH / CHAINS, bytes = CHAINS * dtype_bytes(dtype);
    products all = {splat(1), {0}};
    for (int64_t i = 0; i < part; i += each * WIDTH) {
        if (ahead) prefetch(ahead + i * bytes, each * WIDTH * bytes);
        vector x[PRODUCT_BATCH];
        UNROLLED for (int j = 0; j < PRODUCT_BATCH; j++) {
            x[j] = load(run, dtype, j / each * part + i + j % each * WIDTH);
        }
        products batch =
            doubts ? quick_product(x, PRODUCT_BATCH, doubts) : careful_product(x, PRODUCT_BATCH);
        all = scaled(all.value * batch.value, all.exponent + batch.exponent);
    }
    return all;
}

/* A run is short enough to be in the cache still, if it must be read again. */
ALWAYS_INLINE tally multiply_run(berth_dtype dtype, const void *run, int64_t count,
                                 const char *ahead) {
    const int64_t step = (int64_t)PRODUCT_BATCH * WIDTH, part = count / step * (step / CHAINS);
    vector_bits doubts = {0};
    products all = multiply_streams(dtype, run, part, ahead, &doubts);
    if (in_doubt(doubts)) all = multiply_streams(dtype, run, part, NULL, NULL);
    int64_t i = CHAINS * part;
    for (; i + WIDTH <= count; i += WIDTH) {
        products factor = scaled(load(run, dtype, i), all.exponent);
        all = (products){all.value * factor.value, factor.exponent};
    }
    all = scaled(all.value, all.exponent);
    double value = merge_lanes(TALLY_PRODUCT, all.value);
    double exponent = merge_lanes(TALLY_SUM, exponents_of(all));
    for (; i < count; i++) {
        tally factor = product_tally(element_get(run, dtype, i), exponent);
        value *= factor.value;
        exponent = factor.exponent;
    }
    return product_tally(value, exponent);
}

/* Has bits of IMMODERATE_MASK set unless the size of x is from 2^-255 to 2^257. */
ALWAYS_INLINE vector_bits strays(vector x) {
    return ((vector_bits)x - (vector_bits)splat(0x1p-255)) & UINT64_C(0x600) << FRACTION_BITS;
}

/* Multiplies `count` vectors into the tallies of WIDTH rows, or starts them. The exponents are left
 * alone until a value strays, since a few vectors are too few to pay for a scale each time. */
ALWAYS_INLINE void multiply_lanes(double *values, bool starts, const vector *x, int count) {
    double *exponents = values + STRIP_ROWS;
    vector_bits doubts = {0};
    vector before = starts ? splat(1) : load(values, BERTH_F64, 0);
    vector value = before * quick_product(x, count, &doubts).value;
    if (starts) store(exponents, splat(0));
    if (__builtin_expect(in_doubt(doubts | strays(value)), 0)) {
        products all = careful_product(x, count);
        all = scaled(before * all.value, all.exponent);
        store(exponents, load(exponents, BERTH_F64, 0) + exponents_of(all));
        value = all.value;
    }
    store(values, value);
}

ALWAYS_INLINE bool any_exponent(const double *tallies, int64_t count) {
    uint64_t bits = 0;
#pragma omp simd reduction(| : bits)
    for (int64_t i = 0; i < count; i++) bits |= (double_bits){tallies[i + STRIP_ROWS]}.bits;
    return bits != 0;
}

/* As ldexp, but a loop of it can be vectorized. If the first multiplication rounds, the
 * second gives 0 or infinity, so no result is rounded twice. */
ALWAYS_INLINE double product_result(double value, double exponent) {
    const double most = LARGEST_PRODUCT_EXPONENT, size = fabs(exponent);
    exponent = copysign(size < most ? size : most, exponent);
    uint64_t both = (double_bits){exponent + (WHOLE_NUMBER_SHIFTER + 2 * EXPONENT_BIAS)}.bits;
    double_bits half = {.bits = both / 2 << FRACTION_BITS};
    double_bits other_half = {.bits = (both - both / 2) << FRACTION_BITS};
    return value * half.value * other_half.value;
}
