#include "pool/engine.h"

#include "base/clock.h"
#include "base/interrupt.h"
#include "base/log.h"
#include "base/sizes.h"
#include "base/status.h"
#include "base/thread.h"
#include "pool/pool.h"
#include "pool/transfer.h"

static pthread_once_t watch_once = PTHREAD_ONCE_INIT;
static pthread_key_t watch_key;
static bool have_watch_key;
static _Thread_local berth_lease *forgotten;

static void find_forgotten(berth_pool *pool) {
    if (!forgotten) forgotten = pool_lease_of(pool, thread_id());
}

/* The lease keeps its pool alive, so it is released with the list of pools unlocked. */
static void release_leases_of_ending_thread(void *unused) {
    (void)unused;
    for (pools_visit(find_forgotten); forgotten; pools_visit(find_forgotten)) {
        const context *owner = forgotten->lane->context;
        log_line(&owner->pool->config, LOG_WARN,
                 "a thread ended while it held a lease of context %d; the lease is reclaimed",
                 owner->index);
        lease_release(forgotten);
        forgotten = NULL;
    }
}

static void create_watch_key(void) {
    have_watch_key = pthread_key_create(&watch_key, release_leases_of_ending_thread) == 0;
}

static void watch_this_thread(void) {
    static _Thread_local bool watched;
    if (watched) return;
    pthread_once(&watch_once, create_watch_key);
    watched = have_watch_key && pthread_setspecific(watch_key, &watch_key) == 0;
}

berth_status check_flags(const char *call, berth_flags flags, berth_flags allowed,
                         uint64_t *contexts) {
    uint32_t index = flags >> 16;
    if (flags & ~(flags & FLAG_ON ? allowed | 0xffff0000U : allowed))
        return fail(BERTH_ERR_ARGUMENT, "%s: the flags 0x%x do not apply to this call", call,
                    flags);
    if (flags & BERTH_FORCE_CPU && flags & (BERTH_FORCE_GPU | FLAG_ON))
        return fail(BERTH_ERR_ARGUMENT, "%s: the flags force both the CPU and a GPU", call);
    if (index >= MAX_CONTEXTS)
        return fail(BERTH_ERR_ARGUMENT, "%s: BERTH_ON takes a context from 0 to %d", call,
                    MAX_CONTEXTS - 1);
    *contexts = flags & FLAG_ON ? place_bit((int)index) : place_bit(MAX_CONTEXTS) - 1;
    return BERTH_OK;
}

berth_status berth_lease_acquire(berth_pool *pool, uint64_t bytes, int64_t timeout_ms,
                                 berth_flags flags, berth_lease **out) {
    if (!pool || !out) return fail(BERTH_ERR_ARGUMENT, "lease_acquire: the pool or out is NULL");
    lease_request request = {.bytes = bytes,
                             .lane = -1,
                             .by_engine = true,
                             .exclusive = flags & BERTH_EXCLUSIVE,
                             .may_evict = true};
    TRY(check_flags("lease_acquire", flags, BERTH_FORCE_GPU | BERTH_EXCLUSIVE | FLAG_ON,
                    &request.contexts));
    pool_start(pool);
    watch_this_thread();
    bool may_wait =
        !thread_in_callback && !thread_in_interrupt_check && !pool_lease_of(pool, thread_id());
    if (may_wait && timeout_ms != 0) request.deadline_ns = deadline_after_ms(timeout_ms);
    if (pool->before_lease) pool->before_lease(pool->owner, may_wait, timeout_ms);

    berth_lease *lease;
    berth_status status = lease_acquire(pool, &request, &lease);
    if (status == BERTH_ERR_TIMEOUT && !may_wait)
        return fail(timeout_ms < 0 ? BERTH_ERR_DEADLOCK : status,
                    "no lease is free now, and a thread that holds a lease, or is in a function "
                    "that berth called, may not wait for one");
    TRY(status);
    status = lease_enter(lease);
    if (status == BERTH_OK)
        *out = lease;
    else
        lease_release(lease);
    return status;
}

static berth_status check_held(const char *call, const berth_lease *lease) {
    if (lease && lease->owner) return BERTH_OK;
    return fail(BERTH_ERR_ARGUMENT, "%s: the lease is %s", call,
                lease ? "already released" : "NULL");
}

berth_status lease_begin_work(const char *call, berth_lease *lease) {
    TRY(check_held(call, lease));
    lease->queued_work = true;
    return BERTH_OK;
}

berth_status berth_lease_release(berth_lease *lease) {
    TRY(check_held("lease_release", lease));
    if (!lease->by_engine)
        return fail(BERTH_ERR_ARGUMENT, "lease_release: the lease belongs to a task");
    if (lease->owner != thread_id())
        return fail(BERTH_ERR_ARGUMENT,
                    "lease_release: the lease is already released, or another thread took it");
    lease_release(lease);
    return BERTH_OK;
}

int berth_lease_context(const berth_lease *lease) {
    return lease && lease->owner ? lease->lane->context->index : -1;
}

berth_status berth_lease_alloc(berth_lease *lease, uint64_t bytes, void **out) {
    TRY(lease_begin_work("lease_alloc", lease));
    if (!out) return fail(BERTH_ERR_ARGUMENT, "lease_alloc: out is NULL");
    context *owner = lease->lane->context;
    buffer *taken;
    TRY(buffer_take(lease, bytes, &taken));
    berth_status status = lane_follow_all(lease->lane, lease->lane->stream, taken->used);
    if (status == BERTH_OK) {
        pthread_mutex_lock(&owner->pool->lock);
        HASH_ADD_PTR(owner->memory.lent, memory, taken);
        if (taken->hh.tbl)
            owner->memory.lent_bytes += taken->bytes;
        else
            status = fail_host_memory("the table of allocations");
        pthread_mutex_unlock(&owner->pool->lock);
    }
    if (status == BERTH_OK)
        *out = taken->memory;
    else
        buffer_give(taken);
    return status;
}

berth_status berth_lease_free(berth_lease *lease, void *device_pointer) {
    TRY(lease_begin_work("lease_free", lease));
    if (!device_pointer) return BERTH_OK;
    context *owner = lease->lane->context;
    buffer *found;
    pthread_mutex_lock(&owner->pool->lock);
    HASH_FIND_PTR(owner->memory.lent, &device_pointer, found);
    if (found) {
        HASH_DEL(owner->memory.lent, found);
        owner->memory.lent_bytes -= found->bytes;
    }
    pthread_mutex_unlock(&owner->pool->lock);
    if (!found)
        return fail(BERTH_ERR_ARGUMENT, "lease_free: %p is not an allocation of context %d",
                    device_pointer, owner->index);
    buffer_note_use(found, lane_mark(lease->lane));
    buffer_give_to_lease(found, lease);
    return BERTH_OK;
}

static berth_status begin_copy(const char *call, berth_lease *lease, const copy_shape *shape) {
    TRY(lease_begin_work(call, lease));
    if (!shape->width || (shape->to && shape->from)) return BERTH_OK;
    return fail(BERTH_ERR_ARGUMENT, "%s: a pointer is NULL", call);
}

berth_status berth_lease_upload(berth_lease *lease, void *device_pointer, const void *host,
                                uint64_t bytes) {
    copy_shape shape = contiguous_copy(device_pointer, host, bytes);
    TRY(begin_copy("lease_upload", lease, &shape));
    return transfer_upload(lease->lane, &shape, NULL);
}

berth_status berth_lease_download(berth_lease *lease, void *host, const void *device_pointer,
                                  uint64_t bytes) {
    copy_shape shape = contiguous_copy(host, device_pointer, bytes);
    TRY(begin_copy("lease_download", lease, &shape));
    fence ready = lane_mark(lease->lane);
    if (lease->lane->context->pool->config.interrupt_check)
        TRY(fence_wait_interruptible(ready, NO_DEADLINE));
    return transfer_download(lease->lane->context, &shape, ready);
}

berth_status berth_lease_copy(berth_lease *lease, void *to, const void *from, uint64_t bytes) {
    copy_shape shape = contiguous_copy(to, from, bytes);
    TRY(begin_copy("lease_copy", lease, &shape));
    if (!bytes) return BERTH_OK;
    return CALL_DEVICE(lease->lane->context, copy, lease->lane->stream, COPY_ON_DEVICE, &shape);
}

berth_status berth_lease_wait(berth_lease *lease) {
    TRY(lease_begin_work("lease_wait", lease));
    return fence_wait_interruptible(lane_mark(lease->lane), NO_DEADLINE);
}

int berth_lease_is_simulated(const berth_lease *lease) {
    return lease && lease->lane->context->table->lane_simulate;
}

berth_status berth_lease_simulate(berth_lease *lease, void (*kernel)(void *arguments),
                                  const void *arguments, size_t argument_bytes) {
    TRY(lease_begin_work("lease_simulate", lease));
    if (!berth_lease_is_simulated(lease))
        return fail(BERTH_ERR_ARGUMENT, "lease_simulate: the lease's GPU is a real one");
    if (!kernel || (argument_bytes && !arguments))
        return fail(BERTH_ERR_ARGUMENT, "lease_simulate: the kernel or its arguments are NULL");
    context *owner = lease->lane->context;
    TRY(device_call_begin(owner));
    return device_call_end(owner, owner->table->lane_simulate(lease->lane->handles, kernel,
                                                              arguments, argument_bytes));
}

void *berth_lease_native(berth_lease *lease, berth_native which) {
    if (lease_begin_work("lease_native", lease) != BERTH_OK) return NULL;
    if (which != BERTH_NATIVE_STREAM) lease->lent_handles = true;
    return lease->lane->context->table->lane_native(lease->lane->handles, which);
}
