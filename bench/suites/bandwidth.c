/* Work that memory bounds: reductions, element-wise operations and matrix-vector products.
 * Matrices are float64 and row-major here; widths.c has the other types, layouts and widths. */
#include "baselines/baseline.h"
#include "suites/suites.h"
#include "suites/widths.h"

static const shape_list gibibyte_shapes = {3, {{16384, 8192}, {1 << 24, 8}, {8, 1 << 24}}};
static const shape_list thin_shapes = {3, {{500000, 500}, {1000000, 32}, {1 << 24, 8}}};

enum { GPU_BATCH = 10 };

/* There are 63 reductions, so each gets only the time for its five samples. */
#define CELL_BUDGET_SECONDS 0.025

static job row_major_job(const operation *op, shape size) {
    job what = job_on(op, size);
    what.row_major = true;
    what.reduction = BERTH_SUM;
    what.axis = BERTH_ALL;
    return what;
}

static label rate_label(const work *w, timing t) {
    if (t.samples == 0) return (label){""};
    return make_label("%.0f GB/s", 1e-9 * work_bytes(w) / t.median_seconds);
}

static void submit_alone(void *state) {
    work *w = state;
    w->job.operation->submit(w);
    close_batch(w->scope, w->runtime);
}

static void against_copy_rate(work *w, timing byte_time, double target) {
    bool on_gpu = w->flags == BERTH_FORCE_GPU;
    label name = job_label(&w->job, on_gpu ? "" : "CPU");
    report_progress(name);
    contender berth = work_resident(w);
    if (on_gpu) berth.call = submit_alone;
    time_in_turns(w->scope, &berth, 1, on_gpu ? GPU_BATCH : 1, CELL_BUDGET_SECONDS);
    work_check(w);
    report_row(w->scope, (row){.name = name,
                               .note = on_gpu ? (label){""} : rate_label(w, berth.time),
                               .job = w->job,
                               .on_gpu = on_gpu,
                               .berth = berth.time,
                               .baseline = timing_scaled(byte_time, work_bytes(w)),
                               .baseline_name = make_label(on_gpu ? "copy" : "see peers.py"),
                               .target = target});
}

static void vary(const work *original, job what, timing byte_time, double target) {
    scope s = scope_within(original->scope);
    work w = work_vary(&s, original, what);
    against_copy_rate(&w, byte_time, target);
    scope_close(&s);
}

void time_reductions(bench *run, berth_flags flags) {
    const shape_list *shapes = given_or(&run->options.shapes, &gibibyte_shapes);
    for (int i = 0; i < shapes->count; i++) {
        job what = row_major_job(&reduce_operation, shapes->items[i]);
        timing byte_time = {0};
        if (flags == BERTH_FORCE_GPU) byte_time = time_device_byte(run, what.m * what.n);
        scope s = scope_open(run);
        work terms = work_create(&s, run->runtime, flags, what);
        for (what.axis = BERTH_ALL; what.axis <= BERTH_EACH_COL; what.axis++) {
            report_begin_group(run);
            for (what.reduction = BERTH_SUM; what.reduction <= BERTH_PROD; what.reduction++) {
                vary(&terms, what, byte_time, 0.8);
            }
            report_end_group(run);
        }
        scope_close(&s);
    }
}

void suite_reduce(bench *run) {
    if (run->options.widths.count == 0) time_reductions(run, BERTH_FORCE_GPU);
    time_widths(run, &single_reductions);
}

static void time_elementwise(bench *run) {
    const operation *const operations[] = {&add_operation, &scale_operation, &add_scaled_operation,
                                           &transpose_operation};
    const shape_list *shapes = given_or(&run->options.shapes, &gibibyte_shapes);
    for (int i = 0; i < shapes->count; i++) {
        shape size = shapes->items[i];
        timing byte_time = time_device_byte(run, size.rows * size.cols);
        report_begin_group(run);
        for (int j = 0; j < COUNT_OF(operations); j++) {
            scope s = scope_open(run);
            job what = row_major_job(operations[j], size);
            work w = work_create(&s, run->runtime, BERTH_FORCE_GPU, what);
            against_copy_rate(&w, byte_time, 0);
            scope_close(&s);
        }
        report_end_group(run);
    }
}

void suite_elementwise(bench *run) {
    if (run->options.widths.count == 0) time_elementwise(run);
    time_widths(run, &single_maps);
}

static void matrix_times_vector(bench *run, job what, const char *form) {
    scope s = scope_open(run);
    work w = work_create(&s, run->runtime, BERTH_FORCE_GPU, what);
    row outcome = {.name = job_label(&what, form), .baseline_name = {"gemv"}};
    outcome = compare_with(&w, work_resident(&w), cublas_product(&w), GPU_BATCH, outcome);
    outcome.note = rate_label(&w, outcome.berth);
    report_row(&s, outcome);
    scope_close(&s);
}

static void time_against_gemv(bench *run) {
    const shape_list *shapes = given_or(&run->options.shapes, &thin_shapes);
    for (int i = 0; i < shapes->count; i++) {
        shape x = shapes->items[i];
        job forward = {&matmul_operation, .m = x.rows, .n = 1, .k = x.cols, .row_major = true};
        job backward = {&matmul_operation, .m = x.cols, .n = 1, .k = x.rows};
        matrix_times_vector(run, forward, "Xv");
        matrix_times_vector(run, backward, "X'v");
    }
}

void suite_gemv(bench *run) {
    if (run->options.widths.count == 0) time_against_gemv(run);
    time_widths(run, &single_products);
}
