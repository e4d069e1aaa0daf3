/* How much each policy loses against the better forced place: on a grid, off it, and in programs.
 */
#include <math.h>
#include <stdlib.h>

#include "suites/cell.h"
#include "suites/programs.h"
#include "suites/suites.h"

/* How long each placement of a cell is sampled. A grid has about a hundred cells. */
#define GRID_BUDGET_SECONDS 0.03
#define PROGRAM_BUDGET_SECONDS 0.15

enum { SQUARE_JOBS = 3, THIN_JOBS = 4, MAX_CELLS = 2 * (SQUARE_JOBS + THIN_JOBS) * MAX_SHAPES };
enum { WORST_CELLS_SHOWN = 3 };

typedef struct grid {
    shape_list products; /* square */
    shape_list squares;  /* a sum and an addition */
    shape_list thin;     /* Xv, a variance of each column, a Gram matrix and a solve */
    bool calibrated;
    double mean_target, worst_target;
} grid;

// clang-format off
static const grid standard_grid = {
    {11, {{8, 8}, {16, 16}, {32, 32}, {64, 64}, {128, 128}, {256, 256}, {512, 512}, {1024, 1024},
          {2048, 2048}, {4096, 4096}, {8192, 8192}}},
    {6, {{8, 8}, {32, 32}, {128, 128}, {512, 512}, {2048, 2048}, {8192, 8192}}},
    {3, {{1024, 8}, {16384, 64}, {524288, 32}}},
    .calibrated = true, .mean_target = 1.05, .worst_target = 1.3};

static const grid other_shapes = {
    {5, {{23, 23}, {90, 90}, {190, 190}, {700, 700}, {1500, 1500}}},
    {3, {{50, 50}, {350, 350}, {3000, 3000}}},
    {2, {{3000, 20}, {70000, 100}}},
    .mean_target = 1.15};
// clang-format on

typedef struct survey {
    placements places;
    cell *cells;
    int count;
} survey;

static void survey_job(survey *all, job what) {
    int residencies = all->places.scope->run->hardware.contexts > 0 ? 2 : 1;
    for (int resident = 0; resident < residencies; resident++) {
        cell *next = &all->cells[all->count];
        all->count += cell_measure(&all->places, what, resident, GRID_BUDGET_SECONDS, next);
    }
}

static job reduction_of(shape size, berth_reduction reduction, berth_axis axis) {
    return (job){&reduce_operation, size.rows, size.cols, .reduction = reduction, .axis = axis};
}

static void survey_grid(survey *all, const grid *g, const options *asked) {
    const shape_list *products = given_or(&asked->squares, &g->products);
    const shape_list *squares = given_or(&asked->squares, &g->squares);
    const shape_list *thin = given_or(&asked->shapes, &g->thin);
    for (int i = 0; i < products->count; i++) {
        survey_job(all, square_product(products->items[i].rows));
    }
    for (int i = 0; i < squares->count; i++) {
        survey_job(all, reduction_of(squares->items[i], BERTH_SUM, BERTH_ALL));
        survey_job(all, job_on(&add_operation, squares->items[i]));
    }
    for (int i = 0; i < thin->count; i++) {
        shape size = thin->items[i];
        survey_job(all, (job){&matmul_operation, .m = size.rows, .n = 1, .k = size.cols});
        survey_job(all, reduction_of(size, BERTH_VAR, BERTH_EACH_COL));
        survey_job(all, job_on(&gram_operation, size));
        survey_job(all, job_on(&solve_operation, size));
    }
}

/* With no GPU there is no choice to judge. */
static row regret_row(const scope *s, label name, double regret, double target) {
    bool has_gpu = s->run->hardware.contexts > 0;
    return (row){.name = name,
                 .on_gpu = has_gpu,
                 .measure = MEASURE_RATIO,
                 .figure = regret,
                 .target = has_gpu ? target : 0};
}

static row cell_row(const scope *s, const cell *c, placement policy, double target) {
    const timing *times = c->times;
    bool gpu_wins =
        times[ON_GPU].samples > 0 && times[ON_GPU].median_seconds < times[ON_CPU].median_seconds;
    double regret = cell_regret(c, policy, REGRET_ALLOWANCE_SECONDS);
    row made = regret_row(s, cell_label(c), regret, target);
    made.berth = times[policy];
    made.baseline = times[gpu_wins ? ON_GPU : ON_CPU];
    made.baseline_name = make_label(gpu_wins ? "GPU" : "CPU");
    made.note = make_label("%s on %s", policy == BY_COST ? "cost" : "budget",
                           c->used_gpu[policy] ? "GPU" : "CPU");
    return made;
}

static double mean_regret(const survey *all, placement policy, double allowance_seconds) {
    double logarithms = 0;
    for (int i = 0; i < all->count; i++) {
        logarithms += log(cell_regret(&all->cells[i], policy, allowance_seconds));
    }
    return exp(logarithms / all->count);
}

static int worst_first(const void *left, const void *right, void *policy) {
    double difference = cell_regret(right, *(placement *)policy, REGRET_ALLOWANCE_SECONDS) -
                        cell_regret(left, *(placement *)policy, REGRET_ALLOWANCE_SECONDS);
    return (difference > 0) - (difference < 0);
}

static void summarise(survey *all, placement policy, const grid *targets, int worst_shown) {
    const scope *s = all->places.scope;
    label name = make_label("%s: mean regret of %d cells", policy == BY_COST ? "cost" : "budget",
                            all->count);
    row mean = regret_row(s, name, mean_regret(all, policy, REGRET_ALLOWANCE_SECONDS),
                          targets->mean_target);
    mean.note = make_label("%.3f with no allowance", mean_regret(all, policy, 0));
    report_row(s, mean);
    qsort_r(all->cells, (size_t)all->count, sizeof(cell), worst_first, &policy);
    for (int i = 0; i < worst_shown && i < all->count; i++) {
        row worst = cell_row(s, &all->cells[i], policy, i == 0 ? targets->worst_target : 0);
        worst.name = make_label("%s %s", i == 0 ? "worst:" : " next:", worst.name.text);
        report_row(s, worst);
    }
}

static void run_grid(bench *run, const grid *g) {
    scope s = scope_open(run);
    survey all = {.places = placements_create(&s, g->calibrated)};
    all.cells = scope_host_memory(&s, MAX_CELLS, sizeof(cell));
    if (all.cells) {
        survey_grid(&all, g, &run->options);
        summarise(&all, BY_COST, g, WORST_CELLS_SHOWN);
        summarise(&all, BY_BUDGET, &(grid){0}, 1);
    } else {
        report_row(&s, (row){.name = {"the grid"}});
    }
    scope_close(&s);
}

void suite_grid(bench *run) { run_grid(run, &standard_grid); }
void suite_offgrid(bench *run) { run_grid(run, &other_shapes); }

static void run_program(const placements *places, const operation *program,
                        const shape_list *shapes) {
    for (int i = 0; i < shapes->count; i++) {
        job what = job_on(program, shapes->items[i]);
        what.row_major = what.is_program = true;
        cell measured;
        if (!cell_measure(places, what, false, PROGRAM_BUDGET_SECONDS, &measured)) continue;
        row outcome = cell_row(places->scope, &measured, BY_COST, 0);
        outcome.job = what;
        outcome.note = make_label("%s; budget %.2fx", outcome.note.text,
                                  cell_regret(&measured, BY_BUDGET, REGRET_ALLOWANCE_SECONDS));
        report_row(places->scope, outcome);
    }
}

void suite_programs(bench *run) {
    static const shape_list ridge_shapes = {2, {{2000, 50}, {500000, 500}}};
    static const shape_list covariance_shapes = {2, {{2000, 50}, {200000, 256}}};
    static const shape_list mixed_sizes = {1, {{2048, 2048}}};
    scope s = scope_open(run);
    placements places = placements_create(&s, true);
    run_program(&places, &ridge_program, given_or(&run->options.shapes, &ridge_shapes));
    run_program(&places, &covariance_program, given_or(&run->options.shapes, &covariance_shapes));
    run_program(&places, &mixed_program, given_or(&run->options.squares, &mixed_sizes));
    scope_close(&s);
}
