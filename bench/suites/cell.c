#include "suites/cell.h"

#include <math.h>
#include <stdio.h>

#include "suites/regret.h"

/* Three runtimes cache device memory side by side. */
#define MEMORY_FRACTION "0.3"

/* A policy gets this many runs to learn from, or as many as fit in the time. */
enum { LEARNING_RUNS = 8 };
#define LEARNING_SECONDS 0.25

/* Beyond this many multiplications the CPU takes so long that a warm-up would change nothing. */
#define SLOW_MULTIPLICATIONS 2e10
#define SLOW_PROGRAM_ELEMENTS 1e8

/* A resident batch has about this many multiplications or elements, up to MAX_BATCH calls. */
#define BATCH_WORK 4e7
enum { MAX_BATCH = 32 };

static void show_calibration(const char *step, int done, int total, void *user) {
    (void)user;
    report_progress(make_label("calibrating %d/%d: %s", done + 1, total, step));
}

/* The runtime that is timed reads the file that another wrote, as a user's would. */
static void calibrate(scope *s, const char *folder) {
    if (s->run->calibrated) return;
    scope own = scope_within(s);
    berth_runtime *runtime = scope_runtime(&own, (const char *const[]){"CACHE_DIR", folder, NULL});
    if (runtime) expect(&own, berth_runtime_calibrate(runtime, show_calibration, NULL, NULL, 0));
    s->run->calibrated = scope_ok(&own) || scope_fail(s, "calibration: %s", own.error);
    scope_close(&own);
    settle();
}

static berth_runtime *policy_runtime(scope *s, const char *policy, const char *folder,
                                     bool may_fuse) {
    const char *settings[] = {"FUSE",
                              "off",
                              "POLICY",
                              policy,
                              "FORCE",
                              "none",
                              "MEMORY_FRACTION",
                              MEMORY_FRACTION,
                              folder ? "CACHE_DIR" : NULL,
                              folder,
                              NULL};
    return scope_runtime(s, may_fuse ? settings + 2 : settings);
}

berth_runtime *lone_runtime(scope *s, placement place, const char *folder) {
    if (place == ON_CPU) return scope_runtime(s, (const char *const[]){"BACKEND", "none", NULL});
    return scope_runtime(s, (const char *const[]){"POLICY", "cost", "FORCE", "none",
                                                  folder ? "CACHE_DIR" : NULL, folder, NULL});
}

berth_flags placement_flags(placement place) {
    return place == ON_CPU ? BERTH_FORCE_CPU : place == ON_GPU ? BERTH_FORCE_GPU : BERTH_AUTO;
}

bool runs_alone(const bench *run, placement place) {
    return place == ON_GPU ? run->hardware.contexts > 0 : place != BY_BUDGET;
}

void calibration_folder(const bench *run, char folder[PATH_MAX]) {
    snprintf(folder, PATH_MAX, "%s/calibrated", run->folder);
}

placements placements_create(scope *s, bool calibrated, bool may_fuse) {
    char folder[PATH_MAX];
    calibration_folder(s->run, folder);
    if (calibrated && !s->run->options.quick) calibrate(s, folder);
    placements made = {.scope = s};
    made.forced = policy_runtime(s, "cost", NULL, may_fuse);
    made.by_budget = policy_runtime(s, "budget", NULL, may_fuse);
    made.by_cost = policy_runtime(s, "cost", calibrated ? folder : NULL, may_fuse);
    return made;
}

label cell_label(const cell *c) { return job_label(&c->job, c->resident ? "resident" : "host"); }

row cell_row(const scope *s, const cell *c, placement policy, double target) {
    row made = regret_row(s, cell_label(c), c->times, policy, REGRET_ALLOWANCE_SECONDS, target);
    made.note = make_label("%s on %s", placement_name(policy), c->used_gpu[policy] ? "GPU" : "CPU");
    return made;
}

static double multiplications(const job *what) {
    double elements = (double)what->m * (double)what->n;
    if (what->k > 0) return elements * (double)what->k;
    bool cubic = what->operation == &gram_operation || what->operation == &solve_operation;
    return cubic ? elements * (double)what->n : elements;
}

static uint64_t count_gpu_operations(const work *w) {
    uint64_t count = 0;
    expect(w->scope, berth_runtime_counter(w->runtime, "ops_gpu", &count));
    return count;
}

/* Returns whether the last run used a GPU. */
static bool let_learn(const work *w, contender *c, int batch) {
    int runs = w->scope->run->options.quick ? 1 : LEARNING_RUNS;
    bool used_gpu = false;
    double spent = 0;
    for (int i = 0; i < runs && spent < LEARNING_SECONDS && scope_ok(w->scope); i++) {
        uint64_t before = count_gpu_operations(w);
        double seconds = time_once(c, batch);
        if (i > 0) spent += seconds; /* the first run is cold, and teaches nothing */
        used_gpu = count_gpu_operations(w) > before;
    }
    c->skip_warm_up = used_gpu ? false : spent > LEARNING_SECONDS;
    return used_gpu;
}

/* Contenders that use the same hardware take turns, which keeps noise out of their ratio. The two
 * sides run apart, because OpenBLAS's spinning threads would slow the copies to a GPU. */
static void time_side(scope *s, const contender *all, bool gpu_side, int batch,
                      double budget_seconds, cell *out) {
    contender side[PLACEMENT_COUNT] = {0};
    for (int p = 0; p < PLACEMENT_COUNT; p++) {
        if (out->used_gpu[p] == gpu_side) side[p] = all[p];
    }
    time_in_turns(s, side, PLACEMENT_COUNT, batch, budget_seconds);
    for (int p = 0; p < PLACEMENT_COUNT; p++) {
        if (side[p].call) out->times[p] = side[p].time;
    }
}

static void time_placements(scope *s, work *works, double budget_seconds, cell *out) {
    const job *what = &out->job;
    double size = multiplications(what);
    int batch = out->resident ? (int)fmin(MAX_BATCH, ceil(BATCH_WORK / size)) : 1;
    bool has_gpu = s->run->hardware.contexts > 0;
    contender all[PLACEMENT_COUNT] = {0};
    for (int p = 0; p < PLACEMENT_COUNT; p++) {
        if (p == ON_GPU && !has_gpu) continue;
        all[p] = out->resident ? work_resident(&works[p]) : work_from_host(&works[p]);
    }
    all[ON_CPU].skip_warm_up =
        size > SLOW_MULTIPLICATIONS || (double)what->m * (double)what->n > SLOW_PROGRAM_ELEMENTS;
    out->used_gpu[ON_GPU] = true;
    out->used_gpu[BY_BUDGET] = let_learn(&works[BY_BUDGET], &all[BY_BUDGET], batch);
    out->used_gpu[BY_COST] = let_learn(&works[BY_COST], &all[BY_COST], batch);
    time_side(s, all, false, batch, budget_seconds, out);
    if (has_gpu && !s->run->options.quick) settle();
    time_side(s, all, true, batch, budget_seconds, out);
    for (int p = 0; p < PLACEMENT_COUNT; p++) {
        if (all[p].call) work_check(&works[p]);
    }
}

bool cell_measure(const placements *places, double budget_seconds, cell *c) {
    report_progress(cell_label(c));
    scope s = scope_within(places->scope);
    work works[PLACEMENT_COUNT];
    works[ON_CPU] = work_create(&s, places->forced, BERTH_FORCE_CPU, c->job);
    works[ON_GPU] = work_rewrap(&works[ON_CPU], places->forced, BERTH_FORCE_GPU);
    works[BY_BUDGET] = work_rewrap(&works[ON_CPU], places->by_budget, BERTH_AUTO);
    works[BY_COST] = work_rewrap(&works[ON_CPU], places->by_cost, BERTH_AUTO);
    time_placements(&s, works, budget_seconds, c);
    bool measured = scope_ok(&s);
    if (measured) {
        report_cell(&s, c);
    } else {
        report_row(&s, (row){.name = cell_label(c)});
    }
    scope_close(&s);
    return measured;
}
