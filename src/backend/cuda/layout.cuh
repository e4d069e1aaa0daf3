/* Laying a sweep out over the GPU. */
#pragma once

#include "backend/cuda/sweep_job.cuh"

/* All that a layout follows from. The rows are what lie side by side in memory. */
struct sweep_shape {
    int64_t rows, cols;
    int element_bytes;
    reducer_kind reducer;
    bool keeps_rows, keeps_cols; /* of a reduction: it has a result for each */
    bool has_turned_input;       /* is ignored in a reduction */
};

/* Sets all of the job but its target and its code. The walk is down the rows if `walk_is_minor`.
 * Returns the bytes of shared memory that a group needs. */
int lay_out(const sweep_shape &shape, int multiprocessors, sweep_job *job);

/* How many parts can each leave this many bytes of states. */
int64_t most_parts(int64_t bytes);
