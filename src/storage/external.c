/* Pieces whose address another library knows: borrowed from it, or lent to it.
 *
 * The store's count of pins leaves out those of a loan, because a request for memory waits for the
 * counted pins to end, and an external one may never end. */
#include <stdlib.h>

#include "base/status.h"
#include "storage/storage.h"

berth_status storage_borrow(storage *self, int place, void *memory, int64_t ld) {
    buffer *foreign = malloc(sizeof *foreign);
    if (!foreign) return fail_host_memory("a buffer");
    berth_status status = storage_pin(self, place, storage_whole(self), &self->borrowed);
    if (status != BERTH_OK) {
        free(foreign);
        return status;
    }
    piece *made = self->borrowed;
    *foreign = (buffer){.context = made->context, .memory = memory};
    made->buffer = foreign;
    made->ld = ld;
    storage_note_write(self, made, made->area);
    piece_unpin(made);
    return BERTH_OK;
}

void storage_end_borrow_unlocks(storage *self) {
    piece *ended = self->borrowed;
    buffer *foreign = ended->buffer;
    store_unlock(self->store);
    lanes_wait(foreign->context, foreign->used); /* a lost context has no work left */
    store_lock(self->store);
    region_clear(&ended->valid);
    ended->buffer = NULL;
    self->borrowed = NULL;
    piece_relist(ended);
    free(foreign);
}

/* While it is lent, the memory counts as the engine's, so that work is laid out to fit beside it.
 */
void piece_pin_externally(piece *self) {
    assert(self->buffer && self->pins > self->external_pins);
    self->storage->store->residents[piece_place(self)].pins--;
    if (self->external_pins++ == 0) self->context->memory.lent_bytes += self->buffer->bytes;
}

void piece_unpin_externally(piece *self) {
    berth_pool *pool = self->context->pool;
    self->storage->store->residents[piece_place(self)].pins++;
    if (--self->external_pins == 0) self->context->memory.lent_bytes -= self->buffer->bytes;
    piece_unpin(self);

    pthread_mutex_lock(&pool->lock); /* a request that sleeps may now evict the piece */
    pool_notify(pool);
    pthread_mutex_unlock(&pool->lock);
}
