/* Whether a task's time and memory stay flat as tasks and live matrices multiply. */
#include <malloc.h>

#include "suites/suites.h"

enum {
    FEW_TASKS = 10000,
    FEW_MATRICES = 1000,
    GROWTH = 100,
    QUICK_DIVISOR = 100,
    MATRIX_SIDE = 4,
};

/* What counts as flat over a hundredfold growth. Any leak is larger than the second. */
#define FLAT_RATIO 1.25
#define FLAT_BYTES_PER_TASK 1.0

/* Each task adds 1 to the next of the `busy` matrices, which lie evenly among the live ones. */
typedef struct crowd {
    scope *scope;
    berth_runtime *runtime;
    berth_flags flags;
    berth_matrix **matrices;
    int live, busy;
    int64_t submitted;
    double matrix_bytes, heap_bytes_after;
} crowd;

static double heap_bytes(void) {
    struct mallinfo2 heap = mallinfo2();
    return (double)(heap.uordblks + heap.hblkhd);
}

static berth_matrix *busy_matrix(const crowd *c, int64_t task) {
    return c->matrices[task % c->busy * (c->live / c->busy)];
}

static void add_one(void *state) {
    crowd *c = state;
    berth_matrix *next = busy_matrix(c, c->submitted++);
    expect(c->scope, berth_binary_scalar(next, next, BERTH_ADD, 1, c->flags));
}

static void drain(void *state) {
    const crowd *c = state;
    expect(c->scope, berth_runtime_wait(c->runtime));
}

static crowd gather(scope *s, berth_flags flags, int live, int busy) {
    crowd c = {s, scope_unfused_runtime(s), flags, .live = live, .busy = busy};
    c.matrices = scope_host_memory(s, live, sizeof(berth_matrix *));
    double half_way_bytes = 0;
    for (int i = 0; i < live && scope_ok(s); i++) {
        berth_matrix *made = NULL;
        expect(s, berth_matrix_create(c.runtime, BERTH_F64, BERTH_COL_MAJOR, MATRIX_SIDE,
                                      MATRIX_SIDE, &made));
        c.matrices[i] = scope_adopt(s, made);
        expect(s, berth_fill(c.matrices[i], 1, flags));
        if (i + 1 != live / 2) continue;
        drain(&c);
        half_way_bytes = heap_bytes(); /* by now the runtime's fixed costs are paid */
    }
    drain(&c);
    c.matrix_bytes = 2 * (heap_bytes() - half_way_bytes) / live;
    return c;
}

/* A batch is a whole number of rounds, so every busy matrix ends with the same value. */
static timing time_tasks(crowd *c, int tasks, bool warm) {
    contender adding = {.call = add_one, .finish = drain, .state = c, .skip_warm_up = warm};
    time_in_turns(c->scope, &adding, 1, tasks, ROW_BUDGET_SECONDS);
    if (!scope_ok(c->scope)) return adding.time;
    c->heap_bytes_after = heap_bytes();
    double found = 0;
    int64_t expected = 1 + c->submitted / c->busy;
    expect(c->scope, berth_matrix_get(busy_matrix(c, c->busy - 1), 0, 0, &found));
    if (found != (double)expected) scope_fail(c->scope, "wrong result: a task was lost");
    drain(c);
    return adding.time;
}

static row flat_row(const char *name, berth_flags flags, measure kind, double target) {
    bool on_gpu = flags == BERTH_FORCE_GPU;
    return (row){.name = make_label("%s, %s", name, on_gpu ? "GPU" : "CPU"),
                 .on_gpu = on_gpu,
                 .measure = kind,
                 .target = target};
}

static void more_tasks(bench *run, berth_flags flags, int few) {
    row time = flat_row("task time, 100x the tasks", flags, MEASURE_TIME_RATIO, FLAT_RATIO);
    row memory = flat_row("heap growth for each task", flags, MEASURE_BYTES, FLAT_BYTES_PER_TASK);
    report_progress(time.name);
    scope s = scope_open(run);
    crowd c = gather(&s, flags, 2, 2);
    time.baseline = time_tasks(&c, few, false);
    time.baseline_name = make_label("%d", few);
    double before_bytes = c.heap_bytes_after;
    time.berth = time_tasks(&c, few * GROWTH, true);
    memory.figure = (c.heap_bytes_after - before_bytes) / (few * GROWTH);
    report_row(&s, time);
    report_row(&s, memory);
    scope_close(&s);
}

static void more_matrices(bench *run, berth_flags flags, int few, int tasks) {
    row time = flat_row("task time, 100x the matrices", flags, MEASURE_TIME_RATIO, FLAT_RATIO);
    row memory = flat_row("heap for each matrix, 100x", flags, MEASURE_RATIO, FLAT_RATIO);
    report_progress(time.name);
    scope s = scope_open(run);
    crowd small = gather(&s, flags, few, few);
    time.baseline = time_tasks(&small, tasks, false);
    time.baseline_name = make_label("%d", few);
    crowd large = gather(&s, flags, few * GROWTH, few);
    time.berth = time_tasks(&large, tasks, false);
    memory.figure = large.matrix_bytes / small.matrix_bytes;
    memory.note = make_label("%.0fB", large.matrix_bytes);
    report_row(&s, time);
    report_row(&s, memory);
    scope_close(&s);
}

void suite_scaling(bench *run) {
    const berth_flags places[] = {BERTH_FORCE_CPU, BERTH_FORCE_GPU};
    int divisor = run->options.quick ? QUICK_DIVISOR : 1;
    for (int i = 0; i < (run->hardware.contexts > 0 ? 2 : 1); i++) {
        more_tasks(run, places[i], FEW_TASKS / divisor);
        more_matrices(run, places[i], FEW_MATRICES / divisor, FEW_TASKS / divisor);
    }
}
