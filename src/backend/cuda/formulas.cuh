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

/* So are these. */
template <int MAP, typename T>
__device__ __noinline__ T long_function(T a) {
    /* clang-format off */
    switch (MAP) {
    case MAP_LOG1P: return log1p(a);
    case MAP_EXPM1: return expm1(a);
    case MAP_SIN:   return sin(a);
    case MAP_COS:   return cos(a);
    case MAP_TANH:  return tanh(a);
    case MAP_ERF:   return erf(a);
    default:        return lgamma(a);
    }
    /* clang-format on */
}

template <typename T>
constexpr bool IS_INTEGER = T(0.5) == T(0);

template <typename T>
__device__ __noinline__ T modulo(T a, T b) {
    if constexpr (IS_INTEGER<T>) {
        return integer_modulo(a, b);
    } else {
        T rest = fmod(a, b);
        return rest == 0 ? copysign(rest, b) : (rest < 0) != (b < 0) ? rest + b : rest;
    }
}

__device__ __forceinline__ double merge_bits(double a, double b) {
    return __longlong_as_double(__double_as_longlong(a) | __double_as_longlong(b));
}

__device__ __forceinline__ float merge_bits(float a, float b) {
    return __int_as_float(__float_as_int(a) | __float_as_int(b));
}

template <int MAP>
__device__ __forceinline__ int64_t formula(int64_t a, int64_t b, int64_t) {
    return MAP == MAP_MOD ? modulo(a, b) : integer_formula(MAP, a, b);
}

template <int MAP, typename T>
__device__ __forceinline__ T formula(T a, T b, T scalar) {
#ifdef __CUDACC_RTC__ /* a compiled kernel has only the maps that it needs, and so has room */
    if constexpr (MAP == MAP_LOG1P) return log1p(a);
    if constexpr (MAP == MAP_EXPM1) return expm1(a);
#endif
    if constexpr (MAP >= MAP_LOG1P && MAP <= MAP_LGAMMA) return long_function<MAP>(a);
    /* clang-format off */
    switch (MAP) {
    case MAP_COPY:       return a;
    case MAP_ABS:        return fabs(a);
    case MAP_SQRT:       return sqrt(a);
    case MAP_EXP:        return exp(a);
    case MAP_LOG:        return log(a);
    case MAP_NEG:        return -a;
    case MAP_SIGN:       return a != a ? a : T(a > 0) - T(a < 0);
    case MAP_FLOOR:      return floor(a);
    case MAP_CEIL:       return ceil(a);
    case MAP_ROUND:      return rint(a);
    case MAP_IS_NAN:     return T(a != a);
    case MAP_IS_FINITE:  return T(fabs(a) < INFINITY);
    case MAP_NOT:        return T(a == 0);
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
    case MAP_MOD:        return modulo(a, b);
    case MAP_AND:        return T(a != 0 && b != 0);
    case MAP_OR:         return T(a != 0 || b != 0);
    case MAP_ADD_SCALED: return a + scalar * b;
    case MAP_IF:         return a != 0 ? b : 0;
    case MAP_UNLESS:     return a == 0 ? b : 0;
    case MAP_MERGE:      return merge_bits(a, b);
    default:             return NAN;
    }
    /* clang-format on */
}
