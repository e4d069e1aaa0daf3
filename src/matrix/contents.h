/* Bringing a matrix's contents to where its holder wants them, and computing them again if they
 * turn out to be lost. Everything here needs the store's lock, and a granted hold. */
#pragma once

#include "matrix/matrix.h"

/* Checks the contents. Unless they are in `place`, it also waits for the GPU work that writes them,
 * before a copy would: an interrupt can end this wait, and cannot end that one. */
berth_status contents_await_unlocks(matrix_data *data, int place);

/* Makes `part` current on the host, or for a writer the whole, as the only copy. */
berth_status contents_to_host_unlocks(matrix_data *data, rect part, bool writes, bool needs_old);

berth_status contents_read_element_unlocks(matrix_data *data, rect element, void *out);

/* Ends with the contents on a context, and pinned there. */
berth_status contents_pin_unlocks(matrix_data *data, int place, bool writes);

/* Makes the user's own buffer current, on the host or on the device that it was imported from. */
berth_status contents_return_unlocks(matrix_data *data);
