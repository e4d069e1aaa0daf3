/* Kernels that touch one triangle of a matrix. A group takes one square tile. */
#include "backend/cuda/launch.cuh"

namespace {

constexpr int TILE_SIDE = WARP_THREADS;

__device__ bool is_in(kernel_triangle triangle, int64_t row, int64_t col) {
    switch (triangle) {
    case TRIANGLE_UPPER:
        return row <= col;
    case TRIANGLE_LOWER:
        return row >= col;
    case TRIANGLE_BELOW:
        return row > col;
    default:
        return true;
    }
}

template <typename T>
__global__ void update_tile(block out, unsigned row_tiles, kernel_triangle triangle, T beta,
                            const T *addend) {
    int64_t row = int64_t(blockIdx.x % row_tiles) * TILE_SIDE + threadIdx.x % TILE_SIDE;
    int64_t first_col = int64_t(blockIdx.x / row_tiles) * TILE_SIDE;
    for (int line = threadIdx.x / TILE_SIDE; line < TILE_SIDE; line += GROUP_WARPS) {
        int64_t col = first_col + line;
        if (row >= out.rows || col >= out.cols || !is_in(triangle, row, col)) continue;
        T &element = static_cast<T *>(out.data)[row + col * out.ld];
        T value = beta == 0 ? T(0) : beta * element;
        if (addend) value += addend[row <= col ? row + col * out.rows : col + row * out.rows];
        element = value;
    }
}

/* The group's tile is the one that it reads. */
template <typename T>
__global__ void mirror_tile(block out, unsigned row_tiles, bool reads_upper) {
    __shared__ T staged[TILE_SIDE][TILE_SIDE + 1];
    auto is_read = [&](int64_t row, int64_t col) {
        return max(row, col) < out.rows && (reads_upper ? row < col : row > col);
    };
    int64_t first_row = int64_t(blockIdx.x % row_tiles) * TILE_SIDE;
    int64_t first_col = int64_t(blockIdx.x / row_tiles) * TILE_SIDE;
    if (first_row != first_col && !is_read(first_row, first_col)) return;

    T *data = static_cast<T *>(out.data);
    int place = threadIdx.x % TILE_SIDE, first_line = threadIdx.x / TILE_SIDE;
#pragma unroll
    for (int i = 0; i < TILE_SIDE / GROUP_WARPS; i++) {
        int line = first_line + i * GROUP_WARPS;
        int64_t row = first_row + place, col = first_col + line;
        staged[line][place] = is_read(row, col) ? data[row + col * out.ld] : T(0);
    }
    __syncthreads();
    for (int line = first_line; line < TILE_SIDE; line += GROUP_WARPS) {
        int64_t row = first_col + place, col = first_row + line;
        if (is_read(col, row)) data[row + col * out.ld] = staged[place][line];
    }
}

} // namespace

berth_status update_triangle(device_lane *lane, const block &out, kernel_triangle triangle,
                             double beta, const void *addend) {
    int64_t row_tiles = ceil_div(out.rows, TILE_SIDE), col_tiles = ceil_div(out.cols, TILE_SIDE);
    return with_type(out.dtype, [&](auto zero) {
        using T = decltype(zero);
        return launch(lane, "the triangle kernel", update_tile<T>, {row_tiles * col_tiles}, out,
                      unsigned(row_tiles), triangle, T(beta), static_cast<const T *>(addend));
    });
}

berth_status mirror_triangle(device_lane *lane, const block &out, kernel_triangle from) {
    int64_t tiles = ceil_div(out.rows, TILE_SIDE);
    return with_type(out.dtype, [&](auto zero) {
        return launch(lane, "the mirror kernel", mirror_tile<decltype(zero)>, {tiles * tiles}, out,
                      unsigned(tiles), from == TRIANGLE_UPPER);
    });
}
