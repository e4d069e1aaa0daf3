/* KERNEL_SCAN, in one pass.
 *
 * Rounding must never make a running sum fall, as it can in CUB's scans. So a column is cut into
 * tiles, a tile into stretches, and those into runs, and each part is added to the very value that
 * ended the part before it: a result is tile + (stretch + (run + own)). A tile finds its own start
 * by adding up the totals of earlier tiles in order, from the latest whose end is known. That gives
 * the same bits whichever that is. */
#include "backend/cuda/tour.cuh"
#include "backend/elements.h"

namespace {

constexpr int RUN = 16, STRETCH_RUNS = 16, TILE_ELEMENTS = RUN * GROUP_THREADS;

/* With this many columns side by side, a thread for each fills the GPU. */
constexpr int64_t MANY_COLUMNS = 1 << 16;
constexpr int NEWS_OFFSET = 256;    /* in the workspace */
constexpr int MOST_TILE_WIDTH = 32; /* where they lie side by side */

template <typename Number>
struct sum_scan {
    using state = Number;

    __device__ state empty() const { return -Number(0); }
    __device__ state of(Number value) const { return value; }
    __device__ Number result(state total) const { return total; }
    __device__ state merge(state a, state b) const { return a + b; }
};

template <typename Number>
struct extreme_scan {
    using state = Number;
    bool is_least;
    Number nothing;

    __device__ state empty() const { return nothing; }
    __device__ state of(Number value) const { return value; }
    __device__ Number result(state total) const { return total; }
    __device__ state merge(state a, state b) const {
        return (is_least ? a < b : a > b) || a != a ? a : b;
    }
};

struct product_scan {
    using state = running_product;

    __device__ state empty() const { return {1, 0}; }
    __device__ __noinline__ static state of(double value) { return product_of(value, 0); }
    __device__ __noinline__ static double result(state total) { return product_result(total); }
    __device__ __noinline__ static state merge(state a, state b) { return product_merge(a, b); }
};

template <typename T, typename Scan>
__global__ void __launch_bounds__(GROUP_THREADS)
    scan_alone(Scan scan, elements_of<T> out, elements_of<T> a, int64_t rows, int64_t cols) {
    constexpr int LOADS = 8;
    int64_t col = int64_t(blockIdx.x) * GROUP_THREADS + threadIdx.x;
    auto total = scan.empty();
    for (int64_t top = 0; top < rows && col < cols; top += LOADS) {
        T values[LOADS];
#pragma unroll
        for (int k = 0; k < LOADS; k++) values[k] = top + k < rows ? a(top + k, col) : T(0);
#pragma unroll
        for (int k = 0; k < LOADS; k++) {
            total = scan.merge(total, scan.of(values[k]));
            if (top + k < rows) out(top + k, col) = T(scan.result(total));
        }
    }
}

/* A state that one group leaves for others. Each word goes with its complement, so a reader sees
 * whether it has been written, with no flag and no fence. It starts as zeros. */
template <typename State>
struct mailbox {
    static constexpr int WORDS = sizeof(State) / sizeof(uint64_t);
    ulonglong2 pairs[WORDS];

    __device__ void post(State state) {
        uint64_t words[WORDS];
        memcpy(words, &state, sizeof state);
#pragma unroll
        for (int i = 0; i < WORDS; i++) {
            asm volatile("st.relaxed.gpu.v2.u64 [%0], {%1, %2};" ::"l"(pairs + i), "l"(words[i]),
                         "l"(~words[i]));
        }
    }

    __device__ bool peek(State *state) const {
        uint64_t words[WORDS], complement;
        bool is_there = true;
#pragma unroll
        for (int i = 0; i < WORDS; i++) {
            asm volatile("ld.relaxed.gpu.v2.u64 {%0, %1}, [%2];"
                         : "=l"(words[i]), "=l"(complement)
                         : "l"(pairs + i));
            is_there &= words[i] == ~complement;
        }
        memcpy(state, words, sizeof *state);
        return is_there;
    }
};

/* Of a tile's column: its own total, and the result at its end. */
template <typename State>
struct tile_news {
    mailbox<State> total, end;
};

/* A tile is `width` columns of `runs` runs. Tiles are numbered across the matrix first. */
struct scan_tiling {
    int64_t rows, cols;
    int width, runs;
    unsigned across, down;
    bool reads_across, writes_across;
    unsigned *next_tile; /* zeros at first, as is the news */
    void *news;

    int64_t count() const { return int64_t(across) * down; }

    template <typename State>
    __device__ tile_news<State> &news_of(int64_t tile, int col) const {
        return static_cast<tile_news<State> *>(news)[tile * width + col];
    }
};

/* Calls visit(k, row, col) for the thread's elements of a tile, in the order of memory. */
template <typename Visit>
__device__ __forceinline__ void each_in_tile(int rows, int cols, bool goes_across, Visit visit) {
    const int length = goes_across ? cols : rows, lines = goes_across ? rows : cols;
    const int skipped = GROUP_THREADS / length, stride = GROUP_THREADS - skipped * length;
    int line = threadIdx.x / length, place = threadIdx.x - line * length;
#pragma unroll
    for (int k = 0; k < RUN; k++) {
        if (line < lines) visit(k, goes_across ? line : place, goes_across ? place : line);
        place += stride;
        line += skipped + (place >= length);
        if (place >= length) place -= length;
    }
}

/* How far back the latest tile lies whose end is known, once all since then have their totals.
 * Thread i gets what the first column of the tile i + 1 back has to add. */
template <typename State>
__device__ int look_back(const scan_tiling &cut, unsigned tile, State *seen) {
    __shared__ int of_warps[GROUP_WARPS]; /* twice a distance, plus 1 if it has no news yet */
    const int64_t earlier = int64_t(tile) - int64_t(threadIdx.x + 1) * cut.across;
    while (true) {
        State total;
        bool has_total = true, has_end = false;
        if (earlier >= 0) {
            has_total = cut.news_of<State>(earlier, 0).total.peek(&total);
            has_end = cut.news_of<State>(earlier, 0).end.peek(seen);
            if (!has_end) *seen = total;
        }
        unsigned stoppers = __ballot_sync(~0U, has_end || !has_total);
        if (threadIdx.x % WARP_THREADS == (stoppers ? __ffs(stoppers) - 1 : 0))
            of_warps[threadIdx.x / WARP_THREADS] =
                stoppers ? 2 * (threadIdx.x + 1) + !has_end : INT_MAX;
        __syncthreads();
        int nearest = INT_MAX;
#pragma unroll
        for (int warp = 0; warp < GROUP_WARPS; warp++) nearest = min(nearest, of_warps[warp]);
        if (nearest % 2 == 0) return nearest / 2;
        __syncthreads();
    }
}

/* What comes before each column of a tile that is not the first, for the threads below `width`. */
template <typename Scan, typename State>
__device__ State find_start(const Scan &scan, const scan_tiling &cut, unsigned tile,
                            State *staged) {
    State seen, start = scan.empty();
    const int distance = look_back(cut, tile, &seen), at_once = GROUP_THREADS / cut.width;
    const int own = threadIdx.x / cut.width, col = threadIdx.x - own * cut.width;
    for (int nearest = (distance - 1) / at_once * at_once; nearest >= 0; nearest -= at_once) {
        const int back = nearest + own + 1;
        if (cut.width > 1 && own < at_once && back <= distance) {
            const tile_news<State> &news = cut.news_of<State>(tile - back * cut.across, col);
            while (!(back == distance ? news.end : news.total).peek(&seen)) {
            }
        }
        staged[threadIdx.x] = seen;
        __syncthreads();
        if (threadIdx.x < cut.width) {
#pragma unroll 8
            for (int i = min(distance - nearest, at_once) - 1; i >= 0; i--)
                start = scan.merge(start, staged[i * cut.width + col]);
        }
        __syncthreads();
    }
    return start;
}

/* Puts in place of each of `count` totals what comes before it, and returns the last end. */
template <typename Scan, typename State>
__device__ State chain_up(const Scan &scan, State *totals, int count) {
    State so_far = scan.empty();
#pragma unroll 4
    for (int i = 0; i < count; i++) {
        State next = scan.merge(so_far, totals[i]);
        totals[i] = so_far;
        so_far = next;
    }
    return so_far;
}

template <typename T, typename Scan>
__global__ void __launch_bounds__(GROUP_THREADS, 4)
    scan_tiles(Scan scan, elements_of<T> out, elements_of<T> a,
               const __grid_constant__ scan_tiling cut) {
    using State = typename Scan::state;
    __shared__ T staged[GROUP_THREADS * (RUN + 1)]; /* the gap keeps the runs in different banks */
    __shared__ State of_runs[GROUP_THREADS], of_stretches[GROUP_THREADS], of_tile[GROUP_THREADS];
    __shared__ unsigned taken;
    /* A tile waits only for tiles that have begun. */
    if (threadIdx.x == 0) taken = cut.down > 1 ? atomicAdd(cut.next_tile, 1) : blockIdx.x;
    __syncthreads();
    const unsigned tile = taken;
    const int64_t top = int64_t(tile / cut.across) * cut.runs * RUN,
                  left = int64_t(tile % cut.across) * cut.width;
    const int rows = at_most(cut.rows - top, cut.runs * RUN),
              cols = at_most(cut.cols - left, cut.width);
    auto seat = [&](int row, int col) {
        return (col * cut.runs + row / RUN) * (RUN + 1) + row % RUN;
    };

    T values[RUN];
    const T *from = &a(top, left);
    each_in_tile(rows, cols, cut.reads_across, [&](int k, int row, int col) {
        values[k] = from[row * a.row_step + col * a.col_step];
    });
    each_in_tile(rows, cols, cut.reads_across,
                 [&](int k, int row, int col) { staged[seat(row, col)] = values[k]; });
    __syncthreads();

    const int col = threadIdx.x / cut.runs, run = threadIdx.x - col * cut.runs;
    const int stretches = (cut.runs + STRETCH_RUNS - 1) / STRETCH_RUNS,
              stretch = col * stretches + run / STRETCH_RUNS;
    const int count = col < cols ? min(rows - run * RUN, RUN) : 0;
    T *own = staged + threadIdx.x * (RUN + 1);
    State total = scan.empty();
#pragma unroll
    for (int k = 0; k < RUN; k++) {
        if (k < count) total = scan.merge(total, scan.of(own[k]));
    }
    of_runs[threadIdx.x] = total;
    __syncthreads();
    if (threadIdx.x < cut.width * stretches) {
        int first = threadIdx.x % stretches * STRETCH_RUNS;
        of_stretches[threadIdx.x] =
            chain_up(scan, of_runs + threadIdx.x / stretches * cut.runs + first,
                     min(cut.runs - first, STRETCH_RUNS));
    }
    __syncthreads();
    if (threadIdx.x < cut.width)
        total = chain_up(scan, of_stretches + threadIdx.x * stretches, stretches);

    State start = scan.empty();
    const bool posts = threadIdx.x < cut.width && tile / cut.across + 1 < cut.down;
    if (top) {
        if (posts) cut.news_of<State>(tile, threadIdx.x).total.post(total);
        start = find_start(scan, cut, tile, of_tile);
    }
    if (posts) cut.news_of<State>(tile, threadIdx.x).end.post(scan.merge(start, total));
    of_tile[threadIdx.x] = start;
    __syncthreads();

    if (count > 0) {
        const State before_tile = of_tile[col], before_stretch = of_stretches[stretch],
                    before_run = of_runs[threadIdx.x];
        total = scan.empty();
#pragma unroll
        for (int k = 0; k < RUN; k++) {
            if (k >= count) break;
            total = scan.merge(total, scan.of(own[k]));
            own[k] = T(scan.result(scan.merge(
                before_tile, scan.merge(before_stretch, scan.merge(before_run, total)))));
        }
    }
    __syncthreads();
    T *to = &out(top, left);
    each_in_tile(rows, cols, cut.writes_across, [&](int, int row, int col) {
        to[row * out.row_step + col * out.col_step] = staged[seat(row, col)];
    });
}

scan_tiling cut_into_tiles(int64_t rows, int64_t cols, bool goes_across) {
    scan_tiling cut = {};
    cut.rows = rows;
    cut.cols = cols;
    int least_width = goes_across ? int(ceil_div(cols, ceil_div(cols, MOST_TILE_WIDTH))) : 1;
    int64_t runs = ceil_div(rows, RUN);
    cut.down = unsigned(ceil_div(runs, GROUP_THREADS / least_width));
    cut.runs = int(ceil_div(runs, cut.down));
    cut.width = int(std::min<int64_t>(GROUP_THREADS / cut.runs, cols));
    cut.across = unsigned(ceil_div(cols, cut.width));
    return cut;
}

template <typename T, typename Scan>
berth_status run_scan(device_lane *lane, const kernel_call &call, Scan scan) {
    const block &a = call.a, &out = call.out;
    bool reads_across = is_turned(a), writes_across = is_turned(out);
    if (a.rows * sizeof(T) <= 32 || (reads_across && writes_across && a.cols >= MANY_COLUMNS)) {
        return launch(lane, "the scan kernel", scan_alone<T, Scan>,
                      {ceil_div(a.cols, GROUP_THREADS)}, scan, elements_of<T>(out),
                      elements_of<T>(a), a.rows, a.cols);
    }
    scan_tiling cut = cut_into_tiles(a.rows, a.cols, reads_across || writes_across);
    cut.reads_across = reads_across;
    cut.writes_across = writes_across;
    if (cut.down > 1) {
        cut.next_tile = static_cast<unsigned *>(call.workspace);
        cut.news = static_cast<char *>(call.workspace) + NEWS_OFFSET;
        size_t news_bytes = cut.count() * cut.width * sizeof(tile_news<typename Scan::state>);
        TRY(check(lane->gpu, "clearing a scan's workspace",
                  cudaMemsetAsync(call.workspace, 0, NEWS_OFFSET + news_bytes, lane->stream)));
    }
    return launch(lane, "the scan kernel", scan_tiles<T, Scan>, {cut.count()}, scan,
                  elements_of<T>(out), elements_of<T>(a), cut);
}

} // namespace

/* A bound for either layout, and for any smaller call: a tile that has a successor is at least half
 * as tall as it may be, and at least half as wide unless it has all the columns. */
uint64_t scan_workspace(const kernel_call &call) {
    constexpr int LEAST_TILE_ROWS = TILE_ELEMENTS / MOST_TILE_WIDTH;
    if (call.a.rows <= LEAST_TILE_ROWS) return 0;
    int64_t width = std::min<int64_t>(call.a.cols, MOST_TILE_WIDTH);
    int64_t down = ceil_div(call.a.rows, GROUP_THREADS / width * RUN) + 1;
    size_t news_bytes = call.reduction == BERTH_PROD ? sizeof(tile_news<running_product>)
                                                     : sizeof(tile_news<double>);
    return NEWS_OFFSET + down * (call.a.cols + 2 * width) * news_bytes;
}

berth_status launch_scan(device_lane *lane, const kernel_call &call) {
    bool is_sum = call.reduction == BERTH_SUM, is_least = call.reduction == BERTH_MIN;
    if (call.a.dtype == BERTH_I64) {
        if (is_sum) return run_scan<uint64_t>(lane, call, sum_scan<uint64_t>{});
        return run_scan<int64_t>(lane, call,
                                 extreme_scan<int64_t>{is_least, is_least ? INT64_MAX : INT64_MIN});
    }
    return with_type(call.a.dtype, [&](auto zero) {
        using T = decltype(zero);
        if (is_sum) return run_scan<T>(lane, call, sum_scan<double>{});
        if (call.reduction == BERTH_PROD) return run_scan<T>(lane, call, product_scan{});
        return run_scan<T>(lane, call,
                           extreme_scan<double>{is_least, is_least ? INFINITY : -INFINITY});
    });
}
