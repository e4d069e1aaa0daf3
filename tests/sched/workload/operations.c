/* The steps of a random program that compute: each call to berth, beside its plain loops. */
#include <math.h>
#include <stdlib.h>

#include "sched/workload/program.h"

/* Up to these magnitudes, every sum of MAX_SIDE products is exact in any order. */
static const double LARGEST_FLOAT_INPUT = 0x1p8, LARGEST_DOUBLE_INPUT = 0x1p17;

static bool draw_bool(program *self) { return random_below(&self->random, 2); }
static berth_trans trans_of(bool transposed) { return transposed ? BERTH_TRANS : BERTH_NO_TRANS; }

berth_flags draw_flags(program *self) {
    if (self->shared->work.forced) return BERTH_FORCE_GPU;
    int contexts = berth_pool_context_count(berth_runtime_pool(self->shared->runtime));
    /* Only work that is free to leave the GPUs survives faults that go on and on. */
    if (self->shared->work.faults == SURVIVABLE_FAULTS)
        return random_below(&self->random, 8) ? BERTH_AUTO : BERTH_FORCE_CPU;
    switch (random_below(&self->random, 8)) {
    case 0:
        return BERTH_FORCE_CPU;
    case 1:
        return BERTH_FORCE_GPU;
    case 2:
        return contexts ? BERTH_ON(random_below(&self->random, contexts)) : BERTH_AUTO;
    default:
        return BERTH_AUTO;
    }
}

/* Makes a value small again. Doing it twice gives another result than doing it once. */
static double shrunk(double value) { return fmod(value + 1, 7); }

static void shrink_block(void *argument) {
    const berth_block *block = argument;
    for (int64_t row = 0; row < block->rows; row++)
        for (int64_t col = 0; col < block->cols; col++)
            block_set(block, row, col, shrunk(block_get(block, row, col)));
}

static berth_status shrink_on_cpu(const berth_block *blocks, void *workspace, void *user) {
    (void)workspace, (void)user;
    berth_block block = blocks[0];
    shrink_block(&block);
    return BERTH_OK;
}

/* C has no kernels to launch on a real card, so there the block makes a round trip. */
static berth_status shrink_on_gpu(berth_lease *lease, const berth_block *blocks, void *workspace,
                                  void *user) {
    (void)workspace, (void)user;
    if (berth_lease_is_simulated(lease))
        return berth_lease_simulate(lease, shrink_block, blocks, sizeof *blocks);
    berth_block copy = blocks[0];
    uint64_t bytes = block_span_bytes(&copy);
    copy.data = malloc(bytes);
    if (!copy.data) return BERTH_ERR_NO_MEMORY;
    berth_status status = berth_lease_download(lease, copy.data, blocks[0].data, bytes);
    if (status == BERTH_OK) {
        shrink_block(&copy);
        status = berth_lease_upload(lease, blocks[0].data, copy.data, bytes);
    }
    free(copy.data);
    return status;
}

/* A task or a syrk that fails on a GPU may have spoilt the matrix that it updates there. It can run
 * again only from another copy, which reading the matrix leaves on the host. */
static void keep_a_host_copy(program *self, const window *updated) {
    window whole = whole_window(updated->owner);
    if (self->shared->work.faults == SURVIVABLE_FAULTS) check_window(self, &whole);
}

static void shrink(program *self, const window *operand) {
    keep_a_host_copy(self, operand);
    berth_runtime *runtime = self->shared->runtime;
    const berth_block *whole = &operand->owner->wrapped;
    /* A task is never split, so only one that surely fits may be forced. */
    bool fits = 2 * sizeof(double) * (uint64_t)(whole->rows * whole->cols) <
                berth_pool_initial_budget(berth_runtime_pool(runtime));
    berth_task task = {.size = sizeof task,
                       .name = "shrink",
                       .operands = &(berth_operand){operand->matrix, BERTH_READ_WRITE},
                       .operand_count = 1,
                       .cpu = shrink_on_cpu,
                       .gpu = shrink_on_gpu};
    if (!succeeded(self, berth_submit(runtime, &task, fits ? draw_flags(self) : BERTH_AUTO)) &&
        !succeeded(self, berth_submit(runtime, &task, BERTH_FORCE_CPU)))
        return;
    for (int64_t row = 0; row < operand->rows; row++)
        for (int64_t col = 0; col < operand->cols; col++)
            *model_cell(operand, row, col) = shrunk(*model_cell(operand, row, col));
}

/* If the call that computes `out` was accepted, the model takes the result too. */
static void commit(program *self, const window *out, berth_status status) {
    if (!succeeded(self, status)) return;
    bool single = self->shared->dtype == BERTH_F32;
    double largest = 0;
    for (int64_t row = 0; row < out->rows; row++) {
        for (int64_t col = 0; col < out->cols; col++) {
            double value = self->result[row][col];
            *model_cell(out, row, col) = round_to_dtype(self->shared->dtype, value);
            largest = fmax(largest, fabs(value));
        }
    }
    if (largest > (single ? LARGEST_FLOAT_INPUT : LARGEST_DOUBLE_INPUT)) shrink(self, out);
}

static window flipped_if(bool flip, const window *operand) {
    window flipped = *operand;
    flipped.rows = operand->cols;
    flipped.cols = operand->rows;
    flipped.transposed = !operand->transposed;
    return flip ? flipped : *operand;
}

static const window *pick_factor(program *self, int64_t rows, int64_t cols, bool transposed) {
    return pick_input(self, transposed ? cols : rows, transposed ? rows : cols);
}

static void model_product(program *self, const window *c, double alpha, window a, window b,
                          double beta) {
    for (int64_t row = 0; row < c->rows; row++) {
        for (int64_t col = 0; col < c->cols; col++) {
            double sum = 0;
            for (int64_t inner = 0; inner < a.cols; inner++)
                sum += *model_cell(&a, row, inner) * *model_cell(&b, inner, col);
            self->result[row][col] = alpha * sum + beta * *model_cell(c, row, col);
        }
    }
}

void multiply(program *self, const window *c, const window *a, bool flip_a, const window *b,
              bool flip_b, berth_flags flags) {
    double alpha = draw_value(self), beta = draw_bool(self) ? draw_value(self) : 0;
    model_product(self, c, alpha, flipped_if(flip_a, a), flipped_if(flip_b, b), beta);
    commit(self, c,
           berth_matmul(c->matrix, alpha, a->matrix, trans_of(flip_a), b->matrix, trans_of(flip_b),
                        beta, flags));
}

static void step_matmul(program *self) {
    int64_t m = draw_side(self), n = draw_side(self), k = draw_side(self);
    bool flip_a = draw_bool(self), flip_b = draw_bool(self);
    const window *a = pick_factor(self, m, k, flip_a), *b = pick_factor(self, k, n, flip_b);
    const window *c = pick_output(self, m, n);
    multiply(self, c, a, flip_a, b, flip_b, draw_flags(self));
}

static void step_gram_or_syrk(program *self) {
    int64_t n = draw_side(self), k = draw_side(self);
    bool flip = draw_bool(self), gram = draw_bool(self), upper = draw_bool(self);
    double alpha = gram ? 1 : draw_value(self), beta = gram ? 0 : draw_value(self);
    const window *a = pick_factor(self, n, k, flip), *c = pick_output(self, n, n);
    model_product(self, c, alpha, flipped_if(flip, a), flipped_if(!flip, a), beta);
    for (int64_t row = 0; row < n && !gram; row++)
        for (int64_t col = 0; col < n; col++)
            if (upper ? row > col : row < col) self->result[row][col] = *model_cell(c, row, col);
    berth_flags flags = draw_flags(self);
    if (!gram) keep_a_host_copy(self, c);
    commit(self, c,
           gram ? berth_gram(c->matrix, a->matrix, trans_of(flip), flags)
                : berth_syrk(c->matrix, upper ? BERTH_UPPER : BERTH_LOWER, alpha, a->matrix,
                             trans_of(flip), beta, flags));
}

static double model_reduce(berth_reduction reduction, bool first, double so_far, double value) {
    if (reduction == BERTH_SUM_SQ) value *= value;
    if (first) return value;
    if (reduction == BERTH_MIN) return fmin(so_far, value);
    return reduction == BERTH_MAX ? fmax(so_far, value) : so_far + value;
}

void reduce_somehow(program *self, const window *out, const window *a, berth_flags flags) {
    berth_reduction reduction = BERTH_SUM + random_below(&self->random, BERTH_MAX - BERTH_SUM + 1);
    berth_axis axis = out->rows > 1 ? BERTH_EACH_ROW : out->cols > 1 ? BERTH_EACH_COL : BERTH_ALL;
    if (axis == BERTH_ALL && a->rows == 1 && draw_bool(self)) axis = BERTH_EACH_ROW;
    if (axis == BERTH_ALL && a->cols == 1 && draw_bool(self)) axis = BERTH_EACH_COL;
    for (int64_t row = 0; row < a->rows; row++) {
        for (int64_t col = 0; col < a->cols; col++) {
            double *cell = &self->result[row % out->rows][col % out->cols];
            *cell = model_reduce(reduction, row < out->rows && col < out->cols, *cell,
                                 *model_cell(a, row, col));
        }
    }
    commit(self, out, berth_reduce(out->matrix, reduction, axis, a->matrix, flags));
}

const window *pick_reduced(program *self, const window *a) {
    berth_axis axis = BERTH_ALL + random_below(&self->random, 3);
    return pick_output(self, axis == BERTH_EACH_ROW ? a->rows : 1,
                       axis == BERTH_EACH_COL ? a->cols : 1);
}

static void step_reduce(program *self) {
    int64_t rows = draw_side(self), cols = draw_side(self);
    const window *a = pick_input(self, rows, cols), *out = pick_reduced(self, a);
    reduce_somehow(self, out, a, draw_flags(self));
}

typedef enum formula { SUBTRACT, MAXIMUM, SCALE, ABSOLUTE, ADD_SCALED, ADD_PRODUCT, FILL } formula;

static berth_status submit_formula(formula kind, berth_matrix *out, berth_matrix *a, double s,
                                   berth_matrix *b, berth_flags flags) {
    switch (kind) {
    case SUBTRACT:
        return berth_binary(out, a, BERTH_SUB, b, flags);
    case MAXIMUM:
        return berth_binary(out, a, BERTH_MAXIMUM, b, flags);
    case SCALE:
        return berth_scalar_binary(out, s, BERTH_MUL, a, flags);
    case ABSOLUTE:
        return berth_unary(out, BERTH_ABS, a, flags);
    case ADD_SCALED:
        return berth_add_scaled(out, a, s, b, flags);
    case ADD_PRODUCT:
        return berth_add_product(out, a, s, b, a, flags);
    default:
        return berth_fill(out, s, flags);
    }
}

void map_somehow(program *self, const window *out, const window *a, const window *b,
                 berth_flags flags) {
    formula kind = (formula)random_below(&self->random, FILL + 1);
    double s = draw_value(self);
    for (int64_t row = 0; row < out->rows; row++) {
        for (int64_t col = 0; col < out->cols; col++) {
            double x = *model_cell(a, row, col), y = *model_cell(b, row, col);
            double values[] = {[SUBTRACT] = x - y,
                               [MAXIMUM] = fmax(x, y),
                               [SCALE] = s * x,
                               [ABSOLUTE] = fabs(x),
                               [ADD_SCALED] = x + s * y,
                               [ADD_PRODUCT] = x + s * y * x,
                               [FILL] = s};
            self->result[row][col] = values[kind];
        }
    }
    commit(self, out, submit_formula(kind, out->matrix, a->matrix, s, b->matrix, flags));
}

static void step_elementwise(program *self) {
    int64_t rows = draw_side(self), cols = draw_side(self);
    int64_t broadcast = random_below(&self->random, 8);
    const window *a = pick_input(self, rows, cols);
    const window *b = pick_input(self, broadcast < 2 ? 1 : rows, broadcast % 4 == 1 ? 1 : cols);
    const window *out = pick_output(self, rows, cols);
    map_somehow(self, out, a, b, draw_flags(self));
}

/* out = a + 1 + 1 ..., by way of temporaries that are destroyed while their tasks are in the batch.
 * Some also feed work that nobody reads, and some are overwritten after their last reader. */
static void step_chain(program *self) {
    int64_t rows = draw_side(self), cols = draw_side(self), length = random_below(&self->random, 6);
    const window *a = pick_input(self, rows, cols), *out = pick_output(self, rows, cols);
    berth_matrix *last = a->matrix;
    int added = 0;
    for (int i = 0; i < length; i++) {
        berth_matrix *next;
        if (!succeeded(self, berth_matrix_create(self->shared->runtime, self->shared->dtype,
                                                 BERTH_ROW_MAJOR, rows, cols, &next)))
            break;
        bool is_used =
            succeeded(self, berth_binary_scalar(next, last, BERTH_ADD, 1, draw_flags(self))) &&
            random_below(&self->random, 4);
        berth_matrix *spent = is_used ? last : next;
        if (is_used) last = next;
        added += is_used;
        if (spent == a->matrix) continue;
        if (draw_bool(self)) succeeded(self, berth_fill(spent, NAN, draw_flags(self)));
        succeeded(self, berth_matrix_destroy(spent));
    }
    for (int64_t row = 0; row < rows; row++)
        for (int64_t col = 0; col < cols; col++)
            self->result[row][col] = *model_cell(a, row, col) + added;
    commit(self, out, berth_unary(out->matrix, BERTH_COPY, last, draw_flags(self)));
    if (last != a->matrix) succeeded(self, berth_matrix_destroy(last));
}

static void step_transpose(program *self) {
    int64_t rows = draw_side(self), cols = draw_side(self);
    const window *a = pick_input(self, cols, rows), *out = pick_output(self, rows, cols);
    for (int64_t row = 0; row < rows; row++)
        for (int64_t col = 0; col < cols; col++) self->result[row][col] = *model_cell(a, col, row);
    commit(self, out, berth_transpose(out->matrix, a->matrix, draw_flags(self)));
}

static void step_task(program *self) {
    int64_t rows = draw_side(self);
    shrink(self, pick_output(self, rows, draw_side(self)));
}

static void step_tally(program *self) {
    berth_matrix *tally = self->shared->tally.matrix;
    if (succeeded(self, berth_binary_scalar(tally, tally, BERTH_ADD, 1, draw_flags(self))))
        self->shared->tally_additions++;
}

const step_kind *draw_operation(program *self) {
    static const step_kind kinds[] = {{"matmul", step_matmul},
                                      {"matmul", step_matmul},
                                      {"elementwise", step_elementwise},
                                      {"elementwise", step_elementwise},
                                      {"elementwise", step_elementwise},
                                      {"chain", step_chain},
                                      {"pass", step_pass},
                                      {"pass", step_pass},
                                      {"gradient", step_gradient},
                                      {"chain", step_chain},
                                      {"gram or syrk", step_gram_or_syrk},
                                      {"reduce", step_reduce},
                                      {"transpose", step_transpose},
                                      {"task", step_task},
                                      {"tally", step_tally}};
    return &kinds[random_below(&self->random, COUNT_OF(kinds))];
}
