/* The interpreter, which lets no call wait for a compiler. It runs each step on a whole batch
 * before it looks at the next, and the last step's value stays in registers. */
#pragma once

#include "backend/cuda/sweep.cuh"
#include "backend/kernels.h"

/* The instructions of an expression. The blocks are left for the caller to set. */
void translate(const expression &formula, program *out);

template <typename T, int N>
__device__ __forceinline__ void repeat(batch<T, N> &all, T value) {
#pragma unroll
    for (int k = 0; k < N; k++) all.at[k] = value;
}

/* If `first_input` is not NULL, it stands for block 0. */
template <typename T, int N>
__device__ __forceinline__ void interpret(const program &code, const cursor &at, batch<T, N> &value,
                                          const T *first_input = nullptr) {
    batch<T, N> slots[MAX_LIVE_STEPS];
#pragma unroll 1
    for (int index = 0; index < code.length; index++) {
        const instruction &step = code.steps[index];
        T scalar = T(step.scalar);
        auto fetch = [&](batch<T, N> &to, int source) {
            if (source == FROM_SCALAR) {
                repeat(to, scalar);
            } else if (source >= FIRST_SLOT) {
                to = slots[source - FIRST_SLOT];
            } else if (first_input && source == 0) {
                repeat(to, *first_input);
            } else if (N > 1 && code.blocks[source].walk_step == 0) {
                repeat(to, *first_element<T>(code.blocks[source], at));
            } else {
                load(to, code.blocks[source], at);
            }
        };
        batch<T, N> other;
        if (step.b == FROM_LAST_STEP) {
            other = value;
        } else if (step.b != NOWHERE) {
            fetch(other, step.b);
        }
        if (step.a != FROM_LAST_STEP) fetch(value, step.a);
        with_formula(step.map, scalar, [&](auto function) {
#pragma unroll
            for (int k = 0; k < N; k++) value.at[k] = function(value.at[k], other.at[k]);
        });
        if (step.store != NOWHERE) store(code.blocks[step.store], at, value);
        if (step.slot != NOWHERE) slots[step.slot - FIRST_SLOT] = value;
    }
}
