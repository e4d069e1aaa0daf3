/* The sweep's own work: moving batches, and reducing what an evaluator makes of them. The build
 * pairs it with the interpreter, and the run-time compiler with one expression. */
#pragma once

#include "backend/cuda/apply.cuh"
#include "backend/cuda/generators.cuh"
#include "backend/cuda/merge.cuh"

template <typename T, int N = BATCH_LENGTH<T>>
struct alignas(N > 1 ? 16 : sizeof(T)) batch {
    T at[N];
};

/* A thread's batch: `count` elements from (fixed, walk) on, `depth` apart along the walk. */
struct cursor {
    int64_t fixed, walk;
    int depth, count;
};

template <typename T>
__device__ __forceinline__ T *first_element(const sweep_block &of, const cursor &at) {
    return static_cast<T *>(of.data) + at.fixed * of.fixed_step + at.walk * of.walk_step;
}

template <typename T>
__device__ __forceinline__ int64_t step_bytes(const sweep_block &of, const cursor &at) {
    return of.walk_step * (at.depth * int(sizeof(T)));
}

/* The rest of a short batch is ones, which take no function's slow path. */
template <typename T, int N>
__device__ __forceinline__ void load(batch<T, N> &to, const T *first, int64_t step, int count) {
    const char *next = reinterpret_cast<const char *>(first);
    if (count == N) {
#pragma unroll
        for (int k = 0; k < N; k++, next += step) to.at[k] = *reinterpret_cast<const T *>(next);
    } else {
#pragma unroll
        for (int k = 0; k < N; k++, next += step) {
            to.at[k] = k < count ? *reinterpret_cast<const T *>(next) : 1;
        }
    }
}

template <typename T, int N>
__device__ __forceinline__ void load(batch<T, N> &to, const sweep_block &from, const cursor &at) {
    load(to, first_element<T>(from, at), step_bytes<T>(from, at), at.count);
}

template <typename T, int N>
__device__ __forceinline__ void store(const sweep_block &to, const cursor &at,
                                      const batch<T, N> &from) {
    char *next = reinterpret_cast<char *>(first_element<T>(to, at));
    int64_t step = step_bytes<T>(to, at);
#pragma unroll
    for (int k = 0; k < N; k++, next += step) {
        if (k < at.count) *reinterpret_cast<T *>(next) = from.at[k];
    }
}

template <int MAP, typename T, int N>
__device__ __forceinline__ void generate(batch<T, N> &to, const generator_setup &source,
                                         const cursor &at) {
    generate<MAP, N>(to.at, source, numbering_from(source.positions, at.fixed, at.walk).first,
                     source.positions.col_step * at.depth);
}

/* Calls `use` with a reducer of that kind. */
template <typename Use>
__device__ __forceinline__ void with_reducer(reducer_kind kind, Use use) {
    /* clang-format off */
    switch (kind) {
    case REDUCE_SUM:      return use(sum{});
    case REDUCE_SQUARES:  return use(sum_of_squares{});
    case REDUCE_MIN:      return use(minimum{});
    case REDUCE_MAX:      return use(maximum{});
    case REDUCE_MEAN:     return use(mean{});
    case REDUCE_VARIANCE: return use(variance{});
    case REDUCE_PRODUCT:  return use(product{});
    case NO_REDUCER:      return;
    }
    /* clang-format on */
}

extern __shared__ __align__(16) double group_memory[];

template <typename R>
__device__ __forceinline__ typename R::state *group_totals(R) {
    return reinterpret_cast<typename R::state *>(group_memory);
}

/* Takes in the values that lie `step` apart, N at a time while there are that many. */
template <typename R, int N, typename T>
__device__ __forceinline__ void take_staged(typename R::state &total, const T *&next, int step,
                                            int &left, int least) {
#pragma unroll 1
    for (; left >= least; left -= N, next += N * step) {
        T values[N];
#pragma unroll
        for (int k = 0; k < N; k++) values[k] = least == N || k < left ? next[k * step] : 0;
        total = R::take(total, values, least == N ? N : min(left, N));
    }
}

/* Where the reduced axis is short, threads that read neighbouring elements would spend their time
 * merging. So that axis is the fixed one, a group evaluates all of it for a batch of results, and
 * each result is then reduced from shared memory, by one thread or a few. */
template <typename R, typename T>
__device__ void reduce_staged(const sweep_job &job, int64_t first) {
    int lines = job.depth * job.part_steps, sharers = job.sharers;
    int results = job.walk_length - first < lines ? int(job.walk_length - first) : lines;
    int own = thread_number(), sharer = sharers > 1 ? own / lines : 0;
    typename R::state total = R::empty();
#pragma unroll 1
    for (int line = own - sharer * lines; line < results && sharer < sharers;
         line += group_threads()) {
        const T *next = reinterpret_cast<T *>(group_memory) + line * (job.width | 1) + sharer;
        int left = sharers > 1 ? (job.width - sharer + sharers - 1) / sharers : job.width;
        total = R::empty();
        take_staged<R, 8>(total, next, sharers, left, 8);
        take_staged<R, 4>(total, next, sharers, left, 1);
        if (sharers == 1) finish<R>(job.target, first + line, total);
    }
    if (sharers == 1) return;

    auto *totals = group_totals(R{});
    __syncthreads();
    totals[own] = total;
    merge_rows<R>(totals, lines, sharers);
    if (own < results) finish<R>(job.target, first + own, totals[own]);
}

/* How many elements a thread has from `walk` on, in its part. */
__device__ __forceinline__ int steps_left(const sweep_job &job, const cursor &at) {
    int64_t remaining = job.walk_length - at.walk;
    if (at.fixed >= job.fixed_length || remaining <= 0) return 0;
    if (remaining >= int64_t(job.part_steps) * job.depth) return job.part_steps;
    return (unsigned(remaining) + job.depth - 1) / job.depth;
}

/* evaluate(cursor, batch) writes the stores and gives the results. `reducer` and `results` are the
 * job's, as constants if they are known. */
template <typename T, typename Evaluate>
__device__ __forceinline__ void sweep(const sweep_job &job, reducer_kind reducer,
                                      results_axis results, Evaluate evaluate) {
    constexpr int N = BATCH_LENGTH<T>;
    unsigned part = job.tiles == 1 ? blockIdx.x : blockIdx.x / job.tiles;
    unsigned tile = blockIdx.x - part * job.tiles;
    int across = job.walk_is_minor ? threadIdx.y : threadIdx.x;
    int along = job.walk_is_minor ? threadIdx.x : threadIdx.y;
    int64_t start = int64_t(part) * job.part_steps * job.depth;
    cursor at = {int64_t(tile) * job.width + across, start + along, job.depth, 0};

    /* A thread's state is in shared memory, which leaves its registers to the evaluator. */
    if (results != ON_WALK) {
        with_reducer(reducer,
                     [&](auto kind) { group_totals(kind)[thread_number()] = kind.empty(); });
    }
#pragma unroll 1
    for (int left = steps_left(job, at); left > 0; left -= N, at.walk += N * job.depth) {
        at.count = min(left, N);
        batch<T> values;
        evaluate(at, values);
        if (results == ON_WALK) {
            int pitch = job.width | 1; /* odd, so that a warp's lines lie in different banks */
            T *staged = reinterpret_cast<T *>(group_memory) + int(at.walk - start) * pitch + across;
#pragma unroll
            for (int k = 0; k < N; k++) staged[k * job.depth * pitch] = values.at[k];
            continue;
        }
        with_reducer(reducer, [&](auto kind) {
            auto &total = group_totals(kind)[thread_number()];
            total = at.count == N ? kind.take(total, values.at, N)
                                  : kind.take(total, values.at, at.count);
        });
    }

    with_reducer(reducer, [&](auto kind) {
        using R = decltype(kind);
        if (results == ON_WALK) {
            __syncthreads();
            return reduce_staged<R, T>(job, start);
        }
        auto *totals = group_totals(kind);
        if (job.walk_is_minor && results == ON_FIXED_AXIS) {
            auto own = totals[thread_number()];
            __syncthreads();
            totals[along * job.width + across] = own;
        }
        bool of_all = results == ON_NEITHER;
        deliver<R>(job.target,
                   of_all ? share{0, 1, blockIdx.x, gridDim.x, 1}
                          : share{tile, job.tiles, part, job.parts, job.width},
                   totals, of_all ? group_threads() : job.depth);
    });
}
