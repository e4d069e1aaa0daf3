/* Making and ending pools, and the list of them that fork and thread exit need. */
#include "pool/pool.h"

#include <stdio.h>
#include <stdlib.h>
#include <utlist.h>

#include "base/clock.h"
#include "base/gate.h"
#include "base/log.h"
#include "base/parallel.h"
#include "base/status.h"

static pthread_mutex_t list_lock = PTHREAD_MUTEX_INITIALIZER;
static berth_pool *pools;
static berth_pool *abandoned; /* ended after a fork or during exit, when no device may be called */

static void init_locks(berth_pool *pool) {
    pthread_mutex_init(&pool->start_lock, NULL);
    pthread_mutex_init(&pool->lock, NULL);
    condition_init(&pool->changed);
}

berth_status pool_create(const berth_config *config, berth_pool **out) {
    berth_pool *pool = calloc(1, sizeof *pool);
    if (!pool) return fail_host_memory("a pool");
    berth_status status = config_resolve(config, &pool->config);
    if (status == BERTH_OK && pool->config.trace[0])
        status = timeline_open(pool->config.trace, &pool->timeline);
    if (status != BERTH_OK) {
        free(pool);
        return status;
    }
    init_locks(pool);
    parallel_add_user();
    pthread_mutex_lock(&list_lock);
    DL_APPEND(pools, pool);
    pthread_mutex_unlock(&list_lock);
    *out = pool;
    return BERTH_OK;
}

void pool_destroy(berth_pool *pool) {
    if (pool->timeline && timeline_finish(pool->timeline) != BERTH_OK)
        log_line(&pool->config, LOG_WARN, "%s", berth_last_error());
    parallel_remove_user();
    bool may_call = !pool->inherited && gate_enter(GATE_DEVICE) == BERTH_OK;
    pthread_mutex_lock(&list_lock);
    DL_DELETE(pools, pool);
    if (!may_call) DL_APPEND(abandoned, pool);
    pthread_mutex_unlock(&list_lock);
    if (!may_call) return;

    for (int i = 0; i < pool->context_count; i++) context_close(pool->contexts[i]);
    if (pool->backend) pool->backend->table->destroy(pool->backend);
    gate_leave(GATE_DEVICE);
    timeline_free(pool->timeline);
    pthread_cond_destroy(&pool->changed);
    pthread_mutex_destroy(&pool->lock);
    pthread_mutex_destroy(&pool->start_lock);
    free(pool);
}

void pool_notify(berth_pool *pool) {
    pool->epoch++;
    if (pool->waiters) pthread_cond_broadcast(&pool->changed);
}

berth_status pool_explain_absence(berth_pool *pool, place_set wanted) {
    if (pool->context_count == 0)
        return fail(BERTH_ERR_NO_DEVICE, "a GPU is required, but there is none: %s", pool->problem);
    int index = first_place(wanted);
    if (index >= pool->context_count)
        return fail(BERTH_ERR_NO_DEVICE, "there is no context %d; the last is %d", index,
                    pool->context_count - 1);
    return fail(BERTH_ERR_NO_DEVICE, "a GPU is required, but context %d is retired: %s", index,
                pool->contexts[index]->info.problem);
}

void pools_visit(void (*visit)(berth_pool *pool)) {
    pthread_mutex_lock(&list_lock);
    for (berth_pool *pool = pools; pool; pool = pool->next) visit(pool);
    pthread_mutex_unlock(&list_lock);
}

void pools_lock_starts(void) {
    pthread_mutex_lock(&list_lock);
    for (berth_pool *pool = pools; pool; pool = pool->next) pthread_mutex_lock(&pool->start_lock);
}

void pools_lock_state(void) {
    for (berth_pool *pool = pools; pool; pool = pool->next) pthread_mutex_lock(&pool->lock);
}

void pools_unlock(void) {
    for (berth_pool *pool = pools; pool; pool = pool->next) {
        pthread_mutex_unlock(&pool->lock);
        pthread_mutex_unlock(&pool->start_lock);
    }
    pthread_mutex_unlock(&list_lock);
}

void pools_reset_after_fork(void) {
    for (berth_pool *pool = pools; pool; pool = pool->next) {
        condition_init(&pool->changed);
        if (pool->timeline) timeline_reset_after_fork(pool->timeline);
        pool->waiters = NULL;
        pool->inherited = pool->backend != NULL;
        pool->alive = 0;
        for (int i = 0; i < pool->context_count; i++) {
            berth_device_info *info = &pool->contexts[i]->info;
            snprintf(info->problem, sizeof info->problem, "it belongs to the parent process");
            leases_reset_after_fork(pool->contexts[i]);
        }
    }
}
