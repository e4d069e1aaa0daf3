#include "mpi/exchange.h"

#include <stdio.h>

berth_status berth_mpi_agree(berth_mpi_job *job, berth_status status) {
    if (!job) return refuse(BERTH_ERR_ARGUMENT, "mpi_agree: the job is NULL");
    int first_failed = status == BERTH_OK ? job->rank_count : job->rank;
    MPI_Allreduce(MPI_IN_PLACE, &first_failed, 1, MPI_INT, MPI_MIN, job->communicator);
    job->usage.bytes_sent += sizeof first_failed;
    if (first_failed == job->rank_count) return status;

    struct {
        berth_status status;
        char message[MESSAGE_CAPACITY];
    } failure = {.status = status};
    snprintf(failure.message, sizeof failure.message, "%s", berth_last_error());
    MPI_Bcast(&failure, sizeof failure, MPI_BYTE, first_failed, job->communicator);
    return refuse(failure.status, "rank %d: %s", first_failed, failure.message);
}

berth_status merge_by_adding(berth_mpi_job *job, table own, table other) {
    (void)job;
    for (int64_t i = 0; i < table_count(own); i++) own.values[i] += other.values[i];
    return BERTH_OK;
}

/* A rank whose merge fails goes on passing messages, since others wait for them. */
static berth_status climb_tree(berth_mpi_job *job, table values, table inbox, merge_fn merge) {
    int count = (int)table_count(values);
    berth_status status = BERTH_OK;
    for (int distance = 1; distance < job->rank_count; distance *= 2) {
        if (job->rank & distance) {
            MPI_Send(values.values, count, MPI_DOUBLE, job->rank - distance, 0, job->communicator);
            job->usage.bytes_sent += (uint64_t)count * sizeof(double);
            break;
        }
        if (job->rank + distance >= job->rank_count) continue;
        MPI_Recv(inbox.values, count, MPI_DOUBLE, job->rank + distance, 0, job->communicator,
                 MPI_STATUS_IGNORE);
        double start_seconds = MPI_Wtime();
        if (status == BERTH_OK) status = merge(job, values, inbox);
        job->usage.merge_seconds += MPI_Wtime() - start_seconds;
    }
    return status;
}

berth_status merge_to_root(berth_mpi_job *job, berth_status status, table values, merge_fn merge) {
    scratch space = {.runtime = job->runtime};
    table inbox = {0};
    if (status == BERTH_OK) status = scratch_table(&space, values.rows, values.cols, &inbox);
    status = berth_mpi_agree(job, status);
    if (status == BERTH_OK) status = berth_mpi_agree(job, climb_tree(job, values, inbox, merge));
    return scratch_close(&space, status);
}

berth_status spread_from_root(berth_mpi_job *job, berth_status status, table values) {
    REQUIRE(berth_mpi_agree(job, status));
    MPI_Bcast(values.values, (int)table_count(values), MPI_DOUBLE, ROOT, job->communicator);
    if (job->rank == ROOT) job->usage.bytes_sent += (uint64_t)table_count(values) * sizeof(double);
    return BERTH_OK;
}

berth_status merge_on_all(berth_mpi_job *job, berth_status status, table values, merge_fn merge) {
    REQUIRE(merge_to_root(job, status, values, merge));
    return spread_from_root(job, BERTH_OK, values);
}
