/* Copies that transpose or convert. A group takes one tile of the output, whose sides are powers of
 * two fitted to the matrix. It reads the input in the order that lies in memory, and turns it round
 * in shared memory if that is the other. */
#include "backend/cuda/launch.cuh"
#include "backend/elements.h"

namespace {

constexpr int HELD_SHIFT = 3, HELD_ELEMENTS = 1 << HELD_SHIFT; /* by each thread */

/* A tile that is turned is 64 x 32 unless the matrix is thinner: runs of 256 bytes of doubles or
 * more, in both orders. */
constexpr int TURNED_ROW_SHIFT = 6;

/* Shared memory serves this many consecutive bytes at once. */
constexpr int BANK_ROW_BYTES = 128;

/* Element (i, j) is data[i * row_step + j * col_step]. A step of 0 broadcasts. */
struct copy_operand {
    void *data;
    int64_t row_step, col_step;
    bool turned; /* read along its rows */
};

struct copy_job {
    copy_operand out, in;
    int64_t rows, cols;
    int row_shift, col_shift; /* a tile is 2^row_shift by 2^col_shift */
    unsigned row_tiles;
};

/* Calls visit(i, address) for the thread's i-th element of the group's tile, if that is inside the
 * matrix. The tile's lines are dealt to the threads in turn. */
template <typename T, typename Visit>
__device__ void for_each_held(const copy_job &job, const copy_operand &of, Visit visit) {
    int64_t row = int64_t(blockIdx.x % job.row_tiles) << job.row_shift;
    int64_t col = int64_t(blockIdx.x / job.row_tiles) << job.col_shift;
    int rows = at_most(job.rows - row, 1 << job.row_shift);
    int cols = at_most(job.cols - col, 1 << job.col_shift);
    T *corner = static_cast<T *>(of.data) + row * of.row_step + col * of.col_step;
    int shift = of.turned ? job.col_shift : job.row_shift;
    int length = of.turned ? cols : rows, lines = of.turned ? rows : cols;
    int64_t step = of.turned ? of.col_step : of.row_step;
    int64_t line_step = of.turned ? of.row_step : of.col_step;
#pragma unroll
    for (int i = 0; i < HELD_ELEMENTS; i++) {
        unsigned slot = threadIdx.x + i * GROUP_THREADS;
        unsigned place = slot & ((1U << shift) - 1), line = slot >> shift;
        T *address = corner + place * step + line * line_step;
        if (int(place) < length && int(line) < lines) visit(i, address);
    }
}

/* Trades a tile held along its rows for the same tile held down its columns. The gaps in shared
 * memory keep a warp on separate banks in both orders, whatever the tile's shape. */
template <typename T>
__device__ void turn(const copy_job &job, T (&held)[HELD_ELEMENTS]) {
    constexpr int ELEMENTS = GROUP_THREADS * HELD_ELEMENTS, BANKS = BANK_ROW_BYTES / sizeof(T);
    constexpr int BANK_SHIFT = BANKS == 32 ? 5 : 4;
    __shared__ T staged[ELEMENTS + ELEMENTS / BANKS];
    int run_shift = max(job.row_shift, BANK_SHIFT), gap = max(BANKS >> job.col_shift, 1);
    auto spaced = [&](int slot) { return slot + (slot >> run_shift) * gap; };

#pragma unroll
    for (int i = 0; i < HELD_ELEMENTS; i++) {
        int slot = threadIdx.x + i * GROUP_THREADS;
        int row = slot >> job.col_shift, col = slot & ((1 << job.col_shift) - 1);
        staged[spaced(row + (col << job.row_shift))] = held[i];
    }
    __syncthreads();
#pragma unroll
    for (int i = 0; i < HELD_ELEMENTS; i++)
        held[i] = staged[spaced(threadIdx.x + i * GROUP_THREADS)];
}

template <typename T, typename From>
__global__ void __launch_bounds__(GROUP_THREADS) copy_tile(copy_job job) {
    From held[HELD_ELEMENTS] = {};
    for_each_held<From>(job, job.in, [&](int i, From *from) { held[i] = *from; });
    if (job.in.turned) turn(job, held);
    for_each_held<T>(job, job.out, [&](int i, T *to) {
        *to = std::is_integral_v<T> && !std::is_integral_v<From> ? T(integer_of(double(held[i])))
                                                                 : T(held[i]);
    });
}

copy_operand operand_of(const block &b) {
    return {b.data, b.rows > 1 ? row_step(b) : 0, b.cols > 1 ? col_step(b) : 0, is_turned(b)};
}

} // namespace

berth_status launch_copy(device_lane *lane, const block &out, const block &in) {
    constexpr int TILE_SHIFT = GROUP_SHIFT + HELD_SHIFT;
    copy_job job = {operand_of(out), operand_of(in), out.rows, out.cols, 0, 0, 0};
    auto follows_on = [&](const copy_operand &of) {
        return !of.turned && of.col_step == of.row_step * job.rows;
    };
    if (follows_on(job.out) && follows_on(job.in)) {
        job.rows *= job.cols;
        job.cols = 1;
    }
    int most = job.in.turned ? std::max(TURNED_ROW_SHIFT, TILE_SHIFT - ceil_log2(job.cols))
                             : std::max(GROUP_SHIFT, TILE_SHIFT - floor_log2(job.cols));
    job.row_shift = std::min(ceil_log2(job.rows), most);
    job.col_shift = TILE_SHIFT - job.row_shift;
    int64_t row_tiles = ceil_shift(job.rows, job.row_shift);
    job.row_tiles = unsigned(row_tiles);
    return with_any_type(out.dtype, [&](auto to) {
        return with_any_type(in.dtype, [&](auto from) {
            return launch(lane, "the copying kernel", copy_tile<decltype(to), decltype(from)>,
                          {row_tiles * ceil_shift(job.cols, job.col_shift)}, job);
        });
    });
}
