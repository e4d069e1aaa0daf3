/* Which copies are valid, their pins, and their places on the LRU lists. */
#include <stdlib.h>
#include <utlist.h>

#include "base/status.h"
#include "storage/storage.h"

_Thread_local int stores_locked;

/* Puts a copy where its state says. A pinned copy is on no list, a stale one gives its buffer back
 * to the pool, and any other goes to the end of the clean or the dirty list. */
static void relist(storage *self, int index) {
    device_copy *copy = &self->copies[index];
    bool is_valid = self->valid >> index & 1;
    assert_locked();
    assert(copy->pins >= copy->external_pins && copy->external_pins >= 0);
    assert(copy->buffer || !is_valid);
    assert(copy->pins || !copy->filling);
    if (copy->lru_list) DL_DELETE(*copy->lru_list, copy);
    copy->lru_list = NULL;
    if (copy->pins || !copy->buffer) return;
    if (!is_valid) {
        buffer_give(copy->buffer);
        copy->buffer = NULL;
        return;
    }
    struct residents *here = &self->store->residents[index];
    copy->lru_list = self->valid & HOST_BIT || self->blank ? &here->clean : &here->dirty;
    DL_APPEND(*copy->lru_list, copy);
}

berth_status storage_pin(storage *self, int index) {
    if (!self->copies) {
        self->copies = calloc((size_t)self->store->pool->context_count, sizeof *self->copies);
        if (!self->copies) return fail_host_memory("a matrix's copies");
    }
    self->copies[index].storage = self;
    self->copies[index].pins++;
    self->store->residents[index].pins++;
    relist(self, index);
    return BERTH_OK;
}

berth_status storage_pin_unlocks(storage *self, int index, bool to_write) {
    while (to_write && self->host_filling) store_await_move_unlocks(self->store);
    return storage_pin(self, index);
}

void storage_unpin(storage *self, int index) {
    assert(self->copies[index].pins > 0 && self->store->residents[index].pins > 0);
    self->copies[index].pins--;
    self->store->residents[index].pins--;
    relist(self, index);
}

static void forget_host_parts(storage *self) {
    free(self->host_parts);
    self->host_parts = NULL;
    self->host_part_count = 0;
}

void storage_invalidate(storage *self, place_set places) {
    assert_locked();
    place_set dropped = self->valid & places & ALL_CONTEXTS;
    self->valid &= ~places;
    if (places & HOST_BIT && self->host_parts) forget_host_parts(self);
    FOR_EACH_PLACE(index, dropped) relist(self, index);
}

void storage_keep_only(storage *self, int place) {
    assert(place == HOST || (self->copies[place].pins && self->copies[place].buffer));
    self->blank = false;
    self->written_while_filling = true;
    self->valid |= place_bit(place);
    storage_invalidate(self, ~place_bit(place));
}

void storage_host_is_current(storage *self) {
    place_set now_clean = self->valid & ALL_CONTEXTS;
    self->valid |= HOST_BIT;
    forget_host_parts(self);
    FOR_EACH_PLACE(index, now_clean) relist(self, index);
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
