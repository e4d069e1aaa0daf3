#include "harness/timing.h"

#include <stdlib.h>
#include <time.h>

enum { MIN_SAMPLES = 5, MAX_SAMPLES = 101 };

/* A contender stops short of MIN_SAMPLES once it has used this many budgets. */
#define OVERRUN_FACTOR 4
#define QUICK_BUDGET_SECONDS 1e-3

/* Some kernels count CPU time in ticks of 10 ms. OpenBLAS spins for up to 2^28 cycles. */
#define SETTLE_STEP_NS 10000000
#define SETTLE_MAX_STEPS 25

/* A compilation takes up to about a second, most of it to open NVRTC the first time. */
#define COMPILER_QUIET_SECONDS 1.2
#define COMPILER_LIMIT_SECONDS 20

typedef struct samples {
    double seconds[MAX_SAMPLES];
    double total_seconds;
    int count;
} samples;

static double read_clock(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

double now_seconds(void) { return read_clock(CLOCK_MONOTONIC); }

void settle(void) {
    const double idle_seconds = 1e-9 * SETTLE_STEP_NS / 4;
    for (int step = 0; step < SETTLE_MAX_STEPS; step++) {
        double before = read_clock(CLOCK_PROCESS_CPUTIME_ID);
        nanosleep(&(struct timespec){.tv_nsec = SETTLE_STEP_NS}, NULL);
        if (read_clock(CLOCK_PROCESS_CPUTIME_ID) - before < idle_seconds) return;
    }
}

double time_once(const contender *c, int batch) {
    if (c->prepare) c->prepare(c->state);
    double start = now_seconds();
    for (int i = 0; i < batch; i++) c->call(c->state);
    if (c->finish) c->finish(c->state);
    return now_seconds() - start;
}

void wait_for_compiler(scope *s, const contender *contenders, int count, int batch) {
    if (s->run->options.quick) return;
    double start = now_seconds(), quiet_since = start;
    uint64_t compiled = tally_read(s).compiled;
    while (scope_ok(s) && now_seconds() < quiet_since + COMPILER_QUIET_SECONDS &&
           now_seconds() < start + COMPILER_LIMIT_SECONDS) {
        for (int i = 0; i < count; i++) time_once(&contenders[i], batch);
        if (count == 0) settle();
        uint64_t latest = tally_read(s).compiled;
        if (latest != compiled) quiet_since = now_seconds();
        compiled = latest;
    }
}

static bool wants_more(const samples *taken, double budget_seconds) {
    if (taken->count == MAX_SAMPLES) return false;
    double factor = taken->count < MIN_SAMPLES ? OVERRUN_FACTOR : 1;
    return taken->total_seconds < factor * budget_seconds;
}

static int ascending(const void *left, const void *right) {
    double difference = *(const double *)left - *(const double *)right;
    return (difference > 0) - (difference < 0);
}

timing timing_of(double *seconds, int count, int batch) {
    if (count == 0) return (timing){0};
    qsort(seconds, (size_t)count, sizeof(double), ascending);
    double median = (seconds[(count - 1) / 2] + seconds[count / 2]) / 2;
    return (timing){.median_seconds = median / batch,
                    .spread = (seconds[count - 1 - count / 4] - seconds[count / 4]) / median,
                    .samples = count,
                    .batch = batch};
}

void time_in_turns(scope *s, contender *contenders, int count, int batch, double budget_seconds) {
    samples taken[MAX_CONTENDERS] = {0};
    if (s->run->options.quick) budget_seconds = QUICK_BUDGET_SECONDS;
    tally before = tally_read(s);
    for (int i = 0; i < count && scope_ok(s); i++) {
        if (contenders[i].call && !contenders[i].skip_warm_up) time_once(&contenders[i], batch);
    }
    for (bool any = true; any;) {
        any = false;
        for (int i = 0; i < count && scope_ok(s); i++) {
            if (!contenders[i].call || !wants_more(&taken[i], budget_seconds)) continue;
            double seconds = time_once(&contenders[i], batch);
            taken[i].seconds[taken[i].count++] = seconds;
            taken[i].total_seconds += seconds;
            any = true;
        }
    }
    bool may_fuse = true;
    for (int i = 0; i < count; i++) {
        contenders[i].time = timing_of(taken[i].seconds, taken[i].count, batch);
        if (contenders[i].call && !contenders[i].may_fuse) may_fuse = false;
    }
    tally_check(s, before, may_fuse);
}

timing time_cold(scope *s, const contender *c, tally *ran) {
    tally before = tally_read(s);
    double seconds = scope_ok(s) ? time_once(c, 1) : 0;
    tally added = tally_check(s, before, c->may_fuse);
    if (ran) *ran = added;
    return timing_of(&seconds, scope_ok(s) ? 1 : 0, 1);
}

timing timing_scaled(timing t, double factor) {
    t.median_seconds *= factor;
    return t;
}
