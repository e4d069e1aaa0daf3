/* The pool: one context for each usable GPU. Any question about devices starts the GPUs. */
#ifndef BERTH_POOL_H
#define BERTH_POOL_H

#include <berth/types.h>

/* Bits of berth_device_info.features. */
#define BERTH_FEATURE_DYNAMIC_PARALLELISM 0x01U
#define BERTH_FEATURE_PERSISTENT_L2_CACHING 0x02U
#define BERTH_FEATURE_TENSOR_CORES 0x04U
#define BERTH_FEATURE_FP16_TENSOR_CORES 0x08U
#define BERTH_FEATURE_INT8 0x10U
#define BERTH_FEATURE_INT8_TENSOR_CORES 0x20U
#define BERTH_FEATURE_COMPRESSIBLE_MEMORY 0x40U

typedef struct berth_device_info {
    size_t size;
    char name[256];
    char uuid[48];
    char pci_bus_id[32];
    char problem[256]; /* why the card was skipped or retired; empty while it is in use */
    int ordinal;       /* as CUDA numbers the visible cards */
    int compute_major, compute_minor;
    int multiprocessors;
    int clock_khz, memory_clock_khz, memory_bus_bits;
    int single_to_double_ratio; /* how many times faster float32 is than float64 */
    uint32_t features;
    int lanes;
    uint64_t total_bytes;
    uint64_t free_bytes;      /* once the context's handles existed */
    uint64_t available_bytes; /* the most that berth may hold on this context */
    uint64_t live_bytes;      /* in use now */
    uint64_t cached_bytes;    /* held now for reuse */
} berth_device_info;

typedef struct berth_pool_info {
    size_t size;
    char backend[16];                    /* "cuda", "sim" or "none" */
    char problem[256];                   /* why there is no GPU; empty if there is one */
    int driver_version, runtime_version; /* 13000 is CUDA 13.0; 0 if there is none */
    int same_compute_capability;         /* whether all contexts agree */
    int threads;                         /* how many CPU threads berth may use */
    /* What helps to find a missing card. A variable that is not set reads "(unset)". */
    char cuda_visible_devices[2048], nvidia_visible_devices[2048];
    char device_nodes[2048]; /* the /dev/nvidia* files, apart by spaces */
    int visible_count;       /* cards that the process can see, selected or not */
} berth_pool_info;

/* A pool with no runtime. A NULL config means the defaults, then the environment. */
BERTH_API berth_status berth_pool_create(const berth_config *config, berth_pool **out);

/* Frees the pool and all its device memory. BERTH_ERR_BUSY while a lease is out. NULL is allowed.
 */
BERTH_API berth_status berth_pool_destroy(berth_pool *pool);

BERTH_API int berth_pool_context_count(berth_pool *pool);

/* The least available memory of any context, in bytes; 0 with no GPU. It never changes. */
BERTH_API uint64_t berth_pool_initial_budget(berth_pool *pool);

BERTH_API berth_status berth_pool_describe(berth_pool *pool, berth_pool_info *out);
BERTH_API berth_status berth_pool_describe_context(berth_pool *pool, int context,
                                                   berth_device_info *out);

/* Cards that were selected but cannot be used. */
BERTH_API int berth_pool_skipped_count(berth_pool *pool);
BERTH_API berth_status berth_pool_describe_skipped(berth_pool *pool, int index,
                                                   berth_device_info *out);

/* 1 if copies from one context to the other go directly, as they do from a context to itself; 0 if
 * they go through the host. */
BERTH_API int berth_pool_peer(berth_pool *pool, int from_context, int to_context);

/* Gives cached device memory back to the driver. Does not start the GPUs. */
BERTH_API berth_status berth_pool_trim(berth_pool *pool);

#endif
