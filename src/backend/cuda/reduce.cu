/* Lays a reduction, or a matrix-vector product, out over the GPU. */
#include "backend/cuda/reduce_kernels.cuh"

namespace {

/* A part is worth its merge from this many batches a thread, so under 128 KiB is one launch. */
constexpr int MIN_PART_BATCHES = 4;

/* A column of this many packs gives a whole group two batches. A shorter one gets a warp at most,
 * which merges without a barrier. */
constexpr int64_t LONG_COLUMN_PACKS = 2 * BATCH_LOADS * GROUP_THREADS;

/* Threads share a row only if that leaves each this many columns to pay for the merge. */
constexpr int64_t MIN_COLUMNS_PER_THREAD = 32;

/* Below this many packs there are too few to fill a GPU, and short threads matter most. */
constexpr int64_t SMALL_MATRIX_PACKS = 1 << 19;

/* A reduction of a matrix as it is stored. */
struct sweep {
    block a;
    berth_axis axis;
    const void *weights;
    int64_t weight_step;
};

/* Makes the reduced axis one run of memory where it can be. */
sweep simplified(sweep work) {
    block &a = work.a;
    if (work.axis == BERTH_EACH_ROW && a.rows == 1) work.axis = BERTH_ALL;
    if (work.axis != BERTH_ALL) return work;
    if (a.cols == 1 || a.ld == a.rows) {
        a = block_packed(a.data, a.dtype, a.rows * a.cols, 1);
        work.axis = BERTH_EACH_COL;
    } else if (a.rows == 1) {
        work.axis = BERTH_EACH_ROW;
    }
    return work;
}

bool is_small(const reduce_source &source) {
    return source.row_packs * source.cols < SMALL_MATRIX_PACKS;
}

int row_shift_going_down(const reduce_source &source) {
    int for_one_batch = ceil_log2(ceil_div(source.row_packs, BATCH_LOADS));
    /* Columns side by side in a group fetch their weights once between them. */
    bool side_by_side =
        !is_small(source) && (source.weights || source.row_packs < LONG_COLUMN_PACKS);
    int most =
        side_by_side ? std::max(WARP_SHIFT, GROUP_SHIFT - floor_log2(source.cols)) : GROUP_SHIFT;
    return std::min(for_one_batch, most);
}

int row_shift_going_across(const reduce_source &source) {
    int64_t columns_per_thread = is_small(source) ? BATCH_LOADS : MIN_COLUMNS_PER_THREAD;
    int most = std::max(WARP_SHIFT, GROUP_SHIFT - floor_log2(source.cols / columns_per_thread));
    return std::min(ceil_log2(source.row_packs), most);
}

/* Chooses the source's row shift and part length, and returns the grid. */
grid_shape lay_out(int64_t wanted_groups, bool across, int64_t most_parts, reduce_source *source) {
    int down_shift = across ? row_shift_going_across(*source) : row_shift_going_down(*source);
    int across_shift = GROUP_SHIFT - down_shift;
    int64_t groups =
        across ? ceil_shift(source->row_packs, down_shift) : ceil_shift(source->cols, across_shift);
    int64_t length = across ? source->cols : source->row_packs;
    int64_t batch_length = int64_t(BATCH_LOADS) << (across ? across_shift : down_shift);
    int64_t batches = ceil_div(length, batch_length);

    if (source->whole) {
        int64_t worthwhile = ceil_div(groups * batches, MIN_PART_BATCHES);
        groups = std::min({groups, wanted_groups, worthwhile});
    }
    int64_t parts = std::min({wanted_groups / groups, batches / MIN_PART_BATCHES, most_parts});
    source->row_shift = down_shift;
    source->part_length = ceil_div(batches, std::max<int64_t>(parts, 1)) * batch_length;
    return {groups, ceil_div(length, source->part_length)};
}

template <typename R, typename T, int WIDTH>
berth_status run_packed(device_lane *lane, const sweep &work, reduce_target target) {
    const block &a = work.a;
    bool across = work.axis == BERTH_EACH_ROW;
    reduce_source source = {
        a.data, a.rows / WIDTH,        a.cols, a.ld, work.weights, work.weight_step, 0,
        0,      work.axis == BERTH_ALL};
    int64_t most_parts = PARTIALS_BYTES / sizeof(typename R::state) / target.count;
    /* As many as the GPU holds at once. On an H200, 8 times that cost a variance up to 10%. */
    int64_t wanted_groups = int64_t(lane->gpu->multiprocessors) * resident_groups<WIDTH>;
    grid_shape groups = lay_out(wanted_groups, across, most_parts, &source);
    target.partials = lane->scratch->partials;
    target.parts = int(source.whole ? groups.x * groups.y : groups.y);

    auto kernel = across ? reduce_across<R, T, WIDTH> : reduce_down<R, T, WIDTH>;
    TRY(launch(lane, "the reduction kernel", kernel, groups, source, target));
    if (target.parts == 1) return BERTH_OK;
    int shift = std::min(ceil_log2(ceil_div(target.parts, BATCH_LOADS)), GROUP_SHIFT);
    return launch(lane, "the reduction's merge", merge_parts<R>,
                  {ceil_shift(target.count, GROUP_SHIFT - shift)}, target, shift);
}

template <typename R>
berth_status run(device_lane *lane, const sweep &given, const reduce_target &target) {
    sweep work = simplified(given);
    const block &a = work.a;
    return with_type(a.dtype, [&](auto zero) {
        using T = decltype(zero);
        constexpr int WIDTH = PACK_BYTES / sizeof(T);
        return is_packable<T, WIDTH>(a.data, a.rows, a.cols, a.ld)
                   ? run_packed<R, T, WIDTH>(lane, work, target)
                   : run_packed<R, T, 1>(lane, work, target);
    });
}

reduce_target target_for(const block &vector) {
    reduce_target target = {};
    target.out = vector.data;
    target.count = vector.rows * vector.cols;
    target.step = vector.cols == 1 ? row_step(vector) : col_step(vector);
    target.dtype = vector.dtype;
    target.alpha = 1;
    return target;
}

__global__ void probe() {}

} // namespace

berth_status load_reduce_kernels(device *gpu) {
    return load_kernels_beside(gpu, reinterpret_cast<const void *>(probe));
}

berth_status launch_reduce(device_lane *lane, const kernel_call &call) {
    sweep work = {call.a, call.axis, nullptr, 0};
    reduce_target target = target_for(call.out);
    target.fold = call.fold;
    target.taken = double(call.fold.before + call.a.rows * call.a.cols / target.count);
    switch (call.reduction) {
    case BERTH_SUM:
        return run<sum>(lane, work, target);
    case BERTH_SUM_SQ:
        return run<sum_of_squares>(lane, work, target);
    case BERTH_MIN:
        return run<minimum>(lane, work, target);
    case BERTH_MAX:
        return run<maximum>(lane, work, target);
    case BERTH_MEAN:
        return run<mean>(lane, work, target);
    case BERTH_VAR:
        return run<variance>(lane, work, target);
    case BERTH_PROD:
        return run<product>(lane, work, target);
    }
    return fail(BERTH_ERR_ARGUMENT, "the CUDA back end has no reduction %d", call.reduction);
}

berth_status launch_weighted_sum(device_lane *lane, const matrix_vector &product) {
    berth_axis axis = product.a.transposed ? BERTH_EACH_COL : BERTH_EACH_ROW;
    reduce_target target = target_for(product.y);
    target.alpha = product.alpha;
    target.beta = product.beta;
    sweep work = {as_stored(product.a), axis, product.x.data, row_step(product.x)};
    return run<weighted_sum>(lane, work, target);
}
