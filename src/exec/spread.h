/* Leading a task that is spread, through its scans. Needs the store's lock. */
#pragma once

#include "exec/execution.h"

/* Like execute_unlocks, but the work has ended when it returns, and it is called again only from
 * the start. It notes in the decision where the bands went. */
berth_status execute_spread_unlocks(executor *self, execution *run, outcome *out);
