/* A job: a communicator of berth's own, and this rank's runtime. */
#pragma once

#include <berth/mpi.h>
#include <stdbool.h>

#include "mpi/status.h"

enum { ROOT = 0 };

struct berth_mpi_job {
    MPI_Comm communicator;
    int rank, rank_count;
    berth_runtime *runtime;
    berth_mpi_rank_info *ranks; /* of all ranks */
    berth_mpi_usage usage;
};

/* Collective. Makes the runtime and fills in `ranks`. Changes `config`. */
berth_status job_bind(berth_mpi_job *job, berth_config *config);
