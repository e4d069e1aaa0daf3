/* Leases: a lane of a context and a share of its memory, for the engine's own GPU work.
 * A lease belongs to the thread that took it: only that thread releases it, and it is reclaimed if
 * that thread ends. <berth/cuda.h> has its stream and handles. */
#ifndef BERTH_LEASE_H
#define BERTH_LEASE_H

#include <berth/types.h>

/* Takes a lane and reserves `bytes`, both or neither, first come first served, and makes the device
 * current. Flags: BERTH_ON(context), BERTH_EXCLUSIVE. A thread that holds a lease never waits for a
 * second: it gets BERTH_ERR_TIMEOUT at once, or BERTH_ERR_DEADLOCK if it gave no timeout. */
BERTH_API berth_status berth_lease_acquire(berth_pool *pool, uint64_t bytes, int64_t timeout_ms,
                                           berth_flags flags, berth_lease **out);

/* Returns the lease without waiting, and restores the thread's device and the handles' modes.
 * Later leases of the context run after this one's work. */
BERTH_API berth_status berth_lease_release(berth_lease *lease);

/* The lease's context, or -1 if it is not held. */
BERTH_API int berth_lease_context(const berth_lease *lease);

/* Device memory, usable in the order of the lease's stream. It comes from the reservation, then
 * from whatever else is free. It outlives the lease, until a lease of that context frees it. */
BERTH_API berth_status berth_lease_alloc(berth_lease *lease, uint64_t bytes, void **out);
BERTH_API berth_status berth_lease_free(berth_lease *lease, void *device);

/* Copies in stream order. On return the host buffer is free (upload) or filled (download). */
BERTH_API berth_status berth_lease_upload(berth_lease *lease, void *device, const void *host,
                                          uint64_t bytes);
BERTH_API berth_status berth_lease_download(berth_lease *lease, void *host, const void *device,
                                            uint64_t bytes);

/* Copies within the lease's device, in stream order. */
BERTH_API berth_status berth_lease_copy(berth_lease *lease, void *to, const void *from,
                                        uint64_t bytes);

/* Waits for the work on the lease's stream. */
BERTH_API berth_status berth_lease_wait(berth_lease *lease);

/* Holds `matrix` on the lease's device until the lease is released, and orders the stream after
 * the work that made it. The memory has the matrix's layout, with leading dimension `*ld`.
 * To write one view of a matrix while using another, hold the matrix itself. */
BERTH_API berth_status berth_lease_matrix(berth_lease *lease, berth_matrix *matrix,
                                          berth_access access, void **device, int64_t *ld);

/* 1 if the lease's GPU is simulated. */
BERTH_API int berth_lease_is_simulated(const berth_lease *lease);

/* Stands in for a kernel launch on a simulated GPU: `kernel` runs later, in stream order, and may
 * touch that GPU's memory. It gets its own copy of the arguments. */
BERTH_API berth_status berth_lease_simulate(berth_lease *lease, void (*kernel)(void *arguments),
                                            const void *arguments, size_t argument_bytes);

/* The untyped form of the calls in <berth/cuda.h>. NULL on a simulated GPU. */
typedef enum berth_native {
    BERTH_NATIVE_STREAM = 500,
    BERTH_NATIVE_CUBLAS,
    BERTH_NATIVE_CUSOLVER
} berth_native;
BERTH_API void *berth_lease_native(berth_lease *lease, berth_native which);

#endif
