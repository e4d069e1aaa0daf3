/* Operations on imported tensors whose rows or columns lie apart. A tensor's memory is part of an
 * exported matrix, so the test needs no other library and can read the neighbours afterwards. */
#include <berth/dlpack.h>
#include <dlpack/dlpack.h>
#include <stdlib.h>

#include "ops/places.h"

enum { LIMIT_BYTES = 256 << 10, MARGIN = 2, NEIGHBOUR = -77, MAX_OPERANDS = 3 };

typedef struct form {
    berth_dtype dtype;
    berth_layout layout;
    bool as_view; /* a view of a larger tensor, and not a tensor with a pitch */
} form;

/* `matrix` is the top left corner of `owner`, which is MARGIN larger each way. */
typedef struct tensor {
    berth_matrix *owner, *matrix;
    DLManagedTensor *exported, corner;
    int64_t shape[2];
} tensor;

static double *with_neighbours(berth_matrix *matrix) {
    berth_matrix_info info = describe_matrix(matrix);
    int64_t pitch = info.cols + MARGIN, count = (info.rows + MARGIN) * pitch;
    double *inner = read_matrix(matrix), *all = allocate_zeroed(count, sizeof *all);
    for (int64_t i = 0; i < count; i++) {
        int64_t row = i / pitch, col = i % pitch;
        all[i] = row < info.rows && col < info.cols ? inner[row * info.cols + col] : NEIGHBOUR;
    }
    free(inner);
    return all;
}

static void open_tensor(tensor *self, const place *where, form how, berth_matrix *contents) {
    berth_matrix_info info = describe_matrix(contents);
    double *values = with_neighbours(contents);
    self->owner = make_matrix(where->runtime, how.dtype, how.layout, info.rows + MARGIN,
                              info.cols + MARGIN, values);
    free(values);
    assert_ok(berth_dlpack_export(self->owner, BERTH_READ_WRITE, where->flags, NULL, NULL,
                                  &self->exported));
    self->shape[0] = info.rows, self->shape[1] = info.cols;
    self->corner = (DLManagedTensor){.dl_tensor = self->exported->dl_tensor};
    if (!how.as_view) self->corner.dl_tensor.shape = self->shape;
    berth_matrix *imported;
    assert_ok(
        berth_dlpack_import(where->runtime, &self->corner, BERTH_READ_WRITE, NULL, &imported));
    assert_ok(berth_matrix_view(imported, 0, 0, info.rows, info.cols, &self->matrix));
    destroy_matrices(imported);
}

static void close_tensor(tensor *self, const place *where, berth_matrix *wanted) {
    destroy_matrices(self->matrix);
    assert_ok(berth_runtime_wait(where->runtime));
    self->exported->deleter(self->exported);
    double *values = with_neighbours(wanted);
    assert_matrix(self->owner, values, 1000 * dtype_epsilon(describe_matrix(wanted).dtype));
    free(values);
    destroy_matrices(self->owner);
}

static form form_of(int bits) {
    return (form){bits & 1 ? BERTH_F32 : BERTH_F64, bits & 2 ? BERTH_ROW_MAJOR : BERTH_COL_MAJOR,
                  bits & 4};
}

/* Rows of 20000 elements are more than the limit, so their sums are folded. */
static void row_sums_land_in_a_column_of_a_tensor(void **state) {
    const place *where = *state;
    for (int bits = 0; bits < 32; bits++) {
        form how = form_of(bits);
        int64_t cols = bits & 8 ? 20000 : 5;
        double *values = allocate_zeroed(4 * cols, sizeof *values), sums[4] = {0};
        for (int64_t i = 0; i < 4 * cols; i++) sums[i / cols] += values[i] = (double)(i % 7);
        berth_matrix *a =
            make_matrix(where->runtime, how.dtype, form_of(bits >> 3).layout, 4, cols, values);
        berth_matrix *wanted = make_matrix(where->runtime, how.dtype, how.layout, 4, 1, NULL);
        tensor out;
        open_tensor(&out, where, how, wanted);
        assert_ok(berth_reduce(out.matrix, BERTH_SUM, BERTH_EACH_ROW, a, where->flags));
        write_matrix(wanted, sums);
        close_tensor(&out, where, wanted);
        destroy_matrices(a, wanted);
        free(values);
    }
}

typedef enum call {
    MATMUL,
    GRAM,
    SYRK,
    VAR_OF_ALL,
    VAR_OF_ROWS,
    VAR_OF_COLS,
    ABS,
    SUBTRACT,
    SCALE,
    FILL,
    ADD_SCALED,
    ADD_PRODUCT,
    TRANSPOSE,
    QR,
    SOLVE
} call;

static berth_status submit(call which, berth_matrix *const *m, berth_flags flags) {
    /* clang-format off */
    switch (which) {
    case MATMUL:      return berth_matmul(m[0], 2, m[1], BERTH_NO_TRANS, m[2], BERTH_NO_TRANS, 3, flags);
    case GRAM:        return berth_gram(m[0], m[1], BERTH_TRANS, flags);
    case SYRK:        return berth_syrk(m[0], BERTH_LOWER, 2, m[1], BERTH_NO_TRANS, 3, flags);
    case VAR_OF_ALL:  return berth_reduce(m[0], BERTH_VAR, BERTH_ALL, m[1], flags);
    case VAR_OF_ROWS: return berth_reduce(m[0], BERTH_VAR, BERTH_EACH_ROW, m[1], flags);
    case VAR_OF_COLS: return berth_reduce(m[0], BERTH_VAR, BERTH_EACH_COL, m[1], flags);
    case ABS:         return berth_unary(m[0], BERTH_ABS, m[1], flags);
    case SUBTRACT:    return berth_binary(m[0], m[1], BERTH_SUB, m[2], flags);
    case SCALE:       return berth_binary_scalar(m[0], m[0], BERTH_MUL, 3, flags);
    case FILL:        return berth_fill(m[0], 0, flags);
    case ADD_SCALED:  return berth_add_scaled(m[0], m[1], 2, m[2], flags);
    case ADD_PRODUCT: return berth_add_product(m[0], m[0], 2, m[1], m[2], flags);
    case TRANSPOSE:   return berth_transpose(m[0], m[1], flags);
    case QR:          return berth_qr(m[0], m[2], m[1], flags);
    default:          return berth_solve(m[0], m[1], m[2], NULL, flags);
    }
    /* clang-format on */
}

typedef struct trial {
    call which;
    int64_t shapes[MAX_OPERANDS][2];
} trial;

/* The inputs are laid out unlike the output if `mixed`. */
static void compare_with_packed(const place *where, const trial *t, int bits, bool mixed) {
    berth_matrix *packed[MAX_OPERANDS] = {0}, *pitched[MAX_OPERANDS] = {0};
    tensor tensors[MAX_OPERANDS];
    generator random = {3};
    int count = 0;
    for (; count < MAX_OPERANDS && t->shapes[count][0]; count++) {
        form how = form_of(mixed && count > 0 ? bits ^ 2 : bits);
        packed[count] = make_matrix(where->runtime, how.dtype, how.layout, t->shapes[count][0],
                                    t->shapes[count][1], NULL);
        fill_random(packed[count], &random, -1, 1);
        open_tensor(&tensors[count], where, how, packed[count]);
        pitched[count] = tensors[count].matrix;
    }
    assert_ok(submit(t->which, packed, where->flags));
    assert_ok(submit(t->which, pitched, where->flags));
    for (int i = 0; i < count; i++) close_tensor(&tensors[i], where, packed[i]);
    destroy_matrix_list(packed, (size_t)count);
}

static void every_operation_treats_a_tensor_as_it_does_a_packed_matrix(void **state) {
    static const trial trials[] = {{MATMUL, {{4, 3}, {4, 6}, {6, 3}}},
                                   {MATMUL, {{4, 1}, {4, 6}, {6, 1}}},
                                   {MATMUL, {{1, 3}, {1, 6}, {6, 3}}},
                                   {MATMUL, {{1, 1}, {1, 6}, {6, 1}}},
                                   {MATMUL, {{4, 3}, {4, 1}, {1, 3}}},
                                   {GRAM, {{3, 3}, {6, 3}}},
                                   {GRAM, {{1, 1}, {6, 1}}},
                                   {SYRK, {{4, 4}, {4, 3}}},
                                   {SYRK, {{4, 4}, {4, 1}}},
                                   {VAR_OF_ALL, {{1, 1}, {4, 6}}},
                                   {VAR_OF_ALL, {{1, 1}, {6, 1}}},
                                   {VAR_OF_ROWS, {{4, 1}, {4, 6}}},
                                   {VAR_OF_COLS, {{1, 6}, {4, 6}}},
                                   {ABS, {{4, 3}, {4, 3}}},
                                   {ABS, {{4, 1}, {4, 1}}},
                                   {SUBTRACT, {{4, 6}, {4, 1}, {1, 6}}},
                                   {SCALE, {{1, 6}}},
                                   {FILL, {{4, 3}}},
                                   {FILL, {{4, 1}}},
                                   {ADD_SCALED, {{6, 1}, {6, 1}, {6, 1}}},
                                   {ADD_PRODUCT, {{4, 6}, {4, 6}, {1, 6}}},
                                   {TRANSPOSE, {{3, 4}, {4, 3}}},
                                   {TRANSPOSE, {{4, 1}, {1, 4}}},
                                   {QR, {{6, 3}, {6, 3}, {3, 1}}},
                                   {QR, {{3, 3}, {6, 3}}},
                                   {SOLVE, {{3, 1}, {9, 3}, {9, 1}}},
                                   {SOLVE, {{3, 2}, {4, 3}, {4, 2}}},
                                   {SOLVE, {{9, 1}, {3, 9}, {3, 1}}}};
    /* cuSOLVER's workspace alone is more than the limit. */
    bool can_factor = !backend_is("cuda") || !((const place *)*state)->limit_bytes;
    for (size_t i = 0; i < COUNT_OF(trials) && (can_factor || trials[i].which < QR); i++)
        for (int bits = 0; bits < 16; bits++)
            compare_with_packed(*state, &trials[i], bits, bits & 8);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(row_sums_land_in_a_column_of_a_tensor),
        cmocka_unit_test(every_operation_treats_a_tensor_as_it_does_a_packed_matrix)};
    return run_in_every_place(tests, COUNT_OF(tests), LIMIT_BYTES);
}
