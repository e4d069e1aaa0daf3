/* Scaling one triangle of a block, and mirroring one to the other. */
#include "backend/cpu/routines.h"
#include "base/parallel.h"
#include "base/sizes.h"

enum {
    PIECE_ELEMENTS = 1 << 17, /* takes longer to write than a thread takes to wake */
    MIRROR_SIDE = 32          /* a square of this side stays in the first-level cache */
};

static int64_t cols_in_piece(const block *out) { return divide_up(PIECE_ELEMENTS, out->rows); }

static void scale_piece(void *shared, int64_t piece) {
    const kernel_call *call = shared;
    const block out = call->out;
    const double beta = call->beta;
    int64_t width = cols_in_piece(&out), end_col = min_i64((piece + 1) * width, out.cols);
    for (int64_t j = piece * width; j < end_col; j++) {
        bool upper = call->triangle == TRIANGLE_UPPER;
        int64_t begin = upper ? 0 : j + (call->triangle == TRIANGLE_BELOW);
        int64_t end = upper ? min_i64(j + 1, out.rows) : out.rows;
        void *column = element_at(out.data, out.dtype, j * out.ld);
        for (int64_t i = begin; i < end; i++)
            element_set(column, out.dtype, i,
                        beta == 0 ? 0 : beta * element_get(column, out.dtype, i));
    }
}

berth_status cpu_scale_triangle(const cpu_lane *lane, const kernel_call *call) {
    int64_t pieces = divide_up(call->out.cols, cols_in_piece(&call->out));
    parallel_for(lane->threads, pieces, scale_piece, (void *)call);
    return BERTH_OK;
}

void cpu_mirror_upper(const cpu_lane *lane, block square) {
    int64_t n = square.rows, half = n / 2, rest = n - half;
    if (n > MIRROR_SIDE) {
        cpu_mirror_upper(lane, block_part(square, 0, 0, half, half));
        cpu_mirror_upper(lane, block_part(square, half, half, rest, rest));
        cpu_copy(lane, block_part(square, half, 0, rest, half),
                 block_transposed(block_part(square, 0, half, half, rest)));
        return;
    }
    for (int64_t j = 0; j < n; j++)
        for (int64_t i = j + 1; i < n; i++)
            element_set(square.data, square.dtype, i + j * square.ld,
                        element_get(square.data, square.dtype, j + i * square.ld));
}
