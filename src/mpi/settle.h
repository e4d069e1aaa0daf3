/* The second round of a solve whose rank, accuracy or range the first has left in doubt. */
#pragma once

#include "mpi/call.h"

/* Collective. Factors [A B] again, scaled and in float64. Fills `x` and the report's rank,
 * residual and condition on the root only, and a failure of that last step is the root's alone. */
berth_status settle(call *self, table x, berth_solve_report *report);
