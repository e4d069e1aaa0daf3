/* The public questions about a pool. */
#include <glob.h>
#include <stdio.h>
#include <string.h>

#include "base/status.h"
#include "pool/pool.h"
#include "pool/transfer.h"

int berth_pool_context_count(berth_pool *pool) {
    if (!pool) return 0;
    pool_start(pool);
    return pool->inherited ? 0 : pool->context_count;
}

uint64_t berth_pool_initial_budget(berth_pool *pool) {
    return berth_pool_context_count(pool) ? pool->initial_budget : 0;
}

int berth_pool_skipped_count(berth_pool *pool) {
    if (!pool) return 0;
    pool_start(pool);
    return pool->skipped_count;
}

static void copy_variable(const char *name, char *out, size_t capacity) {
    const char *value = environment_value(name);
    snprintf(out, capacity, "%s", value ? value : "(unset)");
}

static void list_device_nodes(char *out, size_t capacity) {
    glob_t found;
    if (glob("/dev/nvidia*", 0, NULL, &found) != 0) return;
    for (size_t i = 0, length = 0; i < found.gl_pathc && length < capacity; i++)
        length += (size_t)snprintf(out + length, capacity - length, "%s%s", i ? " " : "",
                                   found.gl_pathv[i]);
    globfree(&found);
}

berth_status berth_pool_describe(berth_pool *pool, berth_pool_info *out) {
    if (!pool) return fail(BERTH_ERR_ARGUMENT, "pool_describe: the pool is NULL");
    int count = berth_pool_context_count(pool);
    berth_pool_info info = {.driver_version = pool->survey.driver_version,
                            .runtime_version = pool->survey.runtime_version,
                            .same_compute_capability = 1,
                            .visible_count = pool->survey.device_count,
                            .threads = pool->config.threads};
    snprintf(info.backend, sizeof info.backend, "%s", count ? pool->backend->name : "none");
    snprintf(info.problem, sizeof info.problem, "%s",
             pool->context_count && !count ? pool->contexts[0]->info.problem : pool->problem);
    for (int i = 1; i < count; i++) {
        const berth_device_info *first = &pool->contexts[0]->info,
                                *other = &pool->contexts[i]->info;
        if (other->compute_major != first->compute_major ||
            other->compute_minor != first->compute_minor)
            info.same_compute_capability = 0;
    }
    copy_variable("CUDA_VISIBLE_DEVICES", info.cuda_visible_devices,
                  sizeof info.cuda_visible_devices);
    copy_variable("NVIDIA_VISIBLE_DEVICES", info.nvidia_visible_devices,
                  sizeof info.nvidia_visible_devices);
    list_device_nodes(info.device_nodes, sizeof info.device_nodes);
    return give_struct(out, &info, sizeof info);
}

static berth_status check_index(const berth_pool *pool, const char *what, int index, int count) {
    if (!pool) return fail(BERTH_ERR_ARGUMENT, "pool_describe: the pool is NULL");
    if (index >= 0 && index < count) return BERTH_OK;
    return fail(BERTH_ERR_ARGUMENT, "pool_describe: there is no %s %d; the count is %d", what,
                index, count);
}

berth_status berth_pool_describe_context(berth_pool *pool, int index, berth_device_info *out) {
    TRY(check_index(pool, "context", index, berth_pool_context_count(pool)));
    const context *subject = pool->contexts[index];
    pthread_mutex_lock(&pool->lock);
    berth_device_info info = subject->info;
    info.live_bytes = subject->memory.held_bytes - subject->memory.cached_bytes;
    info.cached_bytes = subject->memory.cached_bytes;
    pthread_mutex_unlock(&pool->lock);
    return give_struct(out, &info, sizeof info);
}

berth_status berth_pool_describe_skipped(berth_pool *pool, int index, berth_device_info *out) {
    TRY(check_index(pool, "skipped GPU", index, berth_pool_skipped_count(pool)));
    return give_struct(out, &pool->skipped[index], sizeof *pool->skipped);
}

int berth_pool_peer(berth_pool *pool, int from_context, int to_context) {
    int count = berth_pool_context_count(pool);
    if (from_context < 0 || from_context >= count || to_context < 0 || to_context >= count)
        return 0;
    return from_context == to_context ||
           peer_copies_work(pool->contexts[to_context], pool->contexts[from_context]);
}

berth_status berth_pool_trim(berth_pool *pool) {
    if (!pool) return fail(BERTH_ERR_ARGUMENT, "pool_trim: the pool is NULL");
    place_set alive = pool->alive;
    FOR_EACH_PLACE(index, alive) memory_trim(pool->contexts[index]);
    return BERTH_OK;
}
