/* This is the one file that reads DETERMINISTIC. That hides from the planner all that depends on
 * timing: the queues, the measured times, and how far the data has got. The planner sees instead
 * where the data will be once all earlier calls have run, so tasks are placed in call order. */
#include "place/describe.h"

#include <math.h>

#include "base/clock.h"
#include "base/sizes.h"

#define ENGAGED_SECONDS 1.0 /* a guess at how long the engine keeps a whole context */
enum { SMALL_VIEW_SHARE = 4 };

static bool sees_timing(const placer *self) { return !self->config->deterministic; }

void placer_init(placer *self, store *owner) {
    const berth_config *config = &owner->pool->config;
    self->store = owner;
    self->pool = owner->pool;
    self->config = config;
    self->learns = sees_timing(self);
    self->in_call_order = !sees_timing(self);
    self->times_all = config->stats || self->pool->timeline || config->log >= LOG_DEBUG;
    self->allows_short_cut = config->policy == POLICY_COST && config->force == FORCE_NONE &&
                             sees_timing(self) && !self->times_all;
    self->machine.cpu = describe_cpu(config->threads);
    self->machine.started = config->backend == BACKEND_NONE || config->max_gpus == 0;
    self->machine.contexts = self->machine.started ? 0 : place_bit(0);
    self->machine.gpus[0] = describe_typical_gpu(config->threads);
}

bool claim_is_small_view(const placer *self, const task *owner, int index, uint64_t *bytes) {
    const matrix_data *data = owner->claims[index].data;
    uint64_t whole_bytes = storage_bytes(&data->storage);
    *bytes = 0;
    FOR_EACH_OPERAND(used, owner) *bytes += used->claim == index ? window_bytes(used->window) : 0;
    return *bytes < whole_bytes / SMALL_VIEW_SHARE &&
           (!sees_timing(self) || data->history.streamed_bytes < whole_bytes);
}

static void refresh_machine(placer *self, int64_t now_ns) {
    machine *hardware = &self->machine;
    berth_pool *pool = self->pool;
    hardware->cpu_queue_seconds = sees_timing(self) ? self->booked.seconds[HOST] : 0;
    if (!pool->started) return;
    if (!hardware->started)
        for (int i = 0; i < pool->context_count; i++)
            hardware->gpus[i] = describe_gpu(&pool->contexts[i]->info, self->config->threads);
    hardware->started = true;
    hardware->budget_bytes = pool->initial_budget;
    hardware->contexts = pool->alive;
    FOR_EACH_PLACE(index, hardware->contexts) {
        gpu_description *gpu = &hardware->gpus[index];
        const context *described = pool->contexts[index];
        gpu->capacity_bytes = memory_capacity(described);
        if (!sees_timing(self)) continue;
        gpu->room_bytes = described->info.available_bytes - described->memory.live_bytes;
        gpu->queue_seconds = self->booked.seconds[index] +
                             1e-9 * (double)max_i64(self->booked.busy_until_ns[index] - now_ns, 0) +
                             (pool->engaged >> index & 1 ? ENGAGED_SECONDS : 0);
    }
}

static plan_operand describe_claim(const placer *self, const task *owner, int index) {
    const claim *used = &owner->claims[index];
    const data_history *history = &used->data->history;
    const claim_queue *claims = &used->data->claims;
    const storage *stored = &used->data->storage;
    bool as_is = sees_timing(self);
    plan_operand out = {
        .places = as_is ? storage_places(stored) | history->incoming : history->planned,
        .reads = used->needs_old && (as_is ? !stored->blank : history->planned != 0),
        .writes = used->writes,
        .wanted_on_host = as_is ? history->read_on_host : stored->wrapped,
        .rent_seconds = {history->rent_seconds[0], history->rent_seconds[1]},
        .queued_reads = as_is && !claims->writers ? claims->reading_tasks - used->granted : 0};
    if (!claim_is_small_view(self, owner, index, &out.bytes)) out.bytes = storage_bytes(stored);
    return out;
}

void describe_task(placer *self, const task *owner, const placement *placed, plan_request *out) {
    assert_locked();
    int64_t now_ns = self->pool->started ? clock_ns() : 0;
    refresh_machine(self, now_ns);
    out->work = owner->work;
    out->estimate_bytes = owner->estimate_bytes;
    out->least_bytes = placed->least_bytes;
    out->shareable = sees_timing(self) && task_kept_axes(owner) & owner->cut_axes;
    out->allowed = placed->allowed;
    out->restriction = placed->restriction;
    out->policy = self->config->policy;
    out->may_experiment = sees_timing(self);
    out->ready_seconds = 0;
    out->operand_count = owner->claim_count;
    for (int i = 0; i < owner->claim_count; i++) {
        const matrix_data *data = owner->claims[i].data;
        int64_t left_ns = sees_timing(self) ? data->history.ready_ns - now_ns : 0;
        out->operands[i] = describe_claim(self, owner, i);
        if (left_ns > 0 && !fence_known_passed(storage_ready(&data->storage)))
            out->ready_seconds = fmax(out->ready_seconds, 1e-9 * (double)left_ns);
    }
}

place_set places_of_inputs(const placer *self, const task *owner) {
    place_set places = HOST_BIT | ALL_CONTEXTS;
    FOR_EACH_CLAIM(used, owner) {
        const storage *stored = &used->data->storage;
        place_set planned = used->data->history.planned;
        if (used->needs_old && (sees_timing(self) ? !stored->blank : planned != 0))
            places &= sees_timing(self) ? stored->valid : planned;
    }
    return places;
}
