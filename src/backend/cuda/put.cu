/* KERNEL_PUT. It may add no reals atomically, since the order would vary. So it sorts the indices,
 * which brings each one's repeats together as a run, in order. One thread then adds up a run for
 * each element. Integers have one sum in any order, so a small table of them needs no sort. */
#include "backend/cuda/items.cuh"
#include "backend/cuda/radix.cuh"

namespace {

/* A run is long if a thread would take more time over it than the GPU does over all the rest. It
 * then gets a group, which fetches a tile of it while a few threads add the last. */
constexpr int LEAST_LONG_RUN = 256, BUSY_THREADS = 1 << 14;
constexpr int RUN_COLS = 4, RUN_TILE_ROWS = TOUR_STOPS * GROUP_THREADS / RUN_COLS;

/* An index that names nothing in the part at hand has the item after its last. */
struct sorted_indices {
    const uint32_t *items, *numbers;
    uint32_t *starts, *run_count;
    uint32_t *long_runs; /* how many there are, and then which */
    uint32_t count, long_length;

    __device__ uint32_t end_of(uint32_t run) const {
        return run + 1 < *run_count ? starts[run + 1] : count;
    }
};

template <bool IS_EVEN>
__global__ void __launch_bounds__(GROUP_THREADS)
    list_items(tour all, const __grid_constant__ indexing lists, uint32_t *items, uint32_t *numbers,
               uint32_t *long_runs) {
    if (blockIdx.x == 0 && threadIdx.x == 0) *long_runs = 0;
    const stops own = all.own();
    uint64_t held[TOUR_STOPS];
    load_indices<IS_EVEN>(lists.indices, own, held);
    own.each([&](int stop, int64_t number, int64_t) {
        items[number] = uint32_t(min(held[stop] - lists.first, uint64_t(lists.named.count)));
        numbers[number] = uint32_t(number);
    });
}

/* The last of each run wins. */
template <bool IS_EVEN, typename T>
__global__ void __launch_bounds__(GROUP_THREADS)
    replace_items(tour all, const __grid_constant__ indexing lists, sorted_indices sorted) {
    const stops own = all.own();
    const items_at_stops<IS_EVEN, T> named(lists.named, own), listed(lists.listed, own);
    const uint32_t none = uint32_t(lists.named.count);
    uint32_t items[TOUR_STOPS], later[TOUR_STOPS], numbers[TOUR_STOPS];
    T values[TOUR_STOPS];
    own.each([&](int stop, uint32_t at, int64_t) {
        items[stop] = sorted.items[at];
        later[stop] = sorted.items[min(at + 1, sorted.count - 1)];
        numbers[stop] = sorted.numbers[at];
    });
    own.each([&](int stop, uint32_t at, int64_t) {
        if (later[stop] == items[stop] && at + 1 < sorted.count) items[stop] = none;
        if (items[stop] != none) values[stop] = listed(stop, numbers[stop]);
    });
    own.each([&](int stop, int64_t, int64_t) {
        if (items[stop] != none) named(stop, items[stop]) = values[stop];
    });
}

/* The tour is of the runs by the columns. A thread works on STOPS sums side by side, and fetches
 * TERMS of each at a time. */
template <bool IS_EVEN, typename T, int STOPS, int TERMS>
__global__ void __launch_bounds__(GROUP_THREADS)
    add_short_runs(tour all, const __grid_constant__ indexing lists, sorted_indices sorted) {
    const stops own = all.own();
    const items_at_stops<IS_EVEN, T> named(lists.named, own), listed(lists.listed, own);
    const uint32_t none = uint32_t(lists.named.count), run_count = *sorted.run_count;
    uint32_t next[STOPS], end[STOPS], items[STOPS], longest = 0;
    T totals[STOPS];
    own.each<STOPS>([&](int stop, uint32_t run, int64_t) {
        next[stop] = run < run_count ? sorted.starts[run] : sorted.count;
        end[stop] = sorted.end_of(run);
    });
    own.each<STOPS>([&](int stop, int64_t, int64_t) {
        items[stop] = next[stop] < end[stop] ? sorted.items[next[stop]] : none;
    });
    own.each<STOPS>([&](int stop, uint32_t run, int64_t col) {
        if (items[stop] != none && end[stop] - next[stop] > sorted.long_length) {
            if (col == 0) sorted.long_runs[1 + atomicAdd(sorted.long_runs, 1)] = run;
            items[stop] = none;
        }
        if (items[stop] == none) end[stop] = next[stop];
        longest = max(longest, end[stop] - next[stop]);
    });
    own.each<STOPS>([&](int stop, int64_t, int64_t) {
        if (items[stop] != none) totals[stop] = named(stop, items[stop]);
    });
    for (uint32_t done = 0; done < longest; done += TERMS) {
        uint32_t numbers[STOPS][TERMS];
        T terms[STOPS][TERMS];
        auto each_term = [&](auto visit) {
            own.each<STOPS>([&](int stop, int64_t, int64_t) {
#pragma unroll
                for (int k = 0; k < TERMS; k++) {
                    if (next[stop] + done + k < end[stop]) visit(stop, k);
                }
            });
        };
        each_term(
            [&](int stop, int k) { numbers[stop][k] = sorted.numbers[next[stop] + done + k]; });
        each_term([&](int stop, int k) { terms[stop][k] = listed(stop, numbers[stop][k]); });
        each_term([&](int stop, int k) { totals[stop] += terms[stop][k]; });
    }
    own.each<STOPS>([&](int stop, int64_t, int64_t) {
        if (items[stop] != none) named(stop, items[stop]) = totals[stop];
    });
}

template <bool IS_EVEN, typename T>
__device__ void add_long_run(const indexing &lists, const sorted_indices &sorted, uint32_t run,
                             int64_t first_col) {
    __shared__ T staged[RUN_COLS][RUN_TILE_ROWS + 1];
    const int64_t start = sorted.starts[run], end = sorted.end_of(run);
    const int cols = at_most(lists.named.length - first_col, RUN_COLS),
              col = threadIdx.x % RUN_COLS;
    const stops own = {0, first_col + min(col, cols - 1), 0, 0, 1};
    const items_at_stops<IS_EVEN, T> named(lists.named, own), listed(lists.listed, own);
    T &target = named(0, sorted.items[start]);
    T values[TOUR_STOPS], total = threadIdx.x < cols ? target : T(0);
    auto row_at = [](int k) { return int(threadIdx.x + k * GROUP_THREADS) / RUN_COLS; };
    auto fetch = [&](int64_t top) {
        uint32_t numbers[TOUR_STOPS];
#pragma unroll
        for (int k = 0; k < TOUR_STOPS; k++)
            numbers[k] = sorted.numbers[min(top + row_at(k), end - 1)];
#pragma unroll
        for (int k = 0; k < TOUR_STOPS; k++) values[k] = listed(0, numbers[k]);
    };
    fetch(start);
    for (int64_t top = start; top < end; top += RUN_TILE_ROWS) {
#pragma unroll
        for (int k = 0; k < TOUR_STOPS; k++) staged[col][row_at(k)] = values[k];
        __syncthreads();
        fetch(top + RUN_TILE_ROWS);
        const int rows = threadIdx.x < cols ? at_most(end - top, RUN_TILE_ROWS) : 0;
#pragma unroll 16
        for (int row = 0; row < rows; row++) total += staged[col][row];
        __syncthreads();
    }
    if (threadIdx.x < cols) target = total;
}

template <bool IS_EVEN, typename T>
__global__ void __launch_bounds__(GROUP_THREADS)
    add_long_runs(const __grid_constant__ indexing lists, sorted_indices sorted) {
    const int64_t strips = (lists.named.length + RUN_COLS - 1) / RUN_COLS;
    for (int64_t next = blockIdx.x; next < *sorted.long_runs * strips; next += gridDim.x) {
        add_long_run<IS_EVEN, T>(lists, sorted, sorted.long_runs[1 + next / strips],
                                 next % strips * RUN_COLS);
    }
}

/* Integers can be added in any order. A small table is kept in each group's shared memory first, or
 * else all the GPU's threads would queue for its few elements. */
constexpr int SMALL_TABLE = 1024;

template <bool IS_EVEN>
__global__ void __launch_bounds__(GROUP_THREADS)
    count_items(tour all, const __grid_constant__ indexing lists) {
    using total = unsigned long long;
    __shared__ total table[SMALL_TABLE];
    for (int item = threadIdx.x; item < lists.named.count; item += blockDim.x) table[item] = 0;
    __syncthreads();
    const stops own = all.own();
    const stops corner = {};
    const items_at_stops<IS_EVEN, total> named(lists.named, corner), listed(lists.listed, own);
    uint64_t indices[TOUR_STOPS];
    load_indices<IS_EVEN>(lists.indices, own, indices);
    own.each([&](int stop, int64_t, int64_t) {
        uint64_t item = indices[stop] - lists.first;
        if (item < lists.named.count) atomicAdd(&table[item], listed(stop));
    });
    __syncthreads();
    for (int item = threadIdx.x; item < lists.named.count; item += blockDim.x) {
        if (table[item]) atomicAdd(&named(0, item), table[item]);
    }
}

struct put_space {
    buffer_pair<uint32_t> items, numbers;
    uint32_t *run_count, *long_runs;
    radix_scratch scratch = {};
    uint64_t bytes = UINT64_MAX;

    put_space(device *gpu, const kernel_call &call) {
        int64_t count = call.b.rows * call.b.cols;
        if (count > INT_MAX ||
            call.out.rows * (call.axis == BERTH_ALL ? call.out.cols : 1) > UINT32_MAX)
            return;
        carver space(call.workspace);
        items = take_pair<uint32_t>(&space, count);
        numbers = take_pair<uint32_t>(&space, count);
        run_count = space.take<uint32_t>(2 + count / LEAST_LONG_RUN);
        long_runs = run_count ? run_count + 1 : nullptr;
        radix_scratch finding = {};
        if (!succeeded(gpu, radix_sort(&scratch, &items, &numbers, int(count), 0, 32)) ||
            !succeeded(gpu, find_runs(&finding, nullptr, int(count), nullptr, nullptr)))
            return;
        scratch.bytes = std::max(scratch.bytes, finding.bytes);
        scratch.memory = space.take<char>(scratch.bytes);
        bytes = space.used_bytes;
    }
};

template <bool IS_EVEN, typename T>
berth_status add_runs(device_lane *lane, const indexing &lists, sorted_indices sorted) {
    constexpr int GROUPS_EACH = 4, FEW_SUMS = 1 << 20, DEEP = 16, STOPS = 4;
    const int64_t runs = std::min<int64_t>(sorted.count, lists.named.count + 1);
    const int64_t length = lists.named.length, terms = sorted.count * length;
    sorted.long_length =
        uint32_t(std::clamp<int64_t>(terms / BUSY_THREADS, LEAST_LONG_RUN, INT_MAX));
    bool is_deep = runs * length < FEW_SUMS || sorted.count >= runs * DEEP;
    tour all(runs, length, lies_across(lists.named), is_deep ? 1 : STOPS);
    TRY(launch(lane, "the put kernel",
               is_deep ? add_short_runs<IS_EVEN, T, 1, DEEP> : add_short_runs<IS_EVEN, T, STOPS, 2>,
               all.groups(), all, lists, sorted));
    if (sorted.count <= sorted.long_length) return BERTH_OK;
    return launch(lane, "the put kernel", add_long_runs<IS_EVEN, T>,
                  {GROUPS_EACH * lane->gpu->multiprocessors}, lists, sorted);
}

template <bool IS_EVEN>
berth_status run_put(device_lane *lane, const kernel_call &call, const indexing &lists) {
    tour all(lists.indices.count, 1, false);
    if (call.a.dtype == BERTH_I64 && call.reduction == BERTH_SUM && lists.named.length == 1 &&
        lists.named.count <= SMALL_TABLE) {
        return launch(lane, "the put kernel", count_items<IS_EVEN>, all.groups(), all, lists);
    }
    put_space space(lane->gpu, call);
    if (space.bytes > call.workspace_bytes)
        return fail(BERTH_ERR_NO_MEMORY, "a put has too little workspace");
    const int count = int(lists.indices.count);
    TRY(launch(lane, "the put kernel", list_items<IS_EVEN>, all.groups(), all, lists,
               space.items.current, space.numbers.current, space.long_runs));
    space.scratch.stream = lane->stream;
    TRY(check(lane->gpu, "CUB's radix sort",
              radix_sort(&space.scratch, &space.items, &space.numbers, count, 0,
                         floor_log2(lists.named.count) + 1)));
    sorted_indices sorted = {space.items.current,
                             space.numbers.current,
                             space.items.spare,
                             space.run_count,
                             space.long_runs,
                             uint32_t(count),
                             0};
    if (call.reduction != BERTH_SUM) {
        all = tour(count, lists.named.length, lies_across(lists.named));
        return with_width(call.a.dtype, [&](auto zero) {
            return launch(lane, "the put kernel", replace_items<IS_EVEN, decltype(zero)>,
                          all.groups(), all, lists, sorted);
        });
    }
    TRY(check(lane->gpu, "CUB's selection",
              find_runs(&space.scratch, sorted.items, count, sorted.starts, sorted.run_count)));
    if (call.a.dtype == BERTH_I64) return add_runs<IS_EVEN, uint64_t>(lane, lists, sorted);
    return with_type(call.a.dtype, [&](auto zero) {
        return add_runs<IS_EVEN, decltype(zero)>(lane, lists, sorted);
    });
}

} // namespace

uint64_t put_workspace(device *gpu, const kernel_call &call) { return put_space(gpu, call).bytes; }

berth_status launch_put(device_lane *lane, const kernel_call &call) {
    indexing lists = indexing_of(&call);
    return is_even(lists) ? run_put<true>(lane, call, lists) : run_put<false>(lane, call, lists);
}
