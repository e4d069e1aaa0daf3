/* Matrix arithmetic in long double, and the list of its results. */
#include "factor/algebra.h"

#include <math.h>
#include <stdlib.h>

enum { MAX_TEMPORARIES = 1024 };

static long double *temporaries[MAX_TEMPORARIES];
static size_t temporary_count;

void free_temporaries(void) {
    while (temporary_count > 0) free(temporaries[--temporary_count]);
}

precise zeros(int64_t rows, int64_t cols) {
    assert_true(temporary_count < MAX_TEMPORARIES);
    precise made = precise_zeros(rows, cols);
    temporaries[temporary_count++] = made.data;
    return made;
}

precise constant(int64_t rows, int64_t cols, long double value) {
    precise made = zeros(rows, cols);
    for (int64_t i = 0; i < rows * cols; i++) made.data[i] = value;
    return made;
}

precise identity(int64_t rows, int64_t cols) {
    return diagonal_matrix(rows, cols, constant(smaller(rows, cols), 1, 1));
}

precise uniform(int64_t rows, int64_t cols, uint64_t seed) {
    generator random = {seed};
    precise made = zeros(rows, cols);
    for (int64_t i = 0; i < rows * cols; i++) made.data[i] = random_between(&random, -1, 1);
    return made;
}

precise diagonal_matrix(int64_t rows, int64_t cols, precise column) {
    precise made = zeros(rows, cols);
    for (int64_t i = 0; i < column.rows; i++) *precise_at(made, i, i) = column.data[i];
    return made;
}

precise part(precise a, int64_t row, int64_t col, int64_t rows, int64_t cols) {
    precise made = zeros(rows, cols);
    for (int64_t j = 0; j < cols; j++) {
        for (int64_t i = 0; i < rows; i++)
            *precise_at(made, i, j) = *precise_at(a, row + i, col + j);
    }
    return made;
}

precise column_of(precise a, int64_t col) { return part(a, 0, col, a.rows, 1); }

precise copy_of(precise a) { return part(a, 0, 0, a.rows, a.cols); }

precise transposed(precise a) {
    precise made = zeros(a.cols, a.rows);
    for (int64_t i = 0; i < a.rows; i++) {
        for (int64_t j = 0; j < a.cols; j++) *precise_at(made, j, i) = *precise_at(a, i, j);
    }
    return made;
}

precise triangle_of(precise a, berth_triangle triangle, long double rest) {
    precise made = copy_of(a);
    for (int64_t j = 0; j < a.cols; j++) {
        for (int64_t i = 0; i < a.rows; i++) {
            if (triangle == BERTH_LOWER ? i < j : i > j) *precise_at(made, i, j) = rest;
        }
    }
    return made;
}

precise with_diagonal(precise a, long double value) {
    precise made = copy_of(a);
    for (int64_t i = 0; i < smaller(a.rows, a.cols); i++) *precise_at(made, i, i) = value;
    return made;
}

precise mirrored(precise a) {
    precise made = copy_of(a);
    for (int64_t j = 0; j < a.cols; j++) {
        for (int64_t i = 0; i < j; i++) *precise_at(made, i, j) = *precise_at(a, j, i);
    }
    return made;
}

precise minus(precise a, precise b) {
    precise made = zeros(a.rows, a.cols);
    for (int64_t i = 0; i < a.rows * a.cols; i++) made.data[i] = a.data[i] - b.data[i];
    return made;
}

precise inner(precise a, precise b) {
    precise made = zeros(a.cols, b.cols);
    for (int64_t i = 0; i < a.cols; i++) {
        for (int64_t j = 0; j < b.cols; j++) {
            const long double *left = precise_at(a, 0, i), *right = precise_at(b, 0, j);
            long double sum = 0;
            for (int64_t k = 0; k < a.rows; k++) sum += left[k] * right[k];
            *precise_at(made, i, j) = sum;
        }
    }
    return made;
}

/* A sum that stays in a register makes this about three times as fast as precise_product. */
precise times(precise a, precise b) { return inner(transposed(a), b); }

precise rows_scaled(precise a, precise factors) {
    precise made = copy_of(a);
    for (int64_t j = 0; j < a.cols; j++) {
        for (int64_t i = 0; i < a.rows; i++) *precise_at(made, i, j) *= factors.data[i];
    }
    return made;
}

long double norm_1(precise a) {
    long double largest = 0;
    for (int64_t j = 0; j < a.cols; j++) {
        long double sum = 0;
        for (int64_t i = 0; i < a.rows; i++) sum += fabsl(*precise_at(a, i, j));
        if (sum > largest || isnan(sum)) largest = sum;
    }
    return largest;
}

long double largest_magnitude(precise a) { return norm_1((precise){1, a.rows * a.cols, a.data}); }

bool are_equal(precise a, precise b) {
    for (int64_t i = 0; i < a.rows * a.cols; i++) {
        if (isnan(a.data[i]) ? !isnan(b.data[i]) : a.data[i] != b.data[i]) return false;
    }
    return true;
}
