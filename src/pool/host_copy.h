/* One thread's copy within host memory, which is what bounds a staged transfer. */
#ifndef BERTH_POOL_HOST_COPY_H
#define BERTH_POOL_HOST_COPY_H

#include "backend/device.h"

/* With `bypass_cache`, for data that would not stay there, it does not read the destination first.
 */
void copy_runs(copy_shape shape, bool bypass_cache);

#endif
