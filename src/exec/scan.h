/* A scan: one task that runs in bands, over several places at once. Needs the store's lock. */
#pragma once

#include "exec/execution.h"

/* What the scans of one placed task share. A solve makes several. */
typedef struct leader {
    executor *executor;
    execution *run;
    outcome *out;
    shares shares; /* of the last scan */
} leader;

/* `whole` is the leader's own task, or one that its operation has made. The work has ended when it
 * returns. */
berth_status scan_unlocks(leader *owner, const task *whole);

/* Sets all but the blocks, for the part of the work that the host does alone. */
void begin_host_job(job *work, leader *owner, const task *whole);
