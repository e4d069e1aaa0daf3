/* Collects results, and judges each against its target. */
#include <errno.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "harness/results.h"

typedef struct report {
    result *first, **end;
    result **group; /* where the open group begins, or NULL */
    const char *suite;
    int verdicts[FAILED + 1];
    bool incomplete;
} report;

const char *verdict_name(verdict v) {
    return (const char *const[]){"", "met", "short", "sim", "failed"}[v];
}

const char *placement_name(placement p) {
    return (const char *const[]){"cpu", "gpu", "budget", "cost"}[p];
}

placement better_forced_place(const timing *times) {
    bool gpu_wins =
        times[ON_GPU].samples > 0 && times[ON_GPU].median_seconds < times[ON_CPU].median_seconds;
    return gpu_wins ? ON_GPU : ON_CPU;
}

double regret(timing policy, timing better, double allowance_seconds) {
    return fmax(1, (policy.median_seconds - allowance_seconds) / better.median_seconds);
}

double regret_among(const timing *times, placement policy, double allowance_seconds) {
    return regret(times[policy], times[better_forced_place(times)], allowance_seconds);
}

void report_progress(label step) {
    if (isatty(STDERR_FILENO)) fprintf(stderr, "\r\033[K%s\r", step.text);
}

static void clear_progress(void) { report_progress((label){""}); }

void report_remark(const char *format, ...) {
    clear_progress();
    va_list arguments;
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
    putchar('\n');
}

static void save(bench *run) {
    if (!run->options.json_path || json_write_results(run, run->report->first)) return;
    fprintf(stderr, "berth-bench: cannot write %s: %s\n", run->options.json_path, strerror(errno));
    run->options.json_path = NULL;
    run->report->incomplete = true;
}

bool report_start(bench *run) {
    static report only = {.end = &only.first};
    run->report = &only;
    setvbuf(stdout, NULL, _IOLBF, 0);
    save(run);
    if (only.incomplete) return false;
    table_print_heading(run);
    return true;
}

void report_suite(bench *run, const char *name) {
    run->report->suite = name;
    report_remark("[%s]", name);
}

static result *append(const scope *s) {
    report *all = s->run->report;
    result *added = calloc(1, sizeof *added);
    if (!added) {
        fputs("berth-bench: no memory to keep a result\n", stderr);
        all->incomplete = true;
        return NULL;
    }
    added->suite = all->suite;
    *all->end = added;
    all->end = &added->next;
    return added;
}

static double figure_of(const row *r) {
    double berth = r->berth.samples > 0 ? r->berth.median_seconds : NAN;
    double baseline = r->baseline.samples > 0 ? r->baseline.median_seconds : NAN;
    switch (r->measure) {
    case MEASURE_SPEEDUP:
        return r->figure != 0 ? r->figure : baseline / berth;
    case MEASURE_TIME_RATIO:
        return berth / baseline;
    case MEASURE_EXTRA_SECONDS:
        return berth - baseline;
    case MEASURE_SECONDS:
        return berth;
    default:
        return r->figure;
    }
}

/* Targets are set for the standard sizes on real hardware. */
static verdict judge(const scope *s, const row *r) {
    const options *asked = &s->run->options;
    if (!scope_ok(s)) return FAILED;
    if (r->on_gpu && s->run->hardware.simulated) return SIMULATED;
    if (asked->squares.count > 0 || asked->shapes.count > 0 || isnan(r->figure)) return UNJUDGED;
    if (r->target == 0 && r->measure != MEASURE_BYTES) return UNJUDGED;
    bool met = r->measure == MEASURE_SPEEDUP ? r->figure >= r->target : r->figure <= r->target;
    return met ? MET : SHORT;
}

void report_row(const scope *s, row outcome) {
    bench *run = s->run;
    result *added = append(s);
    if (!added) return;
    if (!scope_ok(s)) {
        outcome.berth = outcome.baseline = (timing){0};
        outcome.figure = NAN;
    }
    outcome.figure = figure_of(&outcome);
    added->row = outcome;
    added->verdict = judge(s, &outcome);
    snprintf(added->error, sizeof added->error, "%s", s->error);
    run->report->verdicts[added->verdict]++;
    if (run->report->group) return;
    clear_progress();
    table_print_row(added, 1);
    save(run);
}

void report_cell(const scope *s, const cell *outcome) {
    result *added = append(s);
    if (!added) return;
    added->is_cell = true;
    added->cell = *outcome;
    added->verdict = s->run->hardware.simulated ? SIMULATED : UNJUDGED;
    if (!s->run->options.verbose) return;
    clear_progress();
    table_print_cell(added);
}

void report_begin_group(bench *run) {
    if (!run->options.verbose) run->report->group = run->report->end;
}

static bool is_worse(const result *a, const result *b) {
    if (a->verdict == FAILED || b->verdict == FAILED) return b->verdict != FAILED;
    if (isnan(a->row.figure)) return a->row.berth.median_seconds > b->row.berth.median_seconds;
    if (a->row.measure == MEASURE_SPEEDUP) return a->row.figure < b->row.figure;
    return a->row.figure > b->row.figure;
}

void report_end_group(bench *run) {
    if (!run->report->group) return;
    const result *worst = *run->report->group;
    int count = 0;
    for (const result *r = worst; r; r = r->next, count++) {
        if (is_worse(r, worst)) worst = r;
    }
    run->report->group = NULL;
    clear_progress();
    if (worst) table_print_row(worst, count);
    save(run);
}

bool report_finish(bench *run) {
    report *all = run->report;
    save(run);
    report_remark("%d met, %d short, %d failed", all->verdicts[MET], all->verdicts[SHORT],
                  all->verdicts[FAILED]);
    while (all->first) {
        result *next = all->first->next;
        free(all->first);
        all->first = next;
    }
    return all->verdicts[FAILED] == 0 && !all->incomplete;
}
