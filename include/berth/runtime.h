/* The runtime: a pool, a planner and worker threads. A process may have several. */
#ifndef BERTH_RUNTIME_H
#define BERTH_RUNTIME_H

#include <berth/types.h>

/* A NULL config means the defaults, then the environment. Starts no thread and no GPU. */
BERTH_API berth_status berth_runtime_create(const berth_config *config, berth_runtime **out);

/* Waits for every operation submitted before the call. Failures stay with their matrices. */
BERTH_API berth_status berth_runtime_wait(berth_runtime *runtime);

/* Finishes pending work and frees the runtime. While a matrix or a lease is still out it returns
 * BERTH_ERR_BUSY, and the runtime stays usable. NULL is allowed. */
BERTH_API berth_status berth_runtime_destroy(berth_runtime *runtime);

/* The runtime's pool, which lives as long as the runtime does. */
BERTH_API berth_pool *berth_runtime_pool(berth_runtime *runtime);

/* Reads a counter, such as "ops_gpu" or "bytes_to_device". It starts the calls that are in the
 * batch, but does not wait for them. */
BERTH_API berth_status berth_runtime_counter(berth_runtime *runtime, const char *name,
                                             uint64_t *out);

/* The counter table, from index 0. Each returns NULL past the end. */
BERTH_API const char *berth_counter_name(int index);
BERTH_API const char *berth_counter_meaning(int index);

/* Told before each step of a calibration; `done` counts from 0 towards `total`. */
typedef void (*berth_progress_fn)(const char *step, int done, int total, void *user);

/* Measures this machine for the cost policy, which takes a few seconds, and saves the model under
 * CACHE_DIR. `progress` may be NULL. Unless NULL, `path` receives the name of the file. If that
 * needs more than `path_capacity` bytes, the model is still saved, `path` is left alone, and the
 * call returns BERTH_ERR_ARGUMENT. */
BERTH_API berth_status berth_runtime_calibrate(berth_runtime *runtime, berth_progress_fn progress,
                                               void *user, char *path, size_t path_capacity);

#endif
