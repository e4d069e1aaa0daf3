/* Bringing a matrix's contents to where its holder wants them, and computing them again if they
 * turn out to be lost. Everything here needs the store's lock, and a granted hold. */
#pragma once

#include "data/claim.h"
#include "matrix/matrix.h"

/* Checks the contents. Unless `part` is in `place`, it also waits for the GPU work that writes it,
 * before a copy would: an interrupt can end this wait, and cannot end that one. */
berth_status contents_await_unlocks(matrix_data *data, rect part, int place);

/* Makes a hold's part current on the host and, for a writer, nowhere else. */
berth_status contents_to_host_unlocks(const claim *held);

berth_status contents_read_element_unlocks(matrix_data *data, rect element, void *out);

/* Ends with a hold's part in one piece on a context, and that pinned. The second takes a lease of
 * its own if it needs one. */
berth_status contents_gather_unlocks(const claim *held, berth_lease *lease, piece **out);
berth_status contents_pin_unlocks(const claim *held, int place, piece **out);

/* Makes the user's own buffer current, on the host or on the device that it was imported from. */
berth_status contents_return_unlocks(matrix_data *data);
