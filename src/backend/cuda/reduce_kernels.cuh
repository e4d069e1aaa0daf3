/* The reduction kernels. One sweep reads the matrix once, down its columns or across its rows. If
 * that would leave the GPU short of work, the reduced axis is cut into parts, one for each
 * blockIdx.y, and a second kernel merges them. The order of every merge follows from the shape
 * alone, so the bits are the same each time. */
#pragma once

#include "backend/cuda/launch.cuh"
#include "backend/cuda/reducers.cuh"

/* A thread issues this many loads before it uses the first. With full packs that is 16 KiB in
 * flight for each group, and a multiprocessor needs two to three times that to fill the bus. */
constexpr int BATCH_LOADS = 4;

/* The groups that a multiprocessor must be able to hold. Left to aim for more, the compiler saves
 * registers by waiting for the first loads of a batch before it issues the last. Four rows of
 * variance need more than the 64 registers that four groups leave. */
template <int WIDTH>
constexpr int resident_groups = WIDTH > 2 ? 3 : 4;

/* A group lies on the matrix as 2^row_shift threads down, a pack each, and the rest across. */
struct reduce_source {
    const void *data;
    int64_t row_packs, cols, ld;
    const void *weights; /* one for each element along the reduced axis; weighted_sum only */
    int64_t weight_step;
    int row_shift;
    int64_t part_length; /* in packs going down, in columns going across */
    bool whole;          /* going down: all columns give one result */
};

/* out = alpha result + beta out, unless a fold or a merge of parts is to follow. */
struct reduce_target {
    void *out;
    int64_t count, step;
    berth_dtype dtype;
    double taken; /* how many elements each result is of */
    double alpha, beta;
    reduce_fold fold;
    void *partials; /* `parts` states for each result, if there are several */
    int parts;
};

template <typename R>
constexpr bool is_weighted = std::is_same_v<R, weighted_sum>;

template <typename T>
__device__ void store_result(T *out, double value, double beta) {
    *out = T(beta == 0 ? value : value + beta * *out);
}

template <typename R>
__device__ void finish(const reduce_target &target, int64_t index, typename R::state total) {
    const reduce_fold &fold = target.fold;
    int64_t saved = index * FOLD_STATE_DOUBLES;
    if (fold.before) total = R::merge(R::restore(fold.state + saved, fold.before), total);
    if (fold.more) return R::save(total, fold.state + saved);

    double value = target.alpha * R::result(total, target.taken);
    if (target.dtype == BERTH_F64) {
        store_result(static_cast<double *>(target.out) + index * target.step, value, target.beta);
    } else {
        store_result(static_cast<float *>(target.out) + index * target.step, value, target.beta);
    }
}

template <typename R>
__device__ void deliver(const reduce_target &target, int64_t index, int part,
                        typename R::state total) {
    if (target.parts == 1) return finish<R>(target, index, total);
    static_cast<typename R::state *>(target.partials)[index * target.parts + part] = total;
}

/* The state of the thread in this warp whose number differs by the bit `distance`. */
template <typename State>
__device__ State exchange(State own, int distance) {
    double words[sizeof own / sizeof(double)];
    memcpy(words, &own, sizeof own);
#pragma unroll
    for (double &word : words) word = __shfl_xor_sync(~0U, word, distance);
    memcpy(&own, words, sizeof own);
    return own;
}

/* Merges the threads t, t + stride, t + 2 stride, ... within each run of `span` threads, into the
 * first of them. Both numbers are powers of two. The whole group must call this. */
template <typename R>
__device__ typename R::state merge_threads(typename R::state total, int stride, int span) {
    __shared__ typename R::state totals[GROUP_THREADS];
    bool is_first = (threadIdx.x & (span - stride)) == 0;
#pragma unroll 1
    for (; stride < span && stride < WARP_THREADS; stride *= 2) {
        total = R::merge(total, exchange(total, stride));
    }
    if (stride == span) return total;

    totals[threadIdx.x] = total;
    __syncthreads();
#pragma unroll 1
    for (int distance = stride; is_first && distance < span; distance += stride) {
        total = R::merge(total, totals[threadIdx.x + distance]);
    }
    __syncthreads();
    return total;
}

/* Weights are worth keeping in the cache, so the matrix that passes them is marked to go first. */
template <typename R, typename Pack>
__device__ Pack load_pack(const Pack *from) {
    using word = std::conditional_t<sizeof(Pack) == 16, int4,
                                    std::conditional_t<sizeof(Pack) == 8, int2, int>>;
    const word *address = reinterpret_cast<const word *>(from);
    word bits = is_weighted<R> ? __ldcs(address) : __ldg(address);
    Pack loaded;
    memcpy(&loaded, &bits, sizeof loaded);
    return loaded;
}

/* The packs that one thread reads, and their weights. Steps are in elements. */
template <typename R, typename T, int WIDTH, int WEIGHTS_PER_PACK>
struct pack_walk {
    const T *next, *weights;
    int64_t step, weight_step, left;

    /* Fills values[i * WIDTH + k] from element k of the i-th pack, and returns how many packs
     * there were. Past the end it reads the last pack again, which spares a branch for each. */
    __device__ int load_batch(double (&values)[BATCH_LOADS * WIDTH], int64_t weight_gap) {
        int count = at_most(left, BATCH_LOADS);
        pack<T, WIDTH> packs[BATCH_LOADS];
        T factors[BATCH_LOADS][WEIGHTS_PER_PACK];
#pragma unroll
        for (int i = 0; i < BATCH_LOADS; i++) {
            packs[i] = load_pack<R>(reinterpret_cast<const pack<T, WIDTH> *>(next));
#pragma unroll
            for (int k = 0; k < WEIGHTS_PER_PACK; k++) {
                factors[i][k] = is_weighted<R> ? __ldg(weights + k * weight_gap) : T(1);
            }
            bool advances = i + 1 < count || i + 1 == BATCH_LOADS;
            next += advances ? step : 0;
            weights += advances ? weight_step : 0;
        }
#pragma unroll
        for (int i = 0; i < BATCH_LOADS * WIDTH; i++) {
            values[i] = packs[i / WIDTH].at[i % WIDTH];
            if (is_weighted<R>) values[i] *= factors[i / WIDTH][i % WEIGHTS_PER_PACK];
        }
        left -= count;
        return count;
    }
};

/* How many of first, first + 2^shift, ... lie in this group's part of an axis of `length`. */
__device__ inline int64_t steps_in_part(const reduce_source &source, int64_t length, int64_t first,
                                        int shift) {
    int64_t end = (blockIdx.y + 1) * source.part_length;
    return ceil_shift((end < length ? end : length) - first, shift);
}

template <typename R, typename T, int WIDTH>
__global__ void __launch_bounds__(GROUP_THREADS, resident_groups<WIDTH>)
    reduce_down(reduce_source source, reduce_target target) {
    int shift = source.row_shift, threads_down = 1 << shift,
        threads_across = GROUP_THREADS >> shift;
    int64_t first_pack = blockIdx.y * source.part_length + (threadIdx.x & (threads_down - 1));
    int64_t first_col = int64_t(blockIdx.x) * threads_across + (threadIdx.x >> shift);
    int64_t row = first_pack * WIDTH, step = int64_t(threads_down) * WIDTH;

    /* The grid covers every column unless the source is `whole`. */
    typename R::state total = R::empty();
    for (int64_t col = first_col; col < source.cols; col += int64_t(gridDim.x) * threads_across) {
        pack_walk<R, T, WIDTH, WIDTH> walk = {
            static_cast<const T *>(source.data) + row + col * source.ld,
            static_cast<const T *>(source.weights) + row * source.weight_step, step,
            step * source.weight_step, steps_in_part(source, source.row_packs, first_pack, shift)};
#pragma unroll 1
        while (walk.left > 0) {
            double values[BATCH_LOADS * WIDTH];
            int count = walk.load_batch(values, source.weight_step);
            total = R::take(total, values, count * WIDTH);
        }
    }

    int span = source.whole ? GROUP_THREADS : threads_down;
    total = merge_threads<R>(total, 1, span);
    if ((threadIdx.x & (span - 1)) != 0 || first_col >= source.cols) return;
    int part = source.whole ? blockIdx.y * gridDim.x + blockIdx.x : blockIdx.y;
    deliver<R>(target, source.whole ? 0 : first_col, part, total);
}

template <typename R, typename T, int WIDTH>
__global__ void __launch_bounds__(GROUP_THREADS, resident_groups<WIDTH>)
    reduce_across(reduce_source source, reduce_target target) {
    int shift = source.row_shift, threads_down = 1 << shift,
        threads_across = GROUP_THREADS >> shift;
    int64_t row_pack = (int64_t(blockIdx.x) << shift) + (threadIdx.x & (threads_down - 1));
    int64_t col = blockIdx.y * source.part_length + (threadIdx.x >> shift);
    bool has_rows = row_pack < source.row_packs;
    pack_walk<R, T, WIDTH, 1> walk = {
        static_cast<const T *>(source.data) + row_pack * WIDTH + col * source.ld,
        static_cast<const T *>(source.weights) + col * source.weight_step,
        threads_across * source.ld, threads_across * source.weight_step,
        has_rows ? steps_in_part(source, source.cols, col, GROUP_SHIFT - shift) : 0};

    typename R::state totals[WIDTH];
#pragma unroll
    for (int k = 0; k < WIDTH; k++) totals[k] = R::empty();
#pragma unroll 1
    while (walk.left > 0) {
        double values[BATCH_LOADS * WIDTH], of_row[BATCH_LOADS];
        int count = walk.load_batch(values, 0);
#pragma unroll
        for (int k = 0; k < WIDTH; k++) {
#pragma unroll
            for (int i = 0; i < BATCH_LOADS; i++) of_row[i] = values[i * WIDTH + k];
            totals[k] = R::take(totals[k], of_row, count);
        }
    }

#pragma unroll
    for (int k = 0; k < WIDTH; k++) {
        typename R::state total = merge_threads<R>(totals[k], threads_down, GROUP_THREADS);
        if (has_rows && int(threadIdx.x) < threads_down) {
            deliver<R>(target, row_pack * WIDTH + k, blockIdx.y, total);
        }
    }
}

/* 2^shift threads share the parts of each result. */
template <typename R>
__global__ void __launch_bounds__(GROUP_THREADS) merge_parts(reduce_target target, int shift) {
    int threads = 1 << shift, first = threadIdx.x & (threads - 1);
    int64_t index = (int64_t(blockIdx.x) * GROUP_THREADS + threadIdx.x) >> shift;
    int parts = index < target.count ? target.parts : 0;
    const auto *partials = static_cast<const typename R::state *>(target.partials) + index * parts;

    typename R::state total = R::empty();
#pragma unroll 1
    for (int part = first; part < parts; part += BATCH_LOADS * threads) {
        typename R::state batch[BATCH_LOADS];
#pragma unroll
        for (int i = 0; i < BATCH_LOADS; i++) {
            batch[i] = part + i * threads < parts ? partials[part + i * threads] : R::empty();
        }
#pragma unroll
        for (int i = 0; i < BATCH_LOADS; i++) total = R::merge(total, batch[i]);
    }
    total = merge_threads<R>(total, 1, threads);
    if (first == 0 && index < target.count) finish<R>(target, index, total);
}
