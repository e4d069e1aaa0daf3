/* The tables of operations, and the rules for shapes that more than one of them uses. */
#pragma once

#include "cli/operations.h"

/* Each ends with a NULL name. */
extern const operation arithmetic_operations[], data_operations[], factor_operations[];

static inline shape first_shape(const request *work) { return work->shapes[0]; }

static inline int64_t shorter_side(shape size) {
    return size.rows < size.cols ? size.rows : size.cols;
}

static inline shape diagonal_shape(const request *work) {
    return (shape){shorter_side(work->shapes[0]), 1};
}

static inline shape reduced_shape(const request *work) {
    return (shape){work->axis == BERTH_EACH_ROW ? work->shapes[0].rows : 1,
                   work->axis == BERTH_EACH_COL ? work->shapes[0].cols : 1};
}
