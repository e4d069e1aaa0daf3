/* Converts between a script's indices and berth's. */
#include "indices.h"

bool indices_create(struct engine *engine, int64_t rows, int64_t cols, struct value *out) {
    return value_create_typed(engine, BERTH_I64, rows, cols, out);
}

static bool convert(struct engine *engine, struct value *indices, berth_dtype dtype, double shift) {
    return value_replace_by_copy(engine, dtype, indices) &&
           succeeded(engine, berth_binary_scalar(indices->matrix, indices->matrix, BERTH_ADD, shift,
                                                 BERTH_AUTO));
}

bool indices_to_berth(struct engine *engine, struct value *indices) {
    return convert(engine, indices, BERTH_I64, -1);
}

bool indices_to_script(struct engine *engine, struct value *indices) {
    return convert(engine, indices, BERTH_F64, 1);
}
