/* A simulated card's memory: poisoned when fresh and when freed, and known by address. */
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "backend/sim/parts.h"
#include "base/sizes.h"
#include "base/status.h"
#include "base/text.h"

/* Past this, an allocation is mapped and only its start is poisoned, so the rest costs nothing. */
#define POISONED_BYTES (16 * MIB)

typedef struct allocation {
    char *start;
    uint64_t bytes;
} allocation;

/* Ranges that overlap compare equal, so a search for any byte finds its allocation. */
static int compare(const void *left, const void *right) {
    const allocation *a = left, *b = right;
    if ((uintptr_t)a->start + a->bytes <= (uintptr_t)b->start) return -1;
    return (uintptr_t)b->start + b->bytes <= (uintptr_t)a->start;
}

static allocation *find(sim_card *card, const void *address) {
    allocation key = {(char *)address, 1};
    allocation **node = tfind(&key, &card->allocations, compare);
    return node ? *node : NULL;
}

static char *take_host_memory(uint64_t bytes) {
    if (bytes <= POISONED_BYTES) return aligned_alloc(DEVICE_ALIGNMENT, size_aligned(bytes));
    void *mapped = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return mapped == MAP_FAILED ? NULL : mapped;
}

static void discard(allocation *entry) {
    if (entry->start && entry->bytes > POISONED_BYTES) {
        munmap(entry->start, entry->bytes);
    } else if (entry->start) {
        memset(entry->start, POISON, entry->bytes);
        __asm__ volatile("" : : "r"(entry->start) : "memory"); /* or the poison is a dead store */
        free(entry->start);
    }
    free(entry);
}

berth_status sim_free_memory(device *gpu, uint64_t *bytes) {
    pthread_mutex_lock(&gpu->card->lock);
    *bytes = gpu->card->total_bytes - gpu->card->used_bytes;
    pthread_mutex_unlock(&gpu->card->lock);
    return sim_check_alive(gpu);
}

berth_status sim_allocate(device *gpu, uint64_t bytes, void **out) {
    TRY(sim_check_alive(gpu));
    if (sim_fault_due(gpu, FAULT_ALLOC))
        return fail(BERTH_ERR_NO_MEMORY, "a simulated allocation was refused");
    allocation *entry = malloc(sizeof *entry);
    if (!entry) return fail_host_memory("a simulated allocation");
    *entry = (allocation){take_host_memory(bytes), bytes};

    sim_card *card = gpu->card;
    pthread_mutex_lock(&card->lock);
    bool taken = entry->start && bytes <= card->total_bytes - card->used_bytes &&
                 tsearch(entry, &card->allocations, compare);
    if (taken) card->used_bytes += bytes;
    pthread_mutex_unlock(&card->lock);
    if (!taken) {
        discard(entry);
        return fail(BERTH_ERR_NO_MEMORY, "the simulated GPU has no room for %s",
                    size_text(bytes).text);
    }
    *out = memset(entry->start, POISON, size_min(bytes, POISONED_BYTES));
    return BERTH_OK;
}

void sim_release(device *gpu, void *memory) {
    sim_card *card = gpu->card;
    pthread_mutex_lock(&card->lock);
    allocation *entry = find(card, memory);
    if (entry) {
        tdelete(entry, &card->allocations, compare);
        card->used_bytes -= entry->bytes;
    }
    pthread_mutex_unlock(&card->lock);
    if (entry) discard(entry);
}

bool sim_card_owns(sim_card *card, const void *start, uint64_t bytes) {
    pthread_mutex_lock(&card->lock);
    const allocation *entry = find(card, start);
    bool owns = entry && bytes <= entry->bytes - (uint64_t)((const char *)start - entry->start);
    pthread_mutex_unlock(&card->lock);
    return owns;
}
