/* Choosing the buffers and the windows of a call that is being drawn. */
#include <math.h>

#include "fuse/program/drawing.h"

#define LARGEST_EXACT 0x1p24

static part add_buffer(drawing *self, int64_t rows, int64_t cols, bool is_input) {
    program *drawn = self->program;
    const habits *own = &self->habits;
    assert_true(drawn->buffer_count < MAX_BUFFERS);
    bool turns = chance(self, own->turning / 2), is_wider = chance(self, own->viewing / 2);
    int extra_rows = is_wider ? draw_from(self, 0, 4) : 0;
    int extra_cols = is_wider ? draw_from(self, 0, 4) : 0;
    buffer *added = &drawn->buffers[drawn->buffer_count];
    *added = (buffer){self->dtype, self->layout, (turns ? cols : rows) + extra_rows,
                      (turns ? rows : cols) + extra_cols, .last_call = -1};
    if (chance(self, own->turning))
        added->layout = self->layout == BERTH_COL_MAJOR ? BERTH_ROW_MAJOR : BERTH_COL_MAJOR;
    added->is_wrapped = chance(self, is_input ? own->wrapping : own->wrapping / 4);
    added->padding = added->is_wrapped ? draw_from(self, 0, 5) : 0;
    added->is_input = is_input || is_wider || added->is_wrapped;
    added->is_kept = added->is_wrapped || chance(self, own->keeping);
    self->bounds[drawn->buffer_count] = added->is_input ? INPUT_BOUND : 0;
    part whole = {drawn->buffer_count++, .rows = rows, .cols = cols, .is_transposed = turns};
    whole.row = draw_from(self, 0, extra_rows);
    whole.col = draw_from(self, 0, extra_cols);
    return whole;
}

/* A window of this shape on a buffer that is there already, and mostly a recent one. */
static bool find_part(drawing *self, int64_t rows, int64_t cols, part *out) {
    const program *drawn = self->program;
    bool may_be_less = chance(self, self->habits.viewing);
    for (int i = drawn->buffer_count - 1; i >= 0; i--) {
        const buffer *each = &drawn->buffers[i];
        bool turns = rows == cols ? chance(self, self->habits.turning)
                                  : (rows < cols) != (each->rows < each->cols);
        int64_t spare_rows = each->rows - (turns ? cols : rows);
        int64_t spare_cols = each->cols - (turns ? rows : cols);
        if (each->dtype != self->dtype || spare_rows < 0 || spare_cols < 0 ||
            (spare_rows + spare_cols && !may_be_less) || !chance(self, each->is_input ? 60 : 25))
            continue;
        *out = (part){i, .rows = rows, .cols = cols, .is_transposed = turns};
        out->row = random_below(&self->random, spare_rows + 1);
        out->col = random_below(&self->random, spare_cols + 1);
        return true;
    }
    return false;
}

part draw_input(drawing *self, int64_t rows, int64_t cols) {
    part found;
    if (!chance(self, self->habits.fresh_inputs) && find_part(self, rows, cols, &found))
        return found;
    return add_buffer(self, rows, cols, true);
}

part draw_subject(drawing *self) {
    program *drawn = self->program;
    part subject = self->latest;
    if (drawn->call_count && chance(self, self->habits.branching)) {
        drawn->buffers[subject.buffer].is_kept |= chance(self, 70);
        int back = draw_from(self, 1, drawn->call_count < 6 ? drawn->call_count : 6);
        part earlier = drawn->calls[drawn->call_count - back].operands[0];
        subject = drawn->buffers[earlier.buffer].dtype == self->dtype ? earlier : self->x;
    }
    return chance(self, self->habits.turning / 2) ? transposed(subject) : subject;
}

static part draw_output(drawing *self, const call *made, int64_t rows, int64_t cols) {
    part found = made->operands[draw_from(self, 0, made->operand_count - 1)];
    if (!made->beta && !chance(self, self->habits.overwriting))
        return add_buffer(self, rows, cols, false);
    if (found.rows == rows && found.cols == cols &&
        self->program->buffers[found.buffer].dtype == self->dtype)
        return found;
    return find_part(self, rows, cols, &found) ? found
                                               : add_buffer(self, rows, cols, made->beta != 0);
}

static double bound_of_operator(int op, double a, double b) {
    if (op >= BERTH_LT && op != BERTH_MOD) return 1;
    return op == BERTH_MUL ? a * b : op <= BERTH_SUB ? a + b : fmax(a, b);
}

static double bound_of_result(const drawing *self, const call *made) {
    const part *in = made->operands;
    double scalar = fabs(made->scalar), a = self->bounds[in[1].buffer];
    double b = self->bounds[in[2].buffer], c = self->bounds[in[3].buffer];
    switch (made->kind) {
    case CALL_FILL:
        return scalar;
    case CALL_BINARY:
        return bound_of_operator(made->function, a, b);
    case CALL_BINARY_SCALAR:
    case CALL_SCALAR_BINARY:
        return bound_of_operator(made->function, a, scalar);
    case CALL_ADD_SCALED:
        return a + scalar * b;
    case CALL_ADD_PRODUCT:
        return a + scalar * b * fmax(c, 1);
    case CALL_REDUCE:
        if (made->function > BERTH_SUM_SQ) return a;
        return (made->function == BERTH_SUM ? a : a * a) * (double)(in[1].rows * in[1].cols) /
               (double)(in[0].rows * in[0].cols);
    case CALL_MATMUL:
        return scalar * a * b * (double)in[1].cols + fabs(made->beta) * self->bounds[in[0].buffer];
    case CALL_WHERE:
        return fmax(b, c);
    case CALL_SEQUENCE:
        return scalar + fabs(made->step) * (double)(in[0].rows * in[0].cols);
    case CALL_RANDOM:
        return 1;
    default:
        return fmax(a, 1);
    }
}

/* A call whose result might be rounded gives way to a comparison, which starts small again. */
part append_call(drawing *self, call made) {
    program *drawn = self->program;
    if (drawn->recipe.is_exact && bound_of_result(self, &made) >= LARGEST_EXACT) {
        part larger = made.operands[1];
        for (int i = 2; i < made.operand_count; i++)
            if (self->bounds[made.operands[i].buffer] > self->bounds[larger.buffer])
                larger = made.operands[i];
        made = (call){CALL_BINARY_SCALAR, BERTH_GT, .operand_count = 2, .operands = {[1] = larger}};
        made.operands[0] = add_buffer(self, larger.rows, larger.cols, false);
    }
    double *bound = &self->bounds[made.operands[0].buffer];
    *bound = fmax(*bound, bound_of_result(self, &made));
    for (int i = 0; i < made.operand_count; i++)
        drawn->buffers[made.operands[i].buffer].last_call = drawn->call_count;
    drawn->calls[drawn->call_count++] = made;
    return self->latest = made.operands[0];
}

part add_call(drawing *self, call made, int64_t rows, int64_t cols) {
    made.operands[0] = draw_output(self, &made, rows, cols);
    return append_call(self, made);
}

part add_conversion(drawing *self, part a) {
    part out = add_buffer(self, a.rows, a.cols, false);
    self->program->buffers[out.buffer].dtype = self->dtype == BERTH_F64 ? BERTH_F32 : BERTH_F64;
    return append_call(self,
                       (call){CALL_UNARY, BERTH_COPY, .operand_count = 2, .operands = {out, a}});
}
