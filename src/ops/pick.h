/* Tasks that pick one answer from each row, each column or all of a matrix. */
#pragma once

#include "ops/common.h"

/* `out` has the shape of a reduction's output, and `in` is not empty. */
void pick_begin(task *self, pick_kind kind, berth_axis along, window out, window in,
                berth_flags flags);

/* Multiplies each column of `columns` by the sign of its first entry of the largest magnitude, and
 * leaves those signs in a row. */
berth_status launch_sign_rule(const job *work, block columns, block signs);
