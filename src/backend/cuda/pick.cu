/* KERNEL_PICK. A group is `width` columns by `depth` threads down each, with neighbouring threads
 * on neighbouring elements. If a result needs several groups, a second kernel merges theirs. */
#include "backend/cuda/tour.cuh"
#include "backend/elements.h"

namespace {

constexpr int PICK_LOADS = 8;   /* that a thread has in flight */
constexpr int PICK_GROUPS = 24; /* for each multiprocessor, to even out the ends */

struct pick_job {
    int64_t rows, cols;
    int width, depth;
    bool is_down; /* neighbouring threads lie down a column */
    bool of_all;
    unsigned tiles, parts; /* groups side by side, and one behind another */
    int64_t part_rows;
    pick_kind kind;
    numbering positions;
    block out;
    reduce_fold fold;
    pick_state *partials; /* NULL if a group has a whole result */
};

__device__ void conclude(const pick_job &job, int64_t index, pick_state found) {
    pick_state *saved = reinterpret_cast<pick_state *>(job.fold.state);
    if (job.fold.before) found = pick_merge(job.kind, saved[index], found);
    if (job.fold.more) {
        saved[index] = found;
    } else {
        pick_conclude(job.kind, found, &job.out, index);
    }
}

/* Takes in the `count` elements that lie `step` apart, of which there is at least one. */
template <typename T>
__device__ pick_state search(pick_kind kind, const T *next, int64_t step, int count,
                             uint64_t position, int64_t stride) {
    T best = *next;
    int best_at = 0;
    uint64_t sum = 0;
    for (int done = 0; done < count; done += PICK_LOADS) {
        T values[PICK_LOADS];
#pragma unroll
        for (int k = 0; k < PICK_LOADS; k++, next += step)
            values[k] = done + k < count ? *next : best;
#pragma unroll
        for (int k = 0; k < PICK_LOADS; k++) {
            bool is_better;
            if constexpr (std::is_integral_v<T>) {
                sum += done + k < count ? values[k] : 0;
                is_better = kind == PICK_LEAST ? values[k] < best : values[k] > best;
            } else {
                is_better =
                    !(PICK_MEASURE(kind, values[k]) >= PICK_MEASURE(kind, best)) && best == best;
            }
            best_at = is_better ? done + k : best_at;
            best = is_better ? values[k] : best;
        }
    }
    uint64_t tag = 2 * (position + best_at * stride) + (best < 0);
    if constexpr (std::is_integral_v<T>) {
        return {kind == PICK_SUM ? sum : pick_key_of_integer(kind, best), tag};
    } else {
        return {best != best ? 0 : key_of_double(PICK_MEASURE(kind, best)), tag};
    }
}

/* Leaves the merge of `count` states that lie `step` apart in the first, whose thread is 0. */
__device__ pick_state merge_among(pick_kind kind, pick_state own, int thread, int count, int step) {
    __shared__ pick_state states[GROUP_THREADS];
    for (int half = count > 1 ? 1 << (31 - __clz(count - 1)) : 0; half; half /= 2) {
        if (thread >= half && thread < 2 * half) states[threadIdx.x] = own;
        __syncthreads();
        if (thread < half && thread + half < count)
            own = pick_merge(kind, own, states[threadIdx.x + half * step]);
    }
    return own;
}

/* For all of a matrix, a group goes through many tiles. */
template <typename T>
__global__ void __launch_bounds__(GROUP_THREADS)
    pick_columns(const __grid_constant__ pick_job job, elements_of<T> a) {
    int across = job.is_down ? threadIdx.x / job.depth : threadIdx.x % job.width;
    int along = job.is_down ? threadIdx.x % job.depth : threadIdx.x / job.width;
    unsigned part = blockIdx.x / job.tiles;
    int64_t row = part * job.part_rows + along,
            first_col = int64_t(blockIdx.x % job.tiles) * job.width + across;
    int64_t left = min(job.rows, (part + 1) * job.part_rows) - row;
    bool is_used = across < job.width && along < job.depth;
    int count = is_used && left > 0 ? (unsigned(left) + job.depth - 1) / job.depth : 0;
    pick_state own = pick_nothing(job.kind);
    for (int64_t col = first_col; col < job.cols && count; col += int64_t(job.tiles) * job.width) {
        own = pick_merge(job.kind, own,
                         search(job.kind, &a(row, col), job.depth * a.row_step, count,
                                numbering_from(job.positions, row, col).first,
                                job.depth * job.positions.row_step));
    }
    if (job.of_all) {
        own = merge_among(job.kind, own, threadIdx.x, GROUP_THREADS, 1);
        if (threadIdx.x == 0)
            job.partials ? void(job.partials[blockIdx.x] = own) : conclude(job, 0, own);
        return;
    }
    own = merge_among(job.kind, own, is_used ? along : GROUP_THREADS, job.depth,
                      job.is_down ? 1 : job.width);
    if (!is_used || along || first_col >= job.cols) return;
    job.partials ? void(job.partials[first_col * job.parts + part] = own)
                 : conclude(job, first_col, own);
}

/* A group for each result. */
__global__ void __launch_bounds__(GROUP_THREADS)
    merge_picks(const __grid_constant__ pick_job job, int count) {
    pick_state own = pick_nothing(job.kind);
    for (int i = threadIdx.x; i < count; i += GROUP_THREADS) {
        own = pick_merge(job.kind, own, job.partials[int64_t(blockIdx.x) * count + i]);
    }
    own = merge_among(job.kind, own, threadIdx.x, min(count, GROUP_THREADS), 1);
    if (threadIdx.x == 0) conclude(job, blockIdx.x, own);
}

void shape_groups(const block &a, int64_t wanted_groups, pick_job *job) {
    constexpr int SECTOR_BYTES = 32, THREAD_ELEMENTS = 2 * PICK_LOADS;
    job->is_down = !is_turned(a) && a.rows > 1;
    int64_t threads = ceil_div(a.rows, THREAD_ELEMENTS);
    if (job->is_down) {
        int least = a.rows > PICK_LOADS ? SECTOR_BYTES / int(dtype_bytes(a.dtype)) : 1;
        job->depth = std::clamp(1 << floor_log2(std::min<int64_t>(threads, GROUP_THREADS)), least,
                                GROUP_THREADS);
        job->width = GROUP_THREADS / job->depth;
        return;
    }
    bool has_enough = a.cols >= wanted_groups * GROUP_THREADS / 4 || threads == 1;
    int most = has_enough ? GROUP_THREADS : 2 * WARP_THREADS;
    job->width = int(ceil_div(a.cols, ceil_div(a.cols, most)));
    job->depth = GROUP_THREADS / job->width;
}

/* A matrix whose positions follow its memory, with no gaps, is searched as one column. */
block joined(const block &a, numbering *positions) {
    const block stored = as_stored(a);
    numbering order = a.transposed ? numbering_flipped(*positions) : *positions;
    if (stored.ld != stored.rows || order.col_step != order.row_step * stored.rows) return a;
    *positions = order;
    return block_packed(a.data, a.dtype, a.rows * a.cols, 1);
}

} // namespace

berth_status launch_pick(device_lane *lane, const kernel_call &call) {
    constexpr int64_t MOST_PARTIALS = PARTIALS_BYTES / sizeof(pick_state), MOST_PART_ROWS = 1 << 30;
    int64_t wanted_groups = int64_t(PICK_GROUPS) * lane->gpu->multiprocessors;
    pick_job job = {};
    job.of_all = call.axis == BERTH_ALL;
    job.positions = call.positions;
    const block a = job.of_all ? joined(call.a, &job.positions) : call.a;
    job.rows = a.rows;
    job.cols = a.cols;
    job.kind = call.pick;
    job.out = call.out;
    job.fold = call.fold;
    shape_groups(a, wanted_groups, &job);

    int64_t tiles = ceil_div(a.cols, job.width), unit = int64_t(job.depth) * 2 * PICK_LOADS;
    if (job.of_all) tiles = std::min(tiles, wanted_groups);
    int64_t parts =
        std::min(wanted_groups / tiles, job.of_all ? wanted_groups : MOST_PARTIALS / a.cols);
    job.part_rows = std::min(ceil_div(ceil_div(a.rows, unit), std::max<int64_t>(parts, 1)) * unit,
                             MOST_PART_ROWS);
    job.tiles = unsigned(tiles);
    job.parts = unsigned(ceil_div(a.rows, job.part_rows));
    int merged = int(job.of_all ? tiles * job.parts : job.parts);
    if (merged > 1) job.partials = reinterpret_cast<pick_state *>(lane->scratch->partials);
    TRY(with_any_type(a.dtype, [&](auto zero) {
        using T = decltype(zero);
        return launch(lane, "the search kernel", pick_columns<T>, {tiles * job.parts}, job,
                      elements_of<T>(a));
    }));
    return merged > 1
               ? launch(lane, "the search's merge", merge_picks, {call.out.cols}, job, merged)
               : BERTH_OK;
}
