/* One attempt at a task on a GPU: cut it, take a lease, fetch, launch, and record what changed. */
#pragma once

#include "exec/boxes.h"

/* `part` is the execution's task, or one tile of it. The caller frees so_far->committed. Unless it
 * `may_wait`, there is nothing to free, and where it would have to wait it returns
 * BERTH_ERR_TIMEOUT, having done nothing. */
berth_status run_on_gpu_unlocks(executor *self, execution *run, const task *part, bool may_wait,
                                progress *so_far, outcome *out);
