#include "runtime/probes.h"

#include <berth/matrix.h>

#include "backend/cpu/cpu.h"
#include "base/sizes.h"
#include "base/status.h"
#include "matrix/matrix.h"

static int64_t length_of(probe_extent extent, int64_t side) {
    const int64_t lengths[] = {[ONE] = 1,          [THIN] = 16,       [NARROW] = side / 4,
                               [SIDE] = side,      [TALL] = 4 * side, [LONG] = side * side / 16,
                               [ALL] = side * side};
    return lengths[extent];
}

/* Zeros would flatter a GPU's power use. */
static berth_status write_noise(berth_matrix *matrix, probe_content holds, uint64_t *seed) {
    int64_t rows = matrix->window.rows, count = rows * matrix->window.cols;
    berth_dtype dtype = window_dtype(matrix->window);
    void *data;
    TRY(berth_matrix_acquire(matrix, BERTH_WRITE, &data, NULL));
    for (int64_t i = 0; i < count; i++) {
        *seed = *seed * UINT64_C(6364136223846793005) + 1;
        if (holds == INDICES)
            ((int64_t *)data)[i] = (int64_t)(*seed >> 32) % count;
        else
            element_set(data, dtype, i, (float)(*seed >> 40) * 0x1p-24F - 0.5F);
    }
    for (int64_t i = 0; holds == DEFINITE && i < count; i += rows + 1)
        element_set(data, dtype, i, (double)rows);
    return berth_matrix_release(matrix);
}

berth_status probe_prepare(const probe *self, berth_runtime *runtime, berth_dtype dtype,
                           int64_t side, berth_matrix *operands[PROBE_OPERANDS]) {
    uint64_t seed = 1;
    for (int i = 0; i < PROBE_OPERANDS && self->operands[i].rows != UNUSED; i++) {
        probe_operand each = self->operands[i];
        bool is_integer = each.holds == INDICES || each.holds == INDEX_RESULT;
        TRY(berth_matrix_create(runtime, is_integer ? BERTH_I64 : dtype, BERTH_COL_MAJOR,
                                length_of(each.rows, side), length_of(each.cols, side),
                                &operands[i]));
        if (each.holds != RESULT && each.holds != INDEX_RESULT)
            TRY(write_noise(operands[i], each.holds, &seed));
    }
    return BERTH_OK;
}

static berth_status multiply(berth_matrix *const *m, berth_flags place) {
    return berth_matmul(m[0], 1, m[1], BERTH_NO_TRANS, m[2], BERTH_NO_TRANS, 0, place);
}

static berth_status move_to_host(berth_matrix *matrix) {
    void *data;
    TRY(berth_matrix_acquire(matrix, BERTH_READ_WRITE, &data, NULL));
    return berth_matrix_release(matrix);
}

static berth_status copy_both_ways(berth_matrix *const *m, berth_flags place) {
    TRY(move_to_host(m[1]));
    TRY(berth_unary(m[0], BERTH_COPY, m[1], place));
    return move_to_host(m[0]);
}

static berth_status find(berth_matrix *const *m, berth_flags place) {
    berth_matrix *positions;
    TRY(berth_find(m[0], place, &positions));
    return berth_matrix_destroy(positions);
}

static berth_status gram(berth_matrix *const *m, berth_flags place) {
    return berth_gram(m[0], m[1], BERTH_TRANS, place);
}

static berth_status sum(berth_matrix *const *m, berth_flags place) {
    return berth_reduce(m[0], BERTH_SUM, BERTH_EACH_COL, m[1], place);
}

static berth_status add(berth_matrix *const *m, berth_flags place) {
    return berth_binary(m[0], m[1], BERTH_ADD, m[2], place);
}

static berth_status exponentiate(berth_matrix *const *m, berth_flags place) {
    return berth_unary(m[0], BERTH_EXP, m[1], place);
}

static berth_status transpose(berth_matrix *const *m, berth_flags place) {
    return berth_transpose(m[0], m[1], place);
}

static berth_status solve(berth_matrix *const *m, berth_flags place) {
    return berth_solve(m[0], m[1], m[2], NULL, place);
}

static berth_status pick(berth_matrix *const *m, berth_flags place) {
    return berth_arg_reduce(m[0], BERTH_MIN, BERTH_EACH_COL, m[1], place);
}

static berth_status scan(berth_matrix *const *m, berth_flags place) {
    return berth_scan(m[0], BERTH_SUM, BERTH_EACH_COL, m[1], place);
}

static berth_status sort(berth_matrix *const *m, berth_flags place) {
    return berth_sort(m[0], NULL, BERTH_ALL, m[1], place);
}

static berth_status take(berth_matrix *const *m, berth_flags place) {
    return berth_take(m[0], BERTH_EACH_ROW, m[1], m[2], place);
}

static berth_status put(berth_matrix *const *m, berth_flags place) {
    return berth_put(m[0], BERTH_EACH_ROW, m[1], m[2], BERTH_ACCUMULATE, place);
}

static berth_status cholesky(berth_matrix *const *m, berth_flags place) {
    return berth_cholesky(m[0], m[1], place);
}

static berth_status lu(berth_matrix *const *m, berth_flags place) {
    return berth_lu(m[0], m[1], m[2], place);
}

static berth_status substitute(berth_matrix *const *m, berth_flags place) {
    return berth_triangular_solve(m[0], m[1], BERTH_LOWER, BERTH_NO_TRANS, BERTH_NON_UNIT, m[2],
                                  place);
}

static berth_status qr(berth_matrix *const *m, berth_flags place) {
    return berth_qr(m[0], NULL, m[1], place);
}

static berth_status qr_thin(berth_matrix *const *m, berth_flags place) {
    return berth_qr_thin(m[0], m[1], m[2], place);
}

static berth_status eigh(berth_matrix *const *m, berth_flags place) {
    return berth_eigh(m[0], m[1], m[2], place);
}

static berth_status svd(berth_matrix *const *m, berth_flags place) {
    return berth_svd(m[0], m[1], m[2], m[3], place);
}

const probe probes[] = {
    {"square products", multiply,
     .operands = {{SIDE, SIDE, RESULT}, {SIDE, SIDE, NOISE}, {SIDE, SIDE, NOISE}}},
    {"thin products", multiply,
     .operands = {{LONG, THIN, RESULT}, {LONG, THIN, NOISE}, {THIN, THIN, NOISE}}},
    {"matrix-vector products", multiply,
     .operands = {{TALL, ONE, RESULT}, {TALL, NARROW, NOISE}, {NARROW, ONE, NOISE}}},
    {"dot products", multiply,
     .operands = {{ONE, ONE, RESULT}, {ONE, ALL, NOISE}, {ALL, ONE, NOISE}}},
    {"gram", gram, .operands = {{NARROW, NARROW, RESULT}, {TALL, NARROW, NOISE}}},
    {"reductions", sum, .operands = {{ONE, SIDE, RESULT}, {SIDE, SIDE, NOISE}}},
    {"element-wise work", add,
     .operands = {{SIDE, SIDE, RESULT}, {SIDE, SIDE, NOISE}, {SIDE, SIDE, NOISE}}},
    {"functions", exponentiate, .operands = {{SIDE, SIDE, RESULT}, {SIDE, SIDE, NOISE}}},
    {"transposition", transpose, .operands = {{SIDE, SIDE, RESULT}, {SIDE, SIDE, NOISE}}},
    {"tall solves", solve,
     .operands = {{NARROW, ONE, RESULT}, {TALL, NARROW, NOISE}, {TALL, ONE, NOISE}}},
    {"square solves", solve,
     .operands = {{SIDE, ONE, RESULT}, {SIDE, SIDE, NOISE}, {SIDE, ONE, NOISE}}},
    {"positions of extremes", pick, .operands = {{ONE, SIDE, INDEX_RESULT}, {SIDE, SIDE, NOISE}},
     .effort = SMALL},
    {"running sums", scan, .operands = {{SIDE, SIDE, RESULT}, {SIDE, SIDE, NOISE}},
     .effort = SMALL},
    {"sorting", sort, .operands = {{ALL, ONE, RESULT}, {ALL, ONE, NOISE}}, .effort = FEW_RUNS},
    {"taking rows", take,
     .operands = {{TALL, NARROW, RESULT}, {TALL, ONE, INDICES}, {TALL, NARROW, NOISE}},
     .effort = SMALL},
    {"putting rows", put,
     .operands = {{TALL, NARROW, RESULT}, {TALL, ONE, INDICES}, {TALL, NARROW, NOISE}},
     .effort = SMALL},
    {"finding non-zeros", find, .operands = {{SIDE, SIDE, NOISE}}, .effort = SMALL},
    {"Cholesky", cholesky, .operands = {{SIDE, SIDE, RESULT}, {SIDE, SIDE, DEFINITE}},
     .effort = FEW_RUNS},
    {"LU", lu, .operands = {{SIDE, SIDE, RESULT}, {SIDE, ONE, INDEX_RESULT}, {SIDE, SIDE, NOISE}},
     .effort = FEW_RUNS},
    {"triangular solves", substitute,
     .operands = {{SIDE, NARROW, RESULT}, {SIDE, SIDE, DEFINITE}, {SIDE, NARROW, NOISE}},
     .effort = FEW_RUNS},
    {"Householder QR", qr, .operands = {{NARROW, NARROW, RESULT}, {TALL, NARROW, NOISE}},
     .effort = FEW_RUNS},
    {"thin QR", qr_thin,
     .operands = {{TALL, NARROW, RESULT}, {NARROW, NARROW, RESULT}, {TALL, NARROW, NOISE}},
     .effort = FEW_RUNS},
    {"square QR", qr_thin,
     .operands = {{SIDE, SIDE, RESULT}, {SIDE, SIDE, RESULT}, {SIDE, SIDE, NOISE}},
     .effort = FEW_RUNS},
    {"eigenvectors", eigh,
     .operands = {{SIDE, ONE, RESULT}, {SIDE, SIDE, RESULT}, {SIDE, SIDE, NOISE}},
     .effort = FEW_RUNS},
    {"singular vectors", svd,
     .operands =
         {{SIDE, SIDE, RESULT}, {SIDE, ONE, RESULT}, {SIDE, SIDE, RESULT}, {SIDE, SIDE, NOISE}},
     .effort = FEW_RUNS},
    {"copies", copy_both_ways, .operands = {{SIDE, SIDE, RESULT}, {SIDE, SIDE, NOISE}},
     .effort = LINK},
};

const int probe_count = COUNT_OF(probes);
