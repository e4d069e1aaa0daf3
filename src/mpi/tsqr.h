/* The R factor of [A B], whose rows are spread over the ranks. */
#pragma once

#include "mpi/call.h"

/* Collective. Leaves on the root a square R, with as many columns as A and B together.
 *
 * If `scales` has no columns, each rank factors its rows as they are. Otherwise it is a row with
 * a divisor for each column, the work is in float64, and the heaviest rows are the pivots. A column
 * of B whose divisor is NaN counts as zeros, since its NaN would spread to the later ones. */
berth_status tsqr(call *self, table scales, table *r);

/* The shortest solution of R X = z in float64, on this rank's CPU. The rank is judged as for a
 * problem of `rows` rows. */
berth_status solve_factor(const call *self, table r, table z, int64_t rows, table x,
                          berth_solve_report *report);
