#include "sched/pending.h"

#include <stdlib.h>
#include <string.h>
#include <utlist.h>

enum { MAX_SPARES = 1024 };

pending_task *blank_task(scheduler *self) {
    pending_task *blank = self->spares ? self->spares : malloc(sizeof *blank);
    if (!blank) return NULL;
    if (blank == self->spares) {
        self->spares = blank->next;
        self->spare_count--;
    }
    return memset(blank, 0, offsetof(pending_task, run.placement));
}

void recycle_task(scheduler *self, pending_task *spent) {
    if (self->spare_count == MAX_SPARES) {
        free(spent);
    } else {
        LL_PREPEND(self->spares, spent);
        self->spare_count++;
    }
}

void enlist_task(scheduler *self, pending_task *added, uint64_t sequence) {
    task *given = &added->run.task;
    added->claimant = (claimant){.is_task = true, .ungranted = 1};
    added->stage = STAGE_BATCHED;
    added->sequence = sequence;
    DL_APPEND(self->pending, added);
    self->pending_count += task_weight(given);
    QUEUE_APPEND(self->batch.members, added);
    for (int i = 0; i < given->claim_count; i++) claim_join(&given->claims[i], &added->claimant);
}
