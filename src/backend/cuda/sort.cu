/* KERNEL_SORT. Short columns are merged in shared memory, where they lie: CUB's sorts of segments
 * would need them packed first. Long ones go to CUB's radix sort all together, each element tagged
 * with its column and row, and are then sorted back into their columns. */
#include "backend/cuda/radix.cuh"
#include "backend/cuda/tour.cuh"
#include "backend/elements.h"

namespace {

__device__ uint64_t key_of(double value) { return key_of_double(value); }
__device__ uint32_t key_of(float value) { return key_of_float(value); }
__device__ uint64_t key_of(int64_t value) { return key_of_integer(value); }

template <typename T>
using key_for = std::conditional_t<sizeof(T) == sizeof(uint64_t), uint64_t, uint32_t>;

template <typename T>
struct sort_blocks {
    elements_of<T> a, out;
    elements_of<int64_t> rows;

    explicit sort_blocks(const kernel_call &call) : a(call.a), out(call.out), rows(call.b) {}

    /* Only a zero or a NaN has to be fetched again. */
    __device__ void write(int64_t row, int64_t col, key_for<T> key, int64_t source) const {
        if (rows.data) rows(row, col) = source;
        if (!out.data) return;
        if constexpr (std::is_integral_v<T>) {
            out(row, col) = T(key ^ TOP_BIT);
        } else {
            T value = sizeof(T) == sizeof(double) ? T(double_of_key(key))
                                                  : T(float_of_key(uint32_t(key)));
            out(row, col) = fabs(value) > 0 ? value : a(source, col);
        }
    }
};

constexpr int HELD = 8, MOST_SORTING_THREADS = MOST_SORTED_IN_PLACE / HELD;

/* A group has `width` columns, with `sharers` threads for each. */
struct merge_shape {
    int rows, sharers, width;
    int64_t cols;
    bool reads_across, writes_across;
};

/* The gaps keep the threads' own elements in different banks. */
__host__ __device__ constexpr int seat(int index) { return index + index / HELD; }

template <typename Visit>
__device__ __forceinline__ void each_in_group(int rows, int cols, bool goes_across, Visit visit) {
    const unsigned length = goes_across ? cols : rows;
#pragma unroll
    for (unsigned k = 0; k < HELD; k++) {
        unsigned index = threadIdx.x + k * blockDim.x, line = index / length,
                 place = index - line * length;
        if (index < unsigned(rows * cols))
            visit(goes_across ? line : place, goes_across ? place : line);
    }
}

/* Gives the thread its HELD elements, from `own` on, of the merge of two sorted runs. */
template <typename Key>
__device__ __forceinline__ void merge_runs(const Key *keys, const uint16_t *sources, int start,
                                           int middle, int end, int own, Key (&held)[HELD],
                                           uint16_t (&from)[HELD]) {
    int low = max(start, own - (end - middle)), high = min(own, middle);
    while (low < high) {
        int left = (low + high) / 2;
        if (keys[seat(left)] <= keys[seat(middle + own - left - 1)])
            low = left + 1;
        else
            high = left;
    }
    int left = low, right = middle + own - low;
    Key left_key = keys[seat(left)], right_key = keys[seat(right)];
#pragma unroll
    for (int k = 0; k < HELD; k++) {
        bool takes_right = left >= middle || (right < end && right_key < left_key);
        int taken = min(takes_right ? right++ : left++, end - 1);
        held[k] = takes_right ? right_key : left_key;
        from[k] = sources[seat(taken)];
        (takes_right ? right_key : left_key) = keys[seat(taken + 1)];
    }
}

template <typename T>
__global__ void __launch_bounds__(MOST_SORTING_THREADS, 2)
    sort_in_place(sort_blocks<T> blocks, merge_shape shape) {
    using Key = key_for<T>;
    extern __shared__ __align__(16) char sorting_memory[];
    Key *keys = reinterpret_cast<Key *>(sorting_memory);
    uint16_t *sources = reinterpret_cast<uint16_t *>(keys + seat(blockDim.x * HELD) + 1);
    const int64_t first_col = int64_t(blockIdx.x) * shape.width;
    const int cols = at_most(shape.cols - first_col, shape.width), pitch = shape.sharers * HELD;
    each_in_group(shape.rows, cols, shape.reads_across, [&](int row, int col) {
        keys[seat(col * pitch + row)] = key_of(blocks.a(row, first_col + col));
    });
    __syncthreads();

    const int own = threadIdx.x * HELD, base = own / pitch * pitch, end = base + shape.rows;
    const bool is_used = base < cols * pitch;
    Key held[HELD];
    uint16_t from[HELD];
#pragma unroll
    for (int k = 0; k < HELD; k++) {
        held[k] = is_used && own + k < end ? keys[seat(own + k)] : ~Key(0);
        from[k] = uint16_t(own - base + k);
    }
#pragma unroll
    for (int round = 0; round < HELD; round++) {
#pragma unroll
        for (int k = round % 2; k + 1 < HELD; k += 2) {
            bool swaps = held[k + 1] < held[k];
            Key key = held[k];
            uint16_t source = from[k];
            held[k] = swaps ? held[k + 1] : key;
            from[k] = swaps ? from[k + 1] : source;
            held[k + 1] = swaps ? key : held[k + 1];
            from[k + 1] = swaps ? source : from[k + 1];
        }
    }
    for (int run = HELD;; run *= 2) {
#pragma unroll
        for (int k = 0; k < HELD; k++) {
            keys[seat(own) + k] = held[k];
            sources[seat(own) + k] = from[k];
        }
        __syncthreads();
        if (run >= shape.rows) break;
        int start = base + ((own - base) & -(2 * run));
        if (is_used && start + run < end)
            merge_runs(keys, sources, start, start + run, min(start + 2 * run, end), own, held,
                       from);
        __syncthreads();
    }
    each_in_group(shape.rows, cols, shape.writes_across, [&](int row, int col) {
        int at = seat(col * pitch + row);
        blocks.write(row, first_col + col, keys[at], sources[at]);
    });
}

bool writes_across(const kernel_call &call) { return is_turned(call.out.cols ? call.out : call.b); }

template <typename T>
berth_status sort_short(device_lane *lane, const kernel_call &call) {
    merge_shape shape = {
        int(call.a.rows),   int(ceil_div(call.a.rows, HELD)), 0, call.a.cols, is_turned(call.a),
        writes_across(call)};
    bool wants_width = shape.reads_across && shape.sharers > GROUP_THREADS / 4;
    int most = wants_width || shape.sharers > GROUP_THREADS ? MOST_SORTING_THREADS : GROUP_THREADS;
    shape.width = int(std::min<int64_t>(most / shape.sharers, shape.cols));
    int threads = int(ceil_div(shape.width * shape.sharers, WARP_THREADS)) * WARP_THREADS;
    size_t shared_bytes = (seat(threads * HELD) + 1) * (sizeof(key_for<T>) + sizeof(uint16_t));
    return launch(lane, "the sorting kernel", sort_in_place<T>,
                  {ceil_div(shape.cols, shape.width), threads, shared_bytes}, sort_blocks<T>(call),
                  shape);
}

/* The order among columns does not matter, so the keys are made in the order of memory. */
template <typename T>
__global__ void __launch_bounds__(GROUP_THREADS)
    make_keys(tour all, elements_of<T> a, key_for<T> *keys, uint32_t *tags, int row_bits) {
    const stops own = all.own();
    T values[TOUR_STOPS];
    own.each([&](int stop, int64_t row, int64_t col) { values[stop] = a(row, col); });
    own.each([&](int stop, int64_t row, int64_t col) {
        int64_t at = all.turn_of(row, col);
        keys[at] = key_of(values[stop]);
        tags[at] = uint32_t(col << row_bits | row);
    });
}

template <typename T>
__global__ void __launch_bounds__(GROUP_THREADS)
    write_sorted(tour all, sort_blocks<T> blocks, const key_for<T> *keys, const uint32_t *tags,
                 int row_bits) {
    const stops own = all.own();
    key_for<T> held[TOUR_STOPS];
    uint32_t from[TOUR_STOPS];
    own.each([&](int stop, int64_t row, int64_t col) {
        held[stop] = keys[col * all.rows() + row];
        from[stop] = tags[col * all.rows() + row];
    });
    own.each([&](int stop, int64_t row, int64_t col) {
        blocks.write(row, col, held[stop], from[stop] & ((uint64_t(1) << row_bits) - 1));
    });
}

/* Each column goes to an array of its own, and loses the signs of its NaNs. */
template <typename T>
__global__ void __launch_bounds__(GROUP_THREADS)
    pack_values(tour all, elements_of<T> a, T *packed) {
    const stops own = all.own();
    T values[TOUR_STOPS];
    own.each([&](int stop, int64_t row, int64_t col) { values[stop] = a(row, col); });
    own.each([&](int stop, int64_t row, int64_t col) {
        packed[col * all.rows() + row] = values[stop] != values[stop] ? T(NAN) : values[stop];
    });
}

template <typename T>
struct radix_space {
    using Key = key_for<T>;
    buffer_pair<Key> keys;
    buffer_pair<uint32_t> tags;
    radix_scratch scratch = {};
    uint64_t bytes = UINT64_MAX;

    /* CUB counts in an int, and a tag has 32 bits. */
    radix_space(device *gpu, const kernel_call &call) {
        int64_t count = call.a.rows * call.a.cols;
        if (count > INT_MAX || ceil_log2(call.a.rows) + ceil_log2(call.a.cols) > 32) return;
        carver space(call.workspace);
        keys = take_pair<Key>(&space, count);
        tags = take_pair<uint32_t>(&space, count);
        radix_scratch by_key = {}, by_tag = {};
        if (!succeeded(gpu, radix_sort(&by_key, &keys, &tags, int(count), 0, 8 * sizeof(Key))) ||
            !succeeded(gpu, radix_sort(&by_tag, &tags, &keys, int(count), 0, 32))) {
            return;
        }
        /* A sort of values alone has the memory of the tags too. */
        scratch.bytes = std::max(by_key.bytes, by_tag.bytes);
        scratch.memory = space.take<char>(scratch.bytes);
        bytes = space.used_bytes;
    }
};

/* Columns this long each fill the GPU, and are quicker with no tags. */
constexpr int64_t LEAST_UNTAGGED_ROWS = 1 << 20;

template <typename T>
berth_status sort_untagged(device_lane *lane, const kernel_call &call, radix_space<T> space) {
    const block &a = call.a;
    T *packed = reinterpret_cast<T *>(space.keys.current),
      *spare = reinterpret_cast<T *>(space.keys.spare), *sorted = packed;
    tour all(a.rows, a.cols, is_turned(a));
    TRY(launch(lane, "the packing of a sort", pack_values<T>, all.groups(), all, elements_of<T>(a),
               packed));
    radix_scratch scratch = {space.tags.current, 0, lane->stream};
    for (int64_t first = 0; first < a.rows * a.cols; first += a.rows) {
        buffer_pair<T> column = {packed + first, spare + first};
        scratch.bytes =
            static_cast<char *>(call.workspace) + space.bytes - static_cast<char *>(scratch.memory);
        TRY(check(lane->gpu, "CUB's radix sort", radix_sort(&scratch, &column, int(a.rows))));
        sorted = column.current - first;
    }
    block result = block_packed(sorted, a.dtype, a.rows, a.cols);
    return call.out.transposed
               ? launch_copy(lane, block_transposed(call.out), block_transposed(result))
               : launch_copy(lane, call.out, result);
}

template <typename T>
berth_status sort_long(device_lane *lane, const kernel_call &call) {
    const block &a = call.a;
    radix_space<T> space(lane->gpu, call);
    if (space.bytes > call.workspace_bytes)
        return fail(BERTH_ERR_NO_MEMORY, "a sort has too little workspace");
    if constexpr (!std::is_integral_v<T>) {
        if (!call.b.cols && (a.cols == 1 || a.rows >= LEAST_UNTAGGED_ROWS))
            return sort_untagged(lane, call, space);
    }
    space.scratch.stream = lane->stream;
    int count = int(a.rows * a.cols), row_bits = ceil_log2(a.rows);
    tour all(a.rows, a.cols, is_turned(a));
    TRY(launch(lane, "the keys of a sort", make_keys<T>, all.groups(), all, elements_of<T>(a),
               space.keys.current, space.tags.current, row_bits));
    TRY(check(lane->gpu, "CUB's radix sort",
              radix_sort(&space.scratch, &space.keys, &space.tags, count, 0, 8 * sizeof(T))));
    if (a.cols > 1) {
        TRY(check(lane->gpu, "CUB's radix sort",
                  radix_sort(&space.scratch, &space.tags, &space.keys, count, row_bits,
                             row_bits + ceil_log2(a.cols))));
    }
    all = tour(a.rows, a.cols, writes_across(call));
    return launch(lane, "the end of a sort", write_sorted<T>, all.groups(), all,
                  sort_blocks<T>(call), space.keys.current, space.tags.current, row_bits);
}

} // namespace

uint64_t sort_workspace(device *gpu, const kernel_call &call) {
    if (call.a.rows <= MOST_SORTED_IN_PLACE) return 0;
    return with_any_type(call.a.dtype,
                         [&](auto zero) { return radix_space<decltype(zero)>(gpu, call).bytes; });
}

berth_status launch_sort(device_lane *lane, const kernel_call &call) {
    return with_any_type(call.a.dtype, [&](auto zero) {
        using T = decltype(zero);
        return call.a.rows <= MOST_SORTED_IN_PLACE ? sort_short<T>(lane, call)
                                                   : sort_long<T>(lane, call);
    });
}
