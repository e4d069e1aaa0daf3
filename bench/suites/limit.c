#include "suites/limit.h"

#include <inttypes.h>

#include "harness/work.h"

/* A limit below this would not hold the libraries' own workspace. */
#define SMALLEST_LIMIT_BYTES ((int64_t)64 << 20)
#define SMALLEST_SIMULATED_LIMIT_BYTES ((int64_t)64 << 10)

int64_t usable_limit(const bench *run, int64_t limit_bytes) {
    bool simulated = run->hardware.simulated;
    int64_t smallest = simulated ? SMALLEST_SIMULATED_LIMIT_BYTES : SMALLEST_LIMIT_BYTES;
    return limit_bytes < smallest ? smallest : limit_bytes;
}

berth_runtime *first_card_runtime(scope *s, int contexts, int64_t limit_bytes, const char *policy) {
    int card = s->run->hardware.gpu.ordinal;
    label devices = contexts == 1 ? make_label("%d", card) : make_label("%d,%d", card, card);
    label limit = limit_bytes > 0 ? make_label("%" PRId64, limit_bytes) : make_label("none");
    const char *settings[] = {"DEVICES",  devices.text, "MAX_GPUS", "all", "MEMORY_LIMIT",
                              limit.text, "POLICY",     policy,     NULL};
    berth_runtime *runtime = scope_runtime(s, settings);
    int started = runtime ? berth_pool_context_count(berth_runtime_pool(runtime)) : contexts;
    if (started != contexts) scope_fail(s, "DEVICES=%s gave %d contexts", devices.text, started);
    return runtime;
}

static uint64_t read_counter(scope *s, berth_runtime *runtime, const char *name) {
    uint64_t count = 0;
    if (scope_ok(s)) expect(s, berth_runtime_counter(runtime, name, &count));
    return count;
}

void check_peak(scope *s, berth_runtime *runtime, int64_t limit_bytes) {
    uint64_t peak = read_counter(s, runtime, "peak_device_bytes");
    if (peak <= (uint64_t)limit_bytes) return;
    scope_fail(s, "berth held %" PRIu64 " bytes, over its limit", peak);
}

traffic traffic_read(scope *s, berth_runtime *runtime) {
    uint64_t up = read_counter(s, runtime, "bytes_to_device");
    uint64_t down = read_counter(s, runtime, "bytes_to_host");
    uint64_t across = read_counter(s, runtime, "bytes_between_devices");
    return (traffic){(double)up, (double)(up + down + across)};
}

double held_bytes(scope *s, berth_runtime *runtime) {
    if (!scope_ok(s)) return 0;
    berth_pool *pool = berth_runtime_pool(runtime);
    uint64_t sum = 0;
    for (int i = 0; i < berth_pool_context_count(pool); i++) {
        berth_device_info context = {.size = sizeof context};
        expect(s, berth_pool_describe_context(pool, i, &context));
        sum += context.live_bytes;
    }
    return (double)sum;
}
