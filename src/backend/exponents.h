/* What every back end needs to carry a reduction, and to keep a product or a mean in range. */
#pragma once

#include <stdint.h>

/* What a reduction carries from one call to the next, for each result. */
enum { FOLD_STATE_DOUBLES = 3 };

enum { FRACTION_BITS = 52, EXPONENT_BIAS = 1023 };

/* The scale of x is the double whose bits are (~bits of x & SCALE_MASK) | SCALE_FLOOR. Inverting
 * the exponent's bits about negates it, and fixing the lowest two keeps it from the codes of 0 and
 * infinity, so a scale is always a normal power of two. x times its scale is therefore exact, and
 * keeps a sign, 0, infinity or NaN. Its size is from 1 to 16, or from 2^-51 if x is subnormal. */
#define SCALE_MASK (UINT64_C(0x7fc) << FRACTION_BITS)
#define SCALE_FLOOR (UINT64_C(2) << FRACTION_BITS)

/* A number is moderate if its size is from 2^-63 to 2^65, that is, if its bits less LEAST_MODERATE
 * have none of IMMODERATE_MASK set. A batch of factors needs no scales if they are multiplied in
 * pairs first and each pair's product is moderate. */
#define LEAST_MODERATE ((uint64_t)(EXPONENT_BIAS - 63) << FRACTION_BITS)
#define IMMODERATE_MASK (UINT64_C(0x780) << FRACTION_BITS)

/* This many factors have a normal product, whether they are scaled or make moderate pairs. */
enum { PRODUCT_BATCH = 16 };

/* Past this exponent a product is 0 or infinite, and half of it is still that of a double. */
enum { LARGEST_PRODUCT_EXPONENT = 2000 };

/* No count of finite elements overflows a sum in which each is multiplied by this. */
#define MEAN_SHRINK 0x1p-64
