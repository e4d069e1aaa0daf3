/* What the operations share: checking the arguments on each rank, and against the other ranks'. */
#pragma once

#include "mpi/exchange.h"

typedef enum operation { REDUCE, GRAM, CROSSPROD, SOLVE } operation;

typedef struct call {
    berth_mpi_job *job;
    operation kind;
    berth_matrix *out, *a, *b; /* with one input, B is A */
    berth_flags flags;
    berth_reduction reduction;
    berth_axis axis;
    berth_solve_report *report;

    /* Filled in by call_run. */
    int64_t own_rows, all_rows, a_cols, b_cols;
    scratch space;
} call;

/* Collective. Runs `work` if every rank's arguments are good. `work` is collective too: it must
 * return the same status on all ranks. */
berth_status call_run(call *self, berth_status (*work)(call *self));

/* Collective. Writes the output. */
berth_status call_finish(call *self, table result);
