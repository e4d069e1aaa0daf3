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
constexpr int MIN_PART_STAGES = 2, MIN_SPLIT_STAGES = 8;
constexpr int GROUPS_A_MULTIPROCESSOR = 2;

/* Element (i, j) is data[i * row_step + j * col_step]. */
struct strided {
    void *data;
    int64_t rows, row_step, col_step;
};

/* out = alpha a b' + beta out. The columns of both factors run along the inner side. */
struct small_product {
    strided out, a, b;
    int64_t depth, part_depth;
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

/* A thread's nth element of a ROWS x COLS piece of `m`, in the order in which that lies. */
template <int ROWS, int COLS>
__device__ spot spot_in(const strided &m, int n) {
    int index = threadIdx.x + n * GROUP_THREADS;
    return m.row_step == 1 ? spot{index % ROWS, index / ROWS} : spot{index / COLS, index % COLS};
}

/* ROWS rows of a factor, a stage at a time. Each passes through registers, so that it is read from
 * memory while the one before is multiplied. */
template <typename T, int ROWS>
struct stager {
    static constexpr int HELD = ROWS * STAGE_DEPTH / GROUP_THREADS;
    using stage = T[STAGE_DEPTH][ROWS + 1];
    T held[HELD];

    __device__ void fetch(const strided &m, int64_t first_row, int64_t first_col, int64_t end_col) {
#pragma unroll
        for (int n = 0; n < HELD; n++) {
            spot at = spot_in<ROWS, STAGE_DEPTH>(m, n);
            int64_t row = first_row + at.row, col = first_col + at.col;
            held[n] = row < m.rows && col < end_col ? element_of<T>(m, row, col) : 0;
        }
    }

    __device__ void publish(const strided &m, stage &shared) const {
#pragma unroll
        for (int n = 0; n < HELD; n++) {
            spot at = spot_in<ROWS, STAGE_DEPTH>(m, n);
            shared[at.col][at.row] = held[n];
        }
    }
};

template <typename T, int ROWS>
__global__ __launch_bounds__(GROUP_THREADS,
                             GROUPS_A_MULTIPROCESSOR) void multiply_tiles(small_product job) {
    constexpr int COLS = TILE_ELEMENTS / ROWS;
    constexpr int ROW_THREADS = ROWS / PATCH_SIDE, COL_THREADS = COLS / PATCH_SIDE;
    __shared__ union {
        struct {
            typename stager<T, ROWS>::stage a;
            typename stager<T, COLS>::stage b;
        } factors;
        T sums[TEAMS][COLS][ROWS + 1];
    } shared;
    unsigned row_tiles = unsigned((job.a.rows + ROWS - 1) / ROWS);
    int64_t first_row = int64_t(blockIdx.x % row_tiles) * ROWS;
    int64_t first_col = int64_t(blockIdx.x / row_tiles) * COLS;
    int64_t begin = blockIdx.y * job.part_depth, end = min(begin + job.part_depth, job.depth);
    int team = threadIdx.x / TEAM_THREADS, member = threadIdx.x % TEAM_THREADS;
    spot own = {member % ROW_THREADS, member / ROW_THREADS};

    /* 1. Each team sums its terms. */
    T sums[PATCH_SIDE][PATCH_SIDE] = {};
    stager<T, ROWS> a;
    stager<T, COLS> b;
    a.fetch(job.a, first_row, begin, end);
    b.fetch(job.b, first_col, begin, end);
    for (int64_t next = begin + STAGE_DEPTH; begin < end; begin = next, next += STAGE_DEPTH) {
        a.publish(job.a, shared.factors.a);
        b.publish(job.b, shared.factors.b);
        __syncthreads();
        if (next < end) {
            a.fetch(job.a, first_row, next, end);
            b.fetch(job.b, first_col, next, end);
        }
        int depth = at_most(end - begin, STAGE_DEPTH);
#pragma unroll 4
        for (int k = team; k < depth; k += TEAMS) {
#pragma unroll
            for (int i = 0; i < PATCH_SIDE * PATCH_SIDE; i++) {
                int row = i % PATCH_SIDE, col = i / PATCH_SIDE;
                sums[col][row] += shared.factors.a[k][own.row + row * ROW_THREADS] *
                                  shared.factors.b[k][own.col + col * COL_THREADS];
            }
        }
        __syncthreads();
    }

    /* 2. The teams' sums are added. */
#pragma unroll
    for (int i = 0; i < PATCH_SIDE * PATCH_SIDE; i++) {
        int row = i % PATCH_SIDE, col = i / PATCH_SIDE;
        shared.sums[team][own.col + col * COL_THREADS][own.row + row * ROW_THREADS] =
            sums[col][row];
    }
    __syncthreads();
    for (int n = 0; n < TILE_ELEMENTS / GROUP_THREADS; n++) {
        spot at = spot_in<ROWS, COLS>(job.out, n);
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
    int64_t most_parts = std::min({GROUPS_A_MULTIPROCESSOR * lane->gpu->multiprocessors / tiles,
                                   stages > MIN_SPLIT_STAGES ? stages / MIN_PART_STAGES : 1,
                                   PARTIALS_BYTES / int64_t(sizeof(T)) / count});
    job.part_depth = ceil_div(stages, std::max<int64_t>(most_parts, 1)) * STAGE_DEPTH;
    int64_t parts = job.depth > job.part_depth ? ceil_div(job.depth, job.part_depth) : 1;
    job.partials = parts > 1 ? lane->scratch->partials : nullptr;
    TRY(launch(lane, "the product kernel", multiply_tiles<T, ROWS>, {tiles, parts}, job));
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
    small_product job = {strided_of(out), strided_of(a), strided_of(b), a.cols, 0,
                         call.alpha,      call.beta,     nullptr};
    return with_type(out.dtype, [&](auto zero) {
        using T = decltype(zero);
        constexpr int NARROW = OWN_GEMM_TILE;
        return out.cols <= NARROW && out.rows > 2 * NARROW
                   ? multiply_in_tiles<T, TILE_ELEMENTS / NARROW>(lane, job)
                   : multiply_in_tiles<T, 2 * NARROW>(lane, job);
    });
}
