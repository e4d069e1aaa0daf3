/* berth across the ranks of an MPI communicator, one GPU a rank. Link libberth-mpi.
 *
 * A collective call is made by every rank, in the same order, by one thread that may call MPI. It
 * waits for its result. If it fails on any rank it returns the same status and the same
 * berth_last_error() on all, and the job stays usable. A failure of MPI itself ends the job.
 *
 * It has not been run across several hosts, nor has the direct, CUDA-aware route of `berth-mpi
 * check`. */
#ifndef BERTH_MPI_H
#define BERTH_MPI_H

#include <berth/berth.h>
#include <mpi.h>

typedef struct berth_mpi_job berth_mpi_job;

typedef struct berth_mpi_rank_info {
    size_t size;
    char host[256];
    char gpu_name[256], gpu_uuid[48]; /* empty if the rank has no GPU */
    char problem[256];                /* why it has none */
    int first_on_host;                /* the lowest rank of its host */
    int visible_count;                /* cards that it can see */
    int sharers;                      /* ranks on its card, itself included; 0 with no GPU */
    int threads;
    uint64_t available_bytes; /* its share of the card */
} berth_mpi_rank_info;

/* What one rank has spent on the job's collective calls so far. */
typedef struct berth_mpi_usage {
    size_t size;
    uint64_t bytes_sent;  /* handed to MPI; a broadcast counts once, where it starts */
    double merge_seconds; /* combining other ranks' results with its own */
} berth_mpi_usage;

/* Collective. Gives each rank a runtime, with a GPU chosen by its rank on its host, and starts that
 * GPU. Ranks that share a card or cores divide them; only the communicator's ranks are counted.
 * OpenBLAS keeps its thread count, so set OPENBLAS_NUM_THREADS where ranks share cores. With
 * several ranks, each adds .RANK to the name of its TRACE file. The config is copied; NULL means
 * the defaults, then the environment. */
BERTH_API berth_status berth_mpi_create(MPI_Comm communicator, const berth_config *config,
                                        berth_mpi_job **out);

/* Collective. BERTH_ERR_BUSY while any rank has a matrix or a lease out; the job is then good only
 * for another try. After MPI_Finalize it only frees this rank's part. NULL is allowed. */
BERTH_API berth_status berth_mpi_destroy(berth_mpi_job *job);

/* This rank's runtime, which lives as long as the job does. */
BERTH_API berth_runtime *berth_mpi_runtime(berth_mpi_job *job);

/* The least available memory of any rank that has a GPU, in bytes; 0 if none has. */
BERTH_API uint64_t berth_mpi_initial_budget(const berth_mpi_job *job);

/* These two send nothing. */
BERTH_API berth_status berth_mpi_describe_rank(const berth_mpi_job *job, int rank,
                                               berth_mpi_rank_info *out);
BERTH_API berth_status berth_mpi_describe_usage(const berth_mpi_job *job, berth_mpi_usage *out);

/* Collective. Makes the outcome of a rank's own work common: returns the status of the lowest rank
 * that gives a failure, with that rank's berth_last_error(). */
BERTH_API berth_status berth_mpi_agree(berth_mpi_job *job, berth_status status);

/* Collective operations on matrices whose rows are spread over the ranks. Each rank passes its own
 * rows of A and B, perhaps none, and gets the whole result, with the same bits as the others. The
 * flags place that rank's part; BERTH_EXPLAIN is refused. */

/* As berth_reduce. With BERTH_EACH_ROW, a rank gets the results for its own rows. */
BERTH_API berth_status berth_mpi_reduce(berth_mpi_job *job, berth_matrix *out,
                                        berth_reduction reduction, berth_axis axis, berth_matrix *a,
                                        berth_flags flags);

/* C = A'A. */
BERTH_API berth_status berth_mpi_gram(berth_mpi_job *job, berth_matrix *c, berth_matrix *a,
                                      berth_flags flags);

/* C = A'B. */
BERTH_API berth_status berth_mpi_crossprod(berth_mpi_job *job, berth_matrix *c, berth_matrix *a,
                                           berth_matrix *b, berth_flags flags);

/* As berth_solve, by TSQR. For A of n columns and B of p, every rank holds an R of (n + p)^2
 * doubles, so it suits tall problems with few right-hand sides. */
BERTH_API berth_status berth_mpi_solve(berth_mpi_job *job, berth_matrix *x, berth_matrix *a,
                                       berth_matrix *b, berth_solve_report *report,
                                       berth_flags flags);

#endif
