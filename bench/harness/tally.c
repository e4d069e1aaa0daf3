#include "harness/tally.h"

#include <inttypes.h>

static uint64_t total(scope *s, const char *name) {
    uint64_t sum = 0;
    for (int i = 0; i < s->run->live_count; i++) {
        uint64_t count = 0;
        expect(s, berth_runtime_counter(s->run->live[i], name, &count));
        sum += count;
    }
    return sum;
}

tally tally_read(scope *s) {
    tally now = {0};
    now.dropped = total(s, "ops_dropped");
    now.fused = total(s, "ops_fused");
    now.compiled = total(s, "kernels_compiled");
    now.on_cpu = total(s, "ops_cpu");
    now.on_gpu = total(s, "ops_gpu");
    return now;
}

static void expect_none(scope *s, uint64_t count, const char *fate) {
    if (count == 0) return;
    scope_fail(s, "the measured calls did not all run: berth %s %" PRIu64 " of them (ops_%s)", fate,
               count, fate);
}

tally tally_check(scope *s, tally before, bool may_fuse) {
    tally now = tally_read(s);
    tally added = {now.on_cpu - before.on_cpu, now.on_gpu - before.on_gpu,
                   now.dropped - before.dropped, now.fused - before.fused,
                   now.compiled - before.compiled};
    expect_none(s, added.dropped, "dropped");
    if (!may_fuse) expect_none(s, added.fused, "fused");
    return added;
}
