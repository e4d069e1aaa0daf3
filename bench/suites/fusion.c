/* What fusion gains on steps of real algorithms: when warm, on a first call, and in memory. */
#include <inttypes.h>

#include "iterative/walk.h"
#include "suites/suites.h"

static const shape_list gpu_shapes = {3, {{2000, 50}, {100000, 100}, {1000000, 200}}};
static const shape_list cpu_shapes = {1, {{100000, 100}}};
static const shape_list large_shapes = {1, {{1000000, 200}}};

enum { GPU_BATCH = 20, SHORT_BATCH = 3 };
#define STEP_BUDGET_SECONDS 0.1
#define FIRST_CALL_TARGET 2
#define MEMORY_TARGET 1.1

/* Three runtimes cache device memory side by side. */
#define MEMORY_FRACTION "0.3"

typedef enum mode { AUTO, INTERPRET, OFF, MODE_COUNT } mode;
static const char *const mode_names[MODE_COUNT] = {"auto", "interpret", "off"};

static walk walk_create(scope *s, mode how, berth_flags flags, const step_data *data) {
    const char *settings[] = {"FUSE", mode_names[how], "MEMORY_FRACTION", MEMORY_FRACTION, NULL};
    walk w = walk_wrap((engine){s, scope_runtime(s, settings), flags}, data);
    const value inputs[] = {w.x, w.y, w.start};
    for (int i = 0; i < COUNT_OF(inputs) && scope_ok(s); i++) {
        expect(s, berth_matrix_prefetch(inputs[i].matrix, flags));
        expect(s, berth_runtime_wait(w.engine.runtime));
    }
    return w;
}

static label step_label(const step *which, shape size, const char *suffix) {
    return make_label("%s %" PRId64 "x%" PRId64 " %s", which->name, size.rows, size.cols, suffix);
}

/* The modes must agree after a batch, and each must agree with plain loops after one step. */
static void check_walks(scope *s, walk *walks, const contender *all, const step_data *data) {
    array unfused = walk_collect(&walks[OFF]);
    array expected = step_by_plain_loops(s, walks[OFF].step, data);
    for (mode how = AUTO; how < MODE_COUNT; how++) {
        if (!all[how].call) continue;
        array found = how == OFF ? unfused : walk_collect(&walks[how]);
        check_step(s, &found, &unfused);
        if (scope_ok(s)) time_once(&all[how], 1);
        found = walk_collect(&walks[how]);
        check_step(s, &found, &expected);
    }
}

static void time_step(const scope *outer, const walk *originals, const step *which,
                      const step_data *data) {
    bool on_gpu = originals[OFF].engine.flags == BERTH_FORCE_GPU;
    shape size = {data->x.rows, data->x.cols};
    report_progress(step_label(which, size, ""));
    scope s = scope_within(outer);
    walk walks[MODE_COUNT];
    contender all[MODE_COUNT];
    for (mode how = AUTO; how < MODE_COUNT; how++) {
        walks[how] = walk_vary(&s, &originals[how], which);
        all[how] = on_gpu || how != INTERPRET ? walker(&walks[how]) : (contender){0};
    }
    int batch = on_gpu && !s.run->options.quick ? GPU_BATCH : SHORT_BATCH;
    time_in_turns(&s, all, MODE_COUNT, batch, STEP_BUDGET_SECONDS);
    check_walks(&s, walks, all, data);
    for (mode how = AUTO; how < OFF; how++) {
        if (!all[how].call) continue;
        report_row(&s, (row){.name = step_label(which, size, on_gpu ? mode_names[how] : "CPU"),
                             .on_gpu = on_gpu,
                             .berth = all[how].time,
                             .baseline = all[OFF].time,
                             .baseline_name = {"off"}});
    }
    scope_close(&s);
}

static void compile_steps(const walk *original) {
    scope s = scope_within(original->engine.scope);
    walk walks[STEP_COUNT];
    contender all[STEP_COUNT];
    for (int i = 0; i < STEP_COUNT; i++) {
        walks[i] = walk_vary(&s, original, &steps[i]);
        all[i] = walker(&walks[i]);
    }
    wait_for_compiler(&s, all, STEP_COUNT, GPU_BATCH);
    for (int i = 0; i < STEP_COUNT; i++) walk_restart(&walks[i]);
    scope_close(&s); /* a failure here comes again when its step is timed */
}

/* The CPU compiles nothing, so `interpret` would be the same as `auto` there. */
static void time_steps(bench *run, berth_flags flags, const shape_list *shapes) {
    for (int i = 0; i < shapes->count; i++) {
        scope s = scope_open(run);
        step_data data = step_data_create(&s, shapes->items[i]);
        walk walks[MODE_COUNT] = {0};
        for (mode how = AUTO; how < MODE_COUNT; how++) {
            if (flags == BERTH_FORCE_CPU && how == INTERPRET) continue;
            walks[how] = walk_create(&s, how, flags, &data);
        }
        if (flags == BERTH_FORCE_GPU) compile_steps(&walks[AUTO]);
        for (int j = 0; j < STEP_COUNT; j++) time_step(&s, walks, &steps[j], &data);
        scope_close(&s);
    }
}

/* Fills the memory cache and loads the kernels of ordinary calls, by a chain that is not timed.
 * Its results are all kept, so that they take memory whether or not it is fused. */
static void warm_up(const walk *w) {
    enum { KEPT = 6 };
    const engine *e = &w->engine;
    value kept[KEPT] = {product(e, w->y, transposed(w->start))};
    for (int i = 1; i < KEPT; i++) kept[i] = combine(e, keep(kept[i - 1]), BERTH_ADD, w->x);
    value rows = reduce(e, BERTH_MAX, BERTH_EACH_ROW, w->x);
    value sums = reduce(e, BERTH_SUM, BERTH_EACH_COL, w->x);
    expect(e->scope, berth_runtime_wait(e->runtime));
    consume(rows);
    consume(sums);
    for (int i = 0; i < KEPT; i++) consume(kept[i]);
}

static timing time_and_check_once(walk *w, const step_data *data) {
    scope *s = w->engine.scope;
    contender once = walker(w);
    timing time = time_cold(s, &once, NULL);
    array found = walk_collect(w);
    array expected = step_by_plain_loops(s, w->step, data);
    check_step(s, &found, &expected);
    return time;
}

typedef struct first_calls {
    shape size;
    mode how;
    timing times[STEP_COUNT];
} first_calls;

static void call_new_chains(scope *s, void *sheet) {
    first_calls *out = sheet;
    step_data data = step_data_create(s, out->size);
    walk w = walk_create(s, out->how, BERTH_FORCE_GPU, &data);
    if (scope_ok(s)) warm_up(&w);
    for (int i = FIRST_CHAIN; i < STEP_COUNT; i++) {
        w.step = &steps[i];
        out->times[i] = time_and_check_once(&w, &data);
    }
}

const child_kind new_chain_child = {"new-chain", sizeof(first_calls), call_new_chains};

static void time_first_calls(bench *run, shape size) {
    report_progress(make_label("first calls"));
    scope s = scope_open(run);
    first_calls fused = {.size = size, .how = AUTO}, unfused = {.size = size, .how = OFF};
    child_run(&s, &new_chain_child, NULL, &fused);
    child_run(&s, &new_chain_child, NULL, &unfused);
    for (int i = FIRST_CHAIN; i < STEP_COUNT; i++) {
        report_row(&s, (row){.name = step_label(&steps[i], size, "first call"),
                             .on_gpu = true,
                             .berth = fused.times[i],
                             .baseline = unfused.times[i],
                             .baseline_name = {"off"},
                             .target = FIRST_CALL_TARGET});
    }
    scope_close(&s);
}

static double peak_over_x(const walk *w, const step_data *data) {
    uint64_t bytes = 0;
    scope *s = w->engine.scope;
    if (scope_ok(s))
        expect(s, berth_runtime_counter(w->engine.runtime, "peak_device_bytes", &bytes));
    return (double)bytes / (double)array_bytes(&data->x);
}

/* A peak never falls, so each chain has a runtime of its own. */
static void measure_memory(bench *run, shape size) {
    scope outer = scope_open(run);
    step_data data = step_data_create(&outer, size);
    for (int i = FIRST_CHAIN; i < STEP_COUNT; i++) {
        row outcome = {.name = step_label(&steps[i], size, "peak memory"),
                       .on_gpu = true,
                       .baseline_name = {"X"},
                       .measure = MEASURE_RATIO,
                       .target = MEMORY_TARGET};
        report_progress(outcome.name);
        scope s = scope_within(&outer);
        walk w = walk_create(&s, AUTO, BERTH_FORCE_GPU, &data);
        w.step = &steps[i];
        outcome.note = make_label("inputs %.2fx", peak_over_x(&w, &data));
        time_and_check_once(&w, &data);
        outcome.figure = peak_over_x(&w, &data);
        report_row(&s, outcome);
        scope_close(&s);
    }
    scope_close(&outer);
}

void suite_fusion(bench *run) {
    const shape_list *given = &run->options.shapes;
    if (run->hardware.contexts > 0) {
        time_steps(run, BERTH_FORCE_GPU, given_or(given, &gpu_shapes));
        const shape_list *large = given_or(given, &large_shapes);
        for (int i = 0; i < large->count; i++) {
            time_first_calls(run, large->items[i]);
            measure_memory(run, large->items[i]);
        }
    }
    time_steps(run, BERTH_FORCE_CPU, given_or(given, &cpu_shapes));
}
