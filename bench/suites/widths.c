#include "suites/widths.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "baselines/baseline.h"
#include "harness/report.h"

enum { MATRIX_BYTES = 1 << 30, QUICK_MATRIX_BYTES = 1 << 16, BATCH = 10, WARM_UP_CALLS = 30 };
#define CELL_BUDGET_SECONDS 0.02
#define WORST_TARGET 0.7
#define MEAN_TARGET 0.9

/* A width is drawn from each range. Most data sets have rows of 11 to 257 elements, and odd widths
 * are the hardest, since their rows are not aligned. */
static const struct {
    int least, most, step;
} width_ranges[] = {{3, 3, 1},     {4, 10, 1},    {11, 17, 2},    {19, 27, 2},
                    {29, 43, 2},   {45, 67, 2},   {69, 105, 2},   {107, 165, 2},
                    {167, 257, 2}, {258, 512, 1}, {513, 1024, 1}, {8192, 8192, 1}};

typedef struct sweep {
    scope *scope;
    const single_list *singles;
    numbers for_x, for_vector;
    timing byte_time;
    double shares[MAX_SINGLES][MAX_SHAPES]; /* of the type and layout in hand */
    double share_sum;
    int cells;
    char error[256]; /* of the first cell that failed */
} sweep;

static shape_list shapes_for(const options *asked, berth_dtype dtype) {
    if (asked->widths.count == 0 && asked->shapes.count > 0) return asked->shapes;
    shape_list shapes = asked->widths;
    for (int i = 0; asked->widths.count == 0 && i < COUNT_OF(width_ranges); i++) {
        int choices = (width_ranges[i].most - width_ranges[i].least) / width_ranges[i].step + 1;
        uint64_t bits = random_bits(((uint64_t)asked->seed << 32) + (uint64_t)i);
        shapes.items[shapes.count++].cols =
            width_ranges[i].least + width_ranges[i].step * (int)(bits % (uint64_t)choices);
    }
    int64_t bytes = asked->quick ? QUICK_MATRIX_BYTES : MATRIX_BYTES;
    for (int i = 0; i < shapes.count; i++) {
        int64_t rows = bytes / (int64_t)element_bytes(dtype) / shapes.items[i].cols;
        shapes.items[i].rows = rows < 2 ? 2 : rows;
    }
    return shapes;
}

/* float32 has the most elements. Vectors are kept from 0, since they divide. */
static void make_numbers(sweep *all) {
    shape_list shapes = shapes_for(&all->scope->run->options, BERTH_F32);
    int64_t elements = 0, longest = 0;
    for (int i = 0; i < shapes.count; i++) {
        shape size = shapes.items[i];
        if (size.rows * size.cols > elements) elements = size.rows * size.cols;
        if (size.rows > longest) longest = size.rows;
        if (size.cols > longest) longest = size.cols;
    }
    all->for_x = numbers_random(all->scope, elements, 0, 1);
    all->for_vector = numbers_random(all->scope, longest, 1, 0.5);
}

static label kind_label(berth_dtype dtype, berth_layout layout) {
    return make_label("%s %s", dtype == BERTH_F32 ? "f32" : "f64",
                      layout == BERTH_ROW_MAJOR ? "row-major" : "col-major");
}

/* Returns the share of the copy rate, or NaN. */
static double time_cell(sweep *all, single_call *call) {
    scope *s = call->scope;
    job what = single_job(call);
    label name = job_label(&what, kind_label(what.dtype, job_layout(&what)).text);
    report_progress(name);
    contender berth = single_contender(call);
    time_in_turns(s, &berth, 1, BATCH, CELL_BUDGET_SECONDS);
    single_check(call);
    timing copy = timing_scaled(all->byte_time, single_bytes(call));
    report_row(s, (row){.name = name,
                        .job = what,
                        .on_gpu = true,
                        .berth = berth.time,
                        .baseline = copy,
                        .baseline_name = {"copy"},
                        .target = WORST_TARGET});
    if (!scope_ok(s) && !all->error[0]) snprintf(all->error, sizeof all->error, "%s", s->error);
    double share =
        scope_ok(s) && copy.samples > 0 ? copy.median_seconds / berth.time.median_seconds : NAN;
    all->share_sum += share;
    all->cells++;
    return share;
}

/* Runs a cell for long enough that berth compiles its kernel, if it ever would. */
static double warm_cell(sweep *all, single_call *call) {
    (void)all;
    contender berth = single_contender(call);
    if (scope_ok(call->scope)) time_once(&berth, WARM_UP_CALLS);
    return NAN;
}

typedef double cell_fn(sweep *all, single_call *call);

static void visit_shapes(sweep *all, berth_dtype dtype, berth_layout layout, cell_fn *visit) {
    shape_list shapes = shapes_for(&all->scope->run->options, dtype);
    for (int i = 0; i < shapes.count; i++) {
        scope of_x = scope_within(all->scope);
        operand x = numbers_upload(&of_x, all->for_x, dtype, layout, shapes.items[i]);
        for (int j = 0; j < all->singles->count; j++) {
            scope s = scope_within(&of_x);
            single_call call =
                single_prepare(&s, &all->singles->items[j], dtype, x, all->for_vector);
            all->shares[j][i] = visit(all, &call);
            scope_close(&s);
        }
        scope_close(&of_x);
    }
}

static void print_widths(const shape_list *shapes) {
    report_progress((label){""});
    printf("%-23s", "share of the copy rate");
    for (int i = 0; i < shapes->count; i++) printf(" %4" PRId64, shapes->items[i].cols);
    putchar('\n');
}

static void print_shares(const sweep *all, label kind, int count) {
    report_progress((label){""});
    for (int j = 0; j < all->singles->count; j++) {
        printf("%-9s %s", all->singles->items[j].named.name, kind.text);
        for (int i = 0; i < count; i++) printf(" %4.2f", all->shares[j][i]);
        putchar('\n');
    }
}

static void visit_cells(sweep *all, cell_fn *visit, bool prints) {
    const berth_dtype dtypes[] = {BERTH_F64, BERTH_F32};
    const berth_layout layouts[] = {BERTH_ROW_MAJOR, BERTH_COL_MAJOR};
    shape_list shapes = shapes_for(&all->scope->run->options, BERTH_F64);
    if (prints) print_widths(&shapes);
    for (int i = 0; i < COUNT_OF(dtypes); i++) {
        for (int j = 0; j < COUNT_OF(layouts); j++) {
            visit_shapes(all, dtypes[i], layouts[j], visit);
            if (prints) print_shares(all, kind_label(dtypes[i], layouts[j]), shapes.count);
        }
    }
}

void time_widths(bench *run, const single_list *singles) {
    scope s = scope_open(run);
    sweep all = {.scope = &s, .singles = singles};
    make_numbers(&all);
    if (run->cuda && !run->options.quick) {
        visit_cells(&all, warm_cell, false);
        wait_for_compiler(&s, NULL, 0, 0);
    }
    shape first = shapes_for(&run->options, BERTH_F64).items[0];
    all.byte_time = time_device_byte(run, first.rows * first.cols);

    uint64_t compiled = tally_read(&s).compiled;
    report_begin_group(run);
    visit_cells(&all, time_cell, run->cuda && !run->options.verbose);
    report_end_group(run);
    compiled = tally_read(&s).compiled - compiled;

    if (all.error[0]) scope_fail(&s, "%s", all.error);
    row mean = {.name = make_label("mean of %d cells", all.cells),
                .on_gpu = true,
                .baseline_name = {"copy"},
                .figure = all.share_sum / all.cells,
                .target = MEAN_TARGET};
    if (compiled > 0) mean.note = make_label("%" PRIu64 " kernels compiled meanwhile", compiled);
    report_row(&s, mean);
    scope_close(&s);
}
