/* Times contenders in turns, so that a drift in clock speed or load falls on all alike. */
#ifndef BERTH_BENCH_TIMING_H
#define BERTH_BENCH_TIMING_H

#include "harness/tally.h"

#define MAX_CONTENDERS 4

typedef struct timing {
    double median_seconds; /* of one call */
    double spread;         /* between the quartiles, over the median */
    int samples;           /* 0 if it was not measured */
    int batch;
} timing;

/* A sample is `prepare`, untimed, then a batch of calls to `call` and one to `finish`. */
typedef struct contender {
    void (*prepare)(void *state); /* may be NULL */
    void (*call)(void *state);    /* NULL if this contender cannot run here */
    void (*finish)(void *state);  /* may be NULL */
    void *state;
    bool skip_warm_up; /* for one that is warm already, or so slow that it makes no difference */
    bool may_fuse;     /* a call is a whole program, not a repeat of one operation */
    timing time;
} contender;

/* Gives each contender a warm-up and then about `budget_seconds` of samples. Fails the scope if
 * berth did not run every call. */
void time_in_turns(scope *s, contender *contenders, int count, int batch, double budget_seconds);

/* One call with no warm-up, checked in the same way. Unless NULL, `ran` gets where it ran. */
timing time_cold(scope *s, const contender *c, tally *ran);

/* The median and spread of samples, each of `batch` calls. It sorts them. */
timing timing_of(double *seconds, int count, int batch);

/* One sample, in seconds for the whole batch. It is unchecked, so not for a time to report. */
double time_once(const contender *c, int batch);

/* Waits for the process to go idle: OpenBLAS's threads spin for a while after a call. */
void settle(void);

/* Waits, for a bounded time, until berth has stopped compiling kernels in the background. The
 * contenders, of which there may be none, run in turns meanwhile. */
void wait_for_compiler(scope *s, const contender *contenders, int count, int batch);

double now_seconds(void);
timing timing_scaled(timing t, double factor);

#endif
