#include "pool/transfer.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/parallel.h"
#include "base/sizes.h"
#include "base/spin.h"
#include "base/status.h"
#include "pool/host_copy.h"
#include "pool/pool.h"

/* One thread copies this much in about the time it takes to wake another. */
#define LEAST_CHUNK_BYTES (256 * KIB)
#define CORE_CACHE_BYTES MIB

/* A copy cut into chunks, each a few whole runs or a piece of one, for threads to pull. */
typedef struct chunked_copy {
    copy_shape shape;
    int threads;
    copy_route route;
    uint64_t piece_bytes, pieces_a_run, runs_a_chunk, chunk_count;
    _Atomic uint64_t next_chunk;
    staging_ring *ring;
    device_stream *stream;
    pthread_mutex_t send_lock;   /* threads that meet in the driver put each other to sleep */
    _Atomic berth_status status; /* the first failure, whose message is below */
    char message[MESSAGE_CAPACITY];
} chunked_copy;

copy_shape block_copy(block to, block from) {
    uint64_t element = (uint64_t)dtype_bytes(to.dtype);
    if (to.transposed) to = block_transposed(to);
    return (copy_shape){to.data,
                        from.data,
                        (uint64_t)to.ld * element,
                        (uint64_t)from.ld * element,
                        (uint64_t)to.rows * element,
                        (uint64_t)to.cols};
}

static uint64_t shape_bytes(const copy_shape *shape) { return shape->width * shape->count; }

static void cut_into_chunks(chunked_copy *self, const copy_shape *shape, int threads) {
    uint64_t bytes = shape_bytes(shape);
    bool gapless =
        shape->count == 1 || (shape->width == shape->to_pitch && shape->width == shape->from_pitch);
    self->shape = gapless ? contiguous_copy(shape->to, shape->from, bytes) : *shape;
    uint64_t most_threads = size_min((uint64_t)threads, MAX_COPY_THREADS);
    /* Two chunks a thread, so that the bus starts early and no thread ends long after. */
    uint64_t chunk_bytes = size_aligned(bytes / (2 * most_threads));
    chunk_bytes = size_min(size_max(chunk_bytes, LEAST_CHUNK_BYTES), LARGE_SLOT_BYTES);
    self->piece_bytes = size_min(self->shape.width, chunk_bytes);
    self->pieces_a_run = (self->shape.width - 1) / self->piece_bytes + 1;
    self->runs_a_chunk = chunk_bytes / self->piece_bytes;
    self->chunk_count = ((self->shape.count - 1) / self->runs_a_chunk + 1) * self->pieces_a_run;
    self->threads = (int)size_min(most_threads, self->chunk_count);
    self->route = bytes >= CORE_CACHE_BYTES ? ROUTE_MEMORY : ROUTE_ANY;
    atomic_init(&self->next_chunk, 0);
    atomic_init(&self->status, BERTH_OK);
}

static bool pull_chunk(chunked_copy *self, copy_shape *chunk) {
    uint64_t index = self->next_chunk++;
    if (index >= self->chunk_count || self->status != BERTH_OK) return false;
    uint64_t run = index / self->pieces_a_run * self->runs_a_chunk;
    uint64_t offset = index % self->pieces_a_run * self->piece_bytes;
    *chunk = self->shape;
    chunk->to = (char *)chunk->to + run * chunk->to_pitch + offset;
    chunk->from = (const char *)chunk->from + run * chunk->from_pitch + offset;
    chunk->width = size_min(self->piece_bytes, chunk->width - offset);
    chunk->count = size_min(self->runs_a_chunk, chunk->count - run);
    return true;
}

static copy_shape into_slot(copy_shape chunk, const staging_slot *slot) {
    chunk.to = slot->memory;
    chunk.to_pitch = chunk.width;
    return chunk;
}

static copy_shape out_of_slot(copy_shape chunk, const staging_slot *slot) {
    chunk.from = slot->memory;
    chunk.from_pitch = chunk.width;
    return chunk;
}

static void note_outcome(chunked_copy *self, berth_status status) {
    berth_status none = BERTH_OK;
    if (status != BERTH_OK && atomic_compare_exchange_strong(&self->status, &none, status))
        snprintf(self->message, sizeof self->message, "%s", berth_last_error());
}

static berth_status send(chunked_copy *self, staging_slot *slot, copy_kind kind, copy_shape shape) {
    context *owner = self->ring->context;
    spin_to_lock(&self->send_lock);
    berth_status status = CALL_DEVICE(owner, copy, self->stream, kind, &shape);
    slot->in_flight = status == BERTH_OK;
    if (slot->in_flight) status = stream_mark(owner, self->stream, slot->event);
    pthread_mutex_unlock(&self->send_lock);
    return status;
}

static berth_status finish(chunked_copy *self, staging_slot *slot) {
    TRY(event_wait(self->ring->context, slot->event, NO_DEADLINE));
    slot->in_flight = false;
    return BERTH_OK;
}

static berth_status upload_chunk(chunked_copy *self, staging_slot *slot, copy_shape chunk) {
    if (slot->memory) copy_runs(into_slot(chunk, slot), self->route);
    TRY(send(self, slot, COPY_TO_DEVICE, slot->memory ? out_of_slot(chunk, slot) : chunk));
    return slot->memory ? BERTH_OK : finish(self, slot);
}

static void upload_chunks(void *shared, int64_t unused_index) {
    (void)unused_index;
    chunked_copy *self = shared;
    for (copy_shape chunk; pull_chunk(self, &chunk);) {
        staging_slot *slot;
        note_outcome(self, staging_take(self->ring, true, &slot));
        if (!slot) return;
        note_outcome(self, upload_chunk(self, slot, chunk));
        staging_give(self->ring, slot);
    }
}

typedef struct arrival {
    staging_slot *slot; /* NULL if nothing is on its way */
    copy_shape chunk;
} arrival;

static arrival request_chunk(chunked_copy *self, bool must) {
    arrival next = {0};
    if (self->next_chunk < self->chunk_count)
        note_outcome(self, staging_take(self->ring, must, &next.slot));
    if (!next.slot) return next;
    if (pull_chunk(self, &next.chunk)) {
        berth_status status =
            send(self, next.slot, COPY_TO_HOST,
                 next.slot->memory ? into_slot(next.chunk, next.slot) : next.chunk);
        if (status == BERTH_OK) return next;
        note_outcome(self, status);
    }
    staging_give(self->ring, next.slot);
    return (arrival){0};
}

/* Each thread has its next chunk on the bus while it empties the last. */
static void download_chunks(void *shared, int64_t unused_index) {
    (void)unused_index;
    chunked_copy *self = shared;
    for (arrival current = request_chunk(self, true); current.slot;) {
        arrival next = request_chunk(self, false);
        berth_status status = finish(self, current.slot);
        if (status == BERTH_OK && current.slot->memory)
            copy_runs(out_of_slot(current.chunk, current.slot), self->route);
        note_outcome(self, status);
        staging_give(self->ring, current.slot);
        current = next.slot ? next : request_chunk(self, true);
    }
}

/* A GPU reads the shared cache fastest, then memory, and a core's own cache at half that speed. So
 * only chunks that overflow a core's cache are left to the shared one. */
static copy_route route_into_slots(const chunked_copy *self) {
    if (self->ring->slot_bytes == SMALL_SLOT_BYTES) return ROUTE_ANY;
    bool overflows = self->piece_bytes * self->runs_a_chunk >= CORE_CACHE_BYTES;
    return overflows && self->ring->stays_cached ? ROUTE_SHARED_CACHE : ROUTE_MEMORY;
}

static berth_status stage(context *owner, device_stream *stream, copy_kind kind,
                          const copy_shape *shape) {
    if (!shape_bytes(shape)) return BERTH_OK;
    chunked_copy copy;
    bool down = kind == COPY_TO_HOST;
    int64_t threads = owner->pool->config.threads;
    if (down)
        threads = min_i64(threads, owner->uploads ? THREADS_BESIDE_UPLOAD : MAX_DOWNLOAD_THREADS);
    cut_into_chunks(&copy, shape, (int)threads);
    copy.ring = &owner->rings[down][shape_bytes(shape) > SMALL_SLOT_BYTES];
    copy.stream = stream;
    if (!down) copy.route = route_into_slots(&copy);
    pthread_mutex_init(&copy.send_lock, NULL);
    owner->uploads += !down;
    parallel_for(copy.threads, copy.threads, down ? download_chunks : upload_chunks, &copy);
    owner->uploads -= !down;
    pthread_mutex_destroy(&copy.send_lock);
    return copy.status == BERTH_OK ? BERTH_OK : fail(copy.status, "%s", copy.message);
}

static void copy_chunks_on_host(void *shared, int64_t unused_index) {
    (void)unused_index;
    chunked_copy *self = shared;
    for (copy_shape chunk; pull_chunk(self, &chunk);) copy_runs(chunk, self->route);
}

void transfer_on_host(int threads, const copy_shape *shape) {
    if (!shape_bytes(shape)) return;
    chunked_copy copy;
    cut_into_chunks(&copy, shape, threads);
    parallel_for(copy.threads, copy.threads, copy_chunks_on_host, &copy);
}

static void account(context *owner, counter which, const copy_shape *shape, int64_t start_ns) {
    berth_pool *pool = owner->pool;
    counter_add(&pool->counters, which, shape_bytes(shape));
    if (pool->timeline)
        timeline_add(pool->timeline, &(span){.name = "copy",
                                             .context = owner->index,
                                             .row = ROW_TO_DEVICE + (int)(which - BYTES_TO_DEVICE),
                                             .start_ns = start_ns,
                                             .duration_ns = clock_ns() - start_ns,
                                             .bytes = shape_bytes(shape)});
}

static berth_status join_upload_stream(lane *target) {
    context *owner = target->context;
    TRY(stream_mark(owner, target->upload_stream, target->upload_event));
    if (CALL_DEVICE(owner, stream_wait, target->stream, target->upload_event) == BERTH_OK)
        return BERTH_OK;
    return stream_finish(owner, target->upload_stream);
}

berth_status transfer_upload(lane *target, const copy_shape *shape, const uint64_t *after) {
    int64_t start_ns = clock_ns();
    bool overlaps = after && shape_bytes(shape) > SMALL_SLOT_BYTES;
    device_stream *stream = overlaps ? target->upload_stream : target->stream;
    if (after) TRY(lane_follow_all(target, stream, after));
    berth_status status = stage(target->context, stream, COPY_TO_DEVICE, shape);
    /* Joined even after a failure, since some chunks may be on their way. */
    if (overlaps) TRY(join_upload_stream(target));
    if (status == BERTH_OK) account(target->context, BYTES_TO_DEVICE, shape, start_ns);
    return status;
}

berth_status transfer_peek(context *source, const copy_shape *shape, fence written) {
    TRY(fence_wait(written, NO_DEADLINE));
    return stage(source, source->copy_stream, COPY_TO_HOST, shape);
}

berth_status transfer_download(context *source, const copy_shape *shape, fence written) {
    TRY(fence_wait(written, NO_DEADLINE));
    int64_t start_ns = clock_ns();
    TRY(stage(source, source->copy_stream, COPY_TO_HOST, shape));
    account(source, BYTES_TO_HOST, shape, start_ns);
    return BERTH_OK;
}

berth_status transfer_from_device(lane *target, const context *source, const copy_shape *shape) {
    int64_t start_ns = clock_ns();
    TRY(CALL_DEVICE(target->context, copy, target->stream, COPY_ON_DEVICE, shape));
    TRY(fence_wait(lane_mark(target), NO_DEADLINE));
    if (source != target->context) account(target->context, BYTES_BETWEEN_DEVICES, shape, start_ns);
    return BERTH_OK;
}

berth_status transfer_now(context *owner, copy_kind kind, const copy_shape *shape) {
    TRY(kind == COPY_ON_DEVICE ? CALL_DEVICE(owner, copy, owner->copy_stream, kind, shape)
                               : stage(owner, owner->copy_stream, kind, shape));
    return stream_finish(owner, owner->copy_stream);
}
