/* Random numbers by themselves. Unlike in a sweep, a thread keeps all that a block of Philox gives.
 * The matrix is seen as lines along which the positions follow one another. */
#include "backend/cuda/generators.cuh"
#include "backend/cuda/tour.cuh"

namespace {

constexpr int DRAWS_EACH = 16; /* of a thread */

/* The tour is of each line's blocks by the lines. */
template <int MAP, typename T>
__global__ void __launch_bounds__(GROUP_THREADS)
    draw_lines(tour blocks, elements_of<T> out, int64_t length, generator_setup source) {
    constexpr int COUNT = draw<T>::COUNT;
    stops own = blocks.own();
    uint64_t first = source.positions.first + own.col * source.positions.col_step;
    T *line = &out(0, own.col);
#pragma unroll 2
    for (int64_t start = own.row * COUNT; own.count--; start += own.down * COUNT) {
        int64_t place = start - int64_t(first % COUNT);
        draw<T> made = draw_around<MAP, T>(source.seed, first + place);
        T *to = line + place * out.row_step;
        if (out.row_step == 1 && place >= 0 && place + COUNT <= length &&
            reinterpret_cast<uintptr_t>(to) % sizeof made == 0) {
            *reinterpret_cast<draw<T> *>(to) = made;
        } else {
#pragma unroll
            for (int k = 0; k < COUNT; k++) {
                if (uint64_t(place + k) < uint64_t(length)) to[k * out.row_step] = made.at[k];
            }
        }
        first += own.across * source.positions.col_step;
        line += own.across * out.col_step;
    }
}

} // namespace

bool is_lone_draw(const kernel_call &call) {
    const expression &formula = *call.formula;
    if (call.reduction || formula.step_count != 1 || formula.steps->map < MAP_UNIFORM) return false;
    const numbering &order = formula.generators->positions;
    return order.row_step == 1 || order.col_step == 1;
}

berth_status launch_draw(device_lane *lane, const kernel_call &call) {
    generator_setup source = call.formula->generators[0];
    block out = *call.stores;
    if (source.positions.row_step != 1 || (out.rows == 1 && source.positions.col_step == 1)) {
        source.positions = numbering_flipped(source.positions);
        out = block_transposed(out);
    }
    if (!out.transposed && out.ld == out.rows && source.positions.col_step == out.rows) {
        out = block_packed(out.data, out.dtype, out.rows * out.cols, 1);
    }
    return with_type(out.dtype, [&](auto zero) {
        using T = decltype(zero);
        constexpr int COUNT = draw<T>::COUNT;
        bool start_alike = out.cols == 1 || source.positions.col_step % COUNT == 0;
        int64_t skipped = start_alike ? source.positions.first % COUNT : COUNT - 1;
        tour blocks(ceil_div(out.rows + skipped, COUNT), out.cols, out.transposed, DRAWS_EACH);
        auto kernel = call.formula->steps->map == MAP_UNIFORM ? draw_lines<MAP_UNIFORM, T>
                                                              : draw_lines<MAP_NORMAL, T>;
        return launch(lane, "the random numbers' kernel", kernel, blocks.groups(), blocks,
                      elements_of<T>(out), out.rows, source);
    });
}
