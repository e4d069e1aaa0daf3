/* Launches a kernel of the engine's own under a lease, on a real or a simulated GPU. The kernel is
 * compiled at run time, so the examples need only a C compiler; with nvcc, a launch is one line:
 * kernel<<<blocks, threads, 0, berth_lease_stream(lease)>>>(...). */
#ifndef EXAMPLES_KERNEL_H
#define EXAMPLES_KERNEL_H

#include <berth/berth.h>

/* berth names a set of contexts by the bits of a uint64_t. */
enum { KERNEL_MAX_CONTEXTS = 64 };

struct kernel {
    const char *name;
    const char *source;                /* defines extern "C" __global__ void NAME(one struct) */
    void (*on_host)(void *arguments);  /* the same work, for a simulated GPU */
    void *loaded[KERNEL_MAX_CONTEXTS]; /* a cudaKernel_t, from the first launch on each context */
};

/* Queues at least `threads` threads on the lease's stream, each with a copy of `arguments`. */
berth_status kernel_launch(berth_lease *lease, struct kernel *kernel, int64_t threads,
                           void *arguments, size_t argument_bytes);

#endif
