/* The careful QR of [A B], for problems that a plain one has left in doubt. It works in float64, on
 * columns scaled so that no finite value overflows or underflows, and exchanges rows where their
 * weights call for it.
 *
 * It has no memory of its own: it takes over the job's workspace, with panels as tall as fit. If
 * none does, only the result is kept there, and the host does the arithmetic. */
#pragma once

#include "ops/common.h"

/* For an A of n columns and at least n rows, and a B of p columns. Both blocks are float64. */
typedef struct careful_result {
    block factor; /* n x (n + p): R and Q'B, with each column divided by its scale */
    block scales; /* 1 x (n + p); not finite for a column that is not */
} careful_result;

/* Where the result lies. The job's workspace must be large enough for it. */
careful_result careful_locate(const job *work, int64_t cols, int64_t side_cols);

/* The workspace for panels of this many rows. */
uint64_t careful_workspace(sizer place, int64_t panel_rows, int64_t cols, int64_t side_cols);

/* Whether the job's own place can do the arithmetic. */
bool careful_fits(const job *work, int64_t cols, int64_t side_cols);

/* Takes in the job's rows of A and B. Unless NULL, `residual` grows by what B has outside A's span.
 */
berth_status careful_absorb(const job *work, block a, block b, double *residual);

/* For a job on the host, with a workspace for panels of n rows: makes its result that of all the
 * rows behind `each`, which are results themselves, and are overwritten. */
berth_status careful_merge(const job *work, const careful_result *each, int count,
                           double *residual);
