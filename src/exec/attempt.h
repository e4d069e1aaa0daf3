/* The operands of one attempt at a task on a GPU: pinning their pieces, bringing their contents,
 * and noting what has changed. Everything here needs the store's lock. */
#pragma once

#include "exec/boxes.h"

typedef struct attempt {
    box_run run;
    placer *placer;
    execution *execution;
    tiling *tiling;
    context *context;
    bool may_wait;
    unsigned pinned, landing; /* a bit for each claim; landing: this attempt is filling its part */
    uint64_t uploaded_bytes;
    rect homes[BERTH_MAX_OPERANDS]; /* the area of each claim's piece */
    transit landings[BERTH_MAX_OPERANDS];
} attempt;

/* Whether it cannot be launched at once, as the thread that closes a batch would have it. */
bool attempt_would_wait(const attempt *self);

void attempt_unpin(attempt *self);

/* Also gives the memory that the attempt still has to get, and would if nothing were here. A writer
 * first lets an eviction's download end. */
berth_status attempt_pin_unlocks(attempt *self, uint64_t *missing_bytes, uint64_t *all_bytes);

/* The tick of each lane that has to pass before the task's kernels. */
void attempt_find_earlier_work(const attempt *self, uint64_t after[MAX_LANES]);

/* Brings the resident operands, and takes on the filling of those that land. It takes them on all
 * at once and waits for nothing afterwards, so two tasks never wait for each other's. */
berth_status attempt_fetch_unlocks(attempt *self);

/* Notes on the pieces what has been queued, and what is current after it. */
void attempt_record_effects(attempt *self, bool succeeded);
