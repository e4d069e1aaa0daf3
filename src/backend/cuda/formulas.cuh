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

/* In float64, division, exp and log each branch on whether their arguments are special. That keeps
 * the compiler from sharing constants and reciprocals between elements, and doubles their cost. So
 * several elements are tested at once, and if all are ordinary they take a way with no branch. */
template <int MAP, typename T>
constexpr bool HAS_STRAIGHT_WAY =
    sizeof(T) == sizeof(double) && (MAP == MAP_DIV || MAP == MAP_EXP || MAP == MAP_LOG);

/* A double's upper half, read as a float, is ordered as the double is, and is quicker to compare. */
__device__ __forceinline__ float rough_size(double x) {
    return fabsf(__int_as_float(__double2hiint(x)));
}

/* From about 2^-480 to 2^480, so that no step of a division leaves the normal range. */
__device__ __forceinline__ bool is_moderate(double x) {
    return (rough_size(x) >= 0x1.ep-60F) & (rough_size(x) < 0x1p61F);
}

/* The tests for exp and log are those that CUDA makes, so that the compiler can drop its own. */
template <int MAP>
__device__ __forceinline__ bool is_ordinary(double a, double b) {
    constexpr int LEAST_SPECIAL_EXP = 0x4086232b, LEAST_NORMAL_TOP = 0x00100000;
    constexpr int INFINITE_TOP = 0x7ff00000;
    if (MAP == MAP_EXP) return rough_size(a) < __int_as_float(LEAST_SPECIAL_EXP);
    if (MAP == MAP_LOG) {
        return (__double2hiint(a) >= LEAST_NORMAL_TOP) & (__double2hiint(a) < INFINITE_TOP);
    }
    return is_moderate(a) & is_moderate(b);
}

/* Newton's method takes the hardware's 20 bits of reciprocal to 53, and the remainder then gives the
 * correctly rounded quotient, as Markstein showed. */
__device__ __forceinline__ double moderate_quotient(double a, double b) {
    double inverse;
    asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(inverse) : "d"(b));
    /* The odd last bit tips the one tie, where b's significand is all ones, the right way. */
    inverse = __hiloint2double(__double2hiint(inverse), 1);
    double error = fma(-b, inverse, 1.0);
    inverse = fma(inverse, fma(error, error, error), inverse);
    inverse = fma(inverse, fma(-b, inverse, 1.0), inverse);
    double quotient = a * inverse;
    return fma(inverse, fma(-b, quotient, a), quotient);
}

template <int MAP>
__device__ __forceinline__ double ordinary_formula(double a, double b) {
    if (MAP == MAP_DIV) return moderate_quotient(a, b);
    bool is_so = is_ordinary<MAP>(a, b);
    __builtin_assume(is_so);
    return formula<MAP>(a, b, 0.0);
}

/* An operand of `apply` is an array, or one value for all. */
template <typename T>
__device__ __forceinline__ T element(const T *array, int index) { return array[index]; }
__device__ __forceinline__ double element(double value, int) { return value; }
__device__ __forceinline__ float element(float value, int) { return value; }

/* Sets the N elements of `out`, which may be a or b. */
template <int MAP, int N, typename T, typename A, typename B>
__device__ __forceinline__ void apply(T *out, A a, B b, T scalar) {
    if constexpr (HAS_STRAIGHT_WAY<MAP, T>) {
        bool all_ordinary = true;
#pragma unroll
        for (int k = 0; k < N; k++) all_ordinary &= is_ordinary<MAP>(element(a, k), element(b, k));
        if (all_ordinary) {
#pragma unroll
            for (int k = 0; k < N; k++) out[k] = ordinary_formula<MAP>(element(a, k), element(b, k));
            return;
        }
    }
#pragma unroll
    for (int k = 0; k < N; k++) out[k] = formula<MAP>(element(a, k), element(b, k), scalar);
}
