/* Temporary matrices and tables, which are freed together. */
#pragma once

#include "mpi/job.h"

static inline int64_t lesser(int64_t one, int64_t other) { return one < other ? one : other; }

/* What travels between ranks: packed, column-major and in double, whatever the matrices are. */
typedef struct table {
    double *values;
    int64_t rows, cols;
} table;

static inline int64_t table_count(table self) { return self.rows * self.cols; }

static inline double *table_at(table self, int64_t row, int64_t col) {
    return self.values + row + col * self.rows;
}

static inline table table_columns(table self, int64_t first, int64_t count) {
    return (table){table_at(self, 0, first), self.rows, count};
}

/* Each waits for the matrix, which has the table's columns and at most its rows. */
berth_status table_from_matrix(table self, berth_matrix *matrix);
berth_status table_to_matrix(table self, berth_matrix *matrix);

enum { SCRATCH_CAPACITY = 8 };

typedef struct scratch {
    berth_runtime *runtime;
    berth_dtype dtype;
    berth_matrix *matrices[SCRATCH_CAPACITY];
    double *buffers[SCRATCH_CAPACITY];
    int matrix_count, buffer_count;
} scratch;

/* Zeros. A table must fit in one message. */
berth_status scratch_table(scratch *self, int64_t rows, int64_t cols, table *out);
berth_status scratch_matrix(scratch *self, int64_t rows, int64_t cols, berth_matrix **out);

/* A matrix with the table's values. */
berth_status scratch_copy(scratch *self, table values, berth_matrix **out);

berth_status scratch_view(scratch *self, berth_matrix *matrix, int64_t row, int64_t col,
                          int64_t rows, int64_t cols, berth_matrix **out);

/* Frees everything, and hands `status` on. */
berth_status scratch_close(scratch *self, berth_status status);
