/* Rings of pinned buffers, through which pageable memory is copied at the full speed of the bus. */
#pragma once

#include <pthread.h>

#include "pool/lane.h"

enum {
    SMALL_SLOT_BYTES = 128 << 10,  /* pinning costs 0.6 ms a MiB, which small programs are spared */
    LARGE_SLOT_BYTES = 2 << 20,    /* as fast as 4 MiB; each copy idles the bus for 3 us */
    LEAST_CHUNK_BYTES = 256 << 10, /* one thread copies this much while it could wake another */
    MAX_COPY_THREADS = 12,         /* each stages 4 to 6 GB/s */
    MAX_DOWNLOAD_THREADS = 6,      /* these fill the bus */
    THREADS_BESIDE_UPLOAD = 4,     /* more would slow the upload, which kernels are waiting for */
    MAX_SLOTS = 2 * MAX_COPY_THREADS
};

typedef struct staging_slot {
    void *memory;        /* NULL if pinning was refused: copy directly, and wait */
    device_event *event; /* recorded after the slot's last copy */
    bool in_flight;      /* that copy may not have ended */
    struct staging_slot *prev, *next;
} staging_slot;

/* Slots are made as they are needed. */
typedef struct staging_ring {
    context *context;
    uint64_t slot_bytes;
    bool stays_cached;    /* all of it is a small part of the host's shared cache */
    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t returned;
    staging_slot slots[MAX_SLOTS];
    atomic_int count; /* which may be read without the lock */
    int limit;
    staging_slot *idle; /* the longest idle first */
} staging_ring;

void staging_init(context *self);
void staging_close(context *self);

/* A slot whose last copy has ended. Unless `must`, gives NULL rather than wait for another user. */
berth_status staging_take(staging_ring *ring, bool must, staging_slot **out);
void staging_give(staging_ring *ring, staging_slot *slot);

/* About how much pinned memory a copy of `bytes` takes, beyond a small slot. */
static inline uint64_t staging_bytes_for(uint64_t bytes) {
    if (bytes <= SMALL_SLOT_BYTES) return 0;
    uint64_t chunks = (bytes - 1) / LEAST_CHUNK_BYTES + 1;
    return (chunks < MAX_COPY_THREADS ? chunks : MAX_COPY_THREADS) * LARGE_SLOT_BYTES;
}

/* How much of that is there for copies in one direction; UINT64_MAX if no more can be added. */
uint64_t staging_pinned_bytes(const context *self, bool to_host);

/* Pins ahead of need, until that much is there. */
void staging_prepare(context *self, bool to_host, uint64_t bytes);
