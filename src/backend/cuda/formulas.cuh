/* The arithmetic of each element-wise map. Maps that need about the same registers form a family,
 * and share a kernel that picks among them once a thread. A family has:
 *   INPUTS                  how many operands it reads
 *   PACKS                   how many packs of each a thread holds at once
 *   apply(map, alpha, each) calls `each` with the map's function of INPUTS elements */
#pragma once

#include <float.h>
#include <math.h>

#include "backend/kernels.h"

struct copy_family {
    static constexpr int INPUTS = 1, PACKS = 4;

    template <typename T, typename Each>
    __device__ static void apply(map_kind, T, Each each) {
        each([](T a) { return a; });
    }
};

struct function_family {
    static constexpr int INPUTS = 1, PACKS = 2;

    template <typename T, typename Each>
    __device__ static void apply(map_kind map, T, Each each) {
        switch (map) {
        case MAP_ABS:
            return each([](T a) { return fabs(a); });
        case MAP_SQRT:
            return each([](T a) { return sqrt(a); });
        case MAP_EXP:
            return each([](T a) { return exp(a); });
        default:
            return each([](T a) { return log(a); });
        }
    }
};

struct operator_family {
    static constexpr int INPUTS = 2, PACKS = 4;

    template <typename T, typename Each>
    __device__ static void apply(map_kind map, T alpha, Each each) {
        switch (map) {
        case MAP_ADD:
            return each([](T a, T b) { return a + b; });
        case MAP_SUB:
            return each([](T a, T b) { return a - b; });
        case MAP_MUL:
            return each([](T a, T b) { return a * b; });
        case MAP_MINIMUM:
            return each([](T a, T b) { return a < b || a != a ? a : b; });
        case MAP_MAXIMUM:
            return each([](T a, T b) { return a > b || a != a ? a : b; });
        case MAP_LT:
            return each([](T a, T b) { return T(a < b); });
        case MAP_LE:
            return each([](T a, T b) { return T(a <= b); });
        case MAP_GT:
            return each([](T a, T b) { return T(a > b); });
        case MAP_GE:
            return each([](T a, T b) { return T(a >= b); });
        case MAP_EQ:
            return each([](T a, T b) { return T(a == b); });
        case MAP_NE:
            return each([](T a, T b) { return T(a != b); });
        default:
            return each([=](T a, T b) { return a + alpha * b; });
        }
    }
};

struct costly_operator_family {
    static constexpr int INPUTS = 2, PACKS = 2;

    /* Past this, no whole number but 0 and 1 has a finite power. */
    static constexpr int MAX_WHOLE_EXPONENT = 1024;

    /* base^count by squaring, or NaN as soon as a step has to round. */
    __device__ static double exact_power(double base, int count) {
        double result = 1;
        for (int bit = 31 - __clz(count); bit >= 0; bit--) {
            double square = result * result, factor = count >> bit & 1 ? base : 1;
            double next = square * factor;
            if (fma(result, result, -square) != 0 || fma(square, factor, -next) != 0) return NAN;
            result = next;
        }
        return result;
    }

    /* CUDA's pow may be an ulp or two out even where the answer is a small whole number. It is too
     * long to repeat for each element that a thread holds. */
    template <typename T>
    __device__ __noinline__ static T power(T base, T exponent) {
        if (exponent == rint(exponent) && fabs(exponent) <= MAX_WHOLE_EXPONENT) {
            double exact = exact_power(base, int(fabs(exponent)));
            if (fabs(exact) >= DBL_MIN) return T(exponent < 0 ? 1 / exact : exact);
        }
        return pow(base, exponent);
    }

    template <typename T, typename Each>
    __device__ static void apply(map_kind map, T, Each each) {
        if (map == MAP_DIV) return each([](T a, T b) { return a / b; });
        each([](T a, T b) { return b == 2 ? a * a : power(a, b); });
    }
};

struct add_product_family {
    static constexpr int INPUTS = 3, PACKS = 2;

    template <typename T, typename Each>
    __device__ static void apply(map_kind, T alpha, Each each) {
        each([=](T a, T b, T c) { return a + alpha * b * c; });
    }
};
