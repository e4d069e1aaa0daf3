/* Moving numbers between ranks. Every function is collective, and takes the status of the rank's
 * work so far: after a failure anywhere, all ranks return it. */
#pragma once

#include "mpi/scratch.h"

/* Folds a higher rank's table into this rank's. */
typedef berth_status (*merge_fn)(berth_mpi_job *job, table own, table other);

berth_status merge_by_adding(berth_mpi_job *job, table own, table other);

/* Merges up a binary tree, always in the same order, and leaves the result on the root. */
berth_status merge_to_root(berth_mpi_job *job, berth_status status, table values, merge_fn merge);

berth_status spread_from_root(berth_mpi_job *job, berth_status status, table values);

/* The two above in turn, so that every rank has the same bits. */
berth_status merge_on_all(berth_mpi_job *job, berth_status status, table values, merge_fn merge);
