/* Matrices of any type, made from and read into long doubles, row by row. */
#ifndef BERTH_TESTS_DATA_EXACT_H
#define BERTH_TESTS_DATA_EXACT_H

#include <math.h>
#include <stdlib.h>

#include "ops/conformance/formulas.h"
#include "ops/places.h"

/* For run_in_every_place. */
enum { LIMIT_BYTES = 1 << 20 };

/* A type and a layout. The real types come first. */
typedef struct kind {
    berth_dtype dtype;
    berth_layout layout;
} kind;

enum { REAL_KINDS = 4, ALL_KINDS = 6 };

static inline kind kind_at(int index) {
    return (kind){BERTH_F64 + index / 2, BERTH_COL_MAJOR + index % 2};
}

static inline kind indices_like(kind of) { return (kind){BERTH_I64, of.layout}; }

static inline long double *new_values(int64_t count) {
    return allocate_zeroed(count, sizeof(long double));
}

/* Untouched zeros if `values` is NULL. */
berth_matrix *exact_matrix(berth_runtime *runtime, kind of, int64_t rows, int64_t cols,
                           const long double *values);

/* For free(). */
long double *read_exactly(berth_matrix *matrix);

/* Every element is_identical to its value in `expected`. */
#define assert_exactly(matrix, expected) check_exactly((matrix), (expected), __FILE__, __LINE__)
void check_exactly(berth_matrix *matrix, const long double *expected, const char *file, int line);

#endif
