/* Short forms of kernel calls, for the steps of an operation's `run`. */
#pragma once

#include "task/job.h"

/* The call for a reduction of `in`, which is rows x cols, with its output still to be set. */
kernel_call plain_reduction(berth_reduction kind, berth_axis along, const block *in, int64_t rows,
                            int64_t cols);
berth_status launch_reduce(const job *work, block out, berth_reduction kind, berth_axis along,
                           block in);

/* The largest magnitude, or NaN if there is one. */
berth_status launch_largest(const job *work, block out, berth_axis along, block in);

/* Reduces all of a block, and waits for that. `room` is float64. */
berth_status measure(const job *work, berth_reduction kind, block values, block room, double *out);

/* out = a map scalar. */
berth_status launch_with_scalar(const job *work, map_kind map, block out, block a, double scalar);

/* out = factor a, and out = a. Where that would change nothing, they launch nothing. */
berth_status launch_scaled(const job *work, block out, block a, double factor);
berth_status launch_hand_over(const job *work, block out, block a);

berth_status launch_identity(const job *work, block out);

/* The same normal numbers each time. */
berth_status launch_noise(const job *work, block column);

/* out = factor factor'. */
berth_status launch_gram(const job *work, block out, block factor);

/* Writes zeros below the diagonal. If `out` is transposed, it is square. */
berth_status launch_clear_below(const job *work, block out);

/* Each waits for a kernel's verdict. */
berth_status read_verdict(const job *work, const int64_t *verdict, int64_t *out);
berth_status launch_for_verdict(const job *work, const kernel_call *call, int64_t *out);

/* Each fails, naming the first index that is not from 0 to below the limit. The call is a take, or
 * the check alone. `verdict` is room for one. */
berth_status launch_checking(const job *work, const kernel_call *call, const char *what);
berth_status check_range(const job *work, const char *what, block indices, int64_t limit,
                         int64_t *verdict);
