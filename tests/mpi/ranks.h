/* Running cmocka tests on every rank. A failed assertion on one rank ends them all. */
#ifndef BERTH_TESTS_MPI_RANKS_H
#define BERTH_TESTS_MPI_RANKS_H

#include <berth/mpi.h>

#include "support/support.h"

int own_rank(void);
int rank_count(void);

/* Starts and ends MPI around run_on_backend. */
int run_on_ranks(const struct CMUnitTest *tests, size_t count);

/* Collective. `settings` are as for make_config, and may differ from rank to rank. */
berth_mpi_job *make_job(const char *settings);

berth_mpi_rank_info describe_rank(const berth_mpi_job *job, int rank);

#endif
