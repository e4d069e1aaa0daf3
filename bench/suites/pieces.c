/* Steps on a matrix that is larger than a context's memory, or that lies across two contexts. */
#include "suites/pieces.h"

#include <inttypes.h>

#include "suites/limit.h"
#include "suites/settled.h"

static const shape_list step_shapes = {1, {{1000000, 500}}};
static const shape_list column_shapes = {1, {{100000, 500}}};
static const berth_layout layouts[] = {BERTH_ROW_MAJOR, BERTH_COL_MAJOR};
static const step *const timed_steps[] = {&power_step, &steps[FIRST_CHAIN]};

#define STANDARD_SWEEP_LIMIT_BYTES ((int64_t)1 << 30)
#define STEP_BUDGET_SECONDS 0.15
#define COUNTING_BUDGET_SECONDS 0.02 /* bytes vary less than times */
#define UPLOADED_TARGET 0.25
#define MOVED_TARGET 0.001

typedef enum setup_id { JUST_OVER, TWICE_OVER, FORCED, TWO_CONTEXTS, WHOLE, SETUP_COUNT } setup_id;

typedef struct setup {
    const char *name;
    int contexts;
    berth_flags flags;
    double x_over_limit; /* 0 for no limit */
    double speedup_target;
} setup;

static const setup setups[SETUP_COUNT] = {
    [JUST_OVER] = {"1.1x limit", 1, BERTH_AUTO, 1.1, 5},
    [TWICE_OVER] = {"2x limit", 1, BERTH_AUTO, 2, 1.5},
    [FORCED] = {"forced: up", 1, BERTH_FORCE_GPU, 1.1, 0},
    [TWO_CONTEXTS] = {"2 contexts", 2, BERTH_AUTO, 1.5, 0.85},
    [WHOLE] = {"1 context", 1, BERTH_AUTO, 0, 0},
};

/* X in one layout, wrapped in a runtime for each setup. */
typedef struct field {
    const step_data *data;
    walk on_cpu, walks[SETUP_COUNT];
    int64_t limit_bytes[SETUP_COUNT];
} field;

/* One step on a field, and what its rows are held against. */
typedef struct contest {
    const field *field;
    const step *step;
    array reference;
    settled on_cpu;
} contest;

static field field_create(scope *s, const step_data *data) {
    field f = {.data = data};
    f.on_cpu = walk_wrap((engine){s, s->run->runtime, BERTH_FORCE_CPU}, data);
    for (setup_id id = JUST_OVER; id < SETUP_COUNT; id++) {
        const setup *how = &setups[id];
        if (how->x_over_limit > 0) {
            double wanted = (double)array_bytes(&data->x) / how->x_over_limit;
            f.limit_bytes[id] = usable_limit(s->run, (int64_t)wanted);
        }
        berth_runtime *runtime = first_card_runtime(s, how->contexts, f.limit_bytes[id], "cost");
        f.walks[id] = walk_wrap((engine){s, runtime, how->flags}, data);
    }
    return f;
}

static label row_name(const contest *c, const char *suffix) {
    const array *x = &c->field->data->x;
    return make_label("%s %" PRId64 "x%" PRId64 " %s %s", c->step->name, x->rows, x->cols,
                      layout_name(x->layout), suffix);
}

static row share_row(label name, double share, double target) {
    return (row){.name = name,
                 .on_gpu = true,
                 .baseline_name = {"X"},
                 .measure = MEASURE_RATIO,
                 .figure = share,
                 .target = target};
}

/* Times `count` setups in turns, from `first` on. */
static void time_setups(scope *s, const contest *c, setup_id first, int count, settled *out) {
    const field *f = c->field;
    report_progress(row_name(c, setups[first].name));
    walk walks[MAX_CONTENDERS];
    for (int i = 0; i < count; i++) walks[i] = walk_vary(s, &f->walks[first + i], c->step);
    double budget_seconds = first == FORCED ? COUNTING_BUDGET_SECONDS : STEP_BUDGET_SECONDS;
    time_settled(s, walks, count, &c->reference, budget_seconds, out);
    check_peak(s, walks[0].engine.runtime, f->limit_bytes[first]);
}

static void over_limit(const scope *outer, const contest *c, setup_id id) {
    scope s = scope_within(outer);
    settled found;
    time_setups(&s, c, id, 1, &found);
    row outcome = settled_row(row_name(c, setups[id].name), found, "CPU", c->on_cpu.time);
    outcome.target = setups[id].speedup_target;
    report_row(&s, outcome);
    scope_close(&s);
}

static void forced(const scope *outer, const contest *c) {
    scope s = scope_within(outer);
    settled found;
    time_setups(&s, c, FORCED, 1, &found);
    row outcome = share_row(row_name(c, setups[FORCED].name), found.uploaded, UPLOADED_TARGET);
    outcome.berth = found.time;
    report_row(&s, outcome);
    scope_close(&s);
}

static void across_contexts(const scope *outer, const contest *c) {
    const setup *two = &setups[TWO_CONTEXTS];
    scope s = scope_within(outer);
    settled both[2];
    time_setups(&s, c, TWO_CONTEXTS, COUNT_OF(both), both);
    row outcome = settled_row(row_name(c, two->name), both[0], setups[WHOLE].name, both[1].time);
    outcome.target = two->speedup_target;
    report_row(&s, outcome);
    report_row(&s, share_row(row_name(c, "2 contexts: moved"), both[0].moved, MOVED_TARGET));
    scope_close(&s);
}

static void time_step(const scope *outer, const field *f, const step *which) {
    scope s = scope_within(outer);
    contest c = {.field = f, .step = which};
    report_progress(row_name(&c, "CPU"));
    c.reference = settled_reference(&s, which, f->data);
    walk on_cpu = walk_vary(&s, &f->on_cpu, which);
    time_settled(&s, &on_cpu, 1, &c.reference, STEP_BUDGET_SECONDS, &c.on_cpu);
    over_limit(&s, &c, JUST_OVER);
    over_limit(&s, &c, TWICE_OVER);
    forced(&s, &c);
    across_contexts(&s, &c);
    scope_close(&s);
}

/* The runtimes live side by side, so that one wait for the compiler serves them all. */
static void time_layout(const scope *outer, const step_data *data) {
    report_progress(make_label("moving X"));
    scope s = scope_within(outer);
    field f = field_create(&s, data);
    for (setup_id id = JUST_OVER; id < SETUP_COUNT; id++) {
        for (int i = 0; i < COUNT_OF(timed_steps); i++) move_to_gpu(&f.walks[id], timed_steps[i]);
    }
    wait_for_compiler(&s, NULL, 0, 0);
    for (int i = 0; i < COUNT_OF(timed_steps); i++) time_step(&s, &f, timed_steps[i]);
    scope_close(&s);
}

/* One buffer serves both layouts and the sweep, which at the standard size needs more rows. */
static void time_shape(bench *run, shape size) {
    int64_t row_bytes = size.cols * (int64_t)sizeof(double);
    bool standard = run->options.shapes.count == 0;
    int64_t sweep_rows =
        standard ? SWEEP_REACH * STANDARD_SWEEP_LIMIT_BYTES / row_bytes : size.rows;
    scope s = scope_open(run);
    step_data all = step_data_create(&s, (shape){sweep_rows, size.cols});
    for (int i = 0; i < COUNT_OF(layouts); i++) {
        step_data data = step_data_leading(&all, size.rows);
        data.x.layout = layouts[i];
        time_layout(&s, &data);
    }
    int64_t limit_bytes =
        standard ? STANDARD_SWEEP_LIMIT_BYTES : (int64_t)(array_bytes(&all.x) / SWEEP_REACH);
    sweep_across_limit(&s, &all, usable_limit(run, limit_bytes));
    scope_close(&s);
}

void suite_pieces(bench *run) {
    const shape_list *shapes = given_or(&run->options.shapes, &step_shapes);
    for (int i = 0; i < shapes->count; i++) time_shape(run, shapes->items[i]);
    shapes = given_or(&run->options.shapes, &column_shapes);
    for (int i = 0; i < shapes->count; i++) {
        for (int j = 0; j < COUNT_OF(layouts); j++)
            update_column(run, shapes->items[i], layouts[j]);
    }
}
