/* The calls into CUB, which takes long to compile, and so has a file of its own. With no scratch
 * memory, each only says how much it needs. */
#pragma once

#include "backend/cuda/carver.cuh"
#include "backend/cuda/launch.cuh"

/* The data is in `current`, before and after. */
template <typename T>
struct buffer_pair {
    T *current, *spare;
};

template <typename T>
buffer_pair<T> take_pair(carver *space, int64_t count) {
    return {space->take<T>(count), space->take<T>(count)};
}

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

/* `starts` gets where each run of equal items begins, and `found` how many there are. */
cudaError_t find_runs(radix_scratch *scratch, const uint32_t *items, int count, uint32_t *starts,
                      uint32_t *found);

/* KERNEL_SELECT. `found` gets how many there are. */
cudaError_t select_non_zeros(radix_scratch *scratch, const kernel_call &call, int *found);
