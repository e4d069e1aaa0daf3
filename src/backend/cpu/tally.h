/* A tally is a reduction part of the way. This is what each kind keeps, and how two are merged. */
#pragma once

#include <math.h>

#include "backend/cpu/routines.h"
#include "backend/exponents.h"

/* The kinds up to TALLY_SHRUNK keep a `value` alone. */
typedef enum tally_kind {
    TALLY_SUM,
    TALLY_SQUARES,
    TALLY_WEIGHTED,
    TALLY_MIN,
    TALLY_MAX,
    TALLY_SHRUNK,  /* the sum of the elements times MEAN_SHRINK */
    TALLY_MEAN,    /* the sum is `value`; only if that is not finite is the shrunk sum kept too */
    TALLY_PRODUCT, /* value 2^exponent, where value is 0, not finite, or from 2^-255 to 2^257 */
    /* The mean is value + rest, since one double would round away the last digits of data that lies
     * far from 0. `spread` sums the squared distances from the mean. */
    TALLY_MOMENTS
} tally_kind;

typedef struct tally {
    double value;
    union {
        double extra, shrunk, exponent, spread;
    };
    double rest;
} tally;

/* How many of a tally's numbers the kind uses. */
ALWAYS_INLINE int tally_doubles(tally_kind kind) {
    return kind == TALLY_MOMENTS ? 3 : kind > TALLY_SHRUNK ? 2 : 1;
}

/* These two read and write the numbers that the kind uses, which lie `step` apart. */
ALWAYS_INLINE tally tally_load(tally_kind kind, const double *from, int64_t step) {
    int count = tally_doubles(kind);
    return (tally){from[0], {count > 1 ? from[step] : 0}, count > 2 ? from[2 * step] : 0};
}

ALWAYS_INLINE void tally_store(tally_kind kind, double *to, int64_t step, tally t) {
    to[0] = t.value;
    if (tally_doubles(kind) > 1) to[step] = t.extra;
    if (tally_doubles(kind) > 2) to[2 * step] = t.rest;
}

typedef union double_bits {
    double value;
    uint64_t bits;
} double_bits;

/* The tally of a product that equals value 2^exponent. */
ALWAYS_INLINE tally product_tally(double value, double exponent) {
    double_bits scale = {.bits = (~(double_bits){value}.bits & SCALE_MASK) | SCALE_FLOOR};
    int scale_exponent = (int)(scale.bits >> FRACTION_BITS) - EXPONENT_BIAS;
    return (tally){value * scale.value, {exponent - scale_exponent}, 0};
}

ALWAYS_INLINE double shrunk_sum(tally t) {
    return fabs(t.value) < INFINITY ? t.value * MEAN_SHRINK : t.shrunk;
}

/* The update of Chan, Golub and LeVeque. Dividing last keeps small whole numbers exact. */
ALWAYS_INLINE tally merge_moments(tally a, double a_count, tally b, double b_count) {
    double gap = (b.value - a.value) + (b.rest - a.rest);
    double shift = gap * b_count / (a_count + b_count);
    double move = a.rest + shift, mean = a.value + move;
    return (tally){mean, {a.spread + (b.spread + gap * shift * a_count)}, move - (mean - a.value)};
}

/* The tally of a's elements and then b's, given their counts. b's is not 0. */
ALWAYS_INLINE tally tally_merge(tally_kind kind, tally a, int64_t a_count, tally b,
                                int64_t b_count) {
    if (a_count == 0) return b;
    switch (kind) {
    case TALLY_MIN:
        return a.value < b.value || isnan(a.value) ? a : b;
    case TALLY_MAX:
        return a.value > b.value || isnan(a.value) ? a : b;
    case TALLY_MEAN:
        return (tally){a.value + b.value, {shrunk_sum(a) + shrunk_sum(b)}, 0};
    case TALLY_PRODUCT:
        return product_tally(a.value * b.value, a.exponent + b.exponent);
    case TALLY_MOMENTS:
        return merge_moments(a, (double)a_count, b, (double)b_count);
    default:
        return (tally){.value = a.value + b.value};
    }
}
