/* Products that are too short to repay a call into cuBLAS, let alone its first. A group takes one
 * tile of the output and one part of the inner side. Its threads form teams, each of which covers
 * the tile and takes every few terms. Teams, and then parts, are added in a fixed order. */
#include "backend/cuda/launch.cuh"

namespace {

constexpr int TILE_ELEMENTS = 1024, STAGE_DEPTH = 32;
constexpr int PATCH_SIDE = 4; /* a thread keeps this many rows and columns of sums */
constexpr int TEAM_THREADS = TILE_ELEMENTS / (PATCH_SIDE * PATCH_SIDE);
constexpr int TEAMS = GROUP_THREADS / TEAM_THREADS;

/* A part is worth its merge from this many stages. */
constexpr int MIN_PART_STAGES = 2, MIN_SPLIT_STAGES = 7;
constexpr int GROUPS_A_MULTIPROCESSOR = 2;

/* Neighbouring elements that one instruction moves. */
constexpr int PACK_BYTES = 16;
template <typename T, int WIDTH>
struct alignas(sizeof(T) * WIDTH) pack {
    T at[WIDTH];
};

/* Element (i, j) is data[i * row_step + j * col_step]. */
struct strided {
    void *data;
    int64_t rows, row_step, col_step;
};

/* out = alpha a b' + beta out. The columns of both factors run along the inner side. */
struct small_product {
    strided out, a, b;
    int depth, part_depth;
    double alpha, beta;
    void *partials; /* for each part, a packed copy of out; NULL if there is one part */
};

template <typename T>
__device__ T &element_of(const strided &m, int64_t row, int64_t col) {
    return static_cast<T *>(m.data)[row * m.row_step + col * m.col_step];
}

template <typename T>
__device__ void store_sum(const small_product &job, int64_t row, int64_t col, T sum) {
    T &out = element_of<T>(job.out, row, col);
    out = job.beta == 0 ? T(job.alpha) * sum : T(job.alpha) * sum + T(job.beta) * out;
}

struct spot {
    int row, col;
};

/* How the threads share a ROWS x COLS piece of `m`, in the order in which that lies. */
template <int ROWS, int COLS>
struct sharing {
    static constexpr int EACH = ROWS * COLS / GROUP_THREADS;
    spot first, step;

    __device__ explicit sharing(const strided &m) {
        int thread = threadIdx.x;
        bool down = m.row_step == 1;
        first = down ? spot{thread % ROWS, thread / ROWS} : spot{thread / COLS, thread % COLS};
        step = down ? spot{0, GROUP_THREADS / ROWS} : spot{GROUP_THREADS / COLS, 0};
    }

    __device__ spot at(int n) const { return {first.row + n * step.row, first.col + n * step.col}; }
};

/* ROWS rows of a factor, a stage at a time. Each passes through registers, so that it is read from
 * memory while the one before is multiplied. */
template <typename T, int ROWS>
struct stager {
    static constexpr int WIDTH = PACK_BYTES / sizeof(T), THREADS = ROWS / PATCH_SIDE;
    using stage = T[STAGE_DEPTH][ROWS + WIDTH];
    sharing<ROWS, STAGE_DEPTH> own;
    const T *next;
    int64_t step;
    int rows;
    T held[decltype(own)::EACH];

    __device__ stager(const strided &m, int64_t row, int64_t col)
        : own(m),
          next(&element_of<T>(m, row + own.first.row, col + own.first.col)),
          step(own.step.row * m.row_step + own.step.col * m.col_step),
          rows(at_most(m.rows - row, ROWS)) {}

    __device__ void fetch(const strided &m, int cols) {
#pragma unroll
        for (int n = 0; n < own.EACH; n++) {
            held[n] = own.at(n).row < rows && own.at(n).col < cols ? next[n * step] : 0;
        }
        next += STAGE_DEPTH * m.col_step;
    }

    __device__ void publish(stage &shared) const {
#pragma unroll
        for (int n = 0; n < own.EACH; n++) shared[own.at(n).col][own.at(n).row] = held[n];
    }

    /* Where the nth row of a thread's patch is. Neighbouring threads have neighbouring packs. */
    static __device__ int patch_row(int thread, int n) {
        return (n / WIDTH * THREADS + thread) * WIDTH + n % WIDTH;
    }

    static __device__ void read_patch(const stage &shared, int k, int thread, T *patch) {
#pragma unroll
        for (int n = 0; n < PATCH_SIDE; n += WIDTH) {
            auto read = *reinterpret_cast<const pack<T, WIDTH> *>(&shared[k][patch_row(thread, n)]);
#pragma unroll
            for (int i = 0; i < WIDTH; i++) patch[n + i] = read.at[i];
        }
    }
};

template <typename T, int ROWS>
__global__ __launch_bounds__(GROUP_THREADS,
                             GROUPS_A_MULTIPROCESSOR) void multiply_tiles(small_product job) {
    constexpr int COLS = TILE_ELEMENTS / ROWS;
    using left = stager<T, ROWS>;
    using right = stager<T, COLS>;
    __shared__ union alignas(PACK_BYTES) {
        struct {
            typename left::stage a;
            typename right::stage b;
        } factors;
        T sums[TEAMS][COLS][ROWS + 1];
    } shared;
    unsigned row_tiles = unsigned((job.a.rows + ROWS - 1) / ROWS);
    int64_t first_row = int64_t(blockIdx.x % row_tiles) * ROWS;
    int64_t first_col = int64_t(blockIdx.x / row_tiles) * COLS;
    int begin = blockIdx.y * job.part_depth;
    int team = threadIdx.x / TEAM_THREADS, member = threadIdx.x % TEAM_THREADS;
    spot patch = {member % left::THREADS, member / left::THREADS};

    /* 1. Each team sums its terms. */
    T sums[PATCH_SIDE][PATCH_SIDE] = {};
    left a(job.a, first_row, begin);
    right b(job.b, first_col, begin);
    int depth = min(job.depth - begin, job.part_depth);
    a.fetch(job.a, depth);
    b.fetch(job.b, depth);
    for (; depth > 0; depth -= STAGE_DEPTH) {
        a.publish(shared.factors.a);
        b.publish(shared.factors.b);
        __syncthreads();
        if (depth > STAGE_DEPTH) {
            a.fetch(job.a, depth - STAGE_DEPTH);
            b.fetch(job.b, depth - STAGE_DEPTH);
        }
#pragma unroll
        for (int k = 0; k < STAGE_DEPTH; k += TEAMS) {
            T down[PATCH_SIDE], across[PATCH_SIDE];
            left::read_patch(shared.factors.a, k + team, patch.row, down);
            right::read_patch(shared.factors.b, k + team, patch.col, across);
#pragma unroll
            for (int i = 0; i < PATCH_SIDE * PATCH_SIDE; i++) {
                sums[i / PATCH_SIDE][i % PATCH_SIDE] +=
                    across[i / PATCH_SIDE] * down[i % PATCH_SIDE];
            }
        }
        __syncthreads();
    }

    /* 2. The teams' sums are added. */
#pragma unroll
    for (int i = 0; i < PATCH_SIDE * PATCH_SIDE; i++) {
        int row = i % PATCH_SIDE, col = i / PATCH_SIDE;
        shared.sums[team][right::patch_row(patch.col, col)][left::patch_row(patch.row, row)] =
            sums[col][row];
    }
    __syncthreads();
    sharing<ROWS, COLS> own(job.out);
#pragma unroll
    for (int n = 0; n < own.EACH; n++) {
        spot at = own.at(n);
        int64_t row = first_row + at.row, col = first_col + at.col;
        if (row >= job.a.rows || col >= job.b.rows) continue;
        T sum = 0;
        for (int each = 0; each < TEAMS; each++) sum += shared.sums[each][at.col][at.row];
        if (job.partials) {
            static_cast<T *>(job.partials)[(blockIdx.y * job.b.rows + col) * job.a.rows + row] =
                sum;
        } else {
            store_sum(job, row, col, sum);
        }
    }
}

/* A group takes as many elements as a warp has threads, and each of its warps every few parts. */
template <typename T>
__global__ void add_parts(small_product job, int parts) {
    constexpr int WARPS = GROUP_THREADS / WARP_THREADS;
    __shared__ T sums[WARPS][WARP_THREADS];
    int warp = threadIdx.x / WARP_THREADS, member = threadIdx.x % WARP_THREADS;
    int rows = int(job.a.rows), count = rows * int(job.b.rows);
    int index = blockIdx.x * WARP_THREADS + member;
    T sum = 0;
#pragma unroll 8
    for (int part = index < count ? warp : parts; part < parts; part += WARPS) {
        sum += static_cast<const T *>(job.partials)[part * count + index];
    }
    sums[warp][member] = sum;
    __syncthreads();
    if (warp > 0 || index >= count) return;
    for (int each = 1; each < WARPS; each++) sum += sums[each][member];
    store_sum(job, index % rows, index / rows, sum);
}

template <typename T, int ROWS>
berth_status multiply_in_tiles(device_lane *lane, small_product job) {
    int64_t tiles = ceil_div(job.a.rows, ROWS) * ceil_div(job.b.rows, TILE_ELEMENTS / ROWS);
    int64_t count = job.a.rows * job.b.rows, stages = ceil_div(job.depth, STAGE_DEPTH);
    int64_t wanted_parts = std::min({GROUPS_A_MULTIPROCESSOR * lane->gpu->multiprocessors / tiles,
                                     stages > MIN_SPLIT_STAGES ? stages / MIN_PART_STAGES : 1,
                                     PARTIALS_BYTES / int64_t(sizeof(T)) / count});
    job.part_depth = int(ceil_div(stages, std::max<int64_t>(wanted_parts, 1)) * STAGE_DEPTH);
    int64_t parts = job.depth > job.part_depth ? ceil_div(job.depth, job.part_depth) : 1;
    job.partials = parts > 1 ? lane->scratch->partials : nullptr;
    TRY(launch(lane, "the product kernel", multiply_tiles<T, ROWS>,
               {tiles, GROUP_THREADS, 0, parts}, job));
    if (parts == 1) return BERTH_OK;
    return launch(lane, "the product's merge", add_parts<T>, {ceil_div(count, WARP_THREADS)}, job,
                  int(parts));
}

strided strided_of(const block &b) { return {b.data, b.rows, row_step(b), col_step(b)}; }

} // namespace

berth_status launch_small_gemm(device_lane *lane, const kernel_call &call) {
    bool is_wide = call.out.cols > call.out.rows;
    block out = is_wide ? block_transposed(call.out) : call.out;
    block a = call.a, b = block_transposed(call.b);
    if (is_wide) std::swap(a, b);
    small_product job = {strided_of(out), strided_of(a), strided_of(b), int(a.cols), 0,
                         call.alpha,      call.beta,     nullptr};
    return with_type(out.dtype, [&](auto zero) {
        using T = decltype(zero);
        constexpr int NARROW = OWN_GEMM_TILE;
        return out.cols <= NARROW && out.rows > 2 * NARROW
                   ? multiply_in_tiles<T, TILE_ELEMENTS / NARROW>(lane, job)
                   : multiply_in_tiles<T, 2 * NARROW>(lane, job);
    });
}
