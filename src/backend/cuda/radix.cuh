/* The calls into CUB, which takes long to compile, and so has a file of its own. With no scratch
 * memory, each only says how much it needs. */
#pragma once

#include "backend/cuda/launch.cuh"

/* The data is in `current`, before and after. */
template <typename T>
struct buffer_pair {
    T *current, *spare;
};

struct radix_scratch {
    void *memory;
    size_t bytes;
    cudaStream_t stream;
};

/* A stable sort by the bits of the keys from `first_bit` to before `end_bit`. */
template <typename Key, typename Value>
cudaError_t radix_sort(radix_scratch *scratch, buffer_pair<Key> *keys, buffer_pair<Value> *values,
                       int count, int first_bit, int end_bit);

/* Of real numbers alone. The zeros tie, and a NaN goes to the end that its sign says. */
template <typename Real>
cudaError_t radix_sort(radix_scratch *scratch, buffer_pair<Real> *values, int count);

/* KERNEL_SELECT. `found` gets how many there are. */
cudaError_t select_non_zeros(radix_scratch *scratch, const kernel_call &call, int *found);

/* Cuts a workspace into arrays. With no memory behind it, it only adds up their sizes. */
struct carver {
    char *memory;
    uint64_t used_bytes = 0;

    explicit carver(void *memory) : memory(static_cast<char *>(memory)) {}

    template <typename T>
    T *take(int64_t count) {
        T *taken = memory ? reinterpret_cast<T *>(memory + used_bytes) : nullptr;
        used_bytes += (count * sizeof(T) + 255) / 256 * 256;
        return taken;
    }

    template <typename T>
    buffer_pair<T> take_pair(int64_t count) {
        return {take<T>(count), take<T>(count)};
    }
};
