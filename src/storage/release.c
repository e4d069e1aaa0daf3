/* Giving device memory back: at a storage's end, and by eviction when the pool asks. */
#include <stdlib.h>

#include "base/status.h"
#include "storage/storage.h"

void storage_close_unlocks(storage *self) {
    while (self->host_filling) store_await_move_unlocks(self->store);
    storage_invalidate(self, ~(place_set)0);
    if (self->borrowed) storage_end_borrow_unlocks(self);
    free(self->copies);
    self->copies = NULL;
}

static device_copy *choose_victim(const struct residents *here, bool *busy) {
    if (here->clean) return here->clean;
    device_copy *victim = here->dirty;
    for (; victim && victim->storage->host_filling; victim = victim->next) *busy = true;
    return victim;
}

static bool is_only_copy(const storage *self, int index) {
    return !self->blank && storage_places(self) == place_bit(index);
}

/* Gives the bytes freed, which are none if someone has pinned the copy meanwhile. */
static berth_status evict_unlocks(device_copy *victim, int index, uint64_t *freed_bytes) {
    storage *self = victim->storage;
    uint64_t bytes = victim->buffer->bytes;
    TRY(storage_pin(self, index));
    berth_status status =
        is_only_copy(self, index) ? storage_write_back_unlocks(self, index) : BERTH_OK;
    if (victim->pins == 1 && !is_only_copy(self, index) && status == BERTH_OK) {
        storage_invalidate(self, place_bit(index));
        counter_add(&self->store->pool->counters, EVICTIONS, 1);
        *freed_bytes += bytes;
    }
    storage_unpin(self, index);
    return status;
}

reclaim_result store_reclaim(void *owner, int index, uint64_t bytes) {
    store *self = owner;
    struct residents *here = &self->residents[index];
    uint64_t freed_bytes = 0;
    bool busy = false;
    store_lock(self);
    while (freed_bytes < bytes && self->pool->alive >> index & 1) {
        device_copy *victim = choose_victim(here, &busy);
        if (!victim || evict_unlocks(victim, index, &freed_bytes) != BERTH_OK) break;
    }
    busy = busy || here->pins;
    store_unlock(self);
    if (freed_bytes) return RECLAIMED_SOME;
    return busy ? RECLAIM_LATER : RECLAIMED_NOTHING;
}
