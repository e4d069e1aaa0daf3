/* A matrix's copies: one on the host and at most one a context, each valid or not.
 *
 * Storage is passive. Its callers see to it that a writer is alone and that readers only meet other
 * readers; the one intruder is eviction. Every function needs the store's lock. */
#pragma once

#include "storage/store.h"

/* The place after all contexts. */
enum { HOST = MAX_CONTEXTS };
#define HOST_BIT (UINT64_C(1) << HOST)
#define ALL_CONTEXTS (HOST_BIT - 1)

/* In storage's own terms, which are column-major. */
typedef struct rect {
    int64_t row, col, rows, cols;
} rect;

typedef struct device_copy {
    struct storage *storage;
    buffer *buffer; /* while the copy is pinned, it keeps the buffer it has */
    int pins;
    int external_pins; /* those of the pins that another library holds, for as long as it likes */
    bool filling;      /* someone is bringing the contents; others wait */
    struct device_copy **lru_list; /* the one that it is on, if any */
    struct device_copy *prev, *next;
} device_copy;

typedef struct storage {
    store *store;
    berth_dtype dtype;
    int64_t rows, cols;
    place_set valid; /* includes retired contexts; see storage_places */
    bool blank;      /* never written, so zeros that can be made anywhere */
    bool wrapped;    /* the host memory is the user's */
    bool host_filling;
    bool written_while_filling; /* so what arrives is stale */
    void *host;
    void *host_block; /* that `host` lies in, if it is on the heap */
    int64_t host_ld;
    rect *host_parts; /* current on the host, although the whole is not */
    int host_part_count;
    place_set borrowed; /* the context, if any, whose copy is in the user's buffer */
    int64_t borrowed_ld;
    device_copy *copies; /* one for each context; NULL until a GPU is used */
} storage;

static inline rect storage_whole(const storage *self) {
    return (rect){0, 0, self->rows, self->cols};
}

static inline uint64_t storage_bytes(const storage *self) {
    return (uint64_t)(self->rows * self->cols * dtype_bytes(self->dtype));
}

static inline bool rects_overlap(rect a, rect b) {
    return a.rows && a.cols && b.rows && b.cols && a.row < b.row + b.rows &&
           b.row < a.row + a.rows && a.col < b.col + b.cols && b.col < a.col + a.cols;
}

/* Where the contents can be had. With none, and not blank, they are lost. */
static inline place_set storage_places(const storage *self) {
    return self->valid & (self->store->pool->alive | HOST_BIT);
}

/* The whole copy in a place, as a block. */
static inline block storage_block(const storage *self, int place) {
    if (place == HOST)
        return (block){self->host, self->rows, self->cols, self->host_ld, self->dtype, false};
    block whole =
        block_packed(self->copies[place].buffer->memory, self->dtype, self->rows, self->cols);
    if (self->borrowed >> place & 1) whole.ld = self->borrowed_ld;
    return whole;
}

/* Drops the device copies. The host memory is left for storage_free_host, which needs no
 * lock. */
void storage_close_unlocks(storage *self);
void storage_free_host(storage *self);

/* The failure of reading contents that are lost. */
berth_status storage_fail_lost(const storage *self);

/* Gives the storage host memory, if it has none. */
berth_status storage_allocate_host(storage *self);

/* Makes `part` current on the host. */
berth_status storage_read_on_host_unlocks(storage *self, rect part);

/* Makes the host copy the only one, for the caller to write. No download may be under way. */
berth_status storage_keep_on_host(storage *self);

/* The same, once any download has ended. It brings the contents first if they are to be kept. */
berth_status storage_write_on_host_unlocks(storage *self, bool keep_contents);

/* Reads one element from wherever it is. */
berth_status storage_read_element_unlocks(storage *self, int64_t row, int64_t col, void *out);

/* The fence after which the contents exist somewhere. */
fence storage_ready(const storage *self);

/* Keeps a context's copy, present or to come, from being evicted. */
berth_status storage_pin(storage *self, int index);

/* The same, but one who will write the copy first lets a download of it end. */
berth_status storage_pin_unlocks(storage *self, int index, bool to_write);
void storage_unpin(storage *self, int index);

/* Makes the user's device buffer the only copy. It is never evicted, and is not in the pool's
 * books. */
berth_status storage_borrow(storage *self, int index, void *memory, int64_t ld);

/* Forgets that buffer once no queued work uses it. */
void storage_end_borrow_unlocks(storage *self);

/* Turns the caller's pin on a valid copy into an external one, and ends such a pin. */
void storage_pin_externally(storage *self, int index);
void storage_unpin_externally(storage *self, int index);

/* These are for a pinned copy, on the lease's context. */

/* Sees that it has a buffer, and if `with_contents` that it is valid. */
berth_status storage_bring_unlocks(storage *self, berth_lease *lease, bool with_contents);

/* Ends the filling of a copy. If it succeeded, the copy is valid after `done`. */
void storage_end_fill(storage *self, int index, fence done, bool succeeded);

/* Makes this place's copy the only one. */
void storage_keep_only(storage *self, int place);

/* Marks copies as stale, and frees those with no pins. */
void storage_invalidate(storage *self, place_set places);

/* Marks the host copy as current. */
void storage_host_is_current(storage *self);

/* Copies the whole from a context, whose copy the caller has pinned, for an eviction. */
berth_status storage_write_back_unlocks(storage *self, int index);
