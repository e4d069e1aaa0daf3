/* Computing again what a lost GPU held. Needs the store's lock. */
#pragma once

#include "sched/scheduler.h"

/* What recomputing leaves for its caller to do: first dispatch the tasks that its claims held up,
 * and only then release its inputs, since that may call functions of the user's. */
typedef struct recovery {
    ready_list ready;
    pending_task *recomputed;
} recovery;

void recovery_end_unlocks(recovery *self);

/* Puts lost contents on the host, if their producer is still in flight and its inputs are as they
 * were. The caller has a granted claim on the data.
 */
berth_status recover_unlocks(matrix_data *lost, recovery *out);
