/* Bringing data to the host for one whose turn it is. If that fails because the contents are lost,
 * which data_is_lost tells, the caller may recover them and try again. */
#pragma once

#include "exec/execution.h"

/* Makes `part` current on the host. */
berth_status host_read_unlocks(placer *owner, matrix_data *data, rect part);

/* Makes the host the only place of `part`. It brings nothing. */
berth_status host_write_unlocks(matrix_data *data, rect part);

/* Both, as a task's operands need on `claims`, a bit for each. Sets `out->lost` if that is why it
 * fails. */
berth_status host_prepare_unlocks(placer *owner, const task *placed, unsigned claims, outcome *out);
