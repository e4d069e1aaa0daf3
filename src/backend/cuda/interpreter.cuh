/* The interpreter, which lets no call wait for a compiler. It runs each step on a whole batch
 * before it looks at the next, and the last step's value stays in registers. */
#pragma once

#include "backend/cuda/sweep.cuh"
#include "backend/kernels.h"

/* The instructions of an expression. The blocks are left for the caller to set. */
void translate(const expression &formula, program *out);

template <typename T>
__device__ __forceinline__ T *from_element(T *array, int index) {
    return array + index;
}
template <typename T>
__device__ __forceinline__ T from_element(T value, int) {
    return value;
}

/* value = map(value, operand), or the reverse, for a map from FIRST to before END. A half at a time
 * leaves a thread the registers to work on all of that together. */
template <int FIRST, int END, typename T, int N, typename Operand>
__device__ __forceinline__ void dispatch(int map, bool is_reversed, batch<T, N> &value,
                                         Operand operand, T scalar) {
    constexpr int MIDDLE = (FIRST + END) / 2, HALF = (N + 1) / 2;
    if constexpr (END - FIRST > 1) {
        if (map < MIDDLE) return dispatch<FIRST, MIDDLE>(map, is_reversed, value, operand, scalar);
        return dispatch<MIDDLE, END>(map, is_reversed, value, operand, scalar);
    } else if (FIRST >= MAP_ADD && is_reversed) {
#pragma unroll
        for (int k = 0; k < N; k += HALF) {
            apply<FIRST, HALF>(value.at + k, from_element(operand, k), value.at + k, scalar);
        }
    } else {
#pragma unroll
        for (int k = 0; k < N; k += HALF) {
            apply<FIRST, HALF>(value.at + k, value.at + k, from_element(operand, k), scalar);
        }
    }
}

/* If `staged` is not NULL, input i is read from staged[i * stage_step] and not from its block. */
template <typename T, int N>
__device__ __forceinline__ void interpret(const program &code, const cursor &at, batch<T, N> &value,
                                          const T *staged = nullptr, int stage_step = 0) {
    batch<T, N> slots[MAX_LIVE_STEPS];
    auto fetch = [&](batch<T, N> &to, int source) {
        const sweep_block &from = code.blocks[source % MAX_EXPRESSION_BLOCKS];
        bool is_block = source < FIRST_SLOT;
        const T *first = is_block ? first_element<T>(from, at) : slots[source - FIRST_SLOT].at;
        load(to, staged && is_block ? staged + source * stage_step : first,
             is_block ? step_bytes<T>(from, at) : int64_t(sizeof(T)), at.count);
    };
#pragma unroll 1
    for (int index = 0; index < code.length; index++) {
        const instruction step = code.steps[index];
        T scalar = T(step.scalar);
        if (step.first == FROM_SCALAR) {
#pragma unroll
            for (int k = 0; k < N; k++) value.at[k] = scalar;
        } else if (step.first != NOWHERE) {
            fetch(value, step.first);
        }

        bool is_still =
            N > 1 && step.operand < FIRST_SLOT && code.blocks[step.operand].walk_step == 0;
        if (step.map == SQUARE) {
            apply<MAP_MUL, N>(value.at, value.at, value.at, scalar);
        } else if (step.map == MAP_SEQUENCE) {
            generate<MAP_SEQUENCE>(value, code.generators[step.operand], at);
        } else if (step.map == MAP_UNIFORM) {
            generate<MAP_UNIFORM>(value, code.generators[step.operand], at);
        } else if (step.map == MAP_NORMAL) {
            generate<MAP_NORMAL>(value, code.generators[step.operand], at);
        } else if (step.operand == NOWHERE) {
            dispatch<MAP_COPY, MAP_ADD>(step.map, false, value, scalar, scalar);
        } else if (step.operand == FROM_SCALAR || is_still) {
            T operand = is_still ? *first_element<T>(code.blocks[step.operand], at) : scalar;
            dispatch<MAP_ADD, MAP_SEQUENCE>(step.map, step.is_reversed, value, operand, scalar);
        } else {
            batch<T, N> operand;
            fetch(operand, step.operand);
            dispatch<MAP_ADD, MAP_SEQUENCE>(step.map, step.is_reversed, value, +operand.at, scalar);
        }
        if (step.store != NOWHERE) store(code.blocks[step.store], at, value);
        if (step.slot != NOWHERE) slots[step.slot - FIRST_SLOT] = value;
    }
}
