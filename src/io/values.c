/* Finds the values that a program cannot compute with, and says where they are. */
#include "io/values.h"

#include <inttypes.h>
#include <math.h>

#include "io/error.h"
#include "io/number.h"

const char *value_objection(const io_request *request, double value) {
    if (!isfinite(value)) return request->finite ? "is not a finite number" : NULL;
    return request->fits_float32 && isinf((float)value) ? "is too large for float32" : NULL;
}

bool values_check(const io_request *request, const column_choice *choice, const io_matrix *matrix,
                  const char *file, int64_t first_row, io_error *error) {
    if (!request->finite && !request->fits_float32) return true;
    bool by_column = matrix->layout == BERTH_COL_MAJOR;
    for (int64_t i = 0; i < matrix->rows * matrix->cols; i++) {
        double value = matrix->dtype == BERTH_F32 ? ((const float *)matrix->data)[i]
                                                  : ((const double *)matrix->data)[i];
        const char *objection = value_objection(request, value);
        if (!objection) continue;
        int64_t row = by_column ? i % matrix->rows : i / matrix->cols;
        int64_t col = by_column ? i / matrix->rows : i % matrix->cols;
        if (columns_skip(choice, col)) continue;

        char digits[NUMBER_TEXT_BYTES];
        number_format(value, matrix->dtype, digits);
        return fail_input(error, file, "row %" PRId64 ", column %" PRId64 ": '%s' %s",
                          first_row + row + 1, col + 1, digits, objection);
    }
    return true;
}

bool io_check_finite(const char *path, int64_t first_row, const io_matrix *rows, io_error *error) {
    return values_check(&(io_request){.finite = true}, &(column_choice){0}, rows, path, first_row,
                        error);
}
