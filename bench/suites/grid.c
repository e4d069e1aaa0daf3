/* How much each policy loses against the better forced place, on a grid and off it: once it is
 * warm, and in the first call of a fresh process. */
#include "suites/cell.h"
#include "suites/regret.h"
#include "suites/suites.h"

/* How long each placement of a cell is sampled. A grid has about a hundred cells. */
#define GRID_BUDGET_SECONDS 0.03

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
    scope *scope;
    cell *cells;
    int count;
} survey;

static void add_job(survey *all, job what) {
    all->cells[all->count++] = (cell){.job = what};
    if (all->scope->run->hardware.contexts == 0) return;
    all->cells[all->count++] = (cell){.job = what, .resident = true};
}

static job reduction_of(shape size, berth_reduction reduction, berth_axis axis) {
    return (job){&reduce_operation, size.rows, size.cols, .reduction = reduction, .axis = axis};
}

/* A child makes the same list as its parent, since it has the same options and hardware. */
static survey list_cells(scope *s, const grid *g) {
    survey all = {s, scope_host_memory(s, MAX_CELLS, sizeof(cell)), 0};
    if (!all.cells) return all;
    const options *asked = &s->run->options;
    const shape_list *products = given_or(&asked->squares, &g->products);
    const shape_list *squares = given_or(&asked->squares, &g->squares);
    const shape_list *thin = given_or(&asked->shapes, &g->thin);
    for (int i = 0; i < products->count; i++) {
        add_job(&all, square_product(products->items[i].rows));
    }
    for (int i = 0; i < squares->count; i++) {
        add_job(&all, reduction_of(squares->items[i], BERTH_SUM, BERTH_ALL));
        add_job(&all, job_on(&add_operation, squares->items[i]));
    }
    for (int i = 0; i < thin->count; i++) {
        shape size = thin->items[i];
        add_job(&all, (job){&matmul_operation, .m = size.rows, .n = 1, .k = size.cols});
        add_job(&all, reduction_of(size, BERTH_VAR, BERTH_EACH_COL));
        add_job(&all, job_on(&gram_operation, size));
        add_job(&all, job_on(&solve_operation, size));
    }
    return all;
}

typedef struct sheet {
    grid grid;
    placement place;
    char calibration[PATH_MAX];
    timing times[MAX_CELLS];
    bool used_gpu[MAX_CELLS];
} sheet;

static void call_each_once(scope *s, void *contents) {
    sheet *calls = contents;
    survey all = list_cells(s, &calls->grid);
    berth_runtime *runtime =
        lone_runtime(s, calls->place, calls->grid.calibrated ? calls->calibration : NULL);
    if (!s->run->options.quick) settle();
    for (int i = 0; i < all.count && scope_ok(s); i++) {
        const cell *c = &all.cells[i];
        scope own = scope_within(s);
        work w = work_create(&own, runtime, placement_flags(calls->place), c->job);
        contender once = c->resident ? work_resident(&w) : work_from_host(&w);
        tally ran;
        calls->times[i] = time_cold(&own, &once, &ran);
        calls->used_gpu[i] = ran.on_gpu > 0;
        work_check(&w);
        if (!scope_ok(&own)) scope_fail(s, "%s: %s", cell_label(c).text, own.error);
        scope_close(&own);
    }
}

const child_kind first_call_child = {"first-call", sizeof(sheet), call_each_once};

/* `cost` goes last, so a cell that has its time has the forced ones too. */
static void time_first_calls(const survey *all, const grid *g) {
    scope s = scope_within(all->scope);
    for (placement p = ON_CPU; p < PLACEMENT_COUNT; p++) {
        if (!runs_alone(s.run, p)) continue;
        label name = make_label("first calls: %s", placement_name(p));
        report_progress(name);
        sheet calls = {.grid = *g, .place = p};
        calibration_folder(s.run, calls.calibration);
        if (!child_run(&s, &first_call_child, NULL, &calls)) {
            report_row(&s, (row){.name = name});
            break;
        }
        for (int i = 0; i < all->count; i++) {
            all->cells[i].first.times[p] = calls.times[i];
            all->cells[i].first.used_gpu = calls.used_gpu[i];
        }
    }
    scope_close(&s);
}

/* Cells that fail leave the list. */
static void time_warm(survey *all, const placements *places) {
    int kept = 0;
    for (int i = 0; i < all->count; i++) {
        cell c = all->cells[i];
        if (cell_measure(places, GRID_BUDGET_SECONDS, &c)) all->cells[kept++] = c;
    }
    all->count = kept;
}

static void summarise_warm(const survey *all, row *rows, placement policy, const grid *targets,
                           int worst_shown) {
    for (int i = 0; i < all->count; i++) rows[i] = cell_row(all->scope, &all->cells[i], policy, 0);
    report_regrets(all->scope, rows, all->count,
                   (regret_summary){placement_name(policy), "", REGRET_ALLOWANCE_SECONDS,
                                    targets->mean_target, targets->worst_target, worst_shown});
}

static void summarise_first_calls(const survey *all, row *rows) {
    for (int i = 0; i < all->count; i++) {
        const cell *c = &all->cells[i];
        if (c->first.times[BY_COST].samples == 0) return;
        rows[i] = regret_row(all->scope, cell_label(c), c->first.times, BY_COST,
                             COLD_ALLOWANCE_SECONDS, 0);
        rows[i].note = make_label("cost on %s", c->first.used_gpu ? "GPU" : "CPU");
    }
    report_regrets(all->scope, rows, all->count,
                   (regret_summary){"first call", "first call, ", COLD_ALLOWANCE_SECONDS,
                                    .worst_shown = WORST_CELLS_SHOWN});
}

/* The children run before this process has cached any of the GPU's memory. */
static void run_grid(bench *run, const grid *g) {
    scope s = scope_open(run);
    placements places = placements_create(&s, g->calibrated, false);
    survey all = list_cells(&s, g);
    row *rows = scope_host_memory(&s, all.count, sizeof(row));
    if (rows) {
        time_first_calls(&all, g);
        time_warm(&all, &places);
        summarise_warm(&all, rows, BY_COST, g, WORST_CELLS_SHOWN);
        summarise_warm(&all, rows, BY_BUDGET, &(grid){0}, 1);
        summarise_first_calls(&all, rows);
    } else {
        report_row(&s, (row){.name = {"the grid"}});
    }
    scope_close(&s);
}

void suite_grid(bench *run) { run_grid(run, &standard_grid); }
void suite_offgrid(bench *run) { run_grid(run, &other_shapes); }
