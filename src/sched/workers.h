/* A ready task's way to its end: it is queued, run and finished, and that makes others
 * ready. Worker threads start as work needs them. All but workers_init and workers_close need the
 * store's lock. */
#pragma once

#include "sched/scheduler.h"

void workers_init(scheduler *self);
void workers_close(scheduler *self);

/* Sees that the CPU has a worker, which also serves any place whose own cannot be started. */
berth_status workers_ensure_one(scheduler *self);

/* Queues a ready task for the workers of its place. */
void dispatch_task(scheduler *self, pending_task *ready);

/* The same for each task that some claims have let through. Also wakes the holds among them. */
void dispatch_all(scheduler *self, ready_list ready);

/* For one whose claim is granted: fails with the data's mark, or if the contents are lost and
 * cannot be computed again. */
berth_status check_contents_unlocks(matrix_data *data);

/* Runs a task on the calling thread, for as long as there is somewhere to try. One that is
 * early may stop short, and then sets `out->awaits_turn`. */
berth_status run_task_unlocks(scheduler *self, pending_task *ready, outcome *out);

/* Tell an output, and the counters, how an operation ended. A failure's message is the thread's. */
static inline void publish_write(matrix_data *output, const decision *made, berth_status status) {
    if (status != BERTH_OK) data_mark_failed(output, status);
    data_note_write(output);
    output->history.decision = *made;
    output->history.read_on_host = false;
}

static inline void count_ending(scheduler *self, const decision *made, berth_status status,
                                int call_count) {
    counter which = status != BERTH_OK ? OPS_FAILED : made->place == HOST ? OPS_CPU : OPS_GPU;
    counter_step(&self->store.pool->counters, which, call_count);
}

/* The last two steps of a task that has run or is dropped. After them it is no longer pending. */
void leave_claims(scheduler *self, pending_task *ended);
void release_task_unlocks(scheduler *self, pending_task *ended);

/* The end of every task that is not dropped. One that has run early ends once its claims are
 * granted, by way of a worker. `result` is read only if a caller awaits a reply. */
void finish_task_unlocks(scheduler *self, pending_task *ended, berth_status status,
                         const outcome *result);
