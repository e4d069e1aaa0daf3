/* The host's memory, and bringing contents to it. */
#include <stdlib.h>
#include <string.h>

#include "base/sizes.h"
#include "base/status.h"
#include "base/text.h"
#include "pool/transfer.h"
#include "storage/storage.h"

#define MAPPED_BYTES (4 * MIB) /* from here on, untouched pages are worth not having */
enum {
    CACHE_LINE_BYTES = 64,
    DOWNLOAD_TRIES = 3 /* there is nowhere else to turn, as the copy may be the only one */
};

berth_status storage_allocate_host(storage *self) {
    if (self->host || self->wrapped) return BERTH_OK;
    uint64_t bytes = storage_bytes(self);
    if (bytes >= MAPPED_BYTES) {
        self->host = mapping_take(&self->store->mappings, bytes, !self->needs_no_zeros);
    } else {
        /* glibc's aligned_alloc cannot reuse a freed block of the same size, so a loop's heap would
         * grow to several times what it needs. */
        bytes += CACHE_LINE_BYTES;
        char *memory = self->host_block = self->needs_no_zeros ? malloc(bytes) : calloc(bytes, 1);
        self->host = memory ? memory + -(uintptr_t)memory % CACHE_LINE_BYTES : NULL;
    }
    if (self->host) return BERTH_OK;
    return fail(BERTH_ERR_NO_MEMORY, "out of host memory for a matrix of %s",
                size_text(storage_bytes(self)).text);
}

void storage_free_host_unlocks(storage *self) {
    if (self->wrapped || !self->host) return;
    mapping freed = {self->host, storage_bytes(self)};
    self->host = NULL;
    if (freed.bytes >= MAPPED_BYTES)
        mapping_give_unlocks(self->store, freed);
    else
        free(self->host_block);
}

static berth_status download_unlocks(piece *source, rect part, block to) {
    uint64_t written[MAX_LANES] = {0};
    piece_ticks_before(source, part, false, written);
    copy_shape shape = block_copy(to, piece_block(source, part));
    context *from = source->context;
    store *owner = source->storage->store;
    piece_pin(source);
    store_unlock(owner);
    berth_status status = lanes_wait(from, written);
    if (status == BERTH_OK) {
        int tries = 0;
        do status = transfer_download(from, &shape, (fence){0});
        while (status != BERTH_OK && context_is_alive(from) && ++tries < DOWNLOAD_TRIES);
    }
    store_lock(owner);
    piece_unpin(source);
    return status;
}

/* Brings `missing` from `only`, or if that is NULL from any pieces. It leaves out what the host
 * has, which other threads may be reading. */
static berth_status download_missing_unlocks(storage *self, piece *only, region *missing,
                                             const transit *arriving) {
    for (bool has_memory = region_remove_all(missing, &self->on_host); has_memory;) {
        if (!missing->count || arriving->is_stale) return BERTH_OK;
        rect part = *region_rects(missing);
        piece *source = only ? only : storage_find_source(self, part, HOST, &part);
        if (!source) return storage_fail_lost(self);
        const context *from = source->context;
        berth_status status = download_unlocks(source, part, storage_host_block(self, part));
        if (status != BERTH_OK && (only || context_is_alive(from))) return status;
        if (status != BERTH_OK || arriving->is_stale) continue;
        storage_note_current(self, NULL, part);
        has_memory = region_remove(missing, part);
    }
    return fail_host_memory("the parts of a matrix");
}

static berth_status fill_host_unlocks(storage *self, piece *only, rect part, region *missing) {
    transit arriving;
    storage_begin_transit(self, &arriving, NULL, part);
    berth_status status = storage_allocate_host(self);
    if (status == BERTH_OK) status = download_missing_unlocks(self, only, missing, &arriving);
    storage_end_transit(self, &arriving);
    region_clear(missing);
    return status;
}

berth_status piece_write_back_unlocks(piece *self) {
    region missing = {0};
    FOR_EACH_RECT(each, &self->valid) region_add(&missing, *each);
    return fill_host_unlocks(self->storage, self, self->area, &missing);
}

berth_status storage_read_on_host_unlocks(storage *self, rect part) {
    TRY(storage_allocate_host(self));
    if (self->blank) storage_note_current(self, NULL, storage_whole(self));
    while (!storage_host_has(self, part)) {
        storage_await_arrival_unlocks(self, NULL, part);
        region missing = region_of(part);
        TRY(fill_host_unlocks(self, NULL, part, &missing));
    }
    return BERTH_OK;
}

berth_status storage_write_on_host_unlocks(storage *self, rect part) {
    TRY(storage_allocate_host(self));
    if (self->valid == HOST_BIT && !self->pieces && !self->blank) return BERTH_OK;
    storage_await_arrival_unlocks(self, NULL, part);
    storage_note_write(self, NULL, part);
    return BERTH_OK;
}

berth_status storage_begin_on_host(storage *self) {
    TRY(storage_allocate_host(self));
    storage_note_write(self, NULL, storage_whole(self));
    return BERTH_OK;
}

berth_status storage_read_element_unlocks(storage *self, int64_t row, int64_t col, void *out) {
    size_t bytes = (size_t)dtype_bytes(self->dtype);
    rect element = {row, col, 1, 1};
    memset(out, 0, bytes);
    if (self->rows * self->cols == 1) TRY(storage_read_on_host_unlocks(self, element));
    while (!self->blank && !storage_host_has(self, element)) {
        piece *source = storage_find_source(self, element, HOST, &element);
        if (!source) return storage_fail_lost(self);
        const context *from = source->context;
        berth_status status =
            download_unlocks(source, element, block_packed(out, self->dtype, 1, 1));
        if (status == BERTH_OK || context_is_alive(from)) return status;
    }
    if (self->host) memcpy(out, storage_host_block(self, element).data, bytes);
    return BERTH_OK;
}
