#include "sched/report.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/log.h"
#include "base/text.h"
#include "sched/scheduler.h"

bool report_wants_times(const scheduler *self) {
    return self->config->stats || self->pool->timeline || self->config->log >= LOG_DEBUG;
}

void report_task(const scheduler *self, const task *ended, int lane_index, int64_t start_ns,
                 int64_t duration_ns) {
    if (!self->pool->timeline && self->config->log < LOG_DEBUG) return;
    const decision *made = &ended->decision;
    char reason[256], place[32] = "the CPU";
    decision_text(made, reason, sizeof reason);
    if (made->place != HOST) snprintf(place, sizeof place, "context %d", made->place);
    double predicted = made->compute_seconds + (made->place == HOST ? 0 : made->transfer_seconds);
    log_line(self->config, LOG_DEBUG,
             "%s %" PRId64 "x%" PRId64 "x%" PRId64 " ran on %s in %s (predicted %s): %s",
             ended->name, ended->extent[0], ended->extent[1], ended->extent[2], place,
             time_text(1e-9 * (double)duration_ns).text, time_text(predicted).text, reason);
    if (self->pool->timeline)
        timeline_add(self->pool->timeline,
                     &(span){.name = ended->name,
                             .context = made->place == HOST ? TIMELINE_CPU : made->place,
                             .row = lane_index,
                             .start_ns = start_ns,
                             .duration_ns = duration_ns,
                             .bytes = made->estimate_bytes,
                             .reason = reason,
                             .predicted_ns = (int64_t)(1e9 * predicted)});
}

void report_count(scheduler *self, const task *ended, int64_t duration_ns) {
    if (!self->config->stats) return;
    ledger *so_far = &self->ledger;
    int index = 0;
    while (index < so_far->tally_count && strcmp(so_far->tallies[index].name, ended->name) != 0)
        index++;
    struct tally *found = &so_far->tallies[index < MAX_TALLIES ? index : MAX_TALLIES - 1];
    if (index == so_far->tally_count && index < MAX_TALLIES) {
        snprintf(found->name, sizeof found->name, "%s",
                 index < MAX_TALLIES - 1 ? ended->name : "(others)");
        so_far->tally_count++;
    }
    bool on_gpu = ended->decision.place != HOST;
    found->counts[on_gpu]++;
    found->durations_ns[on_gpu] += duration_ns;
}

/* Messages that differ only in their figures have one cause. */
static uint64_t cause_of(const char *message) {
    uint64_t cause = TEXT_HASH_START;
    for (; *message && !(*message == ':' && strstr(message, "requested")); message++)
        if (!strchr("0123456789.", *message)) cause = text_hash(cause, (char[]){*message, '\0'});
    return cause;
}

void report_fallback(scheduler *self, const task *retried) {
    ledger *so_far = &self->ledger;
    counter_add(&self->pool->counters, FALLBACKS, 1);
    uint64_t cause = cause_of(berth_last_error());
    for (int i = 0; i < so_far->cause_count; i++)
        if (so_far->causes[i] == cause) return;
    if (so_far->cause_count == MAX_CAUSES) return;
    so_far->causes[so_far->cause_count++] = cause;
    scheduler_unlock(self);
    log_line(self->config, LOG_WARN, "%s failed on a GPU and runs again on %s: %s", retried->name,
             retried->decision.place == HOST ? "the CPU" : "a GPU", berth_last_error());
    scheduler_lock(self);
}

void report_summary(scheduler *self) {
    const berth_config *config = self->config;
    scheduler_lock(self);
    ledger so_far = self->ledger;
    self->ledger.summarised = true;
    scheduler_unlock(self);
    if (!config->stats || so_far.summarised) return;

    log_line(config, LOG_ALWAYS, "%-16s %10s %10s %10s %10s", "operation", "on CPU", "time",
             config->backend == BACKEND_SIM ? "on sim" : "on GPU", "time");
    for (const struct tally *each = so_far.tallies; each < so_far.tallies + so_far.tally_count;
         each++)
        log_line(config, LOG_ALWAYS, "%-16s %10" PRIu64 " %10s %10" PRIu64 " %10s", each->name,
                 each->counts[0], time_text(1e-9 * (double)each->durations_ns[0]).text,
                 each->counts[1], time_text(1e-9 * (double)each->durations_ns[1]).text);
    for (int i = 0; i < COUNTER_COUNT; i++)
        log_line(config, LOG_ALWAYS, "%-22s %15" PRIu64, berth_counter_name(i),
                 (uint64_t)self->pool->counters.values[i]);
}
