/* The short cut. The lock is held from the look at the operands to the end, so it needs no claims.
 */
#include "base/gate.h"
#include "base/sizes.h"
#include "place/place.h"
#include "sched/submit.h"
#include "sched/workers.h"

/* Up to this length, running a kernel under the lock beats claiming its operands and locking again,
 * even with eight threads at it. */
#define TINY_SECONDS 1e-6

static bool is_at_hand(const matrix_data *data, bool writes) {
    const storage *stored = &data->storage;
    if (data->claims.waiting || data->failure) return false;
    if (!writes) return stored->valid & HOST_BIT && !data->claims.granted_writers;
    return (stored->valid == HOST_BIT || stored->blank) && !stored->pieces && !stored->transits &&
           !data->claims.granted;
}

/* Of the inputs that share the output's data, only a map's very same window needs no copy. */
static bool all_at_hand(const kernel_call *call, const window *views, int count) {
    for (int i = 1; i < count; i++)
        if (!is_at_hand(views[i].data, false) ||
            (views[i].data == views[0].data &&
             !(call->kind == KERNEL_EXPRESSION && !call->reduction &&
               windows_equal(views[i], views[0]))))
            return false;
    return is_at_hand(views[0].data, true);
}

bool run_if_tiny(kernel_call *call, block *const *blocks, const window *views, int count,
                 double flops, berth_flags flags) {
    matrix_data *output = views[0].data;
    scheduler *self = scheduler_of(output);
    uint64_t bytes = 0;
    for (int i = 0; i < count; i++) bytes += size_aligned(window_bytes(views[i]));
    if (!self->placer.allows_short_cut || flags & ~BERTH_FORCE_CPU ||
        !cpu_ends_within(&self->placer.machine, TINY_SECONDS, window_dtype(views[0]), flops,
                         (double)bytes))
        return false;

    /* The gate comes first, as a fork closes it and then takes the lock. */
    if (gate_enter(GATE_CPU) != BERTH_OK) return false;
    store_lock(&self->store);
    bool runs = all_at_hand(call, views, count) &&
                (!output->storage.blank || storage_begin_on_host(&output->storage) == BERTH_OK);
    if (runs) {
        for (int i = 0; i < count; i++) {
            views[i].data->history.read_on_host = true;
            *blocks[i] = window_block(views[i], NULL);
        }
        decision made = place_small_work(&self->placer, HOST,
                                         flags ? REASON_FORCED_BY_FLAG : REASON_NONE, bytes);
        place_note_use(&output->history, HOST, true);
        berth_status status = cpu_kernels.launch(&self->executor.cpu, call);
        publish_write(output, &made, status);
        count_ending(self, &made, status, 1);
    }
    store_unlock(&self->store);
    gate_leave(GATE_CPU);
    return runs;
}
