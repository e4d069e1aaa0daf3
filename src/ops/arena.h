/* Cutting a workspace into blocks. With no memory behind it, an arena only adds up their sizes. */
#pragma once

#include "base/sizes.h"
#include "task/task.h"

typedef struct arena {
    char *memory;
    uint64_t used_bytes;
} arena;

static inline void *arena_take(arena *self, uint64_t bytes) {
    void *taken = self->memory ? self->memory + self->used_bytes : NULL;
    self->used_bytes = size_add(self->used_bytes, size_aligned(bytes));
    return taken;
}

static inline block arena_block(arena *self, berth_dtype dtype, int64_t rows, int64_t cols) {
    uint64_t bytes =
        size_mul(size_mul((uint64_t)rows, (uint64_t)cols), (uint64_t)dtype_bytes(dtype));
    return block_packed(arena_take(self, bytes), dtype, rows, cols);
}

/* For a kernel that works in place, on column-major memory. If `out` is so, this has no data. */
static inline block arena_stand_in(arena *self, window out) {
    return out.transposed ? arena_block(self, window_dtype(out), out.rows, out.cols)
                          : block_packed(NULL, window_dtype(out), out.rows, out.cols);
}

/* Gives a call the workspace that it needs. */
static inline void arena_lend(arena *self, sizer place, kernel_call *call) {
    call->workspace_bytes = place.workspace(place.device, call);
    call->workspace = arena_take(self, call->workspace_bytes);
}
