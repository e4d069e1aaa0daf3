/* Operations that move, order or pick elements: their names, shapes, and how each is called. */
#include "cli/operations/tables.h"

enum { SORTS_VALUES = 1, SORTS_INDICES = 2 };

static const choice orders[] = {{"col", BERTH_COL_MAJOR}, {"row", BERTH_ROW_MAJOR}, {NULL, 0}};
static const choice extremes[] = {{"min", BERTH_MIN}, {"max", BERTH_MAX}, {NULL, 0}};
static const choice scans[] = {
    {"sum", BERTH_SUM}, {"prod", BERTH_PROD}, {"min", BERTH_MIN}, {"max", BERTH_MAX}, {NULL, 0}};
static const choice sorts[] = {{"values", SORTS_VALUES},
                               {"indices", SORTS_INDICES},
                               {"both", SORTS_VALUES | SORTS_INDICES},
                               {NULL, 0}};
static const choice combines[] = {
    {"replace", BERTH_REPLACE}, {"accumulate", BERTH_ACCUMULATE}, {NULL, 0}};

static shape second_shape(const request *work) { return work->shapes[1]; }

static shape transposed_shape(const request *work) {
    return (shape){work->shapes[0].cols, work->shapes[0].rows};
}

static int64_t length_of(shape vector) { return vector.cols == 1 ? vector.rows : vector.cols; }

static shape diagonal_or_square_shape(const request *work) {
    shape a = work->shapes[0];
    return shorter_side(a) == 1 ? (shape){length_of(a), length_of(a)} : diagonal_shape(work);
}

static shape taken_shape(const request *work) {
    shape indices = work->shapes[0], a = work->shapes[1];
    if (work->axis == BERTH_ALL) return indices;
    return work->axis == BERTH_EACH_ROW ? (shape){length_of(indices), a.cols}
                                        : (shape){a.rows, length_of(indices)};
}

static berth_status transpose(berth_matrix **out, const request *work, berth_flags flags) {
    return berth_transpose(out[0], work->inputs[0], flags);
}

static berth_status reshape(berth_matrix **out, const request *work, berth_flags flags) {
    return berth_reshape(out[0], work->inputs[0], (berth_layout)work->variant, flags);
}

static berth_status diagonal(berth_matrix **out, const request *work, berth_flags flags) {
    return berth_diagonal(out[0], work->inputs[0], flags);
}

static berth_status arg_reduce(berth_matrix **out, const request *work, berth_flags flags) {
    return berth_arg_reduce(out[0], (berth_reduction)work->variant, work->axis, work->inputs[0],
                            flags);
}

static berth_status scan(berth_matrix **out, const request *work, berth_flags flags) {
    return berth_scan(out[0], (berth_reduction)work->variant, work->axis, work->inputs[0], flags);
}

static berth_status sort(berth_matrix **out, const request *work, berth_flags flags) {
    return berth_sort(work->variant & SORTS_VALUES ? out[0] : NULL,
                      work->variant & SORTS_INDICES ? out[1] : NULL, work->axis, work->inputs[0],
                      flags);
}

static berth_status take(berth_matrix **out, const request *work, berth_flags flags) {
    return berth_take(out[0], work->axis, work->inputs[0], work->inputs[1], flags);
}

static berth_status put(berth_matrix **out, const request *work, berth_flags flags) {
    return berth_put(out[0], work->axis, work->inputs[1], work->inputs[2],
                     (berth_combine)work->variant, flags);
}

static berth_status find(berth_matrix **out, const request *work, berth_flags flags) {
    return berth_find(work->inputs[0], flags, &out[0]);
}

const operation data_operations[] = {
    {"transpose", 1, transpose, .outputs = {{transposed_shape, NUMBERS}}},
    {"reshape", 2, reshape, .outputs = {{second_shape, NUMBERS}},
     .inputs = {[1].holds = SHAPE_ONLY}, .variants = orders},
    {"diagonal", 1, diagonal, .outputs = {{diagonal_or_square_shape, NUMBERS}}},
    {"arg_reduce", 1, arg_reduce, .outputs = {{reduced_shape, INDICES}}, .variants = extremes,
     .takes_axis = true},
    {"scan", 1, scan, .outputs = {{first_shape, NUMBERS}}, .variants = scans, .takes_axis = true},
    {"sort", 1, sort, .outputs = {{first_shape, NUMBERS}, {first_shape, INDICES}},
     .variants = sorts, .takes_axis = true},
    {"take", 2, take, .outputs = {{taken_shape, NUMBERS}}, .inputs = {{.holds = INDICES}},
     .takes_axis = true},
    {"put", 3, put, .outputs = {{first_shape, NUMBERS}},
     .inputs = {{.holds = SHAPE_ONLY}, {.holds = INDICES}}, .variants = combines,
     .takes_axis = true},
    {"find", 1, find, .inputs = {{.holds = SOME_ZEROS}}},
    {0},
};
