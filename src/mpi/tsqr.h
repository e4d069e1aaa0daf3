/* TSQR: the R factor of [A B], from the R factors of its blocks of rows. */
#ifndef BERTH_MPI_TSQR_H
#define BERTH_MPI_TSQR_H

#include "mpi/call.h"

/* Collective. Leaves R on the root, square; with few rows, the rest of it is zeros. A column
 * of B counts as zeros if its entry in `left_out` is not 0. */
berth_status tsqr(call *self, table left_out, table *r);

#endif
