/* Making, describing and ending a job. */
#include "mpi/job.h"

#include <stdlib.h>

static bool mpi_has_ended(void) {
    int ended;
    MPI_Finalized(&ended);
    return ended;
}

static berth_status check_communicator(MPI_Comm communicator) {
    int started, joins_two_groups;
    MPI_Initialized(&started);
    if (!started || mpi_has_ended())
        return refuse(BERTH_ERR_ARGUMENT, "mpi_create: call it between MPI_Init and MPI_Finalize");
    if (communicator == MPI_COMM_NULL)
        return refuse(BERTH_ERR_ARGUMENT, "mpi_create: the communicator is MPI_COMM_NULL");
    MPI_Comm_test_inter(communicator, &joins_two_groups);
    if (joins_two_groups)
        return refuse(BERTH_ERR_ARGUMENT, "mpi_create: an intercommunicator is not accepted");
    return BERTH_OK;
}

static berth_status make_own_config(const berth_config *given, berth_config **out) {
    if (given) return berth_config_copy(given, out);
    REQUIRE(berth_config_create(out));
    return berth_config_read_environment(*out);
}

static void release(berth_mpi_job *job) {
    free(job->ranks);
    if (!mpi_has_ended()) MPI_Comm_free(&job->communicator);
}

berth_status berth_mpi_create(MPI_Comm communicator, const berth_config *config,
                              berth_mpi_job **out) {
    REQUIRE(check_communicator(communicator));
    /* Built on the stack, so that a rank with no memory can still tell the others. */
    berth_mpi_job job = {0};
    MPI_Comm_dup(communicator, &job.communicator);
    MPI_Comm_set_errhandler(job.communicator, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_rank(job.communicator, &job.rank);
    MPI_Comm_size(job.communicator, &job.rank_count);
    job.ranks = calloc((size_t)job.rank_count, sizeof *job.ranks);
    berth_mpi_job *kept = malloc(sizeof *kept);
    berth_config *own = NULL;

    berth_status status = make_own_config(config, &own);
    if (!job.ranks || !kept) status = refuse_host_memory("a job");
    if (!out) status = refuse(BERTH_ERR_ARGUMENT, "mpi_create: out is NULL");
    status = berth_mpi_agree(&job, status);
    if (status == BERTH_OK) status = job_bind(&job, own);
    berth_config_destroy(own);
    if (status == BERTH_OK && kept && out) {
        *kept = job;
        *out = kept;
        return BERTH_OK;
    }
    berth_runtime_destroy(job.runtime);
    release(&job);
    free(kept);
    return status;
}

berth_status berth_mpi_destroy(berth_mpi_job *job) {
    if (!job) return BERTH_OK;
    berth_status status = berth_runtime_destroy(job->runtime);
    if (status == BERTH_OK) job->runtime = NULL;
    REQUIRE(mpi_has_ended() ? status : berth_mpi_agree(job, status));
    release(job);
    free(job);
    return BERTH_OK;
}

berth_runtime *berth_mpi_runtime(berth_mpi_job *job) { return job ? job->runtime : NULL; }

uint64_t berth_mpi_initial_budget(const berth_mpi_job *job) {
    uint64_t least_bytes = UINT64_MAX;
    for (int rank = 0; job && rank < job->rank_count; rank++)
        if (job->ranks[rank].sharers && job->ranks[rank].available_bytes < least_bytes)
            least_bytes = job->ranks[rank].available_bytes;
    return least_bytes == UINT64_MAX ? 0 : least_bytes;
}

berth_status berth_mpi_describe_rank(const berth_mpi_job *job, int rank, berth_mpi_rank_info *out) {
    if (!job) return refuse(BERTH_ERR_ARGUMENT, "mpi_describe_rank: the job is NULL");
    if (rank < 0 || rank >= job->rank_count)
        return refuse(BERTH_ERR_ARGUMENT, "mpi_describe_rank: there is no rank %d; the last is %d",
                      rank, job->rank_count - 1);
    REQUIRE(check_struct(out));
    fill_struct(out, &job->ranks[rank], sizeof *out);
    return BERTH_OK;
}

berth_status berth_mpi_describe_usage(const berth_mpi_job *job, berth_mpi_usage *out) {
    if (!job) return refuse(BERTH_ERR_ARGUMENT, "mpi_describe_usage: the job is NULL");
    REQUIRE(check_struct(out));
    fill_struct(out, &job->usage, sizeof *out);
    return BERTH_OK;
}
