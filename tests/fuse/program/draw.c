/* Drawing a program. Each has its own habits, so that some are long clean chains and others are
 * thick with views and overwrites. */
#include <math.h>

#include "fuse/program/drawing.h"
#include "ops/conformance/formulas.h"

static const int64_t sides[] = {1,  2,   3,   4,   8,   17,  32,  33,   64,   100,  130,
                                11, 256, 257, 513, 700, 129, 999, 2048, 5000, 40001};

static double draw_scalar(drawing *self) {
    static const double special[] = {0, -0.0, 1, -1, 2, 0.5, INFINITY, NAN, 1e30, 1e-30};
    if (self->program->recipe.is_exact) return ONE_OF(self, ((double[]){-2, -1, 1, 1, 2, 3}));
    if (self->program->has_special_values && chance(self, 15)) return ONE_OF(self, special);
    return chance(self, 10) ? 2 : random_between(&self->random, -1.5, 1.5);
}

static part apply_scalar(drawing *self, part a, berth_operator op, double scalar) {
    return add_call(self,
                    (call){CALL_BINARY_SCALAR, (int)op, .scalar = scalar, .operand_count = 2,
                           .operands = {[1] = a}},
                    a.rows, a.cols);
}

static part apply(drawing *self, berth_function function, part a) {
    return add_call(self,
                    (call){CALL_UNARY, (int)function, .operand_count = 2, .operands = {[1] = a}},
                    a.rows, a.cols);
}

/* A result that is all NaN would equal any other. So arguments are mostly kept in range. */
static part positive(drawing *self, part a) {
    if (self->program->has_special_values && chance(self, 50)) return a;
    return apply_scalar(self, apply(self, BERTH_ABS, a), BERTH_ADD, 0.25);
}

static part small(drawing *self, part a) {
    if (self->program->has_special_values && chance(self, 50)) return a;
    return apply_scalar(self, apply_scalar(self, a, BERTH_MINIMUM, 3), BERTH_MAXIMUM, -3);
}

static void draw_unary(drawing *self, part a) {
    berth_function function = draw_from(self, BERTH_COPY, chance(self, 40) ? BERTH_LOG : BERTH_NOT);
    if (self->program->recipe.is_exact && function_ulps(function) > 0) function = BERTH_ABS;
    if (function == BERTH_SQRT || function == BERTH_LOG || function == BERTH_LOG1P ||
        function == BERTH_LGAMMA)
        a = positive(self, a);
    apply(self, function, function == BERTH_EXP || function == BERTH_EXPM1 ? small(self, a) : a);
}

static bool divides(int op) { return op == BERTH_DIV || op == BERTH_MOD; }

static berth_operator draw_operator(drawing *self) {
    berth_operator op = draw_from(self, BERTH_ADD, chance(self, 65) ? BERTH_POW : BERTH_OR);
    return (divides(op) || op == BERTH_POW) && self->program->recipe.is_exact ? BERTH_SUB : op;
}

static void draw_with_scalar(drawing *self, part a) {
    berth_operator op = draw_operator(self);
    call made = {chance(self, 70) ? CALL_BINARY_SCALAR : CALL_SCALAR_BINARY, (int)op,
                 .scalar = draw_scalar(self), .operand_count = 2};
    bool is_second = made.kind == CALL_SCALAR_BINARY;
    if (op == BERTH_POW && is_second) made.scalar = fabs(made.scalar);
    if (op == BERTH_POW) a = is_second ? small(self, a) : positive(self, a);
    made.operands[1] = divides(op) && is_second ? positive(self, a) : a;
    add_call(self, made, a.rows, a.cols);
}

static part draw_sequence(drawing *self, int64_t rows, int64_t cols) {
    call made = {CALL_SEQUENCE, .scalar = draw_scalar(self), .operand_count = 1};
    made.step = draw_scalar(self) / (self->program->recipe.is_exact ? 1 : (double)(rows * cols));
    return add_call(self, made, rows, cols);
}

/* An exact program at once rounds its uniform numbers, which are the same in every place. */
static part draw_random(drawing *self, int64_t rows, int64_t cols) {
    bool is_exact = self->program->recipe.is_exact;
    call made = {CALL_RANDOM, is_exact || chance(self, 50) ? BERTH_UNIFORM : BERTH_NORMAL,
                 .operand_count = 1, .seed = random_bits(&self->random)};
    made.first = chance(self, 50) ? 0 : random_bits(&self->random) >> 1;
    part out = add_call(self, made, rows, cols);
    if (!is_exact) return out;
    return append_call(self,
                       (call){CALL_UNARY, BERTH_ROUND, .operand_count = 2, .operands = {out, out}});
}

static part draw_generated(drawing *self, int64_t rows, int64_t cols) {
    part (*draw)(drawing *, int64_t, int64_t) = chance(self, 40) ? draw_sequence : draw_random;
    return chance(self, self->habits.turning) ? transposed(draw(self, cols, rows))
                                              : draw(self, rows, cols);
}

static part draw_broadcast(drawing *self, int64_t rows, int64_t cols) {
    if (chance(self, 15)) rows = 1;
    if (chance(self, 15)) cols = 1;
    return chance(self, self->habits.generators) ? draw_generated(self, rows, cols)
                                                 : draw_input(self, rows, cols);
}

static int64_t other_side(const drawing *self, int64_t side) {
    return side == self->program->rows ? self->program->cols : self->program->rows;
}

/* A vector or a single number often goes back into a whole matrix, as in a softmax. */
static void draw_with_matrices(drawing *self, part a, call_kind kind) {
    int64_t rows = a.rows, cols = a.cols;
    if (chance(self, self->habits.widening)) {
        if (rows == 1) rows = other_side(self, cols);
        if (cols == 1) cols = other_side(self, rows);
    }
    call made = {kind, (int)draw_operator(self), .scalar = draw_scalar(self),
                 .operand_count = kind == CALL_ADD_PRODUCT || kind == CALL_WHERE ? 4 : 3};
    int own = draw_from(self, 1, made.operand_count - 1);
    for (int i = 1; i < made.operand_count; i++)
        made.operands[i] = i == own ? a : draw_broadcast(self, rows, cols);
    if (kind == CALL_WHERE && chance(self, 80))
        made.operands[1] = apply_scalar(self, made.operands[1], BERTH_GT, 0.5);
    if (kind == CALL_BINARY && divides(made.function))
        made.operands[2] = positive(self, made.operands[2]);
    if (kind == CALL_BINARY && made.function == BERTH_POW) {
        made.operands[1] = positive(self, made.operands[1]);
        made.operands[2] = small(self, made.operands[2]);
    }
    add_call(self, made, rows, cols);
}

static void draw_reduction(drawing *self, part a) {
    int last = self->program->recipe.is_exact ? BERTH_MAX : BERTH_PROD;
    call made = {CALL_REDUCE, draw_from(self, BERTH_SUM, last), .operand_count = 2,
                 .operands = {[1] = a}};
    made.axis = draw_from(self, BERTH_ALL, BERTH_EACH_COL);
    int64_t rows = made.axis == BERTH_EACH_ROW ? a.rows : 1;
    int64_t cols = made.axis == BERTH_EACH_COL ? a.cols : 1;
    if (made.function == BERTH_VAR && rows * cols == a.rows * a.cols && chance(self, 90))
        made.function = BERTH_MEAN;
    if (made.function == BERTH_PROD && chance(self, 80)) {
        part near_zero = apply_scalar(self, small(self, a), BERTH_MUL, 1e-5);
        made.operands[1] = apply_scalar(self, near_zero, BERTH_ADD, 1);
    }
    add_call(self, made, rows, cols);
}

/* Mostly with the first input, so that one product often feeds another of the same matrix. */
static void draw_product(drawing *self, part a) {
    const program *drawn = self->program;
    if (a.rows > 1 && a.cols > 1) a = draw_input(self, drawn->cols, 1);
    part column = a.cols == 1 ? a : transposed(a), left = self->x, right = column;
    if (chance(self, 15)) left = draw_input(self, drawn->rows, drawn->cols);
    if (column.rows != left.cols) left = transposed(left);
    if (column.rows != left.cols || chance(self, 10)) {
        left = column;
        right = draw_input(self, 1, other_side(self, column.rows));
    }
    call made = {CALL_MATMUL, .scalar = draw_scalar(self), .operand_count = 3};
    made.beta = chance(self, 15) ? draw_scalar(self) : 0;
    bool as_row = chance(self, 25);
    made.operands[1] = as_row ? transposed(right) : left;
    made.operands[2] = as_row ? transposed(left) : right;
    add_call(self, made, made.operands[1].rows, made.operands[2].cols);
}

static void draw_rarity(drawing *self, part a) {
    int choice = draw_from(self, 0, 3);
    if (choice == 0)
        add_call(self, (call){CALL_FILL, .scalar = draw_scalar(self), .operand_count = 1}, a.rows,
                 a.cols);
    else if (choice == 1)
        apply(self, BERTH_COPY, add_conversion(self, a));
    else
        add_call(self, (call){CALL_TRANSPOSE, .operand_count = 2, .operands = {[1] = a}}, a.cols,
                 a.rows);
}

static void draw_calls(drawing *self) {
    part a = draw_subject(self);
    int choice = draw_from(self, 0, 99);
    if (chance(self, self->habits.products))
        draw_product(self, a);
    else if (chance(self, self->habits.reductions))
        draw_reduction(self, a);
    else if (choice < 18)
        draw_unary(self, a);
    else if (choice < 42)
        draw_with_scalar(self, a);
    else if (choice < 77)
        draw_with_matrices(self, a, choice < 69 ? CALL_BINARY : CALL_WHERE);
    else if (choice < 94)
        draw_with_matrices(self, a, choice < 86 ? CALL_ADD_SCALED : CALL_ADD_PRODUCT);
    else
        draw_rarity(self, a);
}

static void draw_habits(drawing *self) {
    static const int rates[] = {0, 0, 5, 15, 40};
    habits *own = &self->habits;
    own->keeping = ONE_OF(self, rates);
    own->overwriting = ONE_OF(self, rates);
    own->viewing = ONE_OF(self, rates);
    own->wrapping = ONE_OF(self, rates);
    own->turning = ONE_OF(self, rates);
    own->branching = ONE_OF(self, rates);
    own->fresh_inputs = 5 + ONE_OF(self, rates);
    own->reductions = 2 + ONE_OF(self, rates) / 2;
    own->generators = ONE_OF(self, rates) * 3 / 2;
    own->widening = 20 + 2 * ONE_OF(self, rates);
    if (self->program->recipe.is_exact && chance(self, 60)) {
        own->products = 25;
        own->widening = 3;
    }
    if (self->program->recipe.is_plain) own->branching = own->reductions = own->fresh_inputs = 0;
    if (self->program->recipe.has_no_wraps) own->wrapping = 0;
}

static void draw_shape(drawing *self) {
    program *drawn = self->program;
    do {
        drawn->rows = ONE_OF(self, sides);
        drawn->cols = ONE_OF(self, sides);
        if (drawn->recipe.least_elements > 40001 && chance(self, 30))
            *(chance(self, 50) ? &drawn->rows : &drawn->cols) *= 25;
    } while (drawn->rows * drawn->cols < drawn->recipe.least_elements ||
             drawn->rows * drawn->cols > drawn->recipe.most_elements);
    if (self->habits.products && drawn->rows < drawn->cols && chance(self, 90)) {
        int64_t longer = drawn->cols;
        drawn->cols = drawn->rows;
        drawn->rows = longer;
    }
}

program *draw_program(recipe wanted) {
    enum { MOST_CALLS_A_DRAW = 6 };
    assert_true(wanted.most_calls + 2 * MOST_CALLS_A_DRAW <= MAX_CALLS);
    program *drawn = allocate_zeroed(1, sizeof *drawn);
    drawing self = {drawn, .random = {wanted.seed}};
    drawn->recipe = wanted;
    drawn->has_special_values = !wanted.is_exact && chance(&self, 25);
    self.dtype = chance(&self, 50) ? BERTH_F64 : BERTH_F32;
    self.layout = chance(&self, 50) ? BERTH_COL_MAJOR : BERTH_ROW_MAJOR;
    draw_habits(&self);
    draw_shape(&self);
    self.x = self.latest = draw_input(&self, drawn->rows, drawn->cols);

    int count = wanted.is_plain ? wanted.most_calls : draw_from(&self, 2, wanted.most_calls);
    while (drawn->call_count < count) draw_calls(&self);
    if (chance(&self, 50)) draw_reduction(&self, self.latest);
    drawn->buffers[self.latest.buffer].is_kept = true;
    return drawn;
}

double *first_values(const program *self, int index) {
    static const double special[] = {0,    -0.0,  1,      -1,    INFINITY, -INFINITY, NAN,
                                     3e38, 1e-40, 1e-310, 1e300, -1e30,    2,         710};
    const buffer *own = &self->buffers[index];
    int64_t count = own->rows * own->cols, rarity = 4 + self->rows + self->cols;
    double *values = allocate_zeroed(count, sizeof *values);
    generator random = {self->recipe.seed * MAX_BUFFERS + (uint64_t)index};
    for (int64_t i = 0; i < count && own->is_input; i++) {
        double value = random_between(&random, -INPUT_BOUND, INPUT_BOUND);
        if (self->has_special_values && !random_below(&random, rarity))
            value = special[random_below(&random, COUNT_OF(special))];
        values[i] = self->recipe.is_exact ? rint(value) : round_to_dtype(own->dtype, value);
    }
    return values;
}
