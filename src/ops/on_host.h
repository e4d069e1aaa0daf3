/* Lets a job that may be on a GPU do a part of its work on the host. */
#pragma once

#include <stdlib.h>

#include "ops/common.h"

/* The same job, but its kernels run on the CPU and take host memory. */
static inline job job_on_host(const job *work) {
    job host = *work;
    host.lease = NULL;
    host.sizer = (sizer){cpu_kernels.workspace, NULL};
    return host;
}

/* Gives an arena that has added up its sizes that much host memory, to be cut from the start. The
 * caller frees `memory`. */
static inline berth_status arena_allocate(arena *self, const char *purpose) {
    *self = (arena){self->used_bytes < PTRDIFF_MAX ? malloc(self->used_bytes) : NULL, 0};
    return self->memory ? BERTH_OK : fail_host_memory(purpose);
}
