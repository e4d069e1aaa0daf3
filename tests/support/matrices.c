/* Making, filling and reading matrices of either type and layout. */
#include <float.h>
#include <stdlib.h>

#include "support/support.h"

void *allocate_zeroed(int64_t count, size_t bytes_each) {
    void *memory = calloc(count > 0 ? (size_t)count : 1, bytes_each);
    if (!memory) {
        print_error("out of memory for %lld elements\n", (long long)count);
        abort();
    }
    return memory;
}

size_t element_bytes(berth_dtype dtype) {
    return dtype == BERTH_F64 ? sizeof(double) : sizeof(float);
}

double dtype_epsilon(berth_dtype dtype) { return dtype == BERTH_F64 ? DBL_EPSILON : FLT_EPSILON; }

double round_to_dtype(berth_dtype dtype, double value) {
    return dtype == BERTH_F64 ? value : (double)(float)value;
}

int64_t element_offset(berth_layout layout, int64_t ld, int64_t row, int64_t col) {
    return layout == BERTH_COL_MAJOR ? row + col * ld : col + row * ld;
}

double load_element(const void *data, berth_dtype dtype, int64_t offset) {
    return dtype == BERTH_F64 ? ((const double *)data)[offset] : ((const float *)data)[offset];
}

void store_element(void *data, berth_dtype dtype, int64_t offset, double value) {
    if (dtype == BERTH_F64) {
        ((double *)data)[offset] = value;
    } else {
        ((float *)data)[offset] = (float)value;
    }
}

berth_matrix_info describe_matrix(berth_matrix *matrix) {
    berth_matrix_info info = {.size = sizeof info};
    assert_ok(berth_matrix_describe(matrix, &info));
    return info;
}

berth_matrix *make_matrix(berth_runtime *runtime, berth_dtype dtype, berth_layout layout,
                          int64_t rows, int64_t cols, const double *values) {
    berth_matrix *matrix = NULL;
    assert_ok(berth_matrix_create(runtime, dtype, layout, rows, cols, &matrix));
    if (values) write_matrix(matrix, values);
    return matrix;
}

/* Calls `next` for each element's value, row by row. */
static void write_each(berth_matrix *matrix, double (*next)(void *source), void *source) {
    berth_matrix_info info = describe_matrix(matrix);
    void *data = NULL;
    int64_t ld = 0;
    assert_ok(berth_matrix_acquire(matrix, BERTH_WRITE, &data, &ld));
    for (int64_t row = 0; row < info.rows; row++) {
        for (int64_t col = 0; col < info.cols; col++) {
            store_element(data, info.dtype, element_offset(info.layout, ld, row, col),
                          next(source));
        }
    }
    assert_ok(berth_matrix_release(matrix));
}

static double next_listed(void *cursor) { return *(*(const double **)cursor)++; }

void write_matrix(berth_matrix *matrix, const double *values) {
    write_each(matrix, next_listed, (void *)&values);
}

static double next_constant(void *value) { return *(double *)value; }

void fill_constant(berth_matrix *matrix, double value) {
    write_each(matrix, next_constant, &value);
}

typedef struct random_range {
    generator *random;
    double low, high;
} random_range;

static double next_random(void *source) {
    random_range *range = source;
    return random_between(range->random, range->low, range->high);
}

void fill_random(berth_matrix *matrix, generator *random, double low, double high) {
    write_each(matrix, next_random, &(random_range){random, low, high});
}

double *read_matrix(berth_matrix *matrix) {
    berth_matrix_info info = describe_matrix(matrix);
    void *data = NULL;
    int64_t ld = 0;
    assert_ok(berth_matrix_acquire(matrix, BERTH_READ, &data, &ld));
    double *values = allocate_zeroed(info.rows * info.cols, sizeof *values);
    for (int64_t row = 0; row < info.rows; row++) {
        for (int64_t col = 0; col < info.cols; col++) {
            values[row * info.cols + col] =
                load_element(data, info.dtype, element_offset(info.layout, ld, row, col));
        }
    }
    assert_ok(berth_matrix_release(matrix));
    return values;
}

double read_element(berth_matrix *matrix, int64_t row, int64_t col) {
    double value = 0;
    assert_ok(berth_matrix_get(matrix, row, col, &value));
    return value;
}

void destroy_matrix_list(berth_matrix *const *matrices, size_t count) {
    for (size_t i = 0; i < count; i++) assert_ok(berth_matrix_destroy(matrices[i]));
}
