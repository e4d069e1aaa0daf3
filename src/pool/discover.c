/* Starting the GPUs: choosing a back end and cards, opening them, and sharing out their memory. */
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "backend/plugin.h"
#include "backend/sim/sim.h"
#include "base/gate.h"
#include "base/log.h"
#include "base/sizes.h"
#include "base/status.h"
#include "base/text.h"
#include "pool/pool.h"

#define LEAST_FREE_BYTES KIB

static berth_status open_backend(berth_pool *pool) {
    const berth_config *config = &pool->config;
    if (config->backend == BACKEND_NONE) return fail(BERTH_ERR_NO_DEVICE, "BERTH_BACKEND is none");
    if (config->max_gpus == 0) return fail(BERTH_ERR_NO_DEVICE, "BERTH_MAX_GPUS is 0");
    TRY(config->backend == BACKEND_SIM ? sim_backend_open(config, &pool->backend)
                                       : cuda_backend_open(&pool->backend));
    TRY(pool->backend->table->survey(pool->backend, &pool->survey));
    return pool->survey.device_count ? BERTH_OK : fail(BERTH_ERR_NO_DEVICE, "no GPU is visible");
}

static uint32_t features_of_capability(int major, int minor) {
    int capability = 10 * major + minor;
    uint32_t features = 0;
    if (capability >= 35) features |= BERTH_FEATURE_DYNAMIC_PARALLELISM;
    if (capability >= 70) features |= BERTH_FEATURE_TENSOR_CORES | BERTH_FEATURE_FP16_TENSOR_CORES;
    if (capability == 61 || capability >= 70) features |= BERTH_FEATURE_INT8;
    if (capability >= 72) features |= BERTH_FEATURE_INT8_TENSOR_CORES;
    return features;
}

static berth_status describe(berth_pool *pool, uint64_t ordinal, berth_device_info *info) {
    *info = (berth_device_info){.size = sizeof *info, .ordinal = (int)size_min(ordinal, INT_MAX)};
    if (info->ordinal >= pool->survey.device_count)
        return fail(BERTH_ERR_NO_DEVICE, "there is no GPU %d; the last visible one is %d",
                    info->ordinal, pool->survey.device_count - 1);
    TRY(pool->backend->table->describe(pool->backend, info->ordinal, info));
    info->features |= features_of_capability(info->compute_major, info->compute_minor);
    return BERTH_OK;
}

static berth_status describe_named(berth_pool *pool, const char *name, berth_device_info *info) {
    uint64_t ordinal;
    if (parse_count(name, &ordinal)) return describe(pool, ordinal, info);
    const size_t kind_length = strlen("GPU-"); /* or "MIG-" */
    for (int i = 0; i < pool->survey.device_count; i++)
        if (describe(pool, (uint64_t)i, info) == BERTH_OK &&
            starts_with_word(info->uuid + kind_length, name + kind_length))
            return BERTH_OK;
    *info = (berth_device_info){.size = sizeof *info, .ordinal = -1};
    return fail(BERTH_ERR_NO_DEVICE, "no visible GPU has the UUID %s", name);
}

/* This process's rank on its host, as its launcher tells it; 0 if it has none. */
static uint64_t local_rank(void) {
    static const char *const variables[] = {"LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_RANK",
                                            "MPI_LOCALRANKID", "SLURM_LOCALID"};
    for (int i = 0; i < COUNT_OF(variables); i++) {
        const char *value = environment_value(variables[i]);
        uint64_t rank;
        if (value && parse_count(value, &rank)) return rank;
    }
    return 0;
}

static void skip(berth_pool *pool, berth_device_info info) {
    snprintf(info.problem, sizeof info.problem, "%s", berth_last_error());
    if (pool->skipped_count < MAX_CONTEXTS) pool->skipped[pool->skipped_count++] = info;
}

static berth_status open_card(berth_pool *pool, const berth_device_info *info) {
    context *opened;
    TRY(context_open(pool, info, &opened));
    uint64_t *free_bytes = &opened->info.free_bytes;
    berth_status status = opened->table->free_memory(opened->gpu, free_bytes);
    if (status == BERTH_OK && *free_bytes < LEAST_FREE_BYTES)
        status = fail(BERTH_ERR_NO_MEMORY, "it is full: %s are free", size_text(*free_bytes).text);
    if (status != BERTH_OK) {
        context_close(opened);
        return status;
    }
    opened->index = pool->context_count;
    pool->contexts[pool->context_count++] = opened;
    return BERTH_OK;
}

static void open_selected(berth_pool *pool) {
    const device_list *list = &pool->config.devices;
    int visible = pool->survey.device_count;
    int selected = list->by_local_rank ? 1 : list->count ? list->count : visible;
    int most = pool->config.max_gpus < 0 ? MAX_CONTEXTS
                                         : (int)min_i64(pool->config.max_gpus, MAX_CONTEXTS);
    for (int i = 0; i < selected && pool->context_count < most; i++) {
        berth_device_info info;
        uint64_t ordinal = list->by_local_rank ? local_rank() % (uint64_t)visible : (uint64_t)i;
        berth_status status = list->count ? describe_named(pool, list->names[i], &info)
                                          : describe(pool, ordinal, &info);
        if (status != BERTH_OK || open_card(pool, &info) != BERTH_OK) skip(pool, info);
    }
}

/* Contexts on one card split what was free after the last of them had its handles. */
static void share_out_memory(berth_pool *pool) {
    for (int i = 0; i < pool->context_count; i++) {
        berth_device_info *info = &pool->contexts[i]->info;
        int sharers = 1;
        for (int j = 0; j < pool->context_count; j++) {
            const berth_device_info *other = &pool->contexts[j]->info;
            if (j == i || other->ordinal != info->ordinal) continue;
            info->free_bytes = size_min(info->free_bytes, other->free_bytes);
            sharers++;
        }
        double share = pool->config.memory_fraction * (double)info->free_bytes / sharers;
        info->available_bytes = size_min((uint64_t)share, pool->config.memory_limit_bytes);
        if (i == 0 || info->available_bytes < pool->initial_budget)
            pool->initial_budget = info->available_bytes;
    }
}

static berth_status discover(berth_pool *pool) {
    TRY(open_backend(pool));
    open_selected(pool);
    share_out_memory(pool);
    if (pool->context_count) return BERTH_OK;
    return fail(BERTH_ERR_NO_DEVICE, "every selected GPU was skipped: %s",
                pool->skipped[0].problem);
}

static void log_outcome(const berth_pool *pool, berth_status status) {
    const berth_config *config = &pool->config;
    bool expected = config->backend == BACKEND_CUDA || config->backend == BACKEND_SIM ||
                    status == BERTH_ERR_DEVICE; /* what is installed does not work */
    for (int i = 0; i < pool->skipped_count; i++)
        log_line(config, LOG_WARN, "a GPU is skipped: %s", pool->skipped[i].problem);
    if (!pool->context_count)
        log_line(config, expected ? LOG_WARN : LOG_INFO, "no GPU is in use: %s", pool->problem);
    for (int i = 0; i < pool->context_count; i++)
        log_line(config, LOG_INFO, "context %d is %s, with %s available", i,
                 pool->contexts[i]->info.name,
                 size_text(pool->contexts[i]->info.available_bytes).text);
}

place_set pool_start(berth_pool *pool) {
    if (pool->started) return pool->alive;
    pthread_mutex_lock(&pool->start_lock);
    bool first = !pool->started;
    berth_status status = BERTH_OK;
    if (first) {
        status = gate_enter(GATE_DEVICE);
        if (status == BERTH_OK) {
            status = discover(pool);
            gate_leave(GATE_DEVICE);
        }
        if (status != BERTH_OK)
            snprintf(pool->problem, sizeof pool->problem, "%s", berth_last_error());
        if (pool->context_count && pool->after_loading) pool->after_loading();
        counter_add(&pool->counters, CONTEXTS_STARTED, (uint64_t)pool->context_count);
        pool->alive = place_bit(pool->context_count) - 1;
        pool->started = true;
    }
    pthread_mutex_unlock(&pool->start_lock);
    if (first) log_outcome(pool, status);
    return pool->alive;
}
