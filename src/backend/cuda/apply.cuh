/* Applying a map to several elements.
 *
 * Some of CUDA's functions branch on whether their arguments are special. That keeps the compiler
 * from sharing constants and reciprocals between elements, and can double their cost. So the
 * elements are tested together, and if all are ordinary they take a straight way to the same bits.
 */
#pragma once

#include "backend/cuda/formulas.cuh"

template <int MAP, typename T>
constexpr bool HAS_STRAIGHT_WAY =
    !IS_INTEGER<T> &&
    (MAP == MAP_DIV ||
     (sizeof(T) == sizeof(double) ? MAP == MAP_EXP || MAP == MAP_LOG : MAP == MAP_SQRT));

/* A double's upper half, read as a float, is ordered as the double is, and is quicker to compare.
 */
__device__ __forceinline__ float rough_size(double x) {
    return fabsf(__int_as_float(__double2hiint(x)));
}

__device__ __forceinline__ float rough_size(float x) { return fabsf(x); }

/* From 2^-60 to 2^60 for a float, and about 2^-480 to 2^480 for a double. No step of a division or
 * a root then leaves the normal range. */
__device__ __forceinline__ bool is_moderate(float size) {
    return (size >= 0x1p-60F) & (size < 0x1p60F);
}

/* The tests for exp and log are those that CUDA makes, so that the compiler can drop its own. */
template <int MAP, typename T>
__device__ __forceinline__ bool is_ordinary(T a, T b) {
    constexpr int LEAST_SPECIAL_EXP = 0x4086232b, LEAST_NORMAL_TOP = 0x00100000;
    constexpr int INFINITE_TOP = 0x7ff00000;
    if (MAP == MAP_EXP) return rough_size(a) < __int_as_float(LEAST_SPECIAL_EXP);
    if (MAP == MAP_LOG) {
        return (__double2hiint(a) >= LEAST_NORMAL_TOP) & (__double2hiint(a) < INFINITE_TOP);
    }
    if (MAP == MAP_SQRT) return is_moderate(float(a));
    return is_moderate(rough_size(a)) & is_moderate(rough_size(b));
}

/* Newton's method, from the hardware's estimate. */
__device__ __forceinline__ float moderate_inverse(float b) {
    float inverse;
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(b));
    return fmaf(inverse, fmaf(-b, inverse, 1), inverse);
}

__device__ __forceinline__ double moderate_inverse(double b) {
    double inverse;
    asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(inverse) : "d"(b));
    /* The odd last bit tips the one tie, where b's significand is all ones, the right way. */
    inverse = __hiloint2double(__double2hiint(inverse), 1);
    double error = fma(-b, inverse, 1.0);
    inverse = fma(inverse, fma(error, error, error), inverse);
    return fma(inverse, fma(-b, inverse, 1.0), inverse);
}

/* A quotient or a root is corrected by its exact remainder, which rounds it right, as Markstein
 * showed. */
template <int MAP, typename T>
__device__ __forceinline__ T straight_formula(T a, T b) {
    if constexpr (MAP == MAP_DIV) {
        T inverse = moderate_inverse(b), quotient = a * inverse;
        return fma(inverse, fma(-b, quotient, a), quotient);
    } else if constexpr (MAP == MAP_SQRT) {
        float inverse;
        asm("rsqrt.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(a));
        float root = a * inverse;
        return fmaf(inverse * 0.5F, fmaf(-root, root, a), root);
    } else {
        bool is_so = is_ordinary<MAP>(a, b);
        __builtin_assume(is_so);
        return formula<MAP>(a, b, T());
    }
}

/* An operand of `apply` is an array, or one value for all. */
template <typename T>
__device__ __forceinline__ T element(const T *array, int index) {
    return array[index];
}
__device__ __forceinline__ double element(double value, int) { return value; }
__device__ __forceinline__ float element(float value, int) { return value; }
__device__ __forceinline__ int64_t element(int64_t value, int) { return value; }

/* Sets the N elements of `out`, which may be a or b. */
template <int MAP, int N, typename T, typename A, typename B>
__device__ __forceinline__ void apply(T *out, A a, B b, T scalar) {
    if constexpr (HAS_STRAIGHT_WAY<MAP, T>) {
        bool all_ordinary = true;
#pragma unroll
        for (int k = 0; k < N; k++) all_ordinary &= is_ordinary<MAP>(element(a, k), element(b, k));
        if (all_ordinary) {
#pragma unroll
            for (int k = 0; k < N; k++)
                out[k] = straight_formula<MAP>(element(a, k), element(b, k));
            return;
        }
    }
#pragma unroll
    for (int k = 0; k < N; k++) out[k] = formula<MAP>(element(a, k), element(b, k), scalar);
}
