/* Results as a table. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "harness/results.h"

#define COLUMNS "%-35s %-13s %-24s %7s %-7s %s"

void table_print_heading(const bench *run) {
    const hardware *machine = &run->hardware;
    printf("berth %s on %s (%d threads), seed %" PRIu32 "\n", berth_version(), machine->cpu,
           machine->pool.threads, run->options.seed);
    if (machine->contexts == 0) {
        printf("No GPU (%s): only the CPU part runs.\n", machine->pool.problem);
    } else if (machine->simulated) {
        puts("Simulated GPUs: rows marked sim check results, and their times are not shown.");
    } else {
        printf("GPU: %s, %.0f GiB, CUDA %d.%d, %d context(s)\n", machine->gpu.name,
               ldexp((double)machine->gpu.total_bytes, -30), machine->pool.runtime_version / 1000,
               machine->pool.runtime_version % 1000 / 10, machine->contexts);
        if (!run->cuda) printf("No CUDA baselines: %s\n", run->cuda_problem);
    }
    printf(COLUMNS "\n", "work", "berth, spread", "baseline", "figure", "target", "verdict");
}

label format_seconds(double seconds) {
    if (fabs(seconds) >= 0.9995) return make_label("%.3gs", seconds);
    if (fabs(seconds) >= 0.9995e-3) return make_label("%.3gms", seconds * 1e3);
    return make_label("%.3gus", seconds * 1e6);
}

static label format_timing(timing t) {
    if (t.samples == 0) return make_label("-");
    label median = format_seconds(t.median_seconds);
    if (t.samples == 1) return make_label("%s once", median.text);
    return make_label("%s %.0f%%", median.text, 100 * t.spread);
}

static label format_figure(measure kind, double figure) {
    if (isnan(figure)) return make_label("-");
    if (kind == MEASURE_SECONDS || kind == MEASURE_EXTRA_SECONDS) return format_seconds(figure);
    if (kind == MEASURE_RATIO && figure > 0 && figure < 0.01) return make_label("%.2gx", figure);
    return make_label(kind == MEASURE_BYTES ? "%.0fB" : "%.2fx", figure);
}

void table_print_row(const result *r, int worst_of) {
    const row *shown = &r->row;
    if (r->verdict == FAILED || r->verdict == SIMULATED) {
        printf("%-35s %s: %s\n", shown->name.text, verdict_name(r->verdict),
               r->verdict == FAILED ? r->error : "checked");
        return;
    }
    label baseline = shown->baseline_name;
    if (shown->baseline.samples > 0) {
        baseline = make_label("%s %s", baseline.text, format_timing(shown->baseline).text);
    }
    label target = {""};
    if (r->verdict != UNJUDGED) {
        target = make_label("%s%s", shown->measure == MEASURE_SPEEDUP ? ">=" : "<=",
                            format_figure(shown->measure, shown->target).text);
    }
    printf(COLUMNS, shown->name.text, format_timing(shown->berth).text, baseline.text,
           format_figure(shown->measure, shown->figure).text, target.text,
           verdict_name(r->verdict));
    if (worst_of > 1) printf(" (worst of %d)", worst_of);
    if (shown->note.text[0]) printf(" (%s)", shown->note.text);
    putchar('\n');
}

void table_print_cell(const result *r) {
    const cell *c = &r->cell;
    printf("%-35s", job_label(&c->job, c->resident ? "resident" : "host").text);
    for (placement p = ON_CPU; p < PLACEMENT_COUNT; p++) {
        label time = r->verdict == SIMULATED ? make_label("sim") : format_timing(c->times[p]);
        printf(" %s %-12s", placement_name(p), time.text);
    }
    printf(" cost chose the %s\n", c->used_gpu[BY_COST] ? "GPU" : "CPU");
    if (r->verdict == SIMULATED || c->first.times[BY_COST].samples == 0) return;
    printf("%-35s", "  first call");
    for (placement p = ON_CPU; p < PLACEMENT_COUNT; p++) {
        printf(" %s %-12s", placement_name(p), format_timing(c->first.times[p]).text);
    }
    printf(" cost chose the %s\n", c->first.used_gpu ? "GPU" : "CPU");
}
