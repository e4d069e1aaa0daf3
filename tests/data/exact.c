#include "data/exact.h"

berth_matrix *exact_matrix(berth_runtime *runtime, kind of, int64_t rows, int64_t cols,
                           const long double *values) {
    berth_matrix *matrix = make_matrix(runtime, of.dtype, of.layout, rows, cols, NULL);
    if (!values) return matrix;
    void *data = NULL;
    int64_t ld = 0;
    assert_ok(berth_matrix_acquire(matrix, BERTH_WRITE, &data, &ld));
    for (int64_t row = 0; row < rows; row++) {
        for (int64_t col = 0; col < cols; col++)
            store_exactly(data, of.dtype, element_offset(of.layout, ld, row, col), *values++);
    }
    assert_ok(berth_matrix_release(matrix));
    return matrix;
}

long double *read_exactly(berth_matrix *matrix) {
    berth_matrix_info info = describe_matrix(matrix);
    void *data = NULL;
    int64_t ld = 0;
    assert_ok(berth_matrix_acquire(matrix, BERTH_READ, &data, &ld));
    long double *values = new_values(info.rows * info.cols), *next = values;
    for (int64_t row = 0; row < info.rows; row++) {
        for (int64_t col = 0; col < info.cols; col++)
            *next++ = load_exactly(data, info.dtype, element_offset(info.layout, ld, row, col));
    }
    assert_ok(berth_matrix_release(matrix));
    return values;
}

void check_exactly(berth_matrix *matrix, const long double *expected, const char *file, int line) {
    berth_matrix_info info = describe_matrix(matrix);
    long double *actual = read_exactly(matrix);
    int64_t count = info.rows * info.cols, at = 0;
    while (at < count && is_identical(actual[at], expected[at])) at++;
    if (at < count) {
        print_error("position %lld of a %lldx%lld %s-major %s is %.19Lg, not %.19Lg\n",
                    (long long)at, (long long)info.rows, (long long)info.cols,
                    info.layout == BERTH_COL_MAJOR ? "column" : "row", dtype_name(info.dtype),
                    actual[at], expected[at]);
    }
    free(actual);
    if (at < count) _fail(file, line);
}
