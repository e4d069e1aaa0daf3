/* Factorisations and solves are judged by their residuals. */
#include <math.h>
#include <stdlib.h>

#include "ops/conformance/oracles.h"
#include "ops/reference.h"

static precise precise_operand(const trial *t, int index) {
    precise copy = precise_zeros(t->operands[index].rows, t->operands[index].cols);
    for (int64_t col = 0; col < copy.cols; col++) {
        for (int64_t row = 0; row < copy.rows; row++) {
            *precise_at(copy, row, col) =
                (t->operands[index].is_output ? value_after : value_before)(t, index, row, col);
        }
    }
    return copy;
}

static long double column_norm(precise matrix, int64_t col) {
    return precise_norm((precise){matrix.rows, 1, precise_at(matrix, 0, col)});
}

/* The backward error of a Householder QR, relative to a column's norm. Rounding errors mostly
 * cancel, so it grows as a square root. */
static long double factor_error(const trial *t) {
    return epsilon_of(t) * (16 + sqrtl((long double)(t->shape.m + t->shape.n)));
}

/* The reflectors, applied to R, give A back. */
void verify_qr(trial *t) {
    precise a = precise_operand(t, A);
    precise factors = precise_operand(t, OUT);
    int64_t reflectors = t->operands[TAU].rows;
    long double *column = allocate_zeroed(a.rows, sizeof *column);
    for (int64_t col = 0; col < a.cols && !t->fault[0]; col++) {
        for (int64_t i = 0; i < a.rows; i++)
            column[i] = i <= col ? *precise_at(factors, i, col) : 0;
        for (int64_t j = col < reflectors ? col : reflectors - 1; j >= 0; j--) {
            precise_reflect(column, precise_at(factors, 0, j), value_after(t, TAU, j, 0), j,
                            a.rows);
        }
        long double tolerance = factor_error(t) * column_norm(a, col);
        for (int64_t i = 0; i < a.rows; i++) {
            agrees(t, "QR", i, col, column[i], (expectation){*precise_at(a, i, col), tolerance});
        }
    }
    free(column);
    free(factors.data);
    free(a.data);
}

static long double column_dot(precise matrix, int64_t left, int64_t right) {
    long double dot = 0;
    for (int64_t i = 0; i < matrix.rows; i++)
        dot += *precise_at(matrix, i, left) * *precise_at(matrix, i, right);
    return dot;
}

/* R is upper triangular, and R'R is A'A. The first rows of that fix R up to signs. */
void verify_r(trial *t) {
    precise a = precise_operand(t, A);
    precise r = precise_operand(t, OUT);
    long double *norms = allocate_zeroed(a.cols, sizeof *norms);
    for (int64_t col = 0; col < r.cols && !t->fault[0]; col++) {
        norms[col] = column_norm(a, col);
        for (int64_t row = 0; row < r.rows; row++) {
            if (row > col) {
                agrees(t, "R", row, col, *precise_at(r, row, col), (expectation){0, 0});
                continue;
            }
            expectation expected = {column_dot(a, row, col),
                                    2 * factor_error(t) * norms[row] * norms[col]};
            agrees(t, "R'R", row, col, column_dot(r, row, col), expected);
        }
    }
    free(norms);
    free(r.data);
    free(a.data);
}

/* A is well-conditioned, and a random B leaves a residual about as long as itself. */
void verify_solve(trial *t) {
    precise a = precise_operand(t, A);
    precise b = precise_operand(t, B);
    precise x = precise_solve(a, b);
    for (int64_t col = 0; col < x.cols && x.rows > 0; col++) {
        long double scale =
            a.rows > 0 ? column_norm(x, col) + column_norm(b, col) / column_norm(a, 0) : 0;
        for (int64_t row = 0; row < x.rows; row++) {
            agrees(t, "x", row, col, value_after(t, OUT, row, col),
                   (expectation){*precise_at(x, row, col), factor_error(t) * scale});
        }
    }
    free(x.data);
    free(b.data);
    free(a.data);
}

/* Each of these three frees the matrix that it is given. */
static precise transposed(precise matrix) {
    precise result = precise_zeros(matrix.cols, matrix.rows);
    for (int64_t col = 0; col < matrix.cols; col++) {
        for (int64_t row = 0; row < matrix.rows; row++)
            *precise_at(result, col, row) = *precise_at(matrix, row, col);
    }
    free(matrix.data);
    return result;
}

static precise oriented(precise matrix, berth_trans trans) {
    return trans == BERTH_TRANS ? transposed(matrix) : matrix;
}

/* A lower triangle is as wide as the shorter side, and an upper one as tall. */
static precise triangle(precise matrix, berth_triangle kept, berth_diagonal_kind diagonal) {
    int64_t side = matrix.rows < matrix.cols ? matrix.rows : matrix.cols;
    precise result =
        kept == BERTH_LOWER ? precise_zeros(matrix.rows, side) : precise_zeros(side, matrix.cols);
    for (int64_t col = 0; col < result.cols; col++) {
        for (int64_t row = 0; row < result.rows; row++) {
            if (kept == BERTH_LOWER ? row < col : row > col) continue;
            bool is_one = row == col && diagonal == BERTH_UNIT;
            *precise_at(result, row, col) = is_one ? 1 : *precise_at(matrix, row, col);
        }
    }
    free(matrix.data);
    return result;
}

static precise symmetric_a(const trial *t) {
    precise a = precise_operand(t, A);
    for (int64_t col = 0; col < a.cols; col++) {
        for (int64_t row = 0; row < col; row++) *precise_at(a, row, col) = *precise_at(a, col, row);
    }
    return a;
}

static precise identity(int64_t side) {
    precise result = precise_zeros(side, side);
    for (int64_t i = 0; i < side; i++) *precise_at(result, i, i) = 1;
    return result;
}

static long double longest_column(precise matrix) {
    long double longest = 0;
    for (int64_t col = 0; col < matrix.cols; col++)
        longest = fmaxl(longest, column_norm(matrix, col));
    return longest;
}

/* Iterative methods lose more, in step with the order. A misplaced element is far larger still. */
static long double residual_error(const trial *t) {
    return 8 * factor_error(t) + 2 * epsilon_of(t) * shorter_side(t);
}

/* left' right is `expected`, to the rounding of their longest columns. Frees all three. */
static void check_product(trial *t, const char *what, precise left, precise right,
                          precise expected) {
    long double tolerance = residual_error(t) * longest_column(left) * longest_column(right);
    int64_t step = sampling_step(expected.rows, expected.cols, left.rows);
    for (int64_t at = expected.rows * expected.cols - 1; at >= 0 && !t->fault[0]; at -= step) {
        int64_t row = at % expected.rows, col = at / expected.rows;
        long double dot = 0;
        for (int64_t i = 0; i < left.rows; i++)
            dot += *precise_at(left, i, row) * *precise_at(right, i, col);
        agrees(t, what, row, col, dot, (expectation){expected.data[at], tolerance});
    }
    free(left.data);
    free(right.data);
    free(expected.data);
}

static void check_orthonormal(trial *t, int index, berth_trans trans) {
    precise q = oriented(precise_operand(t, index), trans);
    check_product(t, "Q'Q", q, oriented(precise_operand(t, index), trans), identity(q.cols));
}

/* The rest is zeros, and nothing on the diagonal is negative. */
static void check_triangular(trial *t, int index, berth_triangle kept) {
    for (int64_t col = 0; col < t->operands[index].cols; col++) {
        for (int64_t row = 0; row < t->operands[index].rows; row++) {
            if (kept == BERTH_LOWER ? row > col : row < col) continue;
            long double value = value_after(t, index, row, col);
            agrees(t, "triangle", row, col, value, (expectation){row == col ? fabsl(value) : 0, 0});
        }
    }
}

void verify_qr_form_q(trial *t) {
    precise factors = precise_operand(t, A);
    precise q = precise_zeros(t->operands[OUT].rows, t->operands[OUT].cols);
    for (int64_t col = 0; col < q.cols && !t->fault[0]; col++) {
        long double *column = precise_at(q, 0, col);
        column[col] = 1;
        for (int64_t j = col < shorter_side(t) ? col : shorter_side(t) - 1; j >= 0; j--)
            precise_reflect(column, precise_at(factors, 0, j), value_before(t, TAU, j, 0), j,
                            q.rows);
        for (int64_t row = 0; row < q.rows; row++) {
            agrees(t, "Q", row, col, value_after(t, OUT, row, col),
                   (expectation){column[row], factor_error(t)});
        }
    }
    free(q.data);
    free(factors.data);
}

void verify_qr_thin(trial *t) {
    check_triangular(t, B, BERTH_UPPER);
    check_orthonormal(t, OUT, BERTH_NO_TRANS);
    check_product(t, "QR", transposed(precise_operand(t, OUT)), precise_operand(t, B),
                  precise_operand(t, A));
}

void verify_cholesky(trial *t) {
    check_triangular(t, OUT, BERTH_LOWER);
    check_product(t, "LL'", transposed(precise_operand(t, OUT)),
                  transposed(precise_operand(t, OUT)), symmetric_a(t));
}

/* Exchanges rows as the column of pivots says. */
static precise permuted(trial *t, precise matrix, int index) {
    precise pivots = precise_operand(t, index);
    for (int64_t row = 0; row < pivots.rows; row++) {
        int64_t other = (int64_t)pivots.data[row];
        if (other < row || other >= matrix.rows) {
            record_fault(t, "pivot %lld is %lld", (long long)row, (long long)other);
            break;
        }
        for (int64_t col = 0; col < matrix.cols; col++) {
            long double kept = *precise_at(matrix, row, col);
            *precise_at(matrix, row, col) = *precise_at(matrix, other, col);
            *precise_at(matrix, other, col) = kept;
        }
    }
    free(pivots.data);
    return matrix;
}

/* Pivoting keeps L's entries within 1. */
void verify_lu(trial *t) {
    precise l = triangle(precise_operand(t, OUT), BERTH_LOWER, BERTH_UNIT);
    for (int64_t i = 0; i < l.rows * l.cols; i++)
        agrees(t, "L", i % l.rows, i / l.rows, l.data[i], (expectation){0, 1 + 4 * epsilon_of(t)});
    check_product(t, "LU", transposed(l),
                  triangle(precise_operand(t, OUT), BERTH_UPPER, BERTH_NON_UNIT),
                  permuted(t, precise_operand(t, A), B));
}

/* A = P'LU, so either L (U X) = P B, or U' (L' P X) = B. */
void verify_lu_solve(trial *t) {
    precise l = transposed(triangle(precise_operand(t, A), BERTH_LOWER, BERTH_UNIT));
    precise u = triangle(precise_operand(t, A), BERTH_UPPER, BERTH_NON_UNIT);
    precise x = precise_operand(t, OUT), b = precise_operand(t, B);
    bool is_transposed = trans_of(t, 0) == BERTH_TRANS;
    permuted(t, is_transposed ? x : b, C);
    precise inner = is_transposed ? l : u;
    check_product(t, "AX", is_transposed ? u : l, precise_product(inner, x), b);
    free(inner.data);
    free(x.data);
}

void verify_triangular_solve(trial *t) {
    precise kept = triangle(precise_operand(t, A), triangle_of(t), diagonal_of(t));
    check_product(t, "TX", transposed(oriented(kept, trans_of(t, 0))), precise_operand(t, OUT),
                  precise_operand(t, B));
}

/* The values are in order, and their squares add up to those of the entries of `a`. Frees `a`. */
static void check_spectrum(trial *t, int index, precise a, bool descends) {
    precise values = precise_operand(t, index);
    for (int64_t i = 0; i < values.rows; i++) {
        long double next = i + 1 < values.rows ? values.data[i + 1] : descends ? 0 : INFINITY;
        if (descends ? values.data[i] < next : values.data[i] > next)
            record_fault(t, "value %lld is out of order", (long long)i);
    }
    agrees(t, "norm of the values", 0, 0, precise_norm(values),
           (expectation){precise_norm(a), residual_error(t) * precise_norm(a)});
    free(values.data);
    free(a.data);
}

static void check_signs(trial *t, int index) {
    for (int64_t col = 0; col < t->operands[index].cols; col++) {
        long double largest = 0;
        for (int64_t row = 0; row < t->operands[index].rows; row++) {
            long double value = value_after(t, index, row, col);
            if (fabsl(value) > fabsl(largest)) largest = value;
        }
        agrees(t, "largest entry of vector", 0, col, largest, (expectation){fabsl(largest), 0});
    }
}

/* Multiplies each row by its value in the first output. */
static precise scaled_by_values(const trial *t, precise matrix) {
    for (int64_t i = 0; i < matrix.rows * matrix.cols; i++)
        matrix.data[i] *= value_after(t, OUT, i % matrix.rows, 0);
    return matrix;
}

void verify_eigh(trial *t) {
    check_spectrum(t, OUT, symmetric_a(t), false);
    if (!t->operands[B].is_output) return;
    check_signs(t, B);
    check_orthonormal(t, B, BERTH_NO_TRANS);
    check_product(t, "VWV'", transposed(precise_operand(t, B)),
                  scaled_by_values(t, transposed(precise_operand(t, B))), symmetric_a(t));
}

/* With one set of vectors, A takes each to a length that is its value. */
static void check_lengths(trial *t, precise a, precise vectors) {
    long double tolerance = residual_error(t) * (vectors.cols ? value_after(t, OUT, 0, 0) : 0);
    precise images = precise_product(a, vectors);
    for (int64_t col = 0; col < images.cols; col++) {
        agrees(t, "length", 0, col, column_norm(images, col),
               (expectation){value_after(t, OUT, col, 0), tolerance});
    }
    free(images.data);
    free(vectors.data);
    free(a.data);
}

void verify_svd(trial *t) {
    bool has_u = t->operands[B].is_output, has_vt = t->operands[C].is_output;
    check_spectrum(t, OUT, precise_operand(t, A), true);
    if (has_u) check_signs(t, B);
    if (has_u) check_orthonormal(t, B, BERTH_NO_TRANS);
    if (has_vt) check_orthonormal(t, C, BERTH_TRANS);
    if (has_u && has_vt) {
        check_product(t, "USV'", transposed(precise_operand(t, B)),
                      scaled_by_values(t, precise_operand(t, C)), precise_operand(t, A));
    } else if (has_u) {
        check_lengths(t, transposed(precise_operand(t, A)), precise_operand(t, B));
    } else if (has_vt) {
        check_lengths(t, precise_operand(t, A), transposed(precise_operand(t, C)));
    }
}

void verify_solve_rcond(trial *t) {
    verify_solve(t);
    if (t->operands[C].is_output) check_spectrum(t, C, precise_operand(t, A), true);
}
