/* The product chain a'f(ab). A group brings a panel of a's rows into shared memory, and takes both
 * products from there. While it does, the other groups of its multiprocessor keep the bus busy. */
#include "backend/cuda/interpreter.cuh"
#include "backend/cuda/launch.cuh"
#include "backend/cuda/layout.cuh"

namespace {

/* Five of the smaller panels fit a multiprocessor of an H100. With long rows they would hold too
 * few to repay each panel's waits. */
constexpr int SMALL_PANEL_BYTES = 40 << 10, LARGE_PANEL_BYTES = 64 << 10, LONG_ROW_BYTES = 1024;
constexpr int MOST_PANEL_ROWS = 1024, MOST_RESIDENT_PANELS = 5;

#if __CUDA_ARCH__ == 750
constexpr int PANELS_TO_ALLOW = 4; /* Turing holds no more threads */
#else
constexpr int PANELS_TO_ALLOW = MOST_RESIDENT_PANELS;
#endif

/* Of each column, a column-major panel has whole lines of the cache. It has halves if a
 * multiprocessor could otherwise hold only two panels. */
constexpr int LINE_BYTES = 128, MOST_LINE_COLS = 576;

struct chain_job {
    const void *a, *b;
    int64_t rows, ld, b_step;
    int cols, panel_rows;
    bool by_rows;  /* a's rows have no gaps */
    int pitch;     /* of a panel's lines, which lie as a's do */
    int row_shift; /* 2^row_shift threads share a row's product */
    int sides;     /* how many threads share a column's */
    reduce_target target;
    program code;
};

/* The parts of a group's shared memory. */
template <typename T>
struct chain_memory {
    double *totals;
    T *b, *weights, *panel, *end;

    __host__ __device__ chain_memory(const chain_job &job, double *start)
        : totals(start),
          b(reinterpret_cast<T *>(start + job.sides * job.cols)),
          weights(b + job.cols),
          panel(weights + job.panel_rows),
          end(panel + job.pitch * (job.by_rows ? job.panel_rows : job.cols)) {}
};

/* Where the hardware can, the copy needs no register, and ends by `await_copies`. */
template <typename T>
__device__ void begin_copy(T *shared, const T *global) {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(
                     unsigned(__cvta_generic_to_shared(shared))),
                 "l"(global), "n"(sizeof(T))
                 : "memory");
#else
    *shared = *global;
#endif
}

__device__ void await_copies() {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_all;" ::: "memory");
#endif
    __syncthreads();
}

template <typename T>
__device__ void fetch_panel(const chain_job &job, T *panel, int64_t top, int rows) {
    int length = job.by_rows ? job.cols : rows, lines = GROUP_THREADS / length;
    int line = threadIdx.x / length, place = threadIdx.x - line * length;
    int advance = GROUP_THREADS - lines * length;
    const T *from =
        static_cast<const T *>(job.a) + top * (job.by_rows ? job.ld : 1) + line * job.ld + place;
    int to = line * job.pitch + place;
    const int64_t from_step = lines * job.ld + advance, from_gap = job.ld - length;
    const int to_step = lines * job.pitch + advance, to_gap = job.pitch - length;
#pragma unroll 4
    for (int i = threadIdx.x; i < rows * job.cols; i += GROUP_THREADS) {
        begin_copy(panel + to, from);
        place += advance;
        from += from_step;
        to += to_step;
        if (place >= length) {
            place -= length;
            from += from_gap;
            to += to_gap;
        }
    }
    await_copies();
}

/* The sum of the products of `count` pairs, each `step` after the last. */
template <typename T>
__device__ T dot(const T *a, int a_step, const T *b, int first, int count, int step) {
    T total = 0;
#pragma unroll 4
    for (int i = first; i < count; i += step) total = fma(a[i * a_step], b[i], total);
    return total;
}

template <typename T>
__global__ void __launch_bounds__(GROUP_THREADS, PANELS_TO_ALLOW)
    product_chain(const __grid_constant__ chain_job job) {
    const chain_memory<T> shared(job, group_memory);
    const int row_step = job.by_rows ? job.pitch : 1, col_step = job.by_rows ? 1 : job.pitch;
    const int own = threadIdx.x, sharers = 1 << job.row_shift, side = own / job.cols;
    for (int i = own; i < job.sides * job.cols; i += GROUP_THREADS) shared.totals[i] = 0;
    for (int j = own; j < job.cols; j += GROUP_THREADS) {
        shared.b[j] = static_cast<const T *>(job.b)[j * job.b_step];
    }

    for (int64_t top = int64_t(blockIdx.x) * job.panel_rows; top < job.rows;
         top += int64_t(gridDim.x) * job.panel_rows) {
        int rows = at_most(job.rows - top, job.panel_rows);
        fetch_panel(job, shared.panel, top, rows);
        for (int first = 0; first < rows; first += GROUP_THREADS >> job.row_shift) {
            int row = first + (own >> job.row_shift), sharer = own & (sharers - 1);
            T total = dot(shared.panel + row * row_step, col_step, shared.b, sharer,
                          row < rows ? job.cols : 0, sharers);
            for (int gap = 1; gap < sharers; gap *= 2) total += __shfl_xor_sync(~0U, total, gap);
            if (row < rows && sharer == 0) shared.weights[row] = total;
        }
        __syncthreads();
        for (int row = own; row < rows; row += GROUP_THREADS) {
            batch<T, 1> value;
            interpret(job.code, {top + row, 0, 1, 1}, value, &shared.weights[row]);
            shared.weights[row] = value.at[0];
        }
        __syncthreads();
        for (int i = own; i < job.sides * job.cols; i += GROUP_THREADS) {
            shared.totals[i] += dot(shared.panel + (i - side * job.cols) * col_step, row_step,
                                    shared.weights, side, rows, job.sides);
        }
        __syncthreads();
    }
    deliver<sum>(job.target, {0, 1, blockIdx.x, gridDim.x, job.cols}, shared.totals, job.sides);
}

/* Returns the bytes of shared memory. The pitch keeps a warp's reads in different banks. */
template <typename T>
int shape_panel(chain_job *job, int rows) {
    job->panel_rows = rows;
    job->row_shift =
        std::min({floor_log2(GROUP_THREADS / rows), floor_log2(job->cols), WARP_SHIFT});
    int sharers = 1 << job->row_shift;
    job->pitch = job->by_rows ? int(ceil_div(job->cols, sharers) | 1) * sharers : rows | 1;
    return int(reinterpret_cast<uintptr_t>(chain_memory<T>(*job, nullptr).end));
}

template <typename T>
berth_status run_chain(device_lane *lane, chain_job &job) {
    const device &gpu = *lane->gpu;
    int run_bytes = job.cols <= MOST_LINE_COLS ? LINE_BYTES : LINE_BYTES / 2;
    int unit = job.by_rows ? 1 : run_bytes / sizeof(T), row_bytes = job.cols * sizeof(T);
    int panel_bytes = row_bytes < LONG_ROW_BYTES ? SMALL_PANEL_BYTES : LARGE_PANEL_BYTES;
    int rows = std::min<int64_t>({panel_bytes / row_bytes, MOST_PANEL_ROWS,
                                  std::max<int64_t>(job.rows / gpu.multiprocessors, WARP_THREADS)});
    int bytes = shape_panel<T>(&job, std::max(rows / unit, 1) * unit);
    while (bytes > gpu.most_shared_bytes && job.panel_rows > 1) {
        bytes = shape_panel<T>(&job, job.panel_rows / 2);
    }
    const int reserved_bytes = 1024; /* by the hardware, for each group */
    int resident = std::clamp((gpu.most_shared_bytes + reserved_bytes) / (bytes + reserved_bytes),
                              1, MOST_RESIDENT_PANELS);
    int64_t groups =
        std::min({ceil_div(job.rows, job.panel_rows), int64_t(gpu.multiprocessors) * resident,
                  most_parts(job.cols * sizeof(double))});
    void *arguments[] = {&job};
    return check(lane->gpu, "the product chain",
                 cudaLaunchKernel(reinterpret_cast<const void *>(product_chain<T>),
                                  unsigned(groups), GROUP_THREADS, arguments, bytes, lane->stream));
}

template <typename T>
berth_status allow_all_shared_memory(device *gpu) {
    return check(
        gpu, "loading the product chain",
        cudaFuncSetAttribute(reinterpret_cast<const void *>(product_chain<T>),
                             cudaFuncAttributeMaxDynamicSharedMemorySize, gpu->most_shared_bytes));
}

} // namespace

berth_status load_chain_kernels(device *gpu) {
    TRY(allow_all_shared_memory<float>(gpu));
    return allow_all_shared_memory<double>(gpu);
}

berth_status launch_product_chain(device_lane *lane, const kernel_call &call) {
    chain_job job;
    job.a = call.a.data;
    job.b = call.b.data;
    job.rows = call.a.rows;
    job.cols = int(call.a.cols);
    job.ld = call.a.ld;
    job.b_step = row_step(call.b);
    job.by_rows = call.a.transposed;
    job.sides = std::max(GROUP_THREADS / job.cols, 1);
    job.target = target_for(lane, call.out, call.alpha, call.beta);
    translate(*call.formula, &job.code);
    set_blocks(call, &job.code);
    return with_type(call.a.dtype, [&](auto zero) { return run_chain<decltype(zero)>(lane, job); });
}
