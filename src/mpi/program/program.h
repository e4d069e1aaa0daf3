/* The berth-mpi program. Every rank runs the command, and rank 0 speaks for them all. */
#pragma once

#include <berth/mpi.h>
#include <stdbool.h>

enum { SPEAKER = 0, MAX_FILES = 2 };

typedef struct command_line {
    const char *files[MAX_FILES];
    int file_count;
    const char *output;
    int json, staged; /* 0 or 1; getopt_long sets them */
} command_line;

typedef struct program {
    command_line line;
    berth_mpi_job *job;
    int rank, rank_count;
} program;

/* Each is collective, and returns the same status on all ranks. */
berth_status run_check(const program *self);
berth_status run_solve(const program *self);
