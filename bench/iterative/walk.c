#include "iterative/walk.h"

walk walk_wrap(engine e, const step_data *data) {
    walk w = {.engine = e};
    w.x = wrap_input(&e, &data->x);
    w.y = wrap_input(&e, &data->y);
    w.now = w.start = wrap_input(&e, &data->w);
    return w;
}

void walk_restart(void *state) {
    walk *w = state;
    consume(w->now);
    w->now = w->start;
}

static void take_step(void *state) {
    walk *w = state;
    value next = w->step->submit(&w->engine, w->x, w->y, keep(w->now));
    consume(w->now);
    w->now = next;
}

static void wait_for_step(void *state) {
    const walk *w = state;
    expect(w->engine.scope, berth_matrix_wait(w->now.matrix, -1));
}

contender walker(walk *w) {
    return (contender){walk_restart, take_step, wait_for_step, w, .may_fuse = true};
}

walk walk_vary(scope *s, const walk *original, const step *which) {
    walk w = *original;
    w.engine.scope = s;
    w.step = which;
    return w;
}

array walk_collect(walk *w) {
    scope *s = w->engine.scope;
    array found = array_poisoned(s, (shape){w->start.rows, 1}, BERTH_ROW_MAJOR);
    for (int64_t i = 0; i < found.rows && scope_ok(s); i++) {
        expect(s, berth_matrix_get(w->now.matrix, i, 0, &found.data[i]));
    }
    walk_restart(w);
    return found;
}
