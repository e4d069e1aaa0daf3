/* Dealing a task's bands to places. Needs the store's lock. */
#pragma once

#include "exec/execution.h"
#include "task/bands.h"

typedef enum band_kind {
    BAND_OPEN,  /* not dealt yet */
    BAND_THERE, /* its context has a piece for it */
    BAND_KEPT,  /* its context is to have one */
    BAND_REST   /* on the CPU, or streamed through a context */
} band_kind;

typedef struct band {
    int64_t offset, size;
    band_kind kind;
    int place;
} band;

enum { MAX_BANDS = 512 };

typedef struct deal {
    int count;
    band bands[MAX_BANDS]; /* in order, with no gaps */
} deal;

/* `contexts` are alive, and there is at least one. It may evict pieces to make room. */
void deal_bands_unlocks(const task *whole, const banding *cut, const placement *placed,
                        place_set contexts, deal *out);
