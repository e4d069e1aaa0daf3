/* Keeps NaN and infinity away from cuSOLVER's QR and LU, and puts their effect back afterwards. On
 * an H100 with CUDA 13.0, a QR of some thousands of rows that has such an element may never end,
 * and an LU turns a NaN into finite factors. */
#include <math.h>

#include "backend/cuda/launch.cuh"

namespace {

constexpr int LOADS = 8, RUN_ROWS = LOADS * GROUP_THREADS; /* a group takes a run of one column */
constexpr unsigned long long NO_COLUMN = ULLONG_MAX;

__global__ void forget_column(unsigned long long *first_column) { *first_column = NO_COLUMN; }

template <typename T>
__global__ void zero_run(block a, unsigned runs, unsigned long long *first_column) {
    int64_t col = blockIdx.x / runs, first = int64_t(blockIdx.x % runs) * RUN_ROWS + threadIdx.x;
    T *column = static_cast<T *>(a.data) + col * a.ld, values[LOADS];
#pragma unroll
    for (int i = 0; i < LOADS; i++) {
        int64_t row = first + i * GROUP_THREADS;
        values[i] = row < a.rows ? column[row] : T(0);
    }
#pragma unroll
    for (int i = 0; i < LOADS; i++) {
        if (isfinite(values[i])) continue;
        column[first + i * GROUP_THREADS] = 0;
        atomicMin(first_column, static_cast<unsigned long long>(col));
    }
}

/* Fills the columns of `part` from `first` on. */
template <typename T>
__device__ void fill_with_nan(const block &part, int64_t first) {
    int64_t count = part.rows * (part.cols - first), step = int64_t(gridDim.x) * GROUP_THREADS;
    for (int64_t i = int64_t(blockIdx.x) * GROUP_THREADS + threadIdx.x; i < count; i += step) {
        static_cast<T *>(part.data)[i % part.rows + (first + i / part.rows) * part.ld] = T(NAN);
    }
}

/* The factors before the first such column are as they would have been. */
template <typename T>
__global__ void spread_nan(block a, block tau_row, block b, const unsigned long long *column) {
    if (*column == NO_COLUMN) return;
    int64_t first = int64_t(*column);
    fill_with_nan<T>(a, first);
    if (tau_row.data) fill_with_nan<T>(tau_row, first);
    if (b.data && first < tau_row.cols) fill_with_nan<T>(b, 0);
}

} // namespace

berth_status remove_non_finite(device_lane *lane, const block &a) {
    unsigned long long *first_column = &lane->scratch->first_non_finite_column;
    int64_t runs = ceil_div(a.rows, RUN_ROWS);
    TRY(launch(lane, "the search for NaN", forget_column, {1}, first_column));
    return with_type(a.dtype, [&](auto zero) {
        return launch(lane, "the search for NaN", zero_run<decltype(zero)>, {runs * a.cols}, a,
                      unsigned(runs), first_column);
    });
}

berth_status restore_non_finite(device_lane *lane, const block &a, void *tau, const block &b) {
    block tau_row = block_packed(tau, a.dtype, 1, std::min(a.rows, a.cols));
    return with_type(a.dtype, [&](auto zero) {
        return launch(lane, "the spreading of NaN", spread_nan<decltype(zero)>,
                      {lane->gpu->multiprocessors}, a, tau_row, b,
                      &lane->scratch->first_non_finite_column);
    });
}
