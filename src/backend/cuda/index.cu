/* The kernels that go by a list of indices, and the one that makes such a list.
 *
 * A put may use no atomic additions, whose order varies. It sorts the indices, which brings each
 * one's repeats together as a run, in order. One thread then adds up a run for each element. */
#include "backend/cuda/radix.cuh"
#include "backend/cuda/tour.cuh"
#include "backend/elements.h"

namespace {

template <typename T>
__device__ T &item_element(const item_list &items, int64_t number, int64_t col) {
    return static_cast<T *>(items.data)[item_offset(&items, number) + col * items.col_step];
}

__global__ void __launch_bounds__(GROUP_THREADS)
    find_bad_index(tour all, const __grid_constant__ item_list indices, uint64_t limit,
                   unsigned long long *verdict) {
    uint64_t held[TOUR_STOPS];
    all.each([&](int stop, int64_t number, int64_t) { held[stop] = index_at(&indices, number); });
    all.each([&](int stop, int64_t number, int64_t) {
        if (held[stop] >= limit && uint64_t(number) < *verdict)
            atomicMin(verdict, static_cast<unsigned long long>(number));
    });
}

/* T is only as wide as the elements are. */
template <typename T>
__global__ void __launch_bounds__(GROUP_THREADS)
    take_items(tour all, const __grid_constant__ indexing lists) {
    uint64_t items[TOUR_STOPS];
    T values[TOUR_STOPS];
    const uint64_t count = lists.named.count;
    all.each([&](int stop, int64_t number, int64_t) { items[stop] = item_named(&lists, number); });
    all.each([&](int stop, int64_t, int64_t col) {
        if (items[stop] < count) values[stop] = item_element<T>(lists.named, items[stop], col);
    });
    all.each([&](int stop, int64_t number, int64_t col) {
        if (items[stop] < count) item_element<T>(lists.listed, number, col) = values[stop];
    });
}

bool lies_across(const item_list &items) { return items.length > 1 && items.col_step == 1; }

/* A run this long gets a group, which fetches a tile of it while a few threads add the last. */
constexpr int LONG_RUN = 256, RUN_COLS = 4, RUN_TILE_ROWS = TOUR_ELEMENTS / RUN_COLS;

struct sorted_indices {
    const uint32_t *items, *numbers;
    uint32_t *long_runs; /* how many there are, and then where each starts */
};

__global__ void __launch_bounds__(GROUP_THREADS)
    list_items(tour all, const __grid_constant__ indexing lists, uint32_t *items, uint32_t *numbers,
               uint32_t *long_runs) {
    if (blockIdx.x == 0 && threadIdx.x == 0) *long_runs = 0;
    all.each([&](int, int64_t number, int64_t) {
        items[number] = uint32_t(min(item_named(&lists, number), uint64_t(lists.named.count)));
        numbers[number] = uint32_t(number);
    });
}

/* The last of each run wins. */
template <typename T>
__global__ void __launch_bounds__(GROUP_THREADS)
    replace_items(tour all, const __grid_constant__ indexing lists, sorted_indices sorted) {
    const uint32_t none = uint32_t(lists.named.count);
    uint32_t items[TOUR_STOPS], numbers[TOUR_STOPS];
    T values[TOUR_STOPS];
    all.each([&](int stop, int64_t at, int64_t) {
        uint32_t item = sorted.items[at], next = at + 1 < all.rows ? sorted.items[at + 1] : none;
        items[stop] = next == item ? none : item;
        numbers[stop] = sorted.numbers[at];
    });
    all.each([&](int stop, int64_t, int64_t col) {
        if (items[stop] != none) values[stop] = item_element<T>(lists.listed, numbers[stop], col);
    });
    all.each([&](int stop, int64_t, int64_t col) {
        if (items[stop] != none) item_element<T>(lists.named, items[stop], col) = values[stop];
    });
}

template <typename T>
__global__ void __launch_bounds__(GROUP_THREADS)
    add_short_runs(tour all, const __grid_constant__ indexing lists, sorted_indices sorted) {
    const uint32_t none = uint32_t(lists.named.count);
    uint32_t items[TOUR_STOPS], numbers[TOUR_STOPS], repeats = 0;
    T totals[TOUR_STOPS], values[TOUR_STOPS];
    all.each([&](int stop, int64_t at, int64_t) {
        uint32_t item = sorted.items[at], last = at ? sorted.items[at - 1] : none;
        items[stop] = last == item ? none : item;
        numbers[stop] = sorted.numbers[at];
        repeats |= (at + 1 < all.rows && sorted.items[at + 1] == item) << stop;
    });
    all.each([&](int stop, int64_t, int64_t col) {
        if (items[stop] == none) return;
        totals[stop] = item_element<T>(lists.named, items[stop], col);
        values[stop] = item_element<T>(lists.listed, numbers[stop], col);
    });
    all.each([&](int stop, int64_t at, int64_t col) {
        if (items[stop] == none) return;
        T total = totals[stop] + values[stop];
        if (repeats >> stop & 1) {
            if (at + LONG_RUN < all.rows && sorted.items[at + LONG_RUN] == items[stop]) {
                if (col == 0) sorted.long_runs[1 + atomicAdd(sorted.long_runs, 1)] = uint32_t(at);
                return;
            }
            while (++at < all.rows && sorted.items[at] == items[stop])
                total += item_element<T>(lists.listed, sorted.numbers[at], col);
        }
        item_element<T>(lists.named, items[stop], col) = total;
    });
}

template <typename T>
__device__ void add_long_run(const indexing &lists, const sorted_indices &sorted, int64_t start,
                             int64_t first_col) {
    __shared__ T staged[RUN_COLS][RUN_TILE_ROWS + 1];
    const uint32_t item = sorted.items[start];
    const int cols = at_most(lists.named.length - first_col, RUN_COLS),
              col = threadIdx.x % RUN_COLS;
    int64_t end = start + LONG_RUN;
    for (int64_t past = lists.indices.count; end < past;) {
        int64_t middle = (end + past) / 2;
        if (sorted.items[middle] == item)
            end = middle + 1;
        else
            past = middle;
    }
    T values[TOUR_STOPS],
        total = threadIdx.x < cols ? item_element<T>(lists.named, item, first_col + col) : T(0);
    auto row_at = [](int k) { return int(threadIdx.x + k * GROUP_THREADS) / RUN_COLS; };
    auto fetch = [&](int64_t top) {
#pragma unroll
        for (int k = 0; k < TOUR_STOPS; k++) {
            bool is_there = top + row_at(k) < end && col < cols;
            values[k] = is_there ? item_element<T>(lists.listed, sorted.numbers[top + row_at(k)],
                                                   first_col + col)
                                 : T(0);
        }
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
    if (threadIdx.x < cols) item_element<T>(lists.named, item, first_col + col) = total;
}

template <typename T>
__global__ void __launch_bounds__(GROUP_THREADS)
    add_long_runs(const __grid_constant__ indexing lists, sorted_indices sorted) {
    const int64_t strips = (lists.named.length + RUN_COLS - 1) / RUN_COLS;
    for (int64_t next = blockIdx.x; next < *sorted.long_runs * strips; next += gridDim.x) {
        add_long_run<T>(lists, sorted, sorted.long_runs[1 + next / strips],
                        next % strips * RUN_COLS);
    }
}

struct put_space {
    buffer_pair<uint32_t> items, numbers;
    uint32_t *long_runs;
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
        long_runs = space.take<uint32_t>(1 + count / LONG_RUN);
        if (!succeeded(gpu, radix_sort(&scratch, &items, &numbers, int(count), 0, 32))) return;
        scratch.memory = space.take<char>(scratch.bytes);
        bytes = space.used_bytes;
    }
};

template <typename T>
berth_status add_runs(device_lane *lane, tour all, const indexing &lists, sorted_indices sorted) {
    constexpr int GROUPS_EACH = 4;
    TRY(launch(lane, "the put kernel", add_short_runs<T>, all.groups(), all, lists, sorted));
    if (all.rows <= LONG_RUN) return BERTH_OK;
    return launch(lane, "the put kernel", add_long_runs<T>,
                  {GROUPS_EACH * lane->gpu->multiprocessors}, lists, sorted);
}

} // namespace

berth_status launch_check_indices(device_lane *lane, const kernel_call &call) {
    static_assert(NO_VERDICT == -1,
                  "all its bits are set, and as an unsigned number it is the largest");
    item_list indices = items_of(&call.b, BERTH_ALL, call.b.rows, call.b.cols);
    tour all = {indices.count, 1, false};
    TRY(check(lane->gpu, "clearing a verdict",
              cudaMemsetAsync(call.verdict, 0xff, sizeof *call.verdict, lane->stream)));
    return launch(lane, "the check of indices", find_bad_index, all.groups(), all, indices,
                  uint64_t(call.limit), reinterpret_cast<unsigned long long *>(call.verdict));
}

berth_status launch_take(device_lane *lane, const kernel_call &call) {
    indexing lists = indexing_of(&call);
    tour all = {lists.listed.count, lists.listed.length, lies_across(lists.listed)};
    return launch(lane, "the take kernel",
                  call.a.dtype == BERTH_F32 ? take_items<uint32_t> : take_items<uint64_t>,
                  all.groups(), all, lists);
}

uint64_t put_workspace(device *gpu, const kernel_call &call) { return put_space(gpu, call).bytes; }

berth_status launch_put(device_lane *lane, const kernel_call &call) {
    indexing lists = indexing_of(&call);
    put_space space(lane->gpu, call);
    if (space.bytes > call.workspace_bytes)
        return fail(BERTH_ERR_NO_MEMORY, "a put has too little workspace");
    tour all = {lists.indices.count, 1, false};
    TRY(launch(lane, "the put kernel", list_items, all.groups(), all, lists, space.items.current,
               space.numbers.current, space.long_runs));
    space.scratch.stream = lane->stream;
    TRY(check(lane->gpu, "CUB's radix sort",
              radix_sort(&space.scratch, &space.items, &space.numbers, int(all.rows), 0,
                         floor_log2(lists.named.count) + 1)));
    sorted_indices sorted = {space.items.current, space.numbers.current, space.long_runs};
    all = {all.rows, lists.named.length, lies_across(lists.named)};
    if (call.reduction != BERTH_SUM) {
        return launch(lane, "the put kernel",
                      call.a.dtype == BERTH_F32 ? replace_items<uint32_t> : replace_items<uint64_t>,
                      all.groups(), all, lists, sorted);
    }
    if (call.a.dtype == BERTH_I64) return add_runs<uint64_t>(lane, all, lists, sorted);
    return with_type(call.a.dtype,
                     [&](auto zero) { return add_runs<decltype(zero)>(lane, all, lists, sorted); });
}

uint64_t select_workspace(device *gpu, const kernel_call &call) {
    radix_scratch scratch = {};
    return call.a.rows <= INT_MAX && succeeded(gpu, select_non_zeros(&scratch, call, nullptr))
               ? scratch.bytes
               : UINT64_MAX;
}

berth_status launch_select(device_lane *lane, const kernel_call &call) {
    radix_scratch scratch = {call.workspace, call.workspace_bytes, lane->stream};
    return check(lane->gpu, "CUB's selection",
                 select_non_zeros(&scratch, call, &lane->scratch->solver_info));
}
