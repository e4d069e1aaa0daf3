#include "place/report.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/log.h"
#include "base/sizes.h"
#include "base/text.h"

#define TASK "%s %" PRId64 "x%" PRId64 "x%" PRId64
#define TASK_OF(owner) (owner)->name, (owner)->extent[0], (owner)->extent[1], (owner)->extent[2]

static bool has_audience(const placer *self) {
    return self->pool->timeline || self->config->log >= LOG_DEBUG;
}

static void log_and_trace(const placer *self, const task *ended, const decision *made,
                          int lane_index, int64_t start_ns, int64_t duration_ns) {
    char reason[256], place[32] = "the CPU";
    decision_text(made, reason, sizeof reason);
    if (made->place != HOST) snprintf(place, sizeof place, "context %d", made->place);
    double predicted = made->compute_seconds + (made->place == HOST ? 0 : made->transfer_seconds);
    log_line(self->config, LOG_DEBUG, TASK " ran on %s in %s (predicted %s): %s", TASK_OF(ended),
             place, time_text(1e-9 * (double)duration_ns).text, time_text(predicted).text, reason);
    if (self->pool->timeline)
        timeline_add(self->pool->timeline,
                     &(span){.name = ended->name,
                             .context = made->place == HOST ? TIMELINE_CPU : made->place,
                             .row = lane_index,
                             .start_ns = start_ns,
                             .duration_ns = duration_ns,
                             .bytes = made->estimate_bytes,
                             .reason = reason,
                             .batch = made->batch.number,
                             .predicted_ns = (int64_t)(1e9 * predicted)});
}

static void add_to_summary(placer *self, const task *ended, bool on_gpu, int64_t duration_ns) {
    summary *so_far = &self->summary;
    int index = 0;
    while (index < so_far->row_count && strcmp(so_far->rows[index].name, ended->name) != 0) index++;
    struct summary_row *found =
        &so_far->rows[index < MAX_SUMMARY_ROWS ? index : MAX_SUMMARY_ROWS - 1];
    if (index == so_far->row_count && index < MAX_SUMMARY_ROWS) {
        snprintf(found->name, sizeof found->name, "%s",
                 index < MAX_SUMMARY_ROWS - 1 ? ended->name : "(others)");
        so_far->row_count++;
    }
    found->counts[on_gpu]++;
    found->durations_ns[on_gpu] += duration_ns;
}

void report_task_unlocks(placer *self, const task *ended, const decision *made, int lane_index,
                         int64_t start_ns, int64_t duration_ns) {
    if (self->config->stats) add_to_summary(self, ended, made->place != HOST, duration_ns);
    if (!has_audience(self)) return;
    store_unlock(self->store);
    log_and_trace(self, ended, made, lane_index, start_ns, duration_ns);
    store_lock(self->store);
}

void report_batch_unlocks(placer *self, decision first, int on_gpu_count) {
    batch_facts facts = first.batch;
    if (!has_audience(self) || facts.size + facts.dropped < 2) return;
    store_unlock(self->store);
    if (first.together != facts.task_count)
        memset(first.plan_seconds, 0, sizeof first.plan_seconds);
    char totals[96], fused[32] = "";
    int fused_count = facts.size - facts.task_count;
    if (fused_count) snprintf(fused, sizeof fused, ", %d fused", fused_count);
    plan_totals_text(&first, totals, sizeof totals);
    log_line(self->config, LOG_DEBUG,
             "batch %" PRIu64 ": %d for the CPU, %d for GPUs, %d dropped%s%s%s", facts.number,
             facts.size - on_gpu_count, on_gpu_count, facts.dropped, fused,
             *totals ? "; plans: " : "", totals);
    const mark_argument arguments[] = {{"batch", .count = facts.number},
                                       {"on_cpu", .count = (uint64_t)(facts.size - on_gpu_count)},
                                       {"on_gpu", .count = (uint64_t)on_gpu_count},
                                       {"dropped", .count = (uint64_t)facts.dropped},
                                       {"plans", .text = totals},
                                       {"fused", .count = (uint64_t)fused_count}};
    if (self->pool->timeline)
        timeline_mark(self->pool->timeline, "batch", arguments, COUNT_OF(arguments) - !fused_count);
    store_lock(self->store);
}

void report_drop_unlocks(placer *self, const task *dropped, uint64_t batch_number) {
    if (!dropped->call_count) return;
    counter_step(&self->pool->counters, OPS_DROPPED, dropped->call_count);
    if (!has_audience(self)) return;
    store_unlock(self->store);
    log_line(self->config, LOG_DEBUG,
             TASK " was dropped from batch %" PRIu64 ": nobody could read its result",
             TASK_OF(dropped), batch_number);
    const mark_argument arguments[] = {{"operation", .text = dropped->name},
                                       {"batch", .count = batch_number}};
    if (self->pool->timeline)
        timeline_mark(self->pool->timeline, "dropped", arguments, COUNT_OF(arguments));
    store_lock(self->store);
}

/* Messages that differ only in their figures have one cause. */
static uint64_t cause_of(const char *message) {
    uint64_t cause = TEXT_HASH_START;
    for (; *message && !(*message == ':' && strstr(message, "requested")); message++)
        if (!strchr("0123456789.", *message)) cause = text_hash(cause, (char[]){*message, '\0'});
    return cause;
}

void report_fallback_unlocks(placer *self, const task *retried, int place) {
    summary *so_far = &self->summary;
    counter_add(&self->pool->counters, FALLBACKS, (uint64_t)task_weight(retried));
    uint64_t cause = cause_of(berth_last_error());
    for (int i = 0; i < so_far->cause_count; i++)
        if (so_far->causes[i] == cause) return;
    if (so_far->cause_count == MAX_CAUSES) return;
    so_far->causes[so_far->cause_count++] = cause;
    store_unlock(self->store);
    log_line(self->config, LOG_WARN, "%s failed on a GPU and runs again on %s: %s", retried->name,
             place == HOST ? "the CPU" : "a GPU", berth_last_error());
    store_lock(self->store);
}

void report_summary(placer *self) {
    const berth_config *config = self->config;
    store_lock(self->store);
    summary so_far = self->summary;
    self->summary.logged = true;
    store_unlock(self->store);
    if (!config->stats || so_far.logged) return;

    log_line(config, LOG_ALWAYS, "%-16s %10s %10s %10s %10s", "operation", "on CPU", "time",
             config->backend == BACKEND_SIM ? "on sim" : "on GPU", "time");
    for (const struct summary_row *each = so_far.rows; each < so_far.rows + so_far.row_count;
         each++)
        log_line(config, LOG_ALWAYS, "%-16s %10" PRIu64 " %10s %10" PRIu64 " %10s", each->name,
                 each->counts[0], time_text(1e-9 * (double)each->durations_ns[0]).text,
                 each->counts[1], time_text(1e-9 * (double)each->durations_ns[1]).text);
    for (int i = 0; i < COUNTER_COUNT; i++)
        log_line(config, LOG_ALWAYS, "%-22s %15" PRIu64, berth_counter_name(i),
                 (uint64_t)self->pool->counters.values[i]);
}
