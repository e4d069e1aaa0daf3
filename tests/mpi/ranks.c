#include "mpi/ranks.h"

#include <stdio.h>
#include <stdlib.h>

int own_rank(void) {
    int rank;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    return rank;
}

int rank_count(void) {
    int count;
    MPI_Comm_size(MPI_COMM_WORLD, &count);
    return count;
}

int run_on_ranks(const struct CMUnitTest *tests, size_t count) {
    int threading;
    setenv("CMOCKA_TEST_ABORT", "1", 1);
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &threading);
    if (own_rank() > 0 && !freopen("/dev/null", "w", stdout)) return EXIT_FAILURE;
    int outcome = run_tests_on_backend(tests, count);
    MPI_Finalize();
    return outcome;
}

berth_mpi_job *make_job(const char *settings) {
    berth_config *config = make_config("%s", settings);
    berth_mpi_job *job = NULL;
    assert_ok(berth_mpi_create(MPI_COMM_WORLD, config, &job));
    berth_config_destroy(config);
    return job;
}

berth_mpi_rank_info describe_rank(const berth_mpi_job *job, int rank) {
    berth_mpi_rank_info info = {.size = sizeof info};
    assert_ok(berth_mpi_describe_rank(job, rank, &info));
    return info;
}
