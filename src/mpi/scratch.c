#include "mpi/scratch.h"

#include <assert.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>

static berth_status transfer(table self, berth_matrix *matrix, berth_access access) {
    berth_matrix_info info = {.size = sizeof info};
    void *data;
    int64_t ld;
    REQUIRE(berth_matrix_describe(matrix, &info));
    REQUIRE(berth_matrix_acquire(matrix, access, &data, &ld));
    float *floats = data;
    double *doubles = data;
    for (int64_t col = 0; col < info.cols; col++) {
        for (int64_t row = 0; row < info.rows; row++) {
            int64_t at = info.layout == BERTH_COL_MAJOR ? row + col * ld : col + row * ld;
            double *value = table_at(self, row, col);
            if (access == BERTH_READ)
                *value = info.dtype == BERTH_F64 ? doubles[at] : floats[at];
            else if (info.dtype == BERTH_F64)
                doubles[at] = *value;
            else
                floats[at] = (float)*value;
        }
    }
    return berth_matrix_release(matrix);
}

berth_status table_from_matrix(table self, berth_matrix *matrix) {
    return transfer(self, matrix, BERTH_READ);
}

berth_status table_to_matrix(table self, berth_matrix *matrix) {
    return transfer(self, matrix, BERTH_WRITE);
}

berth_status scratch_table(scratch *self, int64_t rows, int64_t cols, table *out) {
    assert(self->buffer_count < SCRATCH_CAPACITY);
    if (cols && rows > INT_MAX / cols) {
        refuse(BERTH_ERR_ARGUMENT,
               "a %" PRId64 "x%" PRId64 " result is too large for an MPI message", rows, cols);
        return BERTH_ERR_ARGUMENT;
    }
    *out = (table){calloc((size_t)(rows * cols) + 1, sizeof(double)), rows, cols};
    if (!out->values) return refuse_host_memory("a message");
    self->buffers[self->buffer_count++] = out->values;
    return BERTH_OK;
}

static berth_status keep(scratch *self, berth_matrix *matrix) {
    assert(self->matrix_count < SCRATCH_CAPACITY);
    self->matrices[self->matrix_count++] = matrix;
    return BERTH_OK;
}

berth_status scratch_matrix(scratch *self, int64_t rows, int64_t cols, berth_matrix **out) {
    REQUIRE(berth_matrix_create(self->runtime, self->dtype, BERTH_COL_MAJOR, rows, cols, out));
    return keep(self, *out);
}

berth_status scratch_copy(scratch *self, table values, berth_matrix **out) {
    REQUIRE(scratch_matrix(self, values.rows, values.cols, out));
    return table_to_matrix(values, *out);
}

berth_status scratch_view(scratch *self, berth_matrix *matrix, int64_t row, int64_t col,
                          int64_t rows, int64_t cols, berth_matrix **out) {
    REQUIRE(berth_matrix_view(matrix, row, col, rows, cols, out));
    return keep(self, *out);
}

berth_status scratch_close(scratch *self, berth_status status) {
    while (self->matrix_count) berth_matrix_destroy(self->matrices[--self->matrix_count]);
    while (self->buffer_count) free(self->buffers[--self->buffer_count]);
    return status;
}
