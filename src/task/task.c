#include "task/task.h"

#include <string.h>

#include "backend/workspace.h"
#include "base/sizes.h"

void task_begin(task *self, const operation *kind, berth_flags flags, int64_t m, int64_t n,
                int64_t k) {
    memset(self, 0, offsetof(task, own_name));
    self->operation = kind;
    self->name = kind->name;
    self->cut_axes = kind->cut_axes;
    self->flags = flags;
    self->call_count = 1;
    self->formula.step_count = self->formula.generator_count = 0;
    self->extent[AXIS_M] = m;
    self->extent[AXIS_N] = n;
    self->extent[AXIS_K] = k;
    self->allowed = HOST_BIT | ALL_CONTEXTS;
}

void task_add(task *self, window view, berth_access access, axis row_axis, axis col_axis) {
    assert(self->operand_count < BERTH_MAX_OPERANDS);
    int index = task_claim_on(self, view.data);
    claim *shared = &self->claims[index];
    rect part = window_rect(view), none = {0};
    if (index == self->claim_count) {
        memset(shared, 0, offsetof(claim, part));
        shared->data = view.data;
        shared->part = part;
        shared->written = access != BERTH_READ ? part : none;
        self->claim_count++;
    } else {
        shared->part = rect_around(shared->part, part);
        if (access != BERTH_READ) shared->written = rect_around(shared->written, part);
    }
    self->store = view.data->storage.store;
    bool is_whole = window_is_whole(view);
    shared->is_whole |= is_whole;
    shared->operand_count++;
    shared->writes |= access != BERTH_READ;
    shared->reads |= access != BERTH_WRITE;
    shared->needs_old |= access != BERTH_WRITE || !is_whole;
    self->operands[self->operand_count++] = (operand){view, access, row_axis, col_axis, index};
}

static bool repeats_earlier(const task *self, int index) {
    window view = self->operands[index].window;
    for (int i = 0; i < index; i++) {
        window earlier = self->operands[i].window;
        if (windows_equal(view, earlier) || windows_equal(window_transposed(view), earlier))
            return true;
    }
    return false;
}

uint64_t task_workspace(const task *self, const int64_t size[AXIS_COUNT], sizer place) {
    const operation *kind = self->operation;
    return kind->workspace ? size_aligned(kind->workspace(self, size, place)) : 0;
}

void task_prepare(task *self) {
    estimate *work = &self->work;
    work->dtype = BERTH_F64; /* which also stands for integers */
    for (int i = self->operand_count - 1; i >= 0; i--)
        if (window_dtype(self->operands[i].window) != BERTH_I64)
            work->dtype = window_dtype(self->operands[i].window);
    memcpy(work->extent, self->extent, sizeof work->extent);
    work->family = self->name;
    work->launches = 1;
    self->estimate_bytes = task_workspace(self, self->extent, (sizer){expected_workspace, NULL});
    for (int i = 0; i < self->operand_count; i++) {
        const operand *used = &self->operands[i];
        uint64_t bytes = window_bytes(used->window);
        if (self->claims[used->claim].operand_count > 1 && repeats_earlier(self, i)) continue;
        work->bytes += (double)bytes;
        self->estimate_bytes = size_add(self->estimate_bytes, size_aligned(bytes));
    }
    if (self->operation->estimate) self->operation->estimate(self, work);
}

void task_copy(task *to, const task *from) {
    memcpy(to, from, offsetof(task, formula) + expression_bytes(&from->formula));
    memcpy(to->operands, from->operands, (size_t)from->operand_count * sizeof(operand));
    memcpy(to->claims, from->claims, (size_t)from->claim_count * sizeof(claim));
    if (from->name == from->own_name) to->name = to->work.family = to->own_name;
}

void task_narrow(task *to, const task *from, const box *part) {
    task_copy(to, from);
    for (int i = 0; i < AXIS_COUNT; i++) {
        to->origin[i] += part->offset[i];
        to->extent[i] = part->size[i];
    }
    to->operand_count = to->claim_count = 0;
    FOR_EACH_OPERAND(used, from)
        task_add(to, operand_part(used, part), used->access, used->row_axis, used->col_axis);
    for (int i = 0; i < to->claim_count; i++) to->claims[i].needs_old = from->claims[i].needs_old;
}

unsigned task_kept_axes(const task *self) {
    unsigned axes = 0;
    for (const operand *used = self->operands; used < self->operands + self->operand_count; used++)
        if (used->access != BERTH_READ) axes |= 1U << used->row_axis | 1U << used->col_axis;
    return axes & (CUT_M | CUT_N | CUT_K);
}

window operand_part(const operand *self, const box *part) {
    bool by_row = self->row_axis != AXIS_NONE, by_col = self->col_axis != AXIS_NONE;
    return window_part(self->window, by_row ? part->offset[self->row_axis] : 0,
                       by_col ? part->offset[self->col_axis] : 0,
                       by_row ? part->size[self->row_axis] : self->window.rows,
                       by_col ? part->size[self->col_axis] : self->window.cols);
}
