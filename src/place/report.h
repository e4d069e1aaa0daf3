/* What is told of tasks and batches: the debug log, the trace, the summary, and fallbacks. */
#pragma once

#include "place/placer.h"

/* Tells whoever wants to know of a task that has ended. */
void report_task_unlocks(placer *self, const task *ended, const decision *made, int lane,
                         int64_t start_ns, int64_t duration_ns);

/* Of a batch that has just been placed. `first` is the decision for any of its tasks. */
void report_batch_unlocks(placer *self, decision first, int on_gpu_count);

/* Counts a task that will never run. */
void report_drop_unlocks(placer *self, const task *dropped, uint64_t batch_number);

/* Counts a fallback to `place`, whose cause is the thread's message. */
void report_fallback_unlocks(placer *self, const task *retried, int place);

/* Logs the summary, once, if STATS is set. Takes the lock. */
void report_summary(placer *self);
