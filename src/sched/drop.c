#include "sched/drop.h"

#include <utlist.h>

#include "place/place.h"
#include "place/report.h"
#include "sched/batch.h"
#include "sched/pending.h"
#include "sched/queue.h"
#include "sched/workers.h"

/* Whoever chooses a place for a call, or counts on the budget's rule, wants it to run. So does one
 * who gives a function, or waits for a report. */
static bool may_drop(const scheduler *self, const pending_task *found) {
    bool has_begun =
        found->stage == STAGE_KEPT || found->stage >= STAGE_RUNNING || found->claimant.awaits_turn;
    return !has_begun && !found->reply && !found->run.task.operation->foreign &&
           !found->run.placement.restriction && self->config->policy != POLICY_BUDGET;
}

/* With no handle left, no claim can join after the last. */
static bool is_unread(const claim *writing) {
    return !data_can_be_read(writing->data) && claim_last(writing->data) == writing;
}

static pending_task *find_unread_writer(const scheduler *self, const matrix_data *data) {
    const claim *last = data->handles ? NULL : claim_last(data);
    if (!last || !last->writes || !last->claimant->is_task) return NULL;
    pending_task *writer = (pending_task *)last->claimant;
    if (!may_drop(self, writer)) return NULL;
    FOR_EACH_CLAIM(used, &writer->run.task)
        if (used->writes && !is_unread(used)) return NULL;
    return writer;
}

static void withdraw_writers(scheduler *self, const matrix_data *data, pending_task **dropped) {
    for (pending_task *found; (found = find_unread_writer(self, data));) {
        if (found->stage == STAGE_BATCHED) batch_remove(self, found);
        if (found->stage == STAGE_QUEUED)
            queue_remove(&self->queues[first_place(found->run.worker_place)], found);
        place_unbook(&self->placer, &found->run.placement);
        leave_claims(self, found);
        QUEUE_APPEND(*dropped, found);
    }
}

/* The list grows while it is walked, so a chain of any length takes no stack. */
void drop_unread_unlocks(matrix_data *data) {
    scheduler *self = scheduler_of(data);
    pending_task *dropped = NULL;
    withdraw_writers(self, data, &dropped);
    for (const pending_task *each = dropped; each; each = each->next_in_queue)
        FOR_EACH_CLAIM(used, &each->run.task) withdraw_writers(self, used->data, &dropped);

    for (pending_task *each = dropped, *following; each; each = following) {
        following = each->next_in_queue;
        report_drop_unlocks(&self->placer, &each->run.task,
                            each->run.placement.decision.batch.number);
        release_task_unlocks(self, each);
        recycle_task(self, each);
    }
}
