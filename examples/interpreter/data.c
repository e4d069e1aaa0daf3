/* The builtins that summarise, search and rearrange a matrix. */
#include <inttypes.h>

#include "bucket.h"
#include "builtins.h"
#include "indices.h"

static berth_reduction reduction_of(const struct call *call) {
    return (berth_reduction)call->builtin->variant;
}

static bool create_reduced_result(struct engine *engine, struct call *call, berth_dtype dtype) {
    int64_t rows = call->axis == BERTH_EACH_ROW ? call->arguments->rows : 1;
    int64_t cols = call->axis == BERTH_EACH_COL ? call->arguments->cols : 1;
    return value_create_typed(engine, dtype, rows, cols, call->results);
}

static bool reduce(struct engine *engine, struct call *call) {
    struct value *a = call->arguments, *out = call->results;
    return create_reduced_result(engine, call, BERTH_F64) &&
           succeeded(engine, berth_reduce(out->matrix, reduction_of(call), call->axis, a->matrix,
                                          BERTH_AUTO));
}

static bool arg_reduce(struct engine *engine, struct call *call) {
    struct value *a = call->arguments, *out = call->results;
    return create_reduced_result(engine, call, BERTH_I64) &&
           succeeded(engine, berth_arg_reduce(out->matrix, reduction_of(call), call->axis,
                                              a->matrix, BERTH_AUTO)) &&
           indices_to_script(engine, out);
}

/* Puts a 1 where each row has its least element. */
static bool mark_least(struct engine *engine, struct call *call) {
    struct value *a = call->arguments, *out = call->results;
    if (a->cols == 0) return value_share(engine, a, out);
    struct value least = {0}, columns = {0};
    bool ok = indices_create(engine, a->rows, 1, &least) &&
              succeeded(engine, berth_arg_reduce(least.matrix, BERTH_MIN, BERTH_EACH_ROW, a->matrix,
                                                 BERTH_AUTO)) &&
              value_replace_by_copy(engine, BERTH_F64, &least) &&
              value_create(engine, 1, a->cols, &columns) &&
              succeeded(engine, berth_sequence(columns.matrix, 0, 1, BERTH_AUTO)) &&
              value_create(engine, a->rows, a->cols, out) &&
              succeeded(engine, berth_binary(out->matrix, least.matrix, BERTH_EQ, columns.matrix,
                                             BERTH_AUTO));
    value_destroy(&least);
    value_destroy(&columns);
    return ok;
}

static bool scan(struct engine *engine, struct call *call) {
    struct value *a = call->arguments, *out = call->results;
    return value_create(engine, a->rows, a->cols, out) &&
           succeeded(engine, berth_scan(out->matrix, reduction_of(call), call->axis, a->matrix,
                                        BERTH_AUTO));
}

static bool sort(struct engine *engine, struct call *call) {
    struct value *a = call->arguments, *sorted = &call->results[0], *order = &call->results[1];
    return value_create(engine, a->rows, a->cols, sorted) &&
           (call->wanted < 2 || indices_create(engine, a->rows, a->cols, order)) &&
           succeeded(engine, berth_sort(sorted->matrix, order->matrix, call->axis, a->matrix,
                                        BERTH_AUTO)) &&
           (call->wanted < 2 || indices_to_script(engine, order));
}

/* berth makes this result itself, since only it can know the size. */
static bool find(struct engine *engine, struct call *call) {
    struct value *out = call->results;
    berth_matrix_info info = {.size = sizeof info};
    if (!succeeded(engine, berth_find(call->arguments->matrix, BERTH_AUTO, &out->matrix)) ||
        !succeeded(engine, berth_matrix_describe(out->matrix, &info))) {
        return false;
    }
    out->rows = info.rows;
    out->cols = info.cols;
    return indices_to_script(engine, out);
}

static bool bucket(struct engine *engine, struct call *call) {
    struct value *a = &call->arguments[0], *edges = &call->arguments[1], *out = call->results;
    if (!value_is_vector(edges)) {
        return FAIL(&engine->error, 0,
                    "bucket: the edges must be a row or a column, but are %" PRId64 "x%" PRId64,
                    edges->rows, edges->cols);
    }
    return value_create(engine, a->rows, a->cols, out) &&
           succeeded(engine, bucket_submit(engine->runtime, out->matrix, a->matrix, edges->matrix));
}

static bool reshape(struct engine *engine, struct call *call) {
    struct value *a = &call->arguments[0], *out = call->results;
    int64_t rows = 0, cols = 0;
    return value_read_count(engine, &call->arguments[1], "a size", &rows) &&
           value_read_count(engine, &call->arguments[2], "a size", &cols) &&
           value_make_matrix(engine, a) && value_create(engine, rows, cols, out) &&
           succeeded(engine, berth_reshape(out->matrix, a->matrix, BERTH_ROW_MAJOR, BERTH_AUTO));
}

static bool diagonal(struct engine *engine, struct call *call) {
    struct value *a = call->arguments, *out = call->results;
    int64_t size = a->rows * a->cols;
    bool ok = value_is_vector(a) ? value_create(engine, size, size, out)
                                 : value_create(engine, value_short_side(a), 1, out);
    return ok && succeeded(engine, berth_diagonal(out->matrix, a->matrix, BERTH_AUTO));
}

static bool extent(struct engine *engine, struct call *call) {
    (void)engine;
    const struct value *a = call->arguments;
    *call->results =
        value_of_number((double)(call->builtin->variant == BERTH_EACH_ROW ? a->rows : a->cols));
    return true;
}

const struct builtin data_builtins[] = {
    {"sum", 1, 1, reduce, BERTH_SUM, .has_axes = true},
    {"sumsq", 1, 1, reduce, BERTH_SUM_SQ, .has_axes = true},
    {"min", 1, 1, reduce, BERTH_MIN, .has_axes = true},
    {"max", 1, 1, reduce, BERTH_MAX, .has_axes = true},
    {"mean", 1, 1, reduce, BERTH_MEAN, .has_axes = true},
    {"var", 1, 1, reduce, BERTH_VAR, .has_axes = true},
    {"prod", 1, 1, reduce, BERTH_PROD, .has_axes = true},
    {"index_min", 1, 1, arg_reduce, BERTH_MIN, .has_axes = true},
    {"index_max", 1, 1, arg_reduce, BERTH_MAX, .has_axes = true},
    {"cumsum", 1, 1, scan, BERTH_SUM, .has_axes = true},
    {"cumprod", 1, 1, scan, BERTH_PROD, .has_axes = true},
    {"cummin", 1, 1, scan, BERTH_MIN, .has_axes = true},
    {"cummax", 1, 1, scan, BERTH_MAX, .has_axes = true},
    {"sort", 1, 2, sort, .has_axes = true},
    {"row_argmin", 1, 1, .apply = mark_least},
    {"find", 1, 1, .apply = find},
    {"bucket", 2, 1, .apply = bucket},
    {"reshape", 3, 1, reshape, .takes_numbers = true},
    {"diag", 1, 1, .apply = diagonal},
    {"rows", 1, 1, extent, BERTH_EACH_ROW, .takes_numbers = true},
    {"cols", 1, 1, extent, BERTH_EACH_COL, .takes_numbers = true},
    {0},
};
