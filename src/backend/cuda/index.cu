/* The kernels that check a list of indices, take by one, and make one. */
#include "backend/cuda/items.cuh"
#include "backend/cuda/radix.cuh"

namespace {

struct index_check {
    uint64_t limit;
    unsigned long long *verdict;

    __device__ void judge(uint64_t index, int64_t number) const {
        if (index >= limit && uint64_t(number) < *verdict)
            atomicMin(verdict, static_cast<unsigned long long>(number));
    }
};

berth_status begin_check(device_lane *lane, const kernel_call &call, index_check *out) {
    static_assert(NO_VERDICT == -1,
                  "all its bits are set, and as an unsigned number it is the largest");
    *out = {uint64_t(call.limit), reinterpret_cast<unsigned long long *>(call.verdict)};
    return check(lane->gpu, "clearing a verdict",
                 cudaMemsetAsync(call.verdict, 0xff, sizeof *call.verdict, lane->stream));
}

template <bool IS_EVEN>
__global__ void __launch_bounds__(GROUP_THREADS)
    find_bad_index(tour all, const __grid_constant__ item_list indices, index_check range) {
    const stops own = all.own();
    uint64_t held[TOUR_STOPS];
    load_indices<IS_EVEN>(indices, own, held);
    own.each([&](int stop, int64_t number, int64_t) { range.judge(held[stop], number); });
}

template <bool IS_EVEN, typename T>
__global__ void __launch_bounds__(GROUP_THREADS)
    take_items(tour all, const __grid_constant__ indexing lists, index_check range) {
    const stops own = all.own();
    const items_at_stops<IS_EVEN, T> named(lists.named, own), listed(lists.listed, own);
    uint64_t indices[TOUR_STOPS];
    T values[TOUR_STOPS];
    load_indices<IS_EVEN>(lists.indices, own, indices);
    unsigned missing = 0;
    own.each([&](int stop, int64_t, int64_t) {
        uint64_t item = indices[stop] - lists.first;
        missing |= (item >= lists.named.count) << stop;
        values[stop] = named(stop, item < lists.named.count ? item : 0);
    });
    if (!missing) return own.each([&](int stop, int64_t, int64_t) { listed(stop) = values[stop]; });
    load_indices<IS_EVEN>(lists.indices, own, indices);
    own.each([&](int stop, int64_t number, int64_t) {
        if (~missing >> stop & 1) listed(stop) = values[stop];
        range.judge(indices[stop], number);
    });
}

} // namespace

berth_status launch_check_indices(device_lane *lane, const kernel_call &call) {
    item_list indices = items_of(&call.b, BERTH_ALL, call.b.rows, call.b.cols);
    tour all(indices.count, 1, false);
    index_check range;
    TRY(begin_check(lane, call, &range));
    return launch(lane, "the check of indices",
                  indices.in_row == 1 ? find_bad_index<true> : find_bad_index<false>, all.groups(),
                  all, indices, range);
}

berth_status launch_take(device_lane *lane, const kernel_call &call) {
    indexing lists = indexing_of(&call);
    tour all(lists.listed.count, lists.listed.length, lies_across(lists.listed));
    index_check range;
    TRY(begin_check(lane, call, &range));
    return with_width(call.a.dtype, [&](auto zero) {
        using T = decltype(zero);
        return launch(lane, "the take kernel",
                      is_even(lists) ? take_items<true, T> : take_items<false, T>, all.groups(),
                      all, lists, range);
    });
}

uint64_t select_workspace(device *gpu, const kernel_call &call) {
    radix_scratch scratch = {};
    return call.a.rows <= INT_MAX && succeeded(gpu, select_non_zeros(&scratch, call, nullptr))
               ? scratch.bytes
               : UINT64_MAX;
}

berth_status launch_select(device_lane *lane, const kernel_call &call) {
    radix_scratch scratch = {call.workspace, call.workspace_bytes, lane->stream};
    return check(lane->gpu, "CUB's selection",
                 select_non_zeros(&scratch, call, &lane->scratch->solver_info));
}
