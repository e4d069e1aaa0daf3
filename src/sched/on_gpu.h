/* One attempt at a task on a GPU: lay it out, take a lease, fetch, launch, and record what changed.
 */
#ifndef BERTH_SCHED_ON_GPU_H
#define BERTH_SCHED_ON_GPU_H

#include "sched/boxes.h"

/* Needs the store's lock, and lets go of it meanwhile. Unless it `may_wait`, it returns
 * BERTH_ERR_TIMEOUT, having done nothing, where it would have to; and leaves `out` with nothing to
 * free. Otherwise the caller frees out->committed. */
berth_status run_on_gpu(scheduler *self, task *placed, bool may_wait, progress *out);

#endif
