/* The values that follow from an element's position. */
#pragma once

#include "backend/cuda/formulas.cuh"
#include "backend/philox.h"

/* The numbers that one block of Philox gives. */
template <typename T>
struct alignas(16) draw {
    static constexpr int COUNT = 16 / sizeof(T);
    T at[COUNT];
};

__device__ __forceinline__ void normal_pair(double *out, double tail, double turns) {
    double radius = sqrt(-2 * log(tail)), sine, cosine;
    sincospi(2 * turns, &sine, &cosine);
    out[0] = radius * cosine;
    out[1] = radius * sine;
}

__device__ __forceinline__ void normal_pair(float *out, float tail, float turns) {
    float radius = sqrtf(-2 * logf(tail)), sine, cosine;
    sincospif(2 * turns, &sine, &cosine);
    out[0] = radius * cosine;
    out[1] = radius * sine;
}

template <int MAP, typename T>
__device__ __forceinline__ draw<T> draw_around(uint64_t seed, uint64_t position) {
    philox_block x = philox_at(MAP, sizeof(T) == sizeof(float), seed, position);
    draw<T> made;
    if constexpr (sizeof(T) == sizeof(double) && MAP == MAP_UNIFORM) {
        made = {{uniform_double(x.a, x.b), uniform_double(x.c, x.d)}};
    } else if constexpr (sizeof(T) == sizeof(double)) {
        normal_pair(made.at, tail_double(x.a, x.b), uniform_double(x.c, x.d));
    } else if constexpr (MAP == MAP_UNIFORM) {
        made = {{uniform_float(x.a), uniform_float(x.b), uniform_float(x.c), uniform_float(x.d)}};
    } else {
        normal_pair(made.at, tail_float(x.a), uniform_float(x.b));
        normal_pair(made.at + 2, tail_float(x.c), uniform_float(x.d));
    }
    return made;
}

template <int MAP, typename T>
__device__ __noinline__ T random_at(uint64_t seed, uint64_t position) {
    draw<T> made = draw_around<MAP, T>(seed, position);
    T chosen = made.at[0];
#pragma unroll
    for (int k = 1; k < made.COUNT; k++) chosen = position % made.COUNT == k ? made.at[k] : chosen;
    return chosen;
}

/* Sets N elements, whose positions are `step` apart. */
template <int MAP, int N, typename T>
__device__ __forceinline__ void generate(T *out, const generator_setup &source, uint64_t position,
                                         int64_t step) {
#pragma unroll
    for (int k = 0; k < N; k++, position += step) {
        if constexpr (IS_INTEGER<T>) {
            out[k] = integer_term(&source, position);
        } else if constexpr (MAP == MAP_SEQUENCE) {
            out[k] = T(real_term(&source, position));
        } else {
            out[k] = random_at<MAP, T>(source.seed, position);
        }
    }
}
