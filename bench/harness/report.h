/* The results: a table on standard output, and a JSON file that is rewritten as they come. */
#ifndef BERTH_BENCH_REPORT_H
#define BERTH_BENCH_REPORT_H

#include "harness/work.h"

/* What a row's figure is. A speed-up's target is a floor; every other is a ceiling. */
typedef enum measure {
    MEASURE_SPEEDUP,       /* the baseline's time over berth's; with no times, `figure` */
    MEASURE_TIME_RATIO,    /* berth's time over the baseline's */
    MEASURE_EXTRA_SECONDS, /* berth's time less the baseline's */
    MEASURE_SECONDS,       /* berth's time */
    MEASURE_RATIO,         /* given as `figure` */
    MEASURE_BYTES          /* given as `figure` */
} measure;

typedef enum placement { ON_CPU, ON_GPU, BY_BUDGET, BY_COST, PLACEMENT_COUNT } placement;

const char *placement_name(placement p);

/* Where a row lies in a sweep of a matrix's size across a memory limit. */
typedef struct sweep_point {
    placement policy;
    int64_t matrix_bytes, limit_bytes; /* 0 if the row is in no sweep */
} sweep_point;

typedef struct row {
    label name, note;
    job job; /* lets another program repeat the work; may be empty */
    sweep_point point;
    bool on_gpu;
    timing berth, baseline;
    label baseline_name;
    measure measure;
    double figure;
    double target; /* 0 for none, except in bytes */
} row;

/* A job's first call in a fresh process, under each placement but `budget`. */
typedef struct first_call {
    timing times[PLACEMENT_COUNT];
    bool used_gpu; /* under `cost` */
} first_call;

/* One job under each placement. */
typedef struct cell {
    job job;
    bool resident;
    timing times[PLACEMENT_COUNT];
    bool used_gpu[PLACEMENT_COUNT];
    first_call first;
} cell;

bool report_start(bench *run);
void report_suite(bench *run, const char *name);
void report_remark(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Shows the step that is starting, if standard error is a terminal. */
void report_progress(label step);

/* A row whose scope has failed shows the cause in place of its figures. */
void report_row(const scope *s, row outcome);

/* The rows between these two are all in the JSON, but the table shows only the worst. */
void report_begin_group(bench *run);
void report_end_group(bench *run);

void report_cell(const scope *s, const cell *outcome);

/* Returns false if a row failed or the JSON could not be written. */
bool report_finish(bench *run);

/* ON_CPU or ON_GPU, given a time for each placement. */
placement better_forced_place(const timing *times);

/* A policy's time, less an allowance, over the better forced time; at least 1. */
double regret(timing policy, timing better, double allowance_seconds);
double regret_among(const timing *times, placement policy, double allowance_seconds);

#define REGRET_ALLOWANCE_SECONDS 1e-6
#define COLD_ALLOWANCE_SECONDS 2e-3 /* for a first call, or a program's first steps */

label format_seconds(double seconds);

#endif
