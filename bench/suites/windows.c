#include "suites/windows.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "suites/cell.h"
#include "suites/suites.h"

enum { WINDOW_STEPS = 10, EARLY_WINDOWS = 4, SETTLED_WINDOWS = 5 };
#define SETTLED_AFTER_SECONDS 0.5

/* A small program takes thousands of steps to settle, in which elements of NMF's factors would
 * decay to denormals. */
enum { WINDOWS_BEFORE_RESTART = 10 };

const iterative *const iterative_programs[] = {&nmf_program, &kmeans_program, &svm_program,
                                               &newton_program};

const char *stage_name(stage when) {
    return (const char *const[]){"steps 1-10", "steps 31-40", "settled"}[when];
}

typedef struct program_run {
    const iterative *program;
    engine engine;
    array data[MAX_INPUTS];
    value inputs[MAX_INPUTS];
    state start, now;
    int windows;
} program_run;

static program_run start_program(scope *s, const trial *asked) {
    program_run made = {.program = iterative_programs[asked->program]};
    snapshot start = {0};
    made.program->make_data(s, asked->size, made.data, &start);
    made.engine = (engine){s, lone_runtime(s, asked->place, NULL), placement_flags(asked->place)};
    for (int i = 0; i < MAX_INPUTS; i++) made.inputs[i] = wrap_input(&made.engine, &made.data[i]);
    for (int i = 0; i < MAX_PARTS; i++) {
        made.start.parts[i] = wrap_input(&made.engine, &start.parts[i]);
    }
    made.now = made.start;
    return made;
}

static void restart(program_run *run) {
    for (int i = 0; i < MAX_PARTS; i++) consume(run->now.parts[i]);
    run->now = run->start;
}

static void run_window(void *shared) {
    program_run *run = shared;
    for (int i = 0; i < WINDOW_STEPS; i++) run->program->step(&run->engine, run->inputs, &run->now);
    for (int i = 0; i < MAX_PARTS && run->now.parts[i].rows > 0; i++) {
        fetch(&run->engine, keep(run->now.parts[i]), NULL);
    }
}

/* Gives the median of the next `count` windows. */
static void time_windows(program_run *run, int count, stage when, trial *out) {
    double seconds[SETTLED_WINDOWS];
    double on_gpu = 0, all = 0;
    for (int i = 0; i < count; i++) {
        if (run->windows++ % WINDOWS_BEFORE_RESTART == 0) restart(run);
        contender window = {.call = run_window, .state = run, .may_fuse = true};
        tally ran;
        seconds[i] = time_cold(run->engine.scope, &window, &ran).median_seconds;
        on_gpu += (double)ran.on_gpu;
        all += (double)(ran.on_gpu + ran.on_cpu);
    }
    out->seconds[when] = timing_of(seconds, count, 1).median_seconds;
    out->gpu_share[when] = on_gpu / all;
}

static array copy_to_host(const engine *e, value part) {
    shape size = {part.rows, part.cols};
    array copy = array_poisoned(e->scope, size, BERTH_ROW_MAJOR);
    if (part.rows > 0) fetch(e, keep(part), &copy);
    return copy;
}

static snapshot take_snapshot(const program_run *run) {
    snapshot taken = {.loss = run->now.loss};
    for (int i = 0; i < MAX_PARTS; i++) {
        taken.parts[i] = copy_to_host(&run->engine, run->now.parts[i]);
    }
    return taken;
}

/* The first part is small in every program, so this hardly interrupts it. */
static double fingerprint(const program_run *run) {
    array part = copy_to_host(&run->engine, run->now.parts[0]);
    double squares = 0;
    for (int64_t i = 0; i < array_count(&part) && scope_ok(run->engine.scope); i++) {
        squares += part.data[i] * part.data[i];
    }
    return squares;
}

static void check_next_step(program_run *run) {
    scope *s = run->engine.scope;
    snapshot before = take_snapshot(run);
    if (scope_ok(s)) run->program->step(&run->engine, run->inputs, &run->now);
    snapshot after = take_snapshot(run);
    if (scope_ok(s)) run->program->check(s, run->data, &before, &after);
}

static void run_trial(scope *s, void *sheet) {
    trial *out = sheet;
    bool quick = s->run->options.quick;
    program_run run = start_program(s, out);
    if (!quick) settle();

    double settled_at = now_seconds() + (quick ? 0 : SETTLED_AFTER_SECONDS);
    time_windows(&run, 1, FIRST_STEPS, out);
    while (run.windows < EARLY_WINDOWS) time_windows(&run, 1, EARLY_STEPS, out);
    out->fingerprint = fingerprint(&run);
    while (now_seconds() < settled_at && scope_ok(s)) time_windows(&run, 1, SETTLED, out);
    time_windows(&run, quick ? 1 : SETTLED_WINDOWS, SETTLED, out);

    /* A state that has converged would pass with a step that does nothing; the first would not. */
    check_next_step(&run);
    restart(&run);
    check_next_step(&run);
    restart(&run);
}

const child_kind trial_child = {"trial", sizeof(trial), run_trial};

static bool read_trial(const char *text, trial *out) {
    for (out->program = 0; out->program < ITERATIVE_COUNT; out->program++) {
        const char *name = iterative_programs[out->program]->named.name;
        for (out->place = ON_CPU; out->place < PLACEMENT_COUNT; out->place++) {
            label known = make_label("%s:%s", name, placement_name(out->place));
            if (out->place != BY_BUDGET && strcmp(text, known.text) == 0) return true;
        }
    }
    return false;
}

int trial_main(bench *run) {
    trial asked = {.size = run->options.shapes.items[0]};
    if (run->options.shapes.count != 1 || !read_trial(run->options.only, &asked)) {
        fputs(
            "berth-bench: --only takes nmf, kmeans, svm or newton, a colon, and cpu, gpu or cost;"
            " and it needs one shape in --shapes\n",
            stderr);
        return EXIT_USAGE;
    }
    bool done = bench_start_without_berth(run);
    if (done) {
        scope s = scope_open(run);
        run_trial(&s, &asked);
        done = scope_ok(&s);
        if (!done) fprintf(stderr, "berth-bench: %s\n", s.error);
        scope_close(&s);
    }
    for (stage when = FIRST_STEPS; done && when < STAGE_COUNT; when++) {
        printf("%-12s %8s, %.0f%% of operations on the GPU\n", stage_name(when),
               format_seconds(asked.seconds[when]).text, 100 * asked.gpu_share[when]);
    }
    bench_stop(run);
    return done ? EXIT_SUCCESS : EXIT_FAILURE;
}
