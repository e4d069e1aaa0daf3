/* Copies between the host and a context, and between contexts. Each is counted and traced. */
#pragma once

#include "pool/lane.h"

static inline copy_shape contiguous_copy(void *to, const void *from, uint64_t bytes) {
    return (copy_shape){to, from, bytes, bytes, bytes, 1};
}

/* The copy between two blocks of one shape and orientation. */
copy_shape block_copy(block to, block from);

/* On return the host memory is free, and the lane's later work will see the data. The copy follows
 * the ticks in `after`, and may overlap with the lane's other work; or all that work, if NULL. */
berth_status transfer_upload(lane *target, const copy_shape *shape, const uint64_t *after);

/* Waits for `written`, then copies. On return the host memory is filled. Needs no lease. */
berth_status transfer_download(context *source, const copy_shape *shape, fence written);

/* The same for the few numbers by which an operation decides how to go on; not counted. */
berth_status transfer_peek(context *source, const copy_shape *shape, fence written);

/* Copies directly from a peer, or within the lane's own context, and waits for that. */
berth_status transfer_from_device(lane *target, const context *source, const copy_shape *shape);

/* Within host memory, on several threads. */
void transfer_on_host(int threads, const copy_shape *shape);

/* Whether `target` can copy from `source` directly. The pair is tried with a pattern first. */
bool peer_copies_work(context *target, context *source);

/* An uncounted staged copy on the context's own stream, complete on return. */
berth_status transfer_now(context *owner, copy_kind kind, const copy_shape *shape);
