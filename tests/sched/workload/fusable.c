/* Steps of several calls that go to one place and follow each other closely, so that they fuse. */
#include "sched/workload/program.h"

static bool open_temporary(program *self, int64_t rows, int64_t cols, window *out) {
    slot *own = &self->temporary;
    berth_layout layout = random_below(&self->random, 2) ? BERTH_COL_MAJOR : BERTH_ROW_MAJOR;
    *own = (slot){
        .wrapped = {.rows = rows, .cols = cols, .dtype = self->shared->dtype, .layout = layout}};
    berth_status status = berth_matrix_create(self->shared->runtime, self->shared->dtype, layout,
                                              rows, cols, &own->matrix);
    *out = whole_window(own);
    return succeeded(self, status);
}

/* A temporary, a result that stays, and then a reduction or a second result. */
void step_pass(program *self) {
    int64_t rows = draw_side(self), cols = draw_side(self);
    bool reduces = random_below(&self->random, 2);
    const window *a = pick_input(self, rows, cols), *b = pick_input(self, rows, cols);
    const window *kept = pick_output(self, rows, cols);
    const window *out = reduces ? pick_reduced(self, a) : pick_output(self, rows, cols);
    berth_flags flags = draw_flags(self);
    window temporary;
    if (!open_temporary(self, rows, cols, &temporary)) return;
    map_somehow(self, &temporary, a, b, flags);
    map_somehow(self, kept, &temporary, a, flags);
    if (reduces)
        reduce_somehow(self, out, random_below(&self->random, 2) ? kept : &temporary, flags);
    else
        map_somehow(self, out, kept, &temporary, flags);
    slot_empty(self, &self->temporary, false);
}

void step_gradient(program *self) {
    int64_t cols = draw_side(self);
    const window *x = pick_input(self, MAX_SIDE, cols), *v = pick_input(self, cols, 1);
    const window *y = pick_input(self, MAX_SIDE, 1), *out = pick_output(self, cols, 1);
    berth_flags flags = draw_flags(self);
    window column;
    if (!open_temporary(self, MAX_SIDE, 1, &column)) return;
    multiply(self, &column, x, false, v, false, flags);
    map_somehow(self, &column, &column, y, flags);
    multiply(self, out, x, true, &column, false, flags);
    slot_empty(self, &self->temporary, false);
}
