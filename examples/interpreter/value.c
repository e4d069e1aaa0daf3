/* The life of a value. berth counts the handles on a matrix's elements, so the engine need not. */
#include "value.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

bool succeeded(struct engine *engine, berth_status status) {
    return status == BERTH_OK || FAIL(&engine->error, 0, "%s", berth_last_error());
}

struct value value_of_number(double number) {
    return (struct value){.rows = 1, .cols = 1, .number = number};
}

int64_t value_short_side(const struct value *value) {
    return value->rows < value->cols ? value->rows : value->cols;
}

bool value_is_vector(const struct value *value) { return value->rows == 1 || value->cols == 1; }

bool value_create_typed(struct engine *engine, berth_dtype dtype, int64_t rows, int64_t cols,
                        struct value *out) {
    *out = (struct value){.rows = rows, .cols = cols, .origin = ++engine->matrices_made};
    return succeeded(engine, berth_matrix_create(engine->runtime, dtype, BERTH_COL_MAJOR, rows,
                                                 cols, &out->matrix));
}

bool value_create(struct engine *engine, int64_t rows, int64_t cols, struct value *out) {
    return value_create_typed(engine, BERTH_F64, rows, cols, out);
}

bool value_view(struct engine *engine, const struct value *value, int64_t row, int64_t col,
                int64_t rows, int64_t cols, struct value *out) {
    *out = (struct value){
        .rows = rows, .cols = cols, .origin = value->origin, .number = value->number};
    if (!value->matrix) return true;
    return succeeded(engine, berth_matrix_view(value->matrix, row, col, rows, cols, &out->matrix));
}

bool value_share(struct engine *engine, const struct value *value, struct value *out) {
    return value_view(engine, value, 0, 0, value->rows, value->cols, out);
}

bool value_transpose(struct engine *engine, const struct value *value, struct value *out) {
    *out = (struct value){
        .rows = value->cols, .cols = value->rows, .origin = value->origin, .number = value->number};
    if (!value->matrix) return true;
    return succeeded(engine, berth_matrix_view_transposed(value->matrix, &out->matrix));
}

bool value_make_matrix(struct engine *engine, struct value *value) {
    if (value->matrix) return true;
    double number = value->number;
    return value_create(engine, 1, 1, value) &&
           succeeded(engine, berth_fill(value->matrix, number, BERTH_AUTO));
}

bool value_replace_by_copy(struct engine *engine, berth_dtype dtype, struct value *value) {
    struct value shared = *value;
    bool ok = value_create_typed(engine, dtype, shared.rows, shared.cols, value) &&
              succeeded(engine, berth_unary(value->matrix, BERTH_COPY, shared.matrix, BERTH_AUTO));
    value_destroy(&shared);
    return ok;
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

bool value_read_count(struct engine *engine, const struct value *value, const char *what,
                      int64_t *out) {
    double count = 0;
    if (!value_read_number(engine, value, what, &count)) return false;
    if (!(count >= 0 && count <= 0x1p53 && count == floor(count))) {
        return FAIL(&engine->error, 0, "%s must be a whole number up to 2^53, not %g", what, count);
    }
    *out = (int64_t)count;
    return true;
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

struct value value_move(struct value *value) {
    struct value moved = *value;
    *value = (struct value){0};
    return moved;
}

void value_destroy(struct value *value) {
    berth_matrix_destroy(value->matrix);
    *value = (struct value){0};
}
