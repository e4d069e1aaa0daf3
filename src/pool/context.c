/* A context's life: opening, the guard around device calls, retiring and closing. */
#include <stdio.h>
#include <stdlib.h>

#include "base/gate.h"
#include "base/log.h"
#include "base/status.h"
#include "pool/pool.h"

static berth_status open_parts(context *self) {
    TRY(self->table->open(self->pool->backend, self->info.ordinal, &self->gpu));
    for (int i = 0; i < self->lane_count; i++) {
        self->leases[i].lane = &self->lanes[i];
        TRY(lane_open(&self->lanes[i], self, i));
    }
    if (!self->table->lane_simulate) staging_prepare(self);
    return self->table->stream_create(self->gpu, &self->copy_stream);
}

berth_status context_open(berth_pool *pool, const berth_device_info *info, context **out) {
    context *self = calloc(1, sizeof *self);
    if (!self) return fail_host_memory("a context");
    self->pool = pool;
    self->table = pool->backend->table;
    self->info = *info;
    self->lane_count = self->info.lanes = pool->config.lanes;
    staging_init(self);
    pthread_mutex_init(&self->compiler.starting, NULL);
    berth_status status = open_parts(self);
    if (status == BERTH_OK)
        *out = self;
    else
        context_close(self);
    return status;
}

void context_close(context *self) {
    compiler_close(self);
    for (int i = 0; i < self->lane_count; i++) lane_close(&self->lanes[i]);
    if (self->copy_stream) self->table->stream_destroy(self->gpu, self->copy_stream);
    memory_close(self);
    staging_close(self);
    if (self->gpu) self->table->close(self->gpu);
    free(self);
}

void context_retire(context *self) {
    berth_pool *pool = self->pool;
    pthread_mutex_lock(&pool->lock);
    bool was_alive = context_is_alive(self);
    if (was_alive) {
        snprintf(self->info.problem, sizeof self->info.problem, "%s", berth_last_error());
        pool->alive &= ~place_bit(self->index);
        pool_notify(pool);
    }
    pthread_mutex_unlock(&pool->lock);
    if (!was_alive || gate_is_shut(GATE_DEVICE)) return;
    counter_add(&pool->counters, DEVICES_LOST, 1);
    log_line(&pool->config, LOG_WARN, "context %d (%s) is retired: %s", self->index,
             self->info.name, self->info.problem);
}

berth_status context_check_alive(const context *self) {
    if (context_is_alive(self)) return BERTH_OK;
    return fail(BERTH_ERR_DEVICE, "context %d is retired: %s", self->index, self->info.problem);
}

berth_status device_call_begin(context *self) {
    TRY(context_check_alive(self));
    if (gate_enter(GATE_DEVICE) == BERTH_OK) return BERTH_OK;
    context_retire(self);
    return BERTH_ERR_DEVICE;
}

berth_status device_call_end(context *self, berth_status status) {
    bool lost = status != BERTH_OK && self->table->is_lost(self->gpu);
    gate_leave(GATE_DEVICE);
    if (!lost) return status;
    context_retire(self);
    return BERTH_ERR_DEVICE;
}
