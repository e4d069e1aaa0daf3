/* A snapshot of what the pool found, for the commands that report on it. */
#pragma once

#include "cli/command.h"

typedef struct machine {
    berth_pool *pool;
    berth_pool_info info;
    bool simulated;
    uint64_t budget_bytes;
    int context_count, skipped_count;
    berth_device_info *contexts;
    berth_device_info *skipped;
} machine;

/* Starts the GPUs, and returns what `use` makes of them. */
exit_status with_machine(const invocation *call,
                         exit_status (*use)(const invocation *call, const machine *host));
