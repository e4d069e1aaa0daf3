/* The arithmetic of each map. The build and the run-time compiler both forbid contraction, so a map
 * has the same bits whatever is around it. */
#pragma once

#include <math.h>

#include "backend/expression.h"

/* Past this, no whole number but 0 and 1 has a finite power. */
constexpr int MAX_WHOLE_EXPONENT = 1024;
constexpr double LEAST_NORMAL = 0x1p-1022;

/* base^count by squaring, or NaN as soon as a step has to round. */
__device__ inline double exact_power(double base, int count) {
    double result = 1;
    for (int bit = 31 - __clz(count); bit >= 0; bit--) {
        double square = result * result, factor = count >> bit & 1 ? base : 1;
        double next = square * factor;
        if (fma(result, result, -square) != 0 || fma(square, factor, -next) != 0) return NAN;
        result = next;
    }
    return result;
}

/* CUDA's pow may be an ulp or two out even where the answer is a small whole number. It is too long
 * to repeat for each element that a thread holds. */
template <typename T>
__device__ __noinline__ T power(T base, T exponent) {
    if (exponent == rint(exponent) && fabs(exponent) <= MAX_WHOLE_EXPONENT) {
        double exact = exact_power(base, int(fabs(exponent)));
        if (fabs(exact) >= LEAST_NORMAL) return T(exponent < 0 ? 1 / exact : exact);
    }
    return pow(base, exponent);
}

template <int MAP, typename T>
__device__ __forceinline__ T formula(T a, T b, T scalar) {
    /* clang-format off */
    switch (MAP) {
    case MAP_COPY:       return a;
    case MAP_ABS:        return fabs(a);
    case MAP_SQRT:       return sqrt(a);
    case MAP_EXP:        return exp(a);
    case MAP_LOG:        return log(a);
    case MAP_ADD:        return a + b;
    case MAP_SUB:        return a - b;
    case MAP_MUL:        return a * b;
    case MAP_DIV:        return a / b;
    case MAP_POW:        return b == 2 ? a * a : power(a, b);
    case MAP_MINIMUM:    return a < b || a != a ? a : b;
    case MAP_MAXIMUM:    return a > b || a != a ? a : b;
    case MAP_LT:         return T(a < b);
    case MAP_LE:         return T(a <= b);
    case MAP_GT:         return T(a > b);
    case MAP_GE:         return T(a >= b);
    case MAP_EQ:         return T(a == b);
    case MAP_NE:         return T(a != b);
    case MAP_ADD_SCALED: return a + scalar * b;
    default:             return NAN;
    }
    /* clang-format on */
}
