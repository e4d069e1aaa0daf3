/* The simulated cards, their faults, and the device table. */
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

#include "backend/sim/parts.h"
#include "base/status.h"

bool sim_fault_due(device *gpu, fault_kind kind) {
    const fault_list *faults = &gpu->owner->config->sim_faults;
    uint64_t call = ++gpu->owner->calls[kind];
    for (int i = 0; i < faults->count; i++) {
        const struct fault *fault = &faults->items[i];
        if (fault->kind == kind && (call == fault->call || (fault->onwards && call > fault->call)))
            return true;
    }
    return false;
}

static bool is_lost(device *gpu) {
    if (!gpu->card->lost) return false;
    while (gpu->card->running_steps) sched_yield();
    return true;
}

berth_status sim_check_alive(device *gpu) {
    return is_lost(gpu) ? fail(BERTH_ERR_DEVICE, "the simulated GPU is lost") : BERTH_OK;
}

berth_status sim_admit(device *gpu, fault_kind kind) {
    if (!gpu->card->lost && sim_fault_due(gpu, FAULT_LOST)) gpu->card->lost = true;
    TRY(sim_check_alive(gpu));
    if (!sim_fault_due(gpu, kind)) return BERTH_OK;
    return fail(BERTH_ERR_DEVICE, "a simulated %s failed", kind == FAULT_COPY ? "copy" : "kernel");
}

static berth_status survey(backend *self, backend_survey *out) {
    *out = (backend_survey){.device_count = ((sim_backend *)self)->config->sim_devices.count};
    return BERTH_OK;
}

/* The figures are those of a data-centre card, so that the planner starts out as it would there. */
static berth_status describe(backend *self, int ordinal, berth_device_info *out) {
    snprintf(out->name, sizeof out->name, "Simulated GPU");
    snprintf(out->uuid, sizeof out->uuid, "GPU-%08x-0000-0000-0000-000000000000", ordinal);
    snprintf(out->pci_bus_id, sizeof out->pci_bus_id, "0000:%02x:00.0", ordinal);
    out->ordinal = ordinal;
    out->compute_major = 8;
    out->multiprocessors = 100;
    out->clock_khz = out->memory_clock_khz = 1500000;
    out->memory_bus_bits = 4096;
    out->single_to_double_ratio = 2;
    out->total_bytes = ((sim_backend *)self)->cards[ordinal].total_bytes;
    return BERTH_OK;
}

static berth_status open_device(backend *self, int ordinal, device **out) {
    device *gpu = calloc(1, sizeof *gpu);
    if (!gpu) return fail_host_memory("a simulated GPU");
    gpu->owner = (sim_backend *)self;
    gpu->card = &gpu->owner->cards[ordinal];
    gpu->peers = UINT64_C(1) << ordinal;
    *out = gpu;
    return BERTH_OK;
}

static void close_device(device *gpu) { free(gpu); }

/* A simulated GPU is never "current": each call names its own. */
static berth_status enter(device *gpu, bool for_task, thread_state *previous) {
    (void)for_task, (void)previous;
    return sim_check_alive(gpu);
}

static void leave(device *gpu, const thread_state *previous) { (void)gpu, (void)previous; }

static bool connect_peer(device *gpu, device *peer) {
    gpu->peers |= UINT64_C(1) << (peer->card - peer->owner->cards);
    return true;
}

static berth_status allocate_pinned(device *gpu, uint64_t bytes, void **out) {
    if (sim_fault_due(gpu, FAULT_PIN))
        return fail(BERTH_ERR_NO_MEMORY, "simulated pinned memory was refused");
    *out = malloc(bytes);
    return *out ? BERTH_OK : fail_host_memory("a staging buffer");
}

static void release_pinned(device *gpu, void *memory) {
    (void)gpu;
    free(memory);
}

/* A simulated lane has no handles to reset or lend. */
static berth_status lane_reset(device_lane *lane) {
    (void)lane;
    return BERTH_OK;
}

static void *lane_native(device_lane *lane, berth_native which) {
    (void)lane, (void)which;
    return NULL;
}

static void destroy(backend *base) {
    sim_backend *self = (sim_backend *)base;
    for (int i = 0; i < self->config->sim_devices.count; i++)
        pthread_mutex_destroy(&self->cards[i].lock);
    blas_close(self->blas);
    free(self);
}

static const device_table table = {
    .survey = survey,
    .describe = describe,
    .open = open_device,
    .close = close_device,
    .is_lost = is_lost,
    .enter = enter,
    .leave = leave,
    .connect = connect_peer,
    .free_memory = sim_free_memory,
    .allocate = sim_allocate,
    .release = sim_release,
    .allocate_pinned = allocate_pinned,
    .release_pinned = release_pinned,
    .stream_create = sim_stream_create,
    .stream_destroy = sim_stream_destroy,
    .stream_wait = sim_stream_wait,
    .stream_finish = sim_stream_finish,
    .copy = sim_copy,
    .event_create = sim_event_create,
    .event_destroy = sim_event_destroy,
    .event_record = sim_event_record,
    .event_query = sim_event_query,
    .event_seconds = sim_event_seconds,
    .lane_create = sim_lane_create,
    .lane_destroy = sim_lane_destroy,
    .lane_reset = lane_reset,
    .lane_native = lane_native,
    .lane_simulate = sim_lane_simulate,
    .kernels = {sim_launch, sim_workspace},
    .destroy = destroy,
};

berth_status sim_backend_open(const berth_config *config, backend **out) {
    sim_backend *self = calloc(1, sizeof *self);
    if (!self) return fail_host_memory("the sim back end");
    berth_status status = blas_open(config->blas_library, &self->blas);
    if (status != BERTH_OK) {
        free(self);
        return status;
    }
    self->base = (backend){"sim", &table};
    self->config = config;
    for (int i = 0; i < config->sim_devices.count; i++) {
        pthread_mutex_init(&self->cards[i].lock, NULL);
        self->cards[i].total_bytes = config->sim_devices.bytes[i];
    }
    *out = &self->base;
    return BERTH_OK;
}
