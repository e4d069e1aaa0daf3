/* Rings of pinned buffers, through which pageable memory is copied at the full speed of the bus. */
#pragma once

#include <pthread.h>

#include "pool/lane.h"

enum {
    SMALL_SLOT_BYTES = 128 << 10, /* pinning costs 0.6 ms a MiB, which small programs are spared */
    LARGE_SLOT_BYTES = 2 << 20,   /* as fast as 4 MiB; each copy idles the bus for 3 us */
    MAX_COPY_THREADS = 12,        /* each stages 4 to 6 GB/s */
    MAX_DOWNLOAD_THREADS = 6,     /* these fill the bus */
    THREADS_BESIDE_UPLOAD = 4,    /* more would slow the upload, which kernels are waiting for */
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
    int count, limit;
    staging_slot *idle; /* the longest idle first */
} staging_ring;

void staging_init(context *self);

/* Pins a slot for each thread of a copy as the context opens, so that a program's first copy does
 * not wait for that. A failure is left for the copy to meet. */
void staging_prepare(context *self);

void staging_close(context *self);

/* A slot whose last copy has ended. Unless `must`, gives NULL rather than wait for another user. */
berth_status staging_take(staging_ring *ring, bool must, staging_slot **out);
void staging_give(staging_ring *ring, staging_slot *slot);
