/* Element-wise maps. A group takes one tile of the output, whose sides are powers of two fitted to
 * the matrix. It reads each input in the order that input lies in memory, and turns the transposed
 * ones round in shared memory. A thread reads all it needs before it writes, and writes only what
 * it read, so an input may be the output. */
#include "backend/cuda/formulas.cuh"
#include "backend/cuda/launch.cuh"

namespace {

constexpr int MAX_INPUTS = 3;

/* What a thread holds of each operand when it cannot move whole packs. */
constexpr int LOOSE_ELEMENTS = 8;

/* A tile that is turned is 64 x 32 unless the matrix is thinner: runs of 256 bytes of doubles or
 * more, in both orders. */
constexpr int TURNED_ROW_SHIFT = 6;

/* Shared memory serves this many consecutive bytes at once. */
constexpr int BANK_ROW_BYTES = 128;

/* Element (i, j) is data[i * row_step + j * col_step]. A step of 0 broadcasts. */
struct operand {
    void *data; /* NULL for the scalar alpha */
    int64_t row_step, col_step;
    bool turned; /* read along its rows */
};

struct map_job {
    operand out, in[MAX_INPUTS];
    int64_t rows, cols;
    map_kind map;
    double alpha;
    int row_shift, col_shift; /* a tile is 2^row_shift packs by 2^col_shift columns */
    unsigned row_tiles;
};

/* The part of the matrix that a group has; `row_packs` and `cols` stop at the matrix's edge. */
struct tile {
    int64_t row, col;
    int row_packs, cols;
};

/* A tile of one operand in some order: lines of 2^shift packs, dealt to the threads in turn. */
template <typename T>
struct tile_order {
    T *corner;
    int64_t pack_step, line_step;
    int shift, packs, lines;

    /* Calls visit(i, address) for the thread's i-th pack, if that is inside the matrix. */
    template <int COUNT, typename Visit>
    __device__ void for_each(Visit visit) const {
#pragma unroll
        for (int i = 0; i < COUNT; i++) {
            unsigned slot = threadIdx.x + i * GROUP_THREADS;
            unsigned place = slot & ((1U << shift) - 1), line = slot >> shift;
            T *address = corner + place * pack_step + line * line_step;
            if (int(place) < packs && int(line) < lines) visit(i, address);
        }
    }
};

template <typename T, int WIDTH>
__device__ tile_order<T> order_of(const map_job &job, const tile &part, const operand &of) {
    T *corner = static_cast<T *>(of.data) + part.row * of.row_step + part.col * of.col_step;
    if (WIDTH == 1 && of.turned) {
        return {corner, of.col_step, of.row_step, job.col_shift, part.cols, part.row_packs};
    }
    return {corner, of.row_step * WIDTH, of.col_step, job.row_shift, part.row_packs, part.cols};
}

template <typename T, int WIDTH>
__device__ pack<T, WIDTH> repeated(T value) {
    pack<T, WIDTH> all;
#pragma unroll
    for (int k = 0; k < WIDTH; k++) all.at[k] = value;
    return all;
}

template <typename T, int WIDTH, int COUNT>
__device__ void load(const map_job &job, const tile &part, const operand &in,
                     pack<T, WIDTH> (&packs)[COUNT]) {
#pragma unroll
    for (int i = 0; i < COUNT; i++) packs[i] = repeated<T, WIDTH>(T(job.alpha));
    if (!in.data) return;
    tile_order<T> order = order_of<T, WIDTH>(job, part, in);
    if (WIDTH > 1 && in.row_step == 0) {
        order.template for_each<COUNT>([&](int i, T *from) { packs[i].at[0] = *from; });
#pragma unroll
        for (int i = 0; i < COUNT; i++) packs[i] = repeated<T, WIDTH>(packs[i].at[0]);
    } else {
        order.template for_each<COUNT>(
            [&](int i, T *from) { packs[i] = *reinterpret_cast<pack<T, WIDTH> *>(from); });
    }
}

/* Trades a tile held along its rows for the same tile held down its columns. The gaps in shared
 * memory keep a warp on separate banks in both orders, whatever the tile's shape. */
template <typename T>
__device__ void turn(const map_job &job, pack<T, 1> (&held)[LOOSE_ELEMENTS]) {
    constexpr int ELEMENTS = GROUP_THREADS * LOOSE_ELEMENTS, BANKS = BANK_ROW_BYTES / sizeof(T);
    constexpr int BANK_SHIFT = BANKS == 32 ? 5 : 4;
    __shared__ T staged[ELEMENTS + ELEMENTS / BANKS];
    int run_shift = max(job.row_shift, BANK_SHIFT), gap = max(BANKS >> job.col_shift, 1);
    auto spaced = [&](int slot) { return slot + (slot >> run_shift) * gap; };

#pragma unroll
    for (int i = 0; i < LOOSE_ELEMENTS; i++) {
        int slot = threadIdx.x + i * GROUP_THREADS;
        int row = slot >> job.col_shift, col = slot & ((1 << job.col_shift) - 1);
        staged[spaced(row + (col << job.row_shift))] = held[i].at[0];
    }
    __syncthreads();
#pragma unroll
    for (int i = 0; i < LOOSE_ELEMENTS; i++) {
        held[i].at[0] = staged[spaced(threadIdx.x + i * GROUP_THREADS)];
    }
    __syncthreads();
}

template <typename Family, int WIDTH>
constexpr int packs_per_thread = WIDTH == 1 ? LOOSE_ELEMENTS : Family::PACKS;

template <typename Family, typename T, typename From, int WIDTH>
__global__ void __launch_bounds__(GROUP_THREADS) map_tile(map_job job) {
    constexpr int COUNT = packs_per_thread<Family, WIDTH>;
    int64_t row_pack = int64_t(blockIdx.x % job.row_tiles) << job.row_shift;
    int64_t col = int64_t(blockIdx.x / job.row_tiles) << job.col_shift;
    tile part = {row_pack * WIDTH, col, at_most(job.rows / WIDTH - row_pack, 1 << job.row_shift),
                 at_most(job.cols - col, 1 << job.col_shift)};

    pack<From, WIDTH> in[Family::INPUTS][COUNT];
#pragma unroll
    for (int n = 0; n < Family::INPUTS; n++) load(job, part, job.in[n], in[n]);
    if constexpr (WIDTH == 1) {
#pragma unroll
        for (int n = 0; n < Family::INPUTS; n++) {
            if (job.in[n].turned) turn(job, in[n]);
        }
    }

    pack<T, WIDTH> out[COUNT];
    Family::apply(job.map, T(job.alpha), [&](auto formula) {
#pragma unroll
        for (int e = 0; e < COUNT * WIDTH; e++) {
            auto input = [&](int n) { return T(in[n][e / WIDTH].at[e % WIDTH]); };
            T &result = out[e / WIDTH].at[e % WIDTH];
            if constexpr (Family::INPUTS == 1) result = formula(input(0));
            if constexpr (Family::INPUTS == 2) result = formula(input(0), input(1));
            if constexpr (Family::INPUTS == 3) result = formula(input(0), input(1), input(2));
        }
    });
    order_of<T, WIDTH>(job, part, job.out).template for_each<COUNT>([&](int i, T *to) {
        *reinterpret_cast<pack<T, WIDTH> *>(to) = out[i];
    });
}

operand operand_of(const block &b) {
    if (!b.data) return {};
    return {b.data, b.rows > 1 ? row_step(b) : 0, b.cols > 1 ? col_step(b) : 0,
            b.transposed && b.rows > 1 && b.cols > 1};
}

template <typename Test>
bool all_inputs(const map_job &job, Test test) {
    return std::all_of(job.in, job.in + MAX_INPUTS, test);
}

/* Makes the job one long column, if each operand's columns follow on from one another. */
void flatten(map_job *job) {
    auto follows_on = [&](const operand &of) {
        return !of.turned && of.col_step == of.row_step * job->rows;
    };
    if (job->rows == 1) {
        job->out.row_step = job->out.col_step;
        for (operand &in : job->in) in.row_step = in.col_step;
    } else if (!follows_on(job->out) || !all_inputs(*job, follows_on)) {
        return;
    }
    job->rows *= job->cols;
    job->cols = 1;
}

template <typename Family, typename T, typename From, int WIDTH>
berth_status run_tiles(device_lane *lane, map_job job) {
    constexpr int TILE_SHIFT = GROUP_SHIFT + floor_log2(packs_per_thread<Family, WIDTH>);
    bool straight = all_inputs(job, [](const operand &in) { return !in.turned; });
    /* A straight tile spans a few columns too, which then share a column that is broadcast. */
    int most = straight ? std::max(GROUP_SHIFT, TILE_SHIFT - floor_log2(job.cols))
                        : std::max(TURNED_ROW_SHIFT, TILE_SHIFT - ceil_log2(job.cols));
    job.row_shift = std::min(ceil_log2(job.rows / WIDTH), most);
    job.col_shift = TILE_SHIFT - job.row_shift;
    int64_t row_tiles = ceil_shift(job.rows / WIDTH, job.row_shift);
    job.row_tiles = unsigned(row_tiles);
    return launch(lane, "the element-wise kernel", map_tile<Family, T, From, WIDTH>,
                  {row_tiles * ceil_shift(job.cols, job.col_shift)}, job);
}

template <typename T, int WIDTH>
bool moves_in_packs(const map_job &job, const operand &of) {
    return !of.turned && of.row_step == 1 &&
           is_packable<T, WIDTH>(of.data, job.rows, job.cols, of.col_step);
}

template <typename Family, typename T, typename From = T>
berth_status run(device_lane *lane, const map_job &job) {
    constexpr int WIDTH = PACK_BYTES / std::max(sizeof(T), sizeof(From));
    bool packed = moves_in_packs<T, WIDTH>(job, job.out) && all_inputs(job, [&](const operand &in) {
                      return in.row_step == 0 || moves_in_packs<From, WIDTH>(job, in);
                  });
    return packed ? run_tiles<Family, T, From, WIDTH>(lane, job)
                  : run_tiles<Family, T, From, 1>(lane, job);
}

template <typename T>
berth_status run_family(device_lane *lane, const map_job &job, bool converts) {
    using Other = std::conditional_t<std::is_same_v<T, float>, double, float>;
    switch (job.map) {
    case MAP_COPY:
        return converts ? run<copy_family, T, Other>(lane, job) : run<copy_family, T>(lane, job);
    case MAP_ABS:
    case MAP_SQRT:
    case MAP_EXP:
    case MAP_LOG:
        return run<function_family, T>(lane, job);
    case MAP_DIV:
    case MAP_POW:
        return run<costly_operator_family, T>(lane, job);
    case MAP_ADD_PRODUCT:
        return run<add_product_family, T>(lane, job);
    default:
        return run<operator_family, T>(lane, job);
    }
}

__global__ void probe() {}

} // namespace

berth_status load_map_kernels(device *gpu) {
    return load_kernels_beside(gpu, reinterpret_cast<const void *>(probe));
}

berth_status launch_map(device_lane *lane, const kernel_call &call) {
    map_job job = {};
    job.out = operand_of(call.out);
    const block *inputs[MAX_INPUTS] = {&call.a, &call.b, &call.c};
    for (int n = 0; n < map_input_count(call.map); n++) job.in[n] = operand_of(*inputs[n]);
    job.rows = call.out.rows;
    job.cols = call.out.cols;
    job.map = call.map;
    job.alpha = call.alpha;
    flatten(&job);

    bool converts = call.a.data && call.a.dtype != call.out.dtype;
    return with_type(call.out.dtype,
                     [&](auto zero) { return run_family<decltype(zero)>(lane, job, converts); });
}
