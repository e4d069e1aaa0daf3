/* One call's attempt on a GPU. Nothing is kept from call to call, since the program may change its
 * memory at any time. Once `outcome` is decided, each step does nothing.
 *
 * A download may fail half way. So a result that would overwrite something the host needs to redo
 * the call goes to a scratch matrix, and is delivered only when all of it has arrived. */
#pragma once

#include <fenv.h>

#include "blas/array.h"
#include "blas/statistics.h"

enum { OFFLOAD_MATRICES = 3 };

typedef struct offload {
    route outcome;
    berth_matrix *matrices[OFFLOAD_MATRICES];
    int matrix_count;
    double scratch_bytes;
    fenv_t callers_environment; /* NumPy, for one, reports any flag that a call raises */
} offload;

/* Submits the operation on the attempt's matrices, which are in the order they were added. */
typedef berth_status (*offload_operation)(berth_matrix *const *matrices, const void *call,
                                          berth_flags flags);

typedef enum part { WHOLE, UPPER_TRIANGLE, LOWER_TRIANGLE } part;

void offload_begin(offload *self);

/* Each adds a matrix. */
void offload_input(offload *self, array source);
void offload_output(offload *self, array target);
void offload_scratch(offload *self, array like);

/* Runs the operation on a GPU, unless it is better on the CPU. */
void offload_run(offload *self, offload_operation operation, const void *call);

/* Waits for a matrix to reach the host. It stays there until offload_end. */
array offload_fetch(offload *self, int index);

/* target = result + beta target. With beta 0 the target is not read. */
void offload_deliver(const offload *self, array target, part which, array result, double beta);

/* ROUTE_MOVED, or why the host has to run the call. */
route offload_end(offload *self);
