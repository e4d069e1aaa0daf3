#include "storage/mappings.h"

#include <string.h>
#include <sys/mman.h>

#include "storage/store.h"

static mapping take_spare(mappings *self, int index) {
    mapping taken = self->spares[index];
    self->spare_bytes -= taken.bytes;
    memmove(&self->spares[index], &self->spares[index + 1],
            (size_t)(--self->spare_count - index) * sizeof taken);
    return taken;
}

static void *map_zeros(uint64_t bytes) {
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) return NULL;
    madvise(memory, bytes, MADV_HUGEPAGE);
    return memory;
}

void *mapping_take(mappings *self, uint64_t bytes, bool needs_zeros) {
    void *memory = NULL;
    for (int i = self->spare_count - 1; i >= 0 && !needs_zeros && !memory; i--)
        if (self->spares[i].bytes == bytes) memory = take_spare(self, i).memory;
    while (!memory && !(memory = map_zeros(bytes)) && self->spare_count) {
        mapping oldest = take_spare(self, 0);
        munmap(oldest.memory, oldest.bytes);
    }
    if (memory) self->used_bytes += bytes;
    return memory;
}

void mapping_give_unlocks(store *owner, mapping freed) {
    mappings *self = &owner->mappings;
    self->used_bytes -= freed.bytes;
    bool is_kept = freed.bytes <= self->used_bytes;
    store_unlock(owner);
    is_kept ? madvise(freed.memory, freed.bytes, MADV_FREE) : munmap(freed.memory, freed.bytes);
    store_lock(owner);
    mapping dropped[MOST_SPARE_MAPPINGS + 1];
    int count = 0;
    if (is_kept) {
        self->spares[self->spare_count++] = freed;
        self->spare_bytes += freed.bytes;
    }
    while (self->spare_count > MOST_SPARE_MAPPINGS || self->spare_bytes > self->used_bytes)
        dropped[count++] = take_spare(self, 0);
    if (!count) return;
    store_unlock(owner);
    while (count--) munmap(dropped[count].memory, dropped[count].bytes);
    store_lock(owner);
}
