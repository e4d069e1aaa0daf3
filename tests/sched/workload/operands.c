/* The matrices of a random program, and the choice of windows on them as operands. */
#include <stdlib.h>

#include "sched/workload/program.h"

/* Stands between the columns of a wrapped buffer, where nothing may write. */
static const double PADDING = 0.5;

static bool one_in(program *self, int odds) { return random_below(&self->random, odds) == 0; }

/* Few sizes, so that whole matrices often fit each other. */
int64_t draw_side(program *self) {
    static const int64_t sides[] = {1, 7, 24, 45, MAX_SIDE, MAX_SIDE};
    return sides[random_below(&self->random, COUNT_OF(sides))];
}

double draw_value(program *self) { return (double)random_below(&self->random, 7) - 3; }

double *model_cell(const window *operand, int64_t row, int64_t col) {
    if (operand->rows == 1) row = 0; /* broadcast */
    if (operand->cols == 1) col = 0;
    return &operand->owner->model[operand->row + (operand->transposed ? col : row)]
                                 [operand->col + (operand->transposed ? row : col)];
}

double block_get(const berth_block *block, int64_t row, int64_t col) {
    return load_element(block->data, block->dtype,
                        element_offset(block->layout, block->ld, row, col));
}

void block_set(const berth_block *block, int64_t row, int64_t col, double value) {
    store_element(block->data, block->dtype, element_offset(block->layout, block->ld, row, col),
                  value);
}

uint64_t block_span_bytes(const berth_block *block) {
    int64_t last = element_offset(block->layout, block->ld, block->rows - 1, block->cols - 1);
    return (uint64_t)(last + 1) * element_bytes(block->dtype);
}

berth_block window_block(const window *operand) {
    bool by_column = (operand->owner->wrapped.layout == BERTH_COL_MAJOR) != operand->transposed;
    return (berth_block){.rows = operand->rows,
                         .cols = operand->cols,
                         .dtype = operand->owner->wrapped.dtype,
                         .layout = by_column ? BERTH_COL_MAJOR : BERTH_ROW_MAJOR};
}

window whole_window(slot *owner) {
    return (window){.owner = owner,
                    .matrix = owner->matrix,
                    .rows = owner->wrapped.rows,
                    .cols = owner->wrapped.cols};
}

/* The block grown to take in its padding. */
static berth_block with_padding(berth_block block) {
    *(block.layout == BERTH_COL_MAJOR ? &block.rows : &block.cols) = block.ld;
    return block;
}

static berth_status wrap_random_values(program *self, slot *empty) {
    berth_block *block = &empty->wrapped;
    block->ld = (block->layout == BERTH_COL_MAJOR ? block->rows : block->cols) +
                random_below(&self->random, 3);
    berth_block padded = with_padding(*block);
    block->data = allocate_zeroed(padded.rows * padded.cols, element_bytes(block->dtype));
    for (int64_t row = 0; row < padded.rows; row++) {
        for (int64_t col = 0; col < padded.cols; col++) {
            bool inside = row < block->rows && col < block->cols;
            if (inside) empty->model[row][col] = draw_value(self);
            block_set(block, row, col, inside ? empty->model[row][col] : PADDING);
        }
    }
    return berth_matrix_wrap(self->shared->runtime, block->dtype, block->layout, block->rows,
                             block->cols, block->data, block->ld, &empty->matrix);
}

void slot_fill(program *self, slot *empty, int64_t rows, int64_t cols) {
    berth_dtype dtype = self->shared->dtype;
    berth_layout layout = one_in(self, 2) ? BERTH_COL_MAJOR : BERTH_ROW_MAJOR;
    *empty = (slot){.wrapped = {.rows = rows, .cols = cols, .dtype = dtype, .layout = layout}};
    berth_status status = one_in(self, 3) ? berth_matrix_create(self->shared->runtime, dtype,
                                                                layout, rows, cols, &empty->matrix)
                                          : wrap_random_values(self, empty);
    if (status != BERTH_OK) report_wrong(self, "no matrix: %s", berth_last_error());
}

static void check_padding(program *self, const berth_block *block) {
    berth_block padded = with_padding(*block);
    for (int64_t row = 0; row < padded.rows; row++)
        for (int64_t col = row < block->rows ? block->cols : 0; col < padded.cols; col++)
            if (block_get(block, row, col) != PADDING) report_wrong(self, "padding was written");
}

void slot_empty(program *self, slot *full, bool check) {
    if (!full->matrix) return;
    window whole = whole_window(full);
    if (!check) {
        succeeded(self, berth_matrix_discard(full->matrix, free, full->wrapped.data));
    } else if (full->wrapped.data) {
        if (succeeded(self, berth_matrix_destroy(full->matrix)))
            compare_block(self, &whole, &full->wrapped);
        check_padding(self, &full->wrapped);
        free(full->wrapped.data);
    } else {
        check_window(self, &whole);
        succeeded(self, berth_matrix_destroy(full->matrix));
    }
    full->matrix = NULL;
}

static bool is_operand(const program *self, const slot *candidate) {
    for (int i = 0; i < self->window_count; i++)
        if (self->windows[i].owner == candidate) return true;
    return false;
}

static bool holds(const slot *candidate, int64_t rows, int64_t cols) {
    return candidate->matrix && candidate->wrapped.rows >= rows && candidate->wrapped.cols >= cols;
}

/* One of the program's own slots with room for rows x cols, of just that shape if there is one. */
static slot *find_slot(program *self, int64_t rows, int64_t cols) {
    int64_t start = random_below(&self->random, SLOT_COUNT);
    slot *larger = NULL, *spare = NULL;
    for (int i = 0; i < SLOT_COUNT; i++) {
        slot *candidate = &self->slots[(start + i) % SLOT_COUNT];
        if (!is_operand(self, candidate) && (!spare || spare->matrix)) spare = candidate;
        if (!holds(candidate, rows, cols)) continue;
        if (candidate->wrapped.rows == rows && candidate->wrapped.cols == cols) return candidate;
        larger = candidate;
    }
    if (!spare || (larger && !one_in(self, 4))) return larger;
    slot_empty(self, spare, !one_in(self, 4));
    slot_fill(self, spare, rows, cols);
    return spare;
}

static void replace_handle(program *self, window *operand, berth_matrix *handle) {
    if (operand->matrix != operand->owner->matrix)
        succeeded(self, berth_matrix_destroy(operand->matrix));
    operand->matrix = handle;
}

/* Opens a window on `preferred` if that has room, and else on some other slot. */
static const window *open_window(program *self, slot *preferred, int64_t rows, int64_t cols) {
    bool transposed = one_in(self, 4);
    int64_t height = transposed ? cols : rows, width = transposed ? rows : cols;
    slot *owner =
        preferred && holds(preferred, height, width) ? preferred : find_slot(self, height, width);
    window *operand = &self->windows[self->window_count++];
    *operand = (window){.owner = owner,
                        .matrix = owner->matrix,
                        .row = random_below(&self->random, owner->wrapped.rows - height + 1),
                        .col = random_below(&self->random, owner->wrapped.cols - width + 1),
                        .rows = rows,
                        .cols = cols,
                        .transposed = transposed};
    berth_matrix *view;
    if ((height < owner->wrapped.rows || width < owner->wrapped.cols) &&
        succeeded(self, berth_matrix_view(owner->matrix, operand->row, operand->col, height, width,
                                          &view)))
        replace_handle(self, operand, view);
    if (transposed && succeeded(self, berth_matrix_view_transposed(operand->matrix, &view)))
        replace_handle(self, operand, view);
    return operand;
}

const window *pick_input(program *self, int64_t rows, int64_t cols) {
    slot *constant = &self->shared->constants[random_below(&self->random, CONSTANT_COUNT)];
    return open_window(self, one_in(self, 5) ? constant : NULL, rows, cols);
}

/* Often the first input itself, or a window that overlaps it. */
const window *pick_output(program *self, int64_t rows, int64_t cols) {
    const window *first = &self->windows[0];
    bool in_place = self->window_count > 0 && one_in(self, 3);
    for (int i = 0; i < CONSTANT_COUNT; i++)
        if (first->owner == &self->shared->constants[i]) in_place = false;
    if (in_place && first->rows == rows && first->cols == cols) return first;
    return open_window(self, in_place ? first->owner : NULL, rows, cols);
}

void close_windows(program *self) {
    while (self->window_count > 0) replace_handle(self, &self->windows[--self->window_count], NULL);
}
