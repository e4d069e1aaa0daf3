/* berth-mpi solve: least squares from two .npy files, of which each rank reads its own rows. */
#include <inttypes.h>
#include <stdio.h>

#include "io/io.h"
#include "mpi/program/program.h"
#include "mpi/status.h"

enum { A, B, X, MATRICES };

typedef struct problem {
    io_matrix host[MATRICES];
    berth_matrix *matrices[MATRICES];
} problem;

static berth_status refuse_io(const io_error *error) {
    return berth_fail(error->fault == IO_BAD_INPUT ? BERTH_ERR_ARGUMENT : BERTH_ERR_SYSTEM,
                      error->message);
}

/* The first ranks take one row more than the rest. */
static int64_t first_row(int64_t rows, int rank, int rank_count) {
    int64_t spare = rows % rank_count;
    return rows / rank_count * rank + (rank < spare ? rank : spare);
}

static berth_status read_own_rows(const program *self, io_matrix *host) {
    const char *const *files = self->line.files;
    io_error error;
    io_matrix a, b;
    if (!io_read_npy_shape(files[A], &a, &error) || !io_read_npy_shape(files[B], &b, &error))
        return refuse_io(&error);
    if (a.rows != b.rows) {
        snprintf(error.message, sizeof error.message,
                 "%s has %" PRId64 " rows and %s has %" PRId64 "; they must match", files[A],
                 a.rows, files[B], b.rows);
        return berth_fail(BERTH_ERR_ARGUMENT, error.message);
    }
    berth_dtype dtype = a.dtype == b.dtype ? a.dtype : BERTH_F64;
    int64_t first = first_row(a.rows, self->rank, self->rank_count);
    int64_t count = first_row(a.rows, self->rank + 1, self->rank_count) - first;
    for (int i = A; i <= B; i++)
        if (!io_read_npy_rows(files[i], first, count, &host[i], &error) ||
            !io_check_finite(files[i], first, &host[i], &error) ||
            !io_convert(&host[i], dtype, &error))
            return refuse_io(&error);
    return BERTH_OK;
}

static berth_status prepare(const program *self, problem *given) {
    io_matrix *host = given->host;
    berth_runtime *runtime = berth_mpi_runtime(self->job);
    REQUIRE(read_own_rows(self, host));
    for (int i = A; i <= B; i++)
        REQUIRE(berth_matrix_wrap_const(runtime, host[i].dtype, host[i].layout, host[i].rows,
                                        host[i].cols, host[i].data, io_matrix_ld(&host[i]),
                                        &given->matrices[i]));
    host[X] = (io_matrix){host[A].dtype, BERTH_COL_MAJOR, host[A].cols, .cols = host[B].cols};
    return berth_matrix_create(runtime, host[X].dtype, host[X].layout, host[X].rows, host[X].cols,
                               &given->matrices[X]);
}

static berth_status write_answer(const program *self, const problem *solved) {
    io_matrix x = solved->host[X];
    io_error error;
    REQUIRE(berth_matrix_acquire(solved->matrices[X], BERTH_READ, &x.data, NULL));
    bool written = io_write(self->line.output, &x, &error);
    REQUIRE(berth_matrix_release(solved->matrices[X]));
    return written ? BERTH_OK : refuse_io(&error);
}

static berth_status solve_and_report(const program *self, const problem *given) {
    berth_mpi_usage before = {.size = sizeof before}, after = before;
    berth_solve_report report = {.size = sizeof report};
    berth_mpi_describe_usage(self->job, &before);
    double start_seconds = MPI_Wtime();
    REQUIRE(berth_mpi_solve(self->job, given->matrices[X], given->matrices[A], given->matrices[B],
                            &report, BERTH_AUTO));
    double seconds = MPI_Wtime() - start_seconds;
    berth_mpi_describe_usage(self->job, &after);
    uint64_t own_bytes = after.bytes_sent - before.bytes_sent, all_bytes;
    MPI_Reduce(&own_bytes, &all_bytes, 1, MPI_UINT64_T, MPI_SUM, SPEAKER, MPI_COMM_WORLD);

    REQUIRE(
        berth_mpi_agree(self->job, self->rank == SPEAKER ? write_answer(self, given) : BERTH_OK));
    if (self->rank != SPEAKER) return BERTH_OK;
    fprintf(stderr, "processes: %d\n", self->rank_count);
    fprintf(stderr, "rank:      %" PRId64 " of %" PRId64 "\n", report.rank, given->host[A].cols);
    fprintf(stderr, "residual:  %.15g\n", report.residual_norm);
    fprintf(stderr, "condition: %.2g\n", report.condition);
    fprintf(stderr, "sent:      %" PRIu64 " bytes\n", all_bytes);
    fprintf(stderr, "time:      %.6f s\n", seconds);
    fprintf(stderr, "merging:   %.6f s\n", after.merge_seconds - before.merge_seconds);
    return BERTH_OK;
}

berth_status run_solve(const program *self) {
    problem given = {0};
    berth_status status = berth_mpi_agree(self->job, prepare(self, &given));
    if (status == BERTH_OK) status = solve_and_report(self, &given);
    for (int i = 0; i < MATRICES; i++) {
        berth_matrix_destroy(given.matrices[i]);
        io_matrix_free(&given.host[i]);
    }
    return status;
}
