/* The product chain a'f(ab). A group takes a panel of a's rows at a time. The panel arrives in
 * shared memory, whatever the layout, and goes from there to registers, where it serves both
 * products. Meanwhile the next panel is on its way. */
#include "backend/cuda/interpreter.cuh"
#include "backend/cuda/launch.cuh"
#include "backend/cuda/layout.cuh"

namespace {

/* A thread keeps this many columns of a batch of rows. Those that share the rows are a team. */
constexpr int OWN_COLS = 4;
static_assert(MAX_CHAIN_COLS <= OWN_COLS * WIDE_THREADS);

/* With teams this small, f takes much of the time, and smaller groups hide each other's better. */
constexpr int SMALL_TEAM_THREADS = 16;

/* A column-major panel needs this many teams for its columns to be read at full speed. */
constexpr int LEAST_COLUMN_TEAMS = 4;

/* What one copy moves, where the alignment allows. */
constexpr int CHUNK_BYTES = 16;

struct chain_job {
    const void *a, *b;
    int64_t rows, ld, b_step;
    int cols, panel_rows;
    bool by_rows;    /* a's rows have no gaps */
    bool is_aligned; /* each line of each panel begins with a whole chunk */
    int pitch;       /* of a panel's lines, which lie as a's do */
    int across;      /* how many threads copy a line together */
    int teams, team_threads;
    int row_shift;   /* 2^row_shift threads add up the terms of a row's product */
    int input_count; /* of f */
    reduce_target target;
    program code;
};

/* The parts of a group's shared memory. The totals take the place of the terms at the end. */
template <typename T>
struct chain_memory {
    T *terms, *panel;
    T *inputs; /* f's for two panels, a column each */
    T *end;

    __host__ __device__ chain_memory(const chain_job &job, double *start)
        : terms(reinterpret_cast<T *>(start)),
          panel(terms + BATCH_LENGTH<T> * job.teams * job.team_threads),
          inputs(panel + job.pitch * (job.by_rows ? job.panel_rows : job.cols)),
          end(inputs + 2 * job.input_count * job.panel_rows) {}
};

/* Copies N elements. Where the hardware can, that needs no register, and ends by `await_copies`. */
template <int N, typename T>
__device__ void begin_copy(T *shared, const T *global) {
#if __CUDA_ARCH__ >= 800
    unsigned to = unsigned(__cvta_generic_to_shared(shared));
    if constexpr (N > 1) { /* which may bypass the first-level cache */
        asm volatile("cp.async.cg.shared.global [%0], [%1], %2;" ::"r"(to), "l"(global),
                     "n"(N * sizeof(T))
                     : "memory");
    } else {
        asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(to), "l"(global),
                     "n"(sizeof(T))
                     : "memory");
    }
#else
    *reinterpret_cast<batch<T, N> *>(shared) = *reinterpret_cast<const batch<T, N> *>(global);
#endif
}

__device__ void await_copies() {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_all;" ::: "memory");
#endif
    __syncthreads();
}

template <int N, typename T>
__device__ void begin_lines(const chain_job &job, T *panel, const T *first, int length, int lines) {
    const int down = blockDim.x / job.across, first_line = threadIdx.x / job.across;
    if (first_line >= down) return;
    for (int place = threadIdx.x % job.across * N; place < length; place += job.across * N) {
        const T *from = first + first_line * job.ld + place;
        T *to = panel + first_line * job.pitch + place;
#pragma unroll 8
        for (int line = first_line; line < lines; line += down) {
            begin_copy<N>(to, from);
            from += down * job.ld;
            to += down * job.pitch;
        }
    }
}

/* f's inputs come too, since a load of theirs would later wait behind the next panel. */
template <typename T>
__device__ void begin_panel(const chain_job &job, T *panel, T *inputs, int64_t top) {
    if (top >= job.rows) return;
    const int rows = at_most(job.rows - top, job.panel_rows);
    for (int i = 1; i < job.input_count; i++) {
        for (int row = threadIdx.x; row < rows; row += blockDim.x) {
            begin_copy<1>(inputs + i * job.panel_rows + row,
                          first_element<T>(job.code.blocks[i], {top + row, 0, 1, 1}));
        }
    }
    constexpr int CHUNK = CHUNK_BYTES / sizeof(T);
    const T *first = static_cast<const T *>(job.a) + top * (job.by_rows ? job.ld : 1);
    const int length = job.by_rows ? job.cols : rows, lines = job.by_rows ? rows : job.cols;
    if (job.is_aligned && length % CHUNK == 0) {
        begin_lines<CHUNK>(job, panel, first, length, lines);
    } else {
        begin_lines<1>(job, panel, first, length, lines);
    }
}

/* Adds up each row's terms, and leaves f of that in the first column of `inputs`. */
template <typename T>
__device__ void weigh_rows(const chain_job &job, const T *terms, T *inputs, int64_t top, int rows) {
    const int sharers = 1 << job.row_shift, sharer = threadIdx.x & (sharers - 1);
    for (int first = 0; first < rows; first += blockDim.x >> job.row_shift) {
        int row = first + (threadIdx.x >> job.row_shift);
        T total = 0;
#pragma unroll 4
        for (int i = sharer; i < (row < rows ? job.team_threads : 0); i += sharers) {
            total += terms[row * job.team_threads + i];
        }
        for (int gap = 1; gap < sharers; gap *= 2) total += __shfl_xor_sync(~0U, total, gap);
        if (row < rows && sharer == 0) inputs[row] = total;
    }
    __syncthreads();
    for (int row = threadIdx.x; row < rows; row += blockDim.x) {
        batch<T, 1> value;
        interpret(job.code, {top + row, 0, 1, 1}, value, inputs + row, job.panel_rows);
        inputs[row] = value.at[0];
    }
    __syncthreads();
}

template <typename T>
__global__ void __launch_bounds__(WIDE_THREADS, 1)
    product_chain(const __grid_constant__ chain_job job) {
    constexpr int OWN_ROWS = BATCH_LENGTH<T>;
    const chain_memory<T> shared(job, group_memory);
    const int row_step = job.by_rows ? job.pitch : 1, col_step = job.by_rows ? 1 : job.pitch;
    const int team = threadIdx.x / job.team_threads, member = threadIdx.x - team * job.team_threads;
    auto col = [&](int k) { return member + k * job.team_threads; };
    auto row = [&](int r) { return team + r * job.teams; };
    T b[OWN_COLS];
    double totals[OWN_COLS] = {};
#pragma unroll
    for (int k = 0; k < OWN_COLS; k++) {
        b[k] = col(k) < job.cols ? static_cast<const T *>(job.b)[col(k) * job.b_step] : 0;
    }

    const int64_t stride = int64_t(gridDim.x) * job.panel_rows;
    T *inputs = shared.inputs, *next_inputs = inputs + job.input_count * job.panel_rows;
    int64_t top = int64_t(blockIdx.x) * job.panel_rows;
    for (begin_panel(job, shared.panel, inputs, top); top < job.rows; top += stride) {
        const int rows = at_most(job.rows - top, job.panel_rows);
        const int own_rows = team < job.teams ? (rows - team + job.teams - 1) / job.teams : 0;
        T a[OWN_ROWS][OWN_COLS];
        await_copies();
#pragma unroll
        for (int r = 0; r < OWN_ROWS; r++) {
            if (r >= own_rows) break;
            T term = 0;
#pragma unroll
            for (int k = 0; k < OWN_COLS; k++) {
                a[r][k] =
                    col(k) < job.cols ? shared.panel[row(r) * row_step + col(k) * col_step] : 0;
                term = fma(a[r][k], b[k], term);
            }
            shared.terms[row(r) * job.team_threads + member] = term;
        }
        __syncthreads();
        begin_panel(job, shared.panel, next_inputs, top + stride);
        weigh_rows(job, shared.terms, inputs, top, rows);
        T sums[OWN_COLS] = {};
#pragma unroll
        for (int r = 0; r < OWN_ROWS; r++) {
            if (r >= own_rows) break;
#pragma unroll
            for (int k = 0; k < OWN_COLS; k++) sums[k] = fma(a[r][k], inputs[row(r)], sums[k]);
        }
#pragma unroll
        for (int k = 0; k < OWN_COLS; k++) totals[k] += sums[k];
        T *used = inputs;
        inputs = next_inputs;
        next_inputs = used;
    }
#pragma unroll
    for (int k = 0; k < OWN_COLS; k++) {
        if (team < job.teams && col(k) < job.cols)
            group_memory[team * job.cols + col(k)] = totals[k];
    }
    deliver<sum>(job.target, {0, 1, blockIdx.x, gridDim.x, job.cols}, group_memory, job.teams);
}

int threads_of(const chain_job &job) {
    return int(ceil_div(job.teams * job.team_threads, WARP_THREADS)) * WARP_THREADS;
}

/* Returns the bytes of shared memory. An odd pitch spreads a warp's reads over the banks. */
template <typename T>
int shape_panel(chain_job *job, int rows) {
    job->panel_rows = rows;
    job->teams = int(ceil_div(rows, BATCH_LENGTH<T>));
    int threads = threads_of(*job);
    job->row_shift =
        std::min({floor_log2(threads / rows), floor_log2(job->team_threads), WARP_SHIFT});
    int length = job->by_rows ? job->cols : rows, chunk = CHUNK_BYTES / sizeof(T);
    job->is_aligned = reinterpret_cast<uintptr_t>(job->a) % CHUNK_BYTES == 0 &&
                      job->ld % chunk == 0 && length % chunk == 0;
    if (!job->is_aligned) chunk = 1;
    job->pitch = (length / chunk | 1) * chunk;
    job->across = job->by_rows ? job->team_threads : std::min(rows / chunk, threads);
    return int(reinterpret_cast<uintptr_t>(chain_memory<T>(*job, nullptr).end));
}

/* An even count gives each column of a column-major panel whole lines of the cache. */
int most_teams(const chain_job &job) {
    int teams = GROUP_THREADS / job.team_threads / (job.team_threads > SMALL_TEAM_THREADS ? 1 : 2);
    if (job.by_rows) return std::max(teams, 1);
    if (teams < LEAST_COLUMN_TEAMS) teams = WIDE_THREADS / job.team_threads;
    return std::max(teams / 2 * 2, 1);
}

template <typename T>
berth_status run_chain(device_lane *lane, chain_job &job) {
    const device &gpu = *lane->gpu;
    int64_t even_rows = std::max<int64_t>(job.rows / gpu.multiprocessors, WARP_THREADS);
    int teams = int(std::min<int64_t>(most_teams(job), ceil_div(even_rows, BATCH_LENGTH<T>)));
    int bytes = shape_panel<T>(&job, teams * BATCH_LENGTH<T>);
    while (bytes > gpu.most_shared_bytes && job.panel_rows > 1) {
        bytes = shape_panel<T>(&job, job.panel_rows / 2);
    }
    const int reserved_bytes = 1024; /* by the hardware, for each group */
    int resident = std::min((gpu.most_shared_bytes + reserved_bytes) / (bytes + reserved_bytes),
                            WIDE_THREADS / threads_of(job));
    int64_t groups =
        std::min({ceil_div(job.rows, job.panel_rows), int64_t(gpu.multiprocessors) * resident,
                  most_parts(job.cols * sizeof(double))});
    void *arguments[] = {&job};
    return check(
        lane->gpu, "the product chain",
        cudaLaunchKernel(reinterpret_cast<const void *>(product_chain<T>), unsigned(groups),
                         threads_of(job), arguments, bytes, lane->stream));
}

template <typename T>
berth_status allow_all_shared_memory(device *gpu) {
    return check(
        gpu, "loading the product chain",
        cudaFuncSetAttribute(reinterpret_cast<const void *>(product_chain<T>),
                             cudaFuncAttributeMaxDynamicSharedMemorySize, gpu->most_shared_bytes));
}

} // namespace

berth_status load_chain_kernels(device *gpu) {
    TRY(allow_all_shared_memory<float>(gpu));
    return allow_all_shared_memory<double>(gpu);
}

berth_status launch_product_chain(device_lane *lane, const kernel_call &call) {
    chain_job job;
    job.a = call.a.data;
    job.b = call.b.data;
    job.rows = call.a.rows;
    job.cols = int(call.a.cols);
    job.ld = call.a.ld;
    job.b_step = row_step(call.b);
    job.by_rows = call.a.transposed;
    job.team_threads = int(ceil_div(job.cols, OWN_COLS));
    job.input_count = call.formula->input_count;
    job.target = target_for(lane, call.out, call.alpha, call.beta);
    translate(*call.formula, &job.code);
    set_blocks(call, &job.code);
    return with_type(call.a.dtype, [&](auto zero) { return run_chain<decltype(zero)>(lane, job); });
}
