/* Programs on a handful of buffers, where nearly every call overwrites what another reads. They try
 * the reasons for which a call may not be moved to the pass that it would join. */
#include "fuse/program/drawing.h"

enum { MATRIX_COUNT = 3, COLUMN_COUNT = 5 };

static part matrix_at(const drawing *self, int index) {
    return (part){index, .rows = self->program->rows, .cols = self->program->rows};
}

static part any_matrix(drawing *self) {
    part found = matrix_at(self, draw_from(self, 0, MATRIX_COUNT - 1));
    return chance(self, 25) ? transposed(found) : found;
}

static part any_column(drawing *self) {
    return (part){MATRIX_COUNT + draw_from(self, 0, COLUMN_COUNT - 1), .rows = self->program->rows,
                  .cols = 1};
}

/* The output stands for the result even if the call has given way to another. */
static part add(drawing *self, call made) {
    append_call(self, made);
    return made.operands[0];
}

static part add_map(drawing *self, part out, part a, part b) {
    return add(self, (call){CALL_ADD_SCALED, .scalar = chance(self, 50) ? 1 : -2,
                            .operand_count = 3, .operands = {out, a, b}});
}

static part add_product(drawing *self, part matrix, part column) {
    double beta = chance(self, 10);
    return add(self, (call){CALL_MATMUL, .scalar = 1, .beta = beta, .operand_count = 3,
                            .operands = {any_column(self), matrix, column}});
}

static void add_any_call(drawing *self) {
    int choice = draw_from(self, 0, 9);
    part latest = self->latest, column = any_column(self), matrix = any_matrix(self);
    if (chance(self, 60)) *(latest.cols == 1 ? &column : &matrix) = latest;
    part out = choice < 7 ? any_column(self) : any_matrix(self);
    if (choice < 5)
        add_map(self, out, column, any_column(self));
    else if (choice == 5)
        add_product(self, matrix, column);
    else if (choice == 6)
        append_call(self, (call){CALL_REDUCE, BERTH_SUM, BERTH_EACH_ROW, .operand_count = 2,
                                 .operands = {out, matrix}});
    else
        add_map(self, out, matrix, choice == 7 ? column : any_matrix(self));
}

static void add_a_few_calls(drawing *self) {
    while (self->program->call_count < self->program->recipe.most_calls && chance(self, 55))
        add_any_call(self);
}

program *draw_crowded_program(uint64_t seed, int64_t side) {
    program *drawn = allocate_zeroed(1, sizeof *drawn);
    drawing self = {drawn, .random = {seed}, .dtype = BERTH_F64};
    drawn->recipe = (recipe){seed, .most_calls = 12, .is_exact = true};
    drawn->rows = drawn->cols = side;
    self.layout = chance(&self, 50) ? BERTH_COL_MAJOR : BERTH_ROW_MAJOR;
    for (int i = 0; i < MATRIX_COUNT + COLUMN_COUNT; i++) {
        drawn->buffers[drawn->buffer_count++] = (buffer){self.dtype,
                                                         self.layout,
                                                         side,
                                                         i < MATRIX_COUNT ? side : 1,
                                                         .is_input = true,
                                                         .is_kept = chance(&self, 70),
                                                         .last_call = -1};
        self.bounds[i] = INPUT_BOUND;
    }
    part x = self.latest = matrix_at(&self, 0);
    add_a_few_calls(&self);
    part z = add_product(&self, x, any_column(&self));
    add_a_few_calls(&self);
    part out = any_column(&self), r = add_map(&self, out, z, any_column(&self));
    add_a_few_calls(&self);
    add_product(&self, transposed(x), r);
    add_a_few_calls(&self);
    return drawn;
}
