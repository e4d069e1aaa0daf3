/* What is told of tasks: the debug log, the trace, the summary, and fallbacks. */
#ifndef BERTH_SCHED_REPORT_H
#define BERTH_SCHED_REPORT_H

#include "sched/task.h"

enum { MAX_TALLIES = 32, MAX_CAUSES = 32 };

/* Guarded by the store's lock. */
typedef struct ledger {
    struct tally {
        char name[FAMILY_CAPACITY];
        uint64_t counts[2]; /* on the CPU, then on GPUs */
        int64_t durations_ns[2];
    } tallies[MAX_TALLIES];
    int tally_count;
    uint64_t causes[MAX_CAUSES]; /* of the fallbacks that have been logged */
    int cause_count;
    bool summarised;
} ledger;

/* Whether every task has to be timed. */
bool report_wants_times(const scheduler *self);

/* Logs and traces a task that has ended. Needs the lock not to be held. */
void report_task(const scheduler *self, const task *ended, int lane, int64_t start_ns,
                 int64_t duration_ns);

/* Adds it to the summary. Needs the lock. */
void report_count(scheduler *self, const task *ended, int64_t duration_ns);

/* Counts a fallback, whose cause is the thread's message. Needs the lock, and may let go of it. */
void report_fallback(scheduler *self, const task *retried);

/* Logs the summary, once, if STATS is set. Takes the lock. */
void report_summary(scheduler *self);

#endif
