#include "base/gate.h"
#include "base/log.h"
#include "base/status.h"
#include "base/thread.h"
#include "pool/pool.h"

static bool has_work(const context *owner) {
    return !owner->compiler.is_ending && context_is_alive(owner) &&
           owner->table->wants_compiling(owner->gpu);
}

static berth_status compile_one(context *owner) {
    TRY(owner->table->compile(owner->gpu));
    TRY(device_call_begin(owner));
    return device_call_end(owner, owner->table->load_compiled(owner->gpu));
}

static void *compile_all(void *argument) {
    context *owner = argument;
    while (has_work(owner) && !gate_is_shut(GATE_DEVICE)) {
        if (compile_one(owner) == BERTH_OK)
            counter_add(&owner->pool->counters, KERNELS_COMPILED, 1);
        else if (!gate_is_shut(GATE_DEVICE))
            log_line(&owner->pool->config, LOG_INFO, "an expression stays interpreted: %s",
                     berth_last_error());
    }
    owner->compiler.is_running = false;
    return NULL;
}

static void join(compiler *self) {
    if (self->has_thread) pthread_join(self->thread, NULL);
    self->has_thread = false;
}

void compiler_notice(context *owner) {
    compiler *self = &owner->compiler;
    if (!owner->table->compile || owner->pool->config.fuse != FUSE_AUTO || !has_work(owner) ||
        self->is_running || pthread_mutex_trylock(&self->starting))
        return;
    if (!self->is_running) {
        join(self);
        self->is_running = true;
        self->has_thread =
            thread_start(&self->thread, "berth-compile", compile_all, owner) == BERTH_OK;
        if (!self->has_thread) self->is_running = false;
    }
    pthread_mutex_unlock(&self->starting);
}

void compiler_close(context *owner) {
    owner->compiler.is_ending = true;
    join(&owner->compiler);
    pthread_mutex_destroy(&owner->compiler.starting);
}
