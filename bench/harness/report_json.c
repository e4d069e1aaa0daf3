/* Results as JSON. docs/benchmarks.md describes the members. */
#include <stdio.h>

#include "cli/json.h"
#include "harness/results.h"

enum { FORMAT_VERSION = 1 };

static void write_hardware(json_writer *json, const hardware *machine) {
    json_begin_object(json, "hardware");
    json_string(json, "cpu", machine->cpu);
    json_int(json, "threads", machine->pool.threads);
    json_string(json, "backend", machine->pool.backend);
    json_string(json, "gpu", machine->contexts > 0 ? machine->gpu.name : NULL);
    json_bool(json, "simulated", machine->simulated);
    json_int(json, "contexts", machine->contexts);
    json_int(json, "gpu_ordinal", machine->gpu.ordinal);
    json_uint(json, "gpu_bytes", machine->gpu.total_bytes);
    json_int(json, "driver_version", machine->pool.driver_version);
    json_int(json, "runtime_version", machine->pool.runtime_version);
    json_end_object(json);
}

static void write_job(json_writer *json, const job *what) {
    if (!what->operation) return;
    json_begin_object(json, "job");
    json_string(json, "operation", job_operation_name(what));
    json_string(json, "axis", job_axis_name(what));
    json_int(json, "m", what->m);
    json_int(json, "n", what->n);
    json_int(json, "k", what->k);
    json_bool(json, "row_major", what->row_major);
    if (what->dtype) json_string(json, "dtype", what->dtype == BERTH_F32 ? "float32" : "float64");
    json_end_object(json);
}

static void write_point(json_writer *json, const sweep_point *point) {
    if (point->limit_bytes == 0) return;
    json_begin_object(json, "sweep");
    json_string(json, "policy", placement_name(point->policy));
    json_int(json, "matrix_bytes", point->matrix_bytes);
    json_int(json, "limit_bytes", point->limit_bytes);
    json_end_object(json);
}

static void write_timing(json_writer *json, const char *key, timing t) {
    if (t.samples == 0) return;
    json_begin_object(json, key);
    json_double(json, "seconds", t.median_seconds);
    json_double(json, "spread", t.spread);
    json_int(json, "samples", t.samples);
    json_int(json, "batch", t.batch);
    json_end_object(json);
}

static void write_row(json_writer *json, const result *r) {
    static const char *const measures[] = {"speedup", "time_ratio", "extra_seconds",
                                           "seconds", "ratio",      "bytes"};
    const row *written = &r->row;
    json_string(json, "name", written->name.text);
    write_job(json, &written->job);
    write_point(json, &written->point);
    json_bool(json, "on_gpu", written->on_gpu);
    json_string(json, "verdict", verdict_name(r->verdict));
    if (r->verdict == FAILED) json_string(json, "error", r->error);
    if (r->verdict == FAILED || r->verdict == SIMULATED) return;
    write_timing(json, "berth", written->berth);
    json_string(json, "baseline_name", written->baseline_name.text);
    write_timing(json, "baseline", written->baseline);
    json_string(json, "measure", measures[written->measure]);
    json_double(json, "figure", written->figure);
    if (r->verdict != UNJUDGED) json_double(json, "target", written->target);
    json_string(json, "note", written->note.text);
}

static void write_first_call(json_writer *json, const first_call *first) {
    if (first->times[BY_COST].samples == 0) return;
    json_begin_object(json, "first_call");
    for (placement p = ON_CPU; p < PLACEMENT_COUNT; p++) {
        write_timing(json, placement_name(p), first->times[p]);
    }
    json_bool(json, "cost_used_gpu", first->used_gpu);
    json_double(json, "cost_regret", regret_among(first->times, BY_COST, COLD_ALLOWANCE_SECONDS));
    json_end_object(json);
}

static void write_cell(json_writer *json, const result *r) {
    const cell *c = &r->cell;
    write_job(json, &c->job);
    json_bool(json, "resident", c->resident);
    if (r->verdict == SIMULATED) return;
    for (placement p = ON_CPU; p < PLACEMENT_COUNT; p++) {
        write_timing(json, placement_name(p), c->times[p]);
    }
    for (placement p = BY_BUDGET; p < PLACEMENT_COUNT; p++) {
        json_bool(json, make_label("%s_used_gpu", placement_name(p)).text, c->used_gpu[p]);
        json_double(json, make_label("%s_regret", placement_name(p)).text,
                    regret_among(c->times, p, REGRET_ALLOWANCE_SECONDS));
    }
    write_first_call(json, &c->first);
}

static void write_list(json_writer *json, const result *first, bool cells) {
    json_begin_array(json, cells ? "cells" : "rows");
    for (const result *r = first; r; r = r->next) {
        if (r->is_cell != cells) continue;
        json_begin_object(json, NULL);
        json_string(json, "suite", r->suite);
        (cells ? write_cell : write_row)(json, r);
        json_end_object(json);
    }
    json_end_array(json);
}

bool json_write_results(const bench *run, const result *first) {
    FILE *file = fopen(run->options.json_path, "w");
    if (!file) return false;
    json_writer json = json_start(file);
    json_begin_object(&json, NULL);
    json_int(&json, "format", FORMAT_VERSION);
    json_string(&json, "berth", berth_version());
    json_bool(&json, "standard_sizes", run->options.squares.count + run->options.shapes.count == 0);
    json_bool(&json, "quick", run->options.quick);
    json_uint(&json, "seed", run->options.seed);
    write_hardware(&json, &run->hardware);
    write_list(&json, first, false);
    write_list(&json, first, true);
    json_end_object(&json);
    bool written = !ferror(file);
    return fclose(file) == 0 && written;
}
