/* Computing again what a lost GPU held. Needs the store's lock. */
#pragma once

#include "sched/scheduler.h"

/* Puts lost contents on the host, if their producer is still in flight and its inputs are as they
 * were. The caller has a granted claim on the data, and dispatches the tasks that become `ready`.
 */
berth_status recover_unlocks(matrix_data *lost, ready_list *ready);
