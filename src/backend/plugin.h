/* Loads the CUDA back end from beside the library. */
#pragma once

#include "backend/device.h"

/* BERTH_ERR_NO_DEVICE if there is no plugin, or if this process was forked from one that had loaded
 * it. BERTH_ERR_DEVICE if it is there and does not load. */
berth_status cuda_backend_open(backend **out);
