/* The host copy: its memory, and bringing all or part of the contents to it. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/sizes.h"
#include "base/status.h"
#include "base/text.h"
#include "pool/transfer.h"
#include "storage/storage.h"

#define MAPPED_BYTES (4 * MIB) /* from here on, untouched pages are worth not having */
enum {
    CACHE_LINE_BYTES = 64,
    MAX_HOST_PARTS = 1024,
    DOWNLOAD_TRIES = 3 /* there is nowhere else to turn, as the copy may be the only one */
};

static void *map_zeros(uint64_t bytes) {
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) return NULL;
    madvise(memory, bytes, MADV_HUGEPAGE);
    return memory;
}

berth_status storage_allocate_host(storage *self) {
    if (self->host || self->wrapped) return BERTH_OK;
    uint64_t bytes = storage_bytes(self);
    if (bytes >= MAPPED_BYTES) {
        self->host = map_zeros(bytes);
    } else {
        /* glibc's aligned_alloc cannot reuse a freed block of the same size, so a loop's heap would
         * grow to several times what it needs. */
        char *memory = self->host_block = calloc(bytes + CACHE_LINE_BYTES, 1);
        self->host = memory ? memory + -(uintptr_t)memory % CACHE_LINE_BYTES : NULL;
    }
    if (self->host) return BERTH_OK;
    return fail(BERTH_ERR_NO_MEMORY, "out of host memory for a matrix of %s",
                size_text(bytes).text);
}

void storage_free_host(storage *self) {
    if (self->wrapped || !self->host) return;
    if (storage_bytes(self) >= MAPPED_BYTES)
        munmap(self->host, storage_bytes(self));
    else
        free(self->host_block);
    self->host = NULL;
}

/* A pinned device copy, as it was when the lock was last held. */
typedef struct source {
    context *context;
    block whole;
    fence written;
} source;

static source source_on(const storage *self, int index) {
    const buffer *held = self->copies[index].buffer;
    return (source){held->context, storage_block(self, index), held->written};
}

static berth_status download(const source *from, block to, int64_t row, int64_t col) {
    copy_shape shape = block_copy(to, block_part(from->whole, row, col, to.rows, to.cols));
    berth_status status;
    int tries = 0;
    do status = transfer_download(from->context, &shape, from->written);
    while (status != BERTH_OK && context_is_alive(from->context) && ++tries < DOWNLOAD_TRIES);
    return status;
}

/* Leaves out the parts in `have`, which other threads may be reading. */
static berth_status download_missing(const source *from, block host, rect want, const rect *have,
                                     int have_count) {
    if (want.rows <= 0 || want.cols <= 0) return BERTH_OK;
    while (have_count && !rects_overlap(want, *have)) have++, have_count--;
    if (!have_count)
        return download(from, block_part(host, want.row, want.col, want.rows, want.cols), want.row,
                        want.col);
    int64_t left = max_i64(want.col, have->col);
    int64_t right = min_i64(want.col + want.cols, have->col + have->cols);
    int64_t bottom = have->row + have->rows;
    const rect around[] = {{want.row, want.col, want.rows, left - want.col},
                           {want.row, right, want.rows, want.col + want.cols - right},
                           {want.row, left, have->row - want.row, right - left},
                           {bottom, left, want.row + want.rows - bottom, right - left}};
    for (int i = 0; i < COUNT_OF(around); i++)
        TRY(download_missing(from, host, around[i], have + 1, have_count - 1));
    return BERTH_OK;
}

static bool rect_contains(rect outer, rect inner) {
    return inner.row >= outer.row && inner.row + inner.rows <= outer.row + outer.rows &&
           inner.col >= outer.col && inner.col + inner.cols <= outer.col + outer.cols;
}

static bool host_has(const storage *self, rect part) {
    for (int i = 0; i < self->host_part_count; i++)
        if (rect_contains(self->host_parts[i], part)) return true;
    return self->valid & HOST_BIT;
}

/* The parts are taken off the storage meanwhile: a writer on another context, which does not wait
 * for an eviction that starts after it, may make them stale. */
static berth_status fill_host_unlocks(storage *self, int index, rect part) {
    TRY(storage_allocate_host(self));
    assert(self->copies[index].pins && !self->host_filling);
    int count = self->host_part_count;
    rect *parts = count < MAX_HOST_PARTS ? malloc((size_t)(count + 1) * sizeof *parts) : NULL;
    if (!parts) part = storage_whole(self);
    bool whole = rect_contains(part, storage_whole(self));
    rect *had = self->host_parts;
    self->host_parts = NULL;
    self->host_part_count = 0;
    source from = source_on(self, index);
    self->host_filling = true;
    self->written_while_filling = false;

    berth_status status = WITHOUT_LOCK(
        self->store, download_missing(&from, storage_block(self, HOST), part, had, count));

    self->host_filling = false;
    pthread_cond_broadcast(&self->store->moved);
    bool still_current = self->valid >> index & 1 && !self->written_while_filling;
    if (still_current && status == BERTH_OK && whole) {
        storage_host_is_current(self);
    } else if (still_current && parts) {
        if (count) memcpy(parts, had, (size_t)count * sizeof *parts);
        parts[count] = part;
        self->host_part_count = count + (status == BERTH_OK);
        self->host_parts = parts;
        parts = NULL;
    }
    free(parts);
    free(had);
    return status;
}

berth_status storage_write_back_unlocks(storage *self, int index) {
    return fill_host_unlocks(self, index, storage_whole(self));
}

berth_status storage_read_on_host_unlocks(storage *self, rect part) {
    while (!host_has(self, part)) {
        if (self->host_filling) {
            store_await_move_unlocks(self->store);
            continue;
        }
        if (self->blank || !part.rows || !part.cols) {
            TRY(storage_allocate_host(self));
            if (self->blank) storage_host_is_current(self);
            break;
        }
        place_set places = storage_places(self);
        if (!places) return storage_fail_lost(self);
        int index = first_place(places);
        TRY(storage_pin(self, index));
        berth_status status = fill_host_unlocks(self, index, part);
        storage_unpin(self, index);
        if (status != BERTH_OK && storage_places(self) >> index & 1) return status;
    }
    return BERTH_OK;
}

berth_status storage_keep_on_host(storage *self) {
    assert(!self->host_filling);
    TRY(storage_allocate_host(self));
    storage_host_is_current(self);
    storage_keep_only(self, HOST);
    return BERTH_OK;
}

berth_status storage_write_on_host_unlocks(storage *self, bool keep_contents) {
    if (self->valid == HOST_BIT && !self->blank && !self->host_filling) return BERTH_OK;
    if (keep_contents) TRY(storage_read_on_host_unlocks(self, storage_whole(self)));
    while (self->host_filling) store_await_move_unlocks(self->store);
    return storage_keep_on_host(self);
}

berth_status storage_read_element_unlocks(storage *self, int64_t row, int64_t col, void *out) {
    size_t bytes = (size_t)dtype_bytes(self->dtype);
    memset(out, 0, bytes);
    if (self->rows * self->cols == 1) TRY(storage_read_on_host_unlocks(self, storage_whole(self)));
    while (!self->blank) {
        if (host_has(self, (rect){row, col, 1, 1})) {
            memcpy(out, (const char *)self->host + (size_t)(row + col * self->host_ld) * bytes,
                   bytes);
            break;
        }
        place_set places = storage_places(self);
        if (!places) return storage_fail_lost(self);
        int index = first_place(places);
        TRY(storage_pin(self, index));
        source from = source_on(self, index);
        berth_status status = WITHOUT_LOCK(
            self->store, download(&from, block_packed(out, self->dtype, 1, 1), row, col));
        storage_unpin(self, index);
        if (status == BERTH_OK || storage_places(self) >> index & 1) return status;
    }
    return BERTH_OK;
}
