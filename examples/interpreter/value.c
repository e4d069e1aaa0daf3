/* The life of a value. berth counts the handles on a matrix's elements, so the engine need not. */
#include "value.h"

#include <inttypes.h>
#include <stdio.h>

bool succeeded(struct engine *engine, berth_status status) {
    return status == BERTH_OK || FAIL(&engine->error, 0, "%s", berth_last_error());
}

struct value value_of_number(double number) {
    return (struct value){.rows = 1, .cols = 1, .number = number};
}

bool value_create(struct engine *engine, int64_t rows, int64_t cols, struct value *out) {
    *out = (struct value){.rows = rows, .cols = cols};
    return succeeded(engine, berth_matrix_create(engine->runtime, BERTH_F64, BERTH_COL_MAJOR, rows,
                                                 cols, &out->matrix));
}

bool value_share(struct engine *engine, const struct value *value, struct value *out) {
    *out = (struct value){.rows = value->rows, .cols = value->cols, .number = value->number};
    if (!value->matrix) return true;
    return succeeded(engine,
                     berth_matrix_view(value->matrix, 0, 0, out->rows, out->cols, &out->matrix));
}

bool value_transpose(struct engine *engine, const struct value *value, struct value *out) {
    *out = (struct value){.rows = value->cols, .cols = value->rows, .number = value->number};
    if (!value->matrix) return true;
    return succeeded(engine, berth_matrix_view_transposed(value->matrix, &out->matrix));
}

bool value_make_matrix(struct engine *engine, struct value *value) {
    if (value->matrix) return true;
    double number = value->number;
    return value_create(engine, 1, 1, value) &&
           succeeded(engine, berth_fill(value->matrix, number, BERTH_AUTO));
}

bool value_read_number(struct engine *engine, const struct value *value, const char *what,
                       double *out) {
    if (value->rows != 1 || value->cols != 1) {
        return FAIL(&engine->error, 0, "%s must be one number, but is %" PRId64 "x%" PRId64, what,
                    value->rows, value->cols);
    }
    *out = value->number;
    return !value->matrix || succeeded(engine, berth_matrix_get(value->matrix, 0, 0, out));
}

bool value_print(struct engine *engine, const struct value *value) {
    if (!value->matrix) {
        printf("%g", value->number);
        return true;
    }
    berth_matrix_info info = {.size = sizeof info};
    void *data = NULL;
    int64_t ld = 0;
    if (!succeeded(engine, berth_matrix_describe(value->matrix, &info)) ||
        !succeeded(engine, berth_matrix_acquire(value->matrix, BERTH_READ, &data, &ld))) {
        return false;
    }
    for (int64_t row = 0; row < info.rows; row++) {
        for (int64_t col = 0; col < info.cols; col++) {
            int64_t index = info.layout == BERTH_COL_MAJOR ? col * ld + row : row * ld + col;
            printf("%s%g", col > 0 ? " " : row > 0 ? "; " : "", ((double *)data)[index]);
        }
    }
    return succeeded(engine, berth_matrix_release(value->matrix));
}

void value_destroy(struct value *value) {
    berth_matrix_destroy(value->matrix);
    *value = (struct value){0};
}
