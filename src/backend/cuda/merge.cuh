/* Merging the states of a reduction: within a group, and then across groups. Which group does a
 * merge depends on timing, but its order does not, so the bits are the same each time.
 *
 * `totals` is in shared memory, and has `depth` rows of `width` states. Every thread of the group
 * must make each call. */
#pragma once

#include "backend/cuda/reducers.cuh"
#include "backend/cuda/sweep_job.cuh"

/* A thread merges up to this many parts' states, which takes it about two trips to the cache. */
constexpr int PARTS_A_THREAD = 16;

__device__ inline int group_threads() { return blockDim.x * blockDim.y; }
__device__ inline int thread_number() { return threadIdx.x + threadIdx.y * blockDim.x; }

template <typename T>
__device__ void store_result(T *out, double value, double beta) {
    *out = T(beta == 0 ? value : value + beta * *out);
}

template <typename R>
__device__ void finish(const reduce_target &target, int64_t index, typename R::state total) {
    double *saved = target.saved + index;
    if (target.before) total = R::merge(R::restore(saved, target.saved_ld, target.before), total);
    if (target.more) return R::save(total, saved, target.saved_ld);

    double value = target.alpha * R::result(total, target.taken);
    if (target.is_double) {
        store_result(static_cast<double *>(target.out) + index * target.step, value, target.beta);
    } else {
        store_result(static_cast<float *>(target.out) + index * target.step, value, target.beta);
    }
}

/* Leaves the total of each column in the first row. */
template <typename R>
__device__ void merge_rows(typename R::state *totals, int width, int depth) {
    __syncthreads();
#pragma unroll 1
    while (depth > 1) {
        int kept = (depth + 1) / 2;
#pragma unroll 1
        for (int i = thread_number(); i < (depth - kept) * width; i += group_threads()) {
            totals[i] = R::merge(totals[i], totals[i + kept * width]);
        }
        depth = kept;
        __syncthreads();
    }
}

/* Another group wrote it, so this one's cache may be stale. */
template <typename State>
__device__ State load_fresh(const State *from) {
    double words[sizeof(State) / sizeof(double)];
#pragma unroll
    for (int i = 0; i < int(sizeof(State) / sizeof(double)); i++) {
        words[i] = __ldcg(reinterpret_cast<const double *>(from) + i);
    }
    State loaded;
    memcpy(&loaded, words, sizeof loaded);
    return loaded;
}

/* The merge of `count` states that lie `step` apart. */
template <typename R>
__device__ typename R::state merge_spaced(const typename R::state *first, int64_t step, int count) {
    constexpr int LOADS = sizeof *first == sizeof(double) ? 8 : 4;
    typename R::state total = R::empty();
#pragma unroll 1
    for (int done = 0; done < count; done += LOADS) {
        typename R::state loaded[LOADS];
#pragma unroll
        for (int i = 0; i < LOADS; i++) {
            loaded[i] = done + i < count ? load_fresh(first + (done + i) * step) : R::empty();
        }
#pragma unroll
        for (int i = 0; i < LOADS; i++) total = R::merge(total, loaded[i]);
    }
    return total;
}

/* Whether this group is the last of `count` to get here. That one leaves the counter at 0. */
__device__ inline bool arrives_last(unsigned *counter, unsigned count) {
    __syncthreads();
    bool is_last = false;
    if (thread_number() == 0) {
        __threadfence();
        is_last = atomicInc(counter, count - 1) == count - 1;
        __threadfence();
    }
    return __syncthreads_or(is_last);
}

/* A group's place among those that work on a reduction. Each tile has `width` results, or fewer
 * if it is the last. */
struct share {
    unsigned tile, tiles, part, parts;
    int width;
};

/* Takes the group's totals to the output. Parts form cohorts, the last of each to end merges it,
 * and the cohorts are then the parts. */
template <typename R>
__device__ void deliver(const reduce_target &target, share own, typename R::state *totals,
                        int depth) {
    auto *partials = static_cast<typename R::state *>(target.partials);
    unsigned *arrivals = target.arrivals;
    int64_t first = int64_t(own.tile) * own.width;
    int results = target.count - first < own.width ? int(target.count - first) : own.width;
    int width = own.width;
#pragma unroll 1
    for (;;) {
        merge_rows<R>(totals, width, depth);
        if (own.parts == 1) break;
        for (int i = thread_number(); i < results; i += group_threads()) {
            partials[own.part * target.count + first + i] = totals[i];
        }
        unsigned sharers = max(group_threads() / own.width, 1), most = PARTS_A_THREAD * sharers;
        unsigned cohort = own.part / most, size = min(most, own.parts - cohort * most);
        if (!arrives_last(arrivals + cohort * own.tiles + own.tile, size)) return;

        width = results;
        depth = min(sharers, size);
        for (int i = thread_number(); i < width * depth; i += group_threads()) {
            int row = i / width;
            totals[i] =
                merge_spaced<R>(partials + (cohort * most + row) * target.count + first + i % width,
                                depth * target.count, (size - row + depth - 1) / depth);
        }
        partials += own.parts * target.count;
        own.parts = (own.parts + most - 1) / most;
        own.part = cohort;
        arrivals += own.parts * own.tiles;
    }
    for (int i = thread_number(); i < results; i += group_threads()) {
        finish<R>(target, first + i, totals[i]);
    }
}
