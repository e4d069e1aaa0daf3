#include "sched/placing.h"

#include "exec/rehearsal.h"
#include "exec/tiling.h"
#include "place/place.h"

bool find_least_bytes(const task *given, placement *placed) {
    berth_pool *pool = given->store->pool;
    place_set contexts = pool->started ? pool->alive & placed->allowed : 0;
    bool stands_for_parts = given->is_part && given->flags & BERTH_EXPLAIN;
    placed->least_bytes = given->cut_axes || stands_for_parts ? 0 : given->estimate_bytes;
    if (!contexts || stands_for_parts || given->estimate_bytes <= pool->initial_budget / 2)
        return false;
    placed->least_bytes =
        tiling_least_bytes(given, context_sizer(pool->contexts[first_place(contexts)]));
    return true;
}

static uint64_t batch_number(const pending_task *member) {
    return member->run.placement.decision.batch.number;
}

/* A batch's tasks are neighbours among the pending. */
void place_with_batch(scheduler *self, pending_task *member) {
    uint64_t number = batch_number(member);
    pending_task *each = member;
    while (each != self->pending && batch_number(each->prev) == number) each = each->prev;
    batch_member members[MAX_BATCH];
    int count = 0;
    for (; each && batch_number(each) == number; each = each->next)
        if (!each->run.placement.is_committed && each->stage != STAGE_ENDED)
            members[count++] = (batch_member){&each->run.task, &each->run.placement};
    const plan *cold = place_batch(&self->placer, members, count);
    if (cold) rehearsal_start(&self->executor, cold, members, count);
}

void place_ready_task(scheduler *self, pending_task *ready) {
    if (!place_is_current(&self->placer, &ready->run.placement)) place_with_batch(self, ready);
    place_commit(&self->placer, &ready->run.task, &ready->run.placement);
}

berth_status place_finally_unlocks(scheduler *self, pending_task *ready) {
    placement *placed = &ready->run.placement;
    if (placed->is_committed) return BERTH_OK;
    if (placed->decision.reason) {
        store_unlock(&self->store);
        pool_start(self->store.pool);
        store_lock(&self->store);
    }
    /* Another worker may have planned it again meanwhile, with all the others that await a start.
     */
    if (!placed->decision.reason || placed->decision.reason == REASON_START_PAYS)
        place_with_batch(self, ready);
    place_commit(&self->placer, &ready->run.task, placed);
    return placed->is_committed ? BERTH_OK : place_refuse(&self->placer, placed);
}
