/* Which copies are valid, pins, and the order in which copies are evicted. */
#include <stdlib.h>
#include <utlist.h>

#include "base/status.h"
#include "storage/storage.h"

/* Puts a copy where its state says: with a pin on no shelf, stale back in the pool, and otherwise
 * last on the clean or the dirty shelf. */
static void reshelve(storage *self, int index) {
    device_copy *copy = &self->copies[index];
    if (copy->shelf) DL_DELETE(*copy->shelf, copy);
    copy->shelf = NULL;
    if (copy->pins || !copy->buffer) return;
    if (!(self->valid >> index & 1)) {
        buffer_give(copy->buffer);
        copy->buffer = NULL;
        return;
    }
    struct shelves *shelves = &self->store->shelves[index];
    copy->shelf = self->valid & HOST_BIT || self->blank ? &shelves->clean : &shelves->dirty;
    DL_APPEND(*copy->shelf, copy);
}

berth_status storage_pin(storage *self, int index, bool to_write) {
    if (!self->copies) {
        self->copies = calloc((size_t)self->store->pool->context_count, sizeof *self->copies);
        if (!self->copies) return fail_host_memory("a matrix's copies");
    }
    while (to_write && self->host_filling)
        pthread_cond_wait(&self->store->moved, &self->store->lock);
    self->copies[index].storage = self;
    self->copies[index].pins++;
    self->store->shelves[index].pinned++;
    reshelve(self, index);
    return BERTH_OK;
}

void storage_unpin(storage *self, int index) {
    self->copies[index].pins--;
    self->store->shelves[index].pinned--;
    reshelve(self, index);
}

static void forget_host_parts(storage *self) {
    free(self->host_parts);
    self->host_parts = NULL;
    self->host_part_count = 0;
}

void storage_invalidate(storage *self, place_set places) {
    place_set dropped = self->valid & places & ALL_CONTEXTS;
    self->valid &= ~places;
    if (places & HOST_BIT && self->host_parts) forget_host_parts(self);
    FOR_EACH_PLACE(index, dropped) reshelve(self, index);
}

void storage_keep_only(storage *self, int place) {
    self->blank = false;
    self->written_while_filling = true;
    self->valid |= place_bit(place);
    storage_invalidate(self, ~place_bit(place));
}

void storage_host_is_current(storage *self) {
    place_set now_clean = self->valid & ALL_CONTEXTS;
    self->valid |= HOST_BIT;
    forget_host_parts(self);
    FOR_EACH_PLACE(index, now_clean) reshelve(self, index);
}

fence storage_ready(const storage *self) {
    place_set places = storage_places(self);
    if (!places || places & HOST_BIT || self->blank) return (fence){0};
    return self->copies[first_place(places)].buffer->written;
}

berth_status storage_fail_lost(const storage *self) {
    place_set retired = self->valid & ALL_CONTEXTS;
    if (!retired)
        return fail(BERTH_ERR_DEVICE, "the matrix was spoilt by work that failed on a GPU");
    int index = first_place(retired);
    return fail(BERTH_ERR_DEVICE, "the matrix was held only by context %d, which is retired: %s",
                index, self->store->pool->contexts[index]->info.problem);
}

void storage_close(storage *self) {
    while (self->host_filling) pthread_cond_wait(&self->store->moved, &self->store->lock);
    storage_invalidate(self, ~(place_set)0);
    if (self->borrowed) storage_end_borrow(self);
    free(self->copies);
    self->copies = NULL;
}

void storage_reset_after_fork(storage *self) { self->host_filling = false; }

static device_copy *choose_victim(const struct shelves *shelves, bool *busy) {
    if (shelves->clean) return shelves->clean;
    device_copy *victim = shelves->dirty;
    for (; victim && victim->storage->host_filling; victim = victim->next) *busy = true;
    return victim;
}

static bool is_only_copy(const storage *self, int index) {
    return !self->blank && storage_places(self) == place_bit(index);
}

/* Gives the bytes freed, which are none if someone has pinned the copy meanwhile. */
static berth_status evict(device_copy *victim, int index, uint64_t *freed_bytes) {
    storage *self = victim->storage;
    uint64_t bytes = victim->buffer->bytes;
    TRY(storage_pin(self, index, false));
    berth_status status = is_only_copy(self, index) ? storage_write_back(self, index) : BERTH_OK;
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
    struct shelves *shelves = &self->shelves[index];
    uint64_t freed_bytes = 0;
    bool busy = false;
    pthread_mutex_lock(&self->lock);
    while (freed_bytes < bytes && self->pool->alive >> index & 1) {
        device_copy *victim = choose_victim(shelves, &busy);
        if (!victim || evict(victim, index, &freed_bytes) != BERTH_OK) break;
    }
    busy = busy || shelves->pinned;
    pthread_mutex_unlock(&self->lock);
    if (freed_bytes) return RECLAIMED_SOME;
    return busy ? RECLAIM_LATER : RECLAIMED_NOTHING;
}
