/* The small kernels around a factorisation's pivots. */
#include <math.h>

#include "backend/cuda/launch.cuh"

namespace {

/* The least of the threads' numbers, for thread 0. */
__device__ int64_t least_in_group(int64_t own) {
    __shared__ long long least;
    if (threadIdx.x == 0) least = INT64_MAX;
    __syncthreads();
    if (own != INT64_MAX) atomicMin(&least, static_cast<long long>(own));
    __syncthreads();
    return least;
}

/* With an `info`, it is of a Cholesky factor. potrf may let a NaN through without a word, but that
 * then shows on the diagonal. */
template <typename T>
__global__ void find_bad_pivot(block square, const int *info, int64_t *verdict) {
    T *data = static_cast<T *>(square.data);
    int64_t first = info && *info > 0 ? *info - 1 : INT64_MAX;
#pragma unroll 8
    for (int64_t i = threadIdx.x; i < square.rows; i += blockDim.x) {
        T pivot = data[i + i * square.ld];
        if (info ? !(pivot > 0 && pivot < INFINITY) : pivot == 0) first = min(first, i);
    }
    first = least_in_group(first);
    if (threadIdx.x) return;
    if (info && first != INT64_MAX) data[0] = T(NAN);
    if (verdict) *verdict = first == INT64_MAX ? NO_VERDICT : first;
}

__global__ void count_from_zero(int64_t *pivots, int64_t count) {
    int64_t index = int64_t(blockIdx.x) * GROUP_THREADS + threadIdx.x;
    if (index < count) pivots[index]--;
}

/* Each thread follows one row back through all the exchanges. */
__global__ void trace_rows(int64_t *order, const int64_t *pivots, int64_t step, int count,
                           bool is_reversed) {
    __shared__ int partners[GROUP_THREADS];
    const int own = blockIdx.x * GROUP_THREADS + threadIdx.x;
    auto exchange_at = [&](int turn) { return is_reversed ? turn : count - 1 - turn; };
    int row = own;
    for (int done = 0; done < count; done += GROUP_THREADS) {
        if (done + threadIdx.x < count)
            partners[threadIdx.x] = int(pivots[exchange_at(done + threadIdx.x) * step]);
        __syncthreads();
#pragma unroll 8
        for (int i = 0; i < min(count - done, GROUP_THREADS); i++) {
            int exchange = exchange_at(done + i);
            row = row == exchange ? partners[i] : row == partners[i] ? exchange : row;
        }
        __syncthreads();
    }
    if (own < count) order[own] = row;
}

} // namespace

berth_status judge_pivots(device_lane *lane, const block &square, const int *info,
                          int64_t *verdict) {
    constexpr int THREADS = 1024;
    return with_type(square.dtype, [&](auto zero) {
        return launch(lane, "the check of pivots", find_bad_pivot<decltype(zero)>, {1, THREADS},
                      square, info, verdict);
    });
}

berth_status count_pivots_from_zero(device_lane *lane, const block &pivots) {
    return launch(lane, "the pivots' kernel", count_from_zero,
                  {ceil_div(pivots.rows, GROUP_THREADS)}, static_cast<int64_t *>(pivots.data),
                  pivots.rows);
}

berth_status launch_permutation(device_lane *lane, const kernel_call &call) {
    return launch(lane, "the permutation kernel", trace_rows,
                  {ceil_div(call.b.rows, GROUP_THREADS)}, static_cast<int64_t *>(call.out.data),
                  static_cast<const int64_t *>(call.b.data), row_step(call.b), int(call.b.rows),
                  call.is_reversed);
}
