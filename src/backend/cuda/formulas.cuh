/* The arithmetic of each element-wise map. Maps that need about the same registers form a family,
 * and share a kernel that picks among them once a thread. A family has:
 *   INPUTS                  how many operands it reads
 *   PACKS                   how many packs of each a thread holds at once
 *   apply(map, alpha, each) calls `each` with the map's function of INPUTS elements */
#ifndef BERTH_BACKEND_CUDA_FORMULAS_CUH
#define BERTH_BACKEND_CUDA_FORMULAS_CUH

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

    /* Too long to repeat for each element that a thread holds. */
    template <typename T>
    __device__ __noinline__ static T power(T base, T exponent) {
        return pow(base, exponent);
    }

    template <typename T, typename Each>
    __device__ static void apply(map_kind map, T, Each each) {
        if (map == MAP_DIV) return each([](T a, T b) { return a / b; });
        /* CUDA's pow may be an ulp or two out, and people expect a square to be exact. */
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

#endif
