#include "base/counters.h"

#include <berth/runtime.h>

static const struct {
    const char *name, *meaning;
} table[COUNTER_COUNT + 1] = {
    [OPS_CPU] = {"ops_cpu", "Operations that ran on the CPU."},
    [OPS_GPU] = {"ops_gpu", "Operations that ran on a GPU."},
    [OPS_SPLIT] = {"ops_split", "GPU operations that ran in several boxes or bands."},
    [OPS_SHARED] = {"ops_shared", "GPU operations that were offered to several contexts."},
    [OPS_FAILED] = {"ops_failed", "Operations whose output was marked failed."},
    [BYTES_TO_DEVICE] = {"bytes_to_device", "Bytes of data copied from the host to a GPU."},
    [BYTES_TO_HOST] = {"bytes_to_host", "Bytes of data copied from a GPU to the host."},
    [BYTES_BETWEEN_DEVICES] = {"bytes_between_devices", "Bytes copied directly between contexts."},
    [EVICTIONS] = {"evictions", "Pieces of matrices given up to make room."},
    [FALLBACKS] = {"fallbacks", "Times an operation was run again after failing on a GPU."},
    [DEVICES_LOST] = {"devices_lost", "Contexts retired after a fatal error."},
    [PEERS_CORRUPT] = {"peers_corrupt", "Pairs of contexts whose direct copies corrupt data."},
    [PEAK_DEVICE_BYTES] = {"peak_device_bytes", "The most memory held on any one context."},
    [CONTEXTS_STARTED] = {"contexts_started", "Contexts made; 0 until a GPU is first wanted."},
    [OPS_DROPPED] = {"ops_dropped",
                     "Operations that never ran, since nobody could read their result."},
    [OPS_FUSED] = {"ops_fused", "Operations that ran inside another's kernel."},
    [KERNELS_COMPILED] = {"kernels_compiled", "Expressions that were compiled for a GPU."},
};

static int row_at(int index) { return index >= 0 && index < COUNTER_COUNT ? index : COUNTER_COUNT; }

const char *berth_counter_name(int index) { return table[row_at(index)].name; }
const char *berth_counter_meaning(int index) { return table[row_at(index)].meaning; }
