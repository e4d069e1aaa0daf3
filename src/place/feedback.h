/* Which tasks are timed, and what the cost model and the reports are told of them. Everything here
 * needs the store's lock. */
#pragma once

#include "place/timer.h"

/* Counts the run of a task that is about to be booked, and decides whether to time it. */
void feedback_plan(placer *self, placement *placed);

/* From a timed task that has ended. */
void feedback_from_cpu_unlocks(placer *self, const task *ended, const placement *placed,
                               int64_t start_ns, int64_t duration_ns);
void feedback_from_gpu_unlocks(placer *self, const task *ended, const placement *placed,
                               timer *timed);

/* From a download that had nothing else to wait for. */
void feedback_from_download(placer *self, int index, uint64_t bytes, double seconds);

/* The CPU has run this share of a task that was spread. */
void feedback_from_band(placer *self, const task *whole, double share, double seconds);
