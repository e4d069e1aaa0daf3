/* Device copies whose address another library knows: borrowed from it, or lent to it.
 *
 * Either has an external pin. The store's count of pins leaves those out, because a request for
 * memory waits for the counted pins to end, and an external one may never end. */
#include <stdlib.h>

#include "base/clock.h"
#include "base/status.h"
#include "storage/storage.h"

berth_status storage_borrow(storage *self, int index, void *memory, int64_t ld) {
    buffer *foreign = malloc(sizeof *foreign);
    berth_status status = foreign ? storage_pin(self, index) : fail_host_memory("a buffer");
    if (status != BERTH_OK) {
        free(foreign);
        return status;
    }
    *foreign = (buffer){.context = self->store->pool->contexts[index], .memory = memory};
    self->store->residents[index].pins--;
    self->copies[index].buffer = foreign;
    self->borrowed = place_bit(index);
    self->borrowed_ld = ld;
    storage_keep_only(self, index);
    return BERTH_OK;
}

void storage_end_borrow_unlocks(storage *self) {
    device_copy *copy = &self->copies[first_place(self->borrowed)];
    buffer *foreign = copy->buffer;
    store_unlock(self->store);
    for (int i = 0; i < foreign->context->lane_count; i++) /* a lost context has no work left */
        fence_wait((fence){&foreign->context->lanes[i], foreign->used[i]}, NO_DEADLINE);
    store_lock(self->store);
    copy->buffer = NULL;
    free(foreign);
}

/* While it is lent, the memory counts as the engine's, so that work is laid out to fit beside it.
 */
void storage_pin_externally(storage *self, int index) {
    device_copy *copy = &self->copies[index];
    assert(self->valid >> index & 1 && copy->pins > copy->external_pins);
    self->store->residents[index].pins--;
    if (copy->external_pins++ == 0) copy->buffer->context->memory.lent_bytes += copy->buffer->bytes;
}

void storage_unpin_externally(storage *self, int index) {
    device_copy *copy = &self->copies[index];
    self->store->residents[index].pins++;
    if (--copy->external_pins == 0) copy->buffer->context->memory.lent_bytes -= copy->buffer->bytes;
    storage_unpin(self, index);

    berth_pool *pool = self->store->pool; /* a request that sleeps may now evict the copy */
    pthread_mutex_lock(&pool->lock);
    pool_notify(pool);
    pthread_mutex_unlock(&pool->lock);
}
