/* Loads the CUDA back end from beside the library. */
#ifndef BERTH_BACKEND_PLUGIN_H
#define BERTH_BACKEND_PLUGIN_H

#include "backend/device.h"

/* BERTH_ERR_NO_DEVICE if the plugin or its libraries are missing, or if this process was forked
 * from one that had loaded it. */
berth_status cuda_backend_open(backend **out);

#endif
