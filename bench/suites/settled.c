#include "suites/settled.h"

#include <math.h>

#include "suites/limit.h"

/* A step is calm if it moves and leaves about as many bytes as the one before. */
#define CALM_SHARE 0.01
enum { CALM_STEPS = 2, MAX_SETTLING_STEPS = 20, QUICK_SETTLING_STEPS = 3 };
#define MAX_SETTLING_SECONDS 2.0

/* A GPU that has less of X than this is only working on vectors. */
#define LEAST_GPU_SHARE 0.05

/* A sample takes about this long, within the bounds on its steps. */
#define SAMPLE_SECONDS 0.05
enum { CHECKED_STEPS = 2, MAX_BATCH = 20 };

static double x_bytes(const walk *w) {
    return (double)w->x.rows * (double)w->x.cols * sizeof(double);
}

array settled_reference(scope *s, const step *which, const step_data *data) {
    step_data now = *data;
    for (int i = 0; i < CHECKED_STEPS; i++) now.w = step_by_plain_loops(s, which, &now);
    return now.w;
}

/* One step and a wait, from the start. */
static settled probe(walk *w, bool *used_gpu) {
    scope *s = w->engine.scope;
    contender one = walker(w);
    tally ran = {0};
    traffic before = traffic_read(s, w->engine.runtime);
    settled found = {.time = time_cold(s, &one, &ran)};
    found.moved =
        (traffic_read(s, w->engine.runtime).moved_bytes - before.moved_bytes) / x_bytes(w);
    found.held = held_bytes(s, w->engine.runtime) / x_bytes(w);
    *used_gpu = ran.on_gpu > 0 && found.held + found.moved >= LEAST_GPU_SHARE;
    return found;
}

/* Returns how many steps make a sample. */
static int settle_walk(walk *w, bool await_gpu) {
    scope *s = w->engine.scope;
    bool quick = s->run->options.quick;
    int most = quick ? QUICK_SETTLING_STEPS : MAX_SETTLING_STEPS;
    double deadline = now_seconds() + MAX_SETTLING_SECONDS;
    settled last = {.held = held_bytes(s, w->engine.runtime) / x_bytes(w)};
    for (int taken = 0, calm = 0; taken < most && calm < CALM_STEPS && scope_ok(s); taken++) {
        bool used_gpu = false;
        settled next = probe(w, &used_gpu);
        double change = fabs(next.moved - last.moved) + fabs(next.held - last.held);
        calm = change <= CALM_SHARE && (used_gpu || !await_gpu) ? calm + 1 : 0;
        last = next;
        if (now_seconds() > deadline) break;
    }
    if (quick || !scope_ok(s)) return CHECKED_STEPS;
    return (int)fmax(CHECKED_STEPS, fmin(MAX_BATCH, SAMPLE_SECONDS / last.time.median_seconds));
}

void move_to_gpu(const walk *original, const step *which) {
    scope s = scope_within(original->engine.scope);
    walk w = walk_vary(&s, original, which);
    contender steps_in_a_row = walker(&w);
    int batch = settle_walk(&w, true);
    if (scope_ok(&s)) time_once(&steps_in_a_row, batch);
    walk_restart(&w);
    scope_close(&s);
}

/* Steps so slow that a sample has no more than the checked ones are not taken again. */
static void check_walk(walk *w, int batch, const array *reference) {
    scope *s = w->engine.scope;
    contender again = walker(w);
    if (batch != CHECKED_STEPS && scope_ok(s)) time_once(&again, CHECKED_STEPS);
    array found = walk_collect(w);
    check_step(s, &found, reference);
}

void time_settled(scope *s, walk *walks, int count, const array *reference, double budget_seconds,
                  settled *out) {
    contender all[MAX_CONTENDERS];
    traffic before[MAX_CONTENDERS];
    int batch = MAX_BATCH;
    for (int i = 0; i < count; i++) {
        int wanted = settle_walk(&walks[i], false);
        if (wanted < batch) batch = wanted;
        all[i] = walker(&walks[i]);
        all[i].skip_warm_up = true;
        before[i] = traffic_read(s, walks[i].engine.runtime);
    }
    time_in_turns(s, all, count, batch, budget_seconds);
    for (int i = 0; i < count; i++) {
        walk *w = &walks[i];
        traffic after = traffic_read(s, w->engine.runtime);
        double scanned_bytes = x_bytes(w) * batch * all[i].time.samples;
        out[i] =
            (settled){.time = all[i].time,
                      .uploaded = (after.uploaded_bytes - before[i].uploaded_bytes) / scanned_bytes,
                      .moved = (after.moved_bytes - before[i].moved_bytes) / scanned_bytes,
                      .held = held_bytes(s, w->engine.runtime) / x_bytes(w)};
        check_walk(w, batch, reference);
    }
}

row settled_row(label name, settled berth, const char *baseline_name, timing baseline) {
    return (row){.name = name,
                 .note = make_label("holds %.2f X, moves %.2g X a step", berth.held, berth.moved),
                 .on_gpu = true,
                 .berth = berth.time,
                 .baseline = baseline,
                 .baseline_name = make_label("%s", baseline_name)};
}
