/* Programs that between them leave out no function, where chance might. Each adds up several
 * functions of one argument, since a chain of them would soon be constant. */
#include "fuse/program/drawing.h"

enum { PARTS = TOUR_COUNT / 2 };

static part add(drawing *self, call made) {
    return add_call(self, made, self->program->rows, self->program->cols);
}

static part add_generator(drawing *self, int which) {
    if (which % 3 == 2)
        return add(self, (call){CALL_SEQUENCE, .scalar = -0.5, .operand_count = 1,
                                .step = 2.0 / (double)(self->program->rows * self->program->cols)});
    return add(self, (call){CALL_RANDOM, BERTH_UNIFORM + which % 3, .operand_count = 1,
                            .seed = random_bits(&self->random), .first = 3});
}

static part add_function(drawing *self, berth_function function, part a) {
    return add(self, (call){CALL_UNARY, (int)function, .operand_count = 2, .operands = {[1] = a}});
}

static part add_operator(drawing *self, part a, berth_operator op, part b) {
    return add(self, (call){CALL_BINARY, (int)op, .operand_count = 3, .operands = {[1] = a, b}});
}

program *draw_tour(int number, int64_t rows, int64_t cols) {
    int stage = number / 2;
    program *drawn = allocate_zeroed(1, sizeof *drawn);
    drawing self = {drawn, .random = {(uint64_t)number}, .dtype = BERTH_F64 + number % 2,
                    .layout = BERTH_COL_MAJOR + (number + stage) % 2};
    drawn->recipe.seed = (uint64_t)number;
    drawn->rows = rows;
    drawn->cols = cols;
    drawn->has_special_values = true;

    part x = draw_input(&self, rows, cols);
    part y = add_operator(&self, x, BERTH_MUL, add_generator(&self, stage));
    part mask = add_function(&self, BERTH_ROUND, add_generator(&self, stage + 1));
    part other = add_operator(&self, y, BERTH_MOD + stage, mask);
    part sum =
        add(&self, (call){CALL_WHERE, .operand_count = 4, .operands = {[1] = mask, other, x}});
    for (int function = BERTH_NEG + stage; function <= BERTH_NOT; function += PARTS) {
        part argument = function == BERTH_LOG1P ? add_function(&self, BERTH_ABS, y) : y;
        sum = add_operator(&self, sum, BERTH_ADD, add_function(&self, function, argument));
    }
    drawn->buffers[sum.buffer].is_kept = true;
    return drawn;
}
