/* Bringing data to the host for one whose claim is granted. If that fails because the contents are
 * lost, which data_is_lost tells, the caller may recover them and try again. */
#pragma once

#include "exec/execution.h"

/* Makes `part` current on the host. */
berth_status host_read_unlocks(placer *owner, matrix_data *data, rect part);

/* Makes the host copy the only one, and brings the contents first if they are to be kept. */
berth_status host_write_unlocks(placer *owner, matrix_data *data, bool keep_contents);

/* One or the other, as an operand of a task needs. Sets `out->lost` if that is why it fails. */
berth_status host_prepare_unlocks(placer *owner, const task *placed, const operand *used,
                                  outcome *out);
