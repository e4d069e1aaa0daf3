/* How much `cost` loses against the better forced place in whole programs. */
#include <math.h>

#include "suites/cell.h"
#include "suites/programs.h"
#include "suites/regret.h"
#include "suites/suites.h"
#include "suites/windows.h"

#define PROGRAM_BUDGET_SECONDS 0.15
#define SMALL_COVARIANCE_TARGET 1.2

enum { ROUNDS = 3, DRAWN_SHAPES = 2, MAX_ROWS = ITERATIVE_COUNT * MAX_SHAPES };

/* Rounding differs between the places, by far less than this after forty steps. */
#define FINGERPRINT_TOLERANCE 1e-7

static const regret_summary summaries[STAGE_COUNT] = {
    [FIRST_STEPS] = {"steps 1-10", "steps 1-10, ", COLD_ALLOWANCE_SECONDS, .worst_target = 1.5,
                     .worst_shown = 1},
    [EARLY_STEPS] = {"steps 31-40", "steps 31-40, ", .mean_target = 1.05, .worst_target = 1.2,
                     .worst_shown = 1},
    [SETTLED] = {"settled", "settled, ", .mean_target = 1.05, .worst_target = 1.2,
                 .worst_shown = 1}};

static void run_program(const placements *places, const operation *program,
                        const shape_list *shapes, double first_target) {
    for (int i = 0; i < shapes->count; i++) {
        cell c = {.job = job_on(program, shapes->items[i])};
        c.job.row_major = c.job.is_program = true;
        if (!cell_measure(places, PROGRAM_BUDGET_SECONDS, &c)) continue;
        row outcome = cell_row(places->scope, &c, BY_COST, i == 0 ? first_target : 0);
        outcome.job = c.job;
        outcome.note = make_label("%s; budget %.2fx", outcome.note.text,
                                  regret_among(c.times, BY_BUDGET, REGRET_ALLOWANCE_SECONDS));
        report_row(places->scope, outcome);
    }
}

static void run_warm_programs(bench *run) {
    static const shape_list ridge_shapes = {2, {{2000, 50}, {500000, 500}}};
    static const shape_list covariance_shapes = {2, {{2000, 50}, {200000, 256}}};
    static const shape_list mixed_sizes = {1, {{2048, 2048}}};
    scope s = scope_open(run);
    placements places = placements_create(&s, false, true);
    run_program(&places, &ridge_program, given_or(&run->options.shapes, &ridge_shapes), 0);
    run_program(&places, &covariance_program, given_or(&run->options.shapes, &covariance_shapes),
                SMALL_COVARIANCE_TARGET);
    run_program(&places, &mixed_program, given_or(&run->options.squares, &mixed_sizes), 0);
    scope_close(&s);
}

static int64_t draw_between(int64_t low, int64_t high, uint64_t index) {
    double unit = ldexp((double)random_bits(index), -64);
    return llround((double)low * pow((double)high / (double)low, unit));
}

/* The drawn shapes keep a policy from being tuned to the fixed ones. */
static shape_list iterative_shapes(uint32_t seed) {
    shape_list shapes = {3, {{1000, 20}, {10000, 50}, {50000, 200}}};
    shape low = shapes.items[0], high = shapes.items[shapes.count - 1];
    for (uint64_t i = 0; i < DRAWN_SHAPES; i++) {
        uint64_t index = 2 * (DRAWN_SHAPES * (uint64_t)seed + i);
        shapes.items[shapes.count++] = (shape){draw_between(low.rows, high.rows, index),
                                               draw_between(low.cols, high.cols, index + 1)};
    }
    return shapes;
}

/* One program at one size. */
typedef struct contest {
    job job;
    int rounds;
    trial trials[ROUNDS][PLACEMENT_COUNT];
} contest;

/* The placements take turns, so that a drift in the machine's load falls on all alike. */
static void run_trials(scope *s, int program, contest *c) {
    const trial *first = &c->trials[0][ON_CPU];
    for (int round = 0; round < c->rounds; round++) {
        for (placement p = ON_CPU; p < PLACEMENT_COUNT; p++) {
            if (!runs_alone(s->run, p)) continue;
            report_progress(job_label(&c->job, placement_name(p)));
            trial *next = &c->trials[round][p];
            *next = (trial){.program = program, .size = {c->job.m, c->job.n}, .place = p};
            if (!child_run(s, &trial_child, NULL, next)) return;
            if (fabs(next->fingerprint / first->fingerprint - 1) <= FINGERPRINT_TOLERANCE) continue;
            scope_fail(s, "wrong result: after 40 steps, %s has %.15g where cpu has %.15g",
                       placement_name(p), next->fingerprint, first->fingerprint);
        }
    }
}

static row stage_row(const scope *s, const contest *c, stage when) {
    timing times[PLACEMENT_COUNT] = {0};
    label shown[PLACEMENT_COUNT] = {[ON_GPU] = {"-"}};
    double gpu_share = 0;
    for (placement p = ON_CPU; p < PLACEMENT_COUNT; p++) {
        if (!runs_alone(s->run, p)) continue;
        double seconds[ROUNDS];
        for (int i = 0; i < c->rounds; i++) seconds[i] = c->trials[i][p].seconds[when];
        times[p] = timing_of(seconds, c->rounds, 1);
        shown[p] = format_seconds(times[p].median_seconds);
    }
    for (int i = 0; i < c->rounds; i++) gpu_share += c->trials[i][BY_COST].gpu_share[when];
    row made =
        regret_row(s, job_label(&c->job, ""), times, BY_COST, summaries[when].allowance_seconds, 0);
    made.job = c->job;
    made.note = make_label("cpu %s, gpu %s, cost %s with %.0f%% on GPU", shown[ON_CPU].text,
                           shown[ON_GPU].text, shown[BY_COST].text, 100 * gpu_share / c->rounds);
    return made;
}

typedef struct standings {
    row rows[STAGE_COUNT][MAX_ROWS];
    int count;
} standings;

static void run_contest(bench *run, int program, shape size, standings *all) {
    scope s = scope_open(run);
    contest c = {.job = job_on(&iterative_programs[program]->named, size),
                 .rounds = run->options.quick ? 1 : ROUNDS};
    c.job.row_major = true;
    run_trials(&s, program, &c);
    if (scope_ok(&s)) {
        for (stage when = FIRST_STEPS; when < STAGE_COUNT; when++) {
            row outcome = all->rows[when][all->count] = stage_row(&s, &c, when);
            outcome.name = job_label(&c.job, stage_name(when));
            report_row(&s, outcome);
        }
        all->count++;
    } else {
        report_row(&s, (row){.name = job_label(&c.job, ""), .job = c.job});
    }
    scope_close(&s);
}

static void run_iterative_programs(bench *run) {
    shape_list standard = iterative_shapes(run->options.seed);
    const shape_list *shapes = given_or(&run->options.shapes, &standard);
    standings all = {0};
    for (int program = 0; program < ITERATIVE_COUNT; program++) {
        report_begin_group(run);
        for (int i = 0; i < shapes->count; i++) run_contest(run, program, shapes->items[i], &all);
        report_end_group(run);
    }
    scope s = scope_open(run);
    for (stage when = FIRST_STEPS; when < STAGE_COUNT; when++) {
        report_regrets(&s, all.rows[when], all.count, summaries[when]);
    }
    scope_close(&s);
}

void suite_programs(bench *run) {
    run_warm_programs(run);
    run_iterative_programs(run);
}
