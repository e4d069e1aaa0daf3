/* One operation from files to a file: what solve, matmul and reduce share. */
#ifndef BERTH_CLI_JOB_H
#define BERTH_CLI_JOB_H

#include "cli/operations.h"
#include "io/io.h"

/* The flags that job_run obeys. */
#define JOB_FLAGS (FLAG_BIT(FLAG_OUTPUT) | FLAG_BIT(FLAG_F32))

typedef struct job {
    request work;
    io_matrix files[MAX_INPUTS];
} job;

/* Reads the first `count` inputs. */
exit_status job_read(job *self, char *const *paths, int count);

/* Computes and writes the result, and says on standard error where it ran and why. */
exit_status job_run(job *self, const invocation *call);

void job_clear(job *self);

/* Prints the error and returns its exit status. */
exit_status fail_io(const io_error *error);

#endif
