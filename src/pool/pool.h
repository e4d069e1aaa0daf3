/* The pool and its contexts.
 *
 * Lock order, for the whole library: the list of runtimes, the list of pools, a pool's start lock,
 * the store's lock, the pool's lock. Every other lock is taken last and alone. */
#pragma once

#include <pthread.h>

#include "backend/device.h"
#include "base/config.h"
#include "base/counters.h"
#include "base/timeline.h"
#include "pool/compiler.h"
#include "pool/lane.h"
#include "pool/lease.h"
#include "pool/memory.h"
#include "pool/staging.h"

/* A set of contexts, or of places: bit i is context i. */
typedef uint64_t place_set;
static inline place_set place_bit(int place) { return (place_set)1 << place; }
static inline int first_place(place_set places) { return __builtin_ctzll(places); }
#define FOR_EACH_PLACE(place, places)                                                  \
    for (int place = 0; (places) >> (place); (place)++) /* NOLINT(bugprone-macro-*) */ \
        if ((places) >> (place)&1)

struct context {
    berth_pool *pool;
    int index;
    const device_table *table;
    device *gpu;
    berth_device_info info; /* `problem` is guarded by the pool's lock */
    int lane_count;
    lane lanes[MAX_LANES];
    berth_lease leases[MAX_LANES]; /* one for each lane */
    atomic_uint next_lane;
    atomic_uint failed_queries;      /* of events, since the last that was answered */
    device_stream *copy_stream;      /* for copies that need no lease */
    staging_ring rings[2][2];        /* by direction, then small or large */
    atomic_int uploads;              /* that are being staged */
    atomic_uint allocations;         /* of pinned or device memory, which slow whatever is timed */
    _Atomic place_set peers, probed; /* the contexts it can copy from, of those tried */
    compiler compiler;

    /* Guarded by the pool's lock. */
    device_memory memory;
    int leases_out, engine_leases_out;
    bool exclusive;
    fence last_exclusive;             /* every later lease runs after this */
    uint64_t engine_ticks[MAX_LANES]; /* and every later lease of the engine's after these */
};

typedef enum reclaim_result { RECLAIMED_NOTHING, RECLAIM_LATER, RECLAIMED_SOME } reclaim_result;

/* Asked, with no lock held, to give up about `bytes` of a context's live memory. */
typedef reclaim_result (*reclaim_fn)(void *owner, int context, uint64_t bytes);

struct berth_pool {
    berth_config config;
    counters counters;
    timeline *timeline; /* NULL unless TRACE is set */
    reclaim_fn reclaim; /* NULL in a pool with no runtime */
    /* Likewise. It is told when the engine asks for one. */
    void (*before_lease)(void *owner, bool may_wait, int64_t timeout_ms);
    void *owner;
    void (*after_loading)(
        void); /* told when the GPU's libraries may have set more of themselves up */
    berth_pool *prev, *next;

    /* Written once, under start_lock, before `started` is set. */
    pthread_mutex_t start_lock;
    atomic_bool started;
    backend *backend;
    backend_survey survey;
    char problem[256];
    context *contexts[MAX_CONTEXTS];
    int context_count;
    berth_device_info skipped[MAX_CONTEXTS];
    int skipped_count;
    uint64_t initial_budget;

    _Atomic place_set alive;   /* the contexts that are not retired */
    _Atomic place_set engaged; /* those whose every lane the engine holds */
    bool inherited;            /* across a fork: the back end must not be called */

    pthread_mutex_t lock;
    pthread_cond_t changed; /* broadcast when `epoch` grows and someone waits */
    uint64_t epoch;
    struct lease_waiter *waiters;
};

/* Makes a pool, and touches no GPU. */
berth_status pool_create(const berth_config *config, berth_pool **out);
void pool_destroy(berth_pool *pool);

/* Finds the GPUs, the first time it is called. Returns the contexts that are alive. */
place_set pool_start(berth_pool *pool);

/* BERTH_ERR_NO_DEVICE, with the reason why none of `wanted` is alive. */
berth_status pool_explain_absence(berth_pool *pool, place_set wanted);

/* Wakes whoever waits for a lane or for memory. Needs the pool's lock. */
void pool_notify(berth_pool *pool);

/* Visits every pool of the process, with the list locked. */
void pools_visit(void (*visit)(berth_pool *pool));

/* Around fork. The middle step goes after the store's lock is taken. */
void pools_lock_starts(void);
void pools_lock_state(void);
void pools_unlock(void);
void pools_reset_after_fork(void);

berth_status context_open(berth_pool *pool, const berth_device_info *info, context **out);
void context_close(context *self);

/* Takes the context out of use for good, giving the thread's message as the reason. */
void context_retire(context *self);

static inline bool context_is_alive(const context *self) {
    return self->pool->alive >> self->index & 1;
}

berth_status context_check_alive(const context *self);

/* Every device call stands between these two, which pass the gate and notice a lost device. */
berth_status device_call_begin(context *self);
berth_status device_call_end(context *self, berth_status status);

#define CALL_DEVICE(self, function, ...)                                            \
    (device_call_begin(self) == BERTH_OK                                            \
         ? device_call_end(self, (self)->table->function((self)->gpu, __VA_ARGS__)) \
         : BERTH_ERR_DEVICE)
