#include "sched/tiny.h"

#include "base/gate.h"
#include "base/sizes.h"
#include "sched/place.h"
#include "sched/scheduler.h"

/* The kernel runs under the lock. Up to this length that beats claiming the operands and locking
 * again, even with eight threads at it. */
#define TINY_SECONDS 1e-6

static bool is_at_hand(const body *subject, bool writes) {
    const storage *stored = &subject->storage;
    if (subject->waiting || subject->failure) return false;
    if (!writes) return stored->valid & HOST_BIT && !subject->granted_writers;
    return stored->valid == HOST_BIT && !subject->granted && !stored->blank &&
           !stored->host_filling;
}

static bool all_at_hand(const kernel_call *call, const window *views, int count) {
    for (int i = 1; i < count; i++)
        if (!is_at_hand(views[i].body, false) ||
            (views[i].body == views[0].body &&
             !(call->kind == KERNEL_MAP && windows_equal(views[i], views[0]))))
            return false;
    return is_at_hand(views[0].body, true);
}

static void publish(scheduler *owner, body *output, uint64_t bytes, berth_flags flags,
                    berth_status status) {
    plan_reason reason = flags ? REASON_FORCED_BY_FLAG : too_small_reason(owner);
    decision made = {reason, HOST, HOST_BIT, bytes, .budget_bytes = owner->machine.budget_bytes};
    body_plan_use(output, HOST, true);
    body_note_result(output, &made, status);
    counter_step(&owner->pool->counters, status == BERTH_OK ? OPS_CPU : OPS_FAILED);
}

bool run_if_tiny(kernel_call *call, block *const *blocks, const window *views, int count,
                 double flops, berth_flags flags) {
    scheduler *owner = views[0].body->scheduler;
    uint64_t bytes = 0;
    for (int i = 0; i < count; i++) bytes += size_aligned(window_bytes(views[i]));
    if (!owner->has_short_way || flags & ~BERTH_FORCE_CPU ||
        !cpu_ends_within(&owner->machine, TINY_SECONDS, window_dtype(views[0]), flops,
                         (double)bytes))
        return false;

    /* The gate comes first, as a fork closes it and then takes the lock. */
    if (gate_enter(GATE_CPU) != BERTH_OK) return false;
    scheduler_lock(owner);
    bool runs = all_at_hand(call, views, count);
    if (runs) {
        for (int i = 0; i < count; i++) {
            views[i].body->read_on_host = true;
            *blocks[i] = window_block(views[i], HOST);
        }
        publish(owner, views[0].body, bytes, flags, cpu_kernels.launch(&owner->cpu, call));
    }
    scheduler_unlock(owner);
    gate_leave(GATE_CPU);
    return runs;
}
