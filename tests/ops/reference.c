/* Householder QR in long double, whose range also spares it any scaling. */
#include "ops/reference.h"

#include <math.h>
#include <stdlib.h>

precise precise_zeros(int64_t rows, int64_t cols) {
    return (precise){rows, cols, allocate_zeroed(rows * cols, sizeof(long double))};
}

precise precise_product(precise a, precise b) {
    precise product = precise_zeros(a.rows, b.cols);
    for (int64_t col = 0; col < b.cols; col++) {
        for (int64_t inner = 0; inner < a.cols; inner++) {
            long double factor = *precise_at(b, inner, col);
            for (int64_t row = 0; row < a.rows; row++) {
                *precise_at(product, row, col) += *precise_at(a, row, inner) * factor;
            }
        }
    }
    return product;
}

long double precise_norm(precise matrix) {
    long double squares = 0;
    for (int64_t i = 0; i < matrix.rows * matrix.cols; i++)
        squares += matrix.data[i] * matrix.data[i];
    return sqrtl(squares);
}

long double precise_residual(precise a, precise x, precise b) {
    precise residual = precise_product(a, x);
    for (int64_t i = 0; i < residual.rows * residual.cols; i++) residual.data[i] -= b.data[i];
    long double norm = precise_norm(residual);
    free(residual.data);
    return norm;
}

void precise_reflect(long double *column, const long double *vector, long double tau, int64_t pivot,
                     int64_t length) {
    long double dot = column[pivot];
    for (int64_t i = pivot + 1; i < length; i++) dot += vector[i] * column[i];
    dot *= tau;
    column[pivot] -= dot;
    for (int64_t i = pivot + 1; i < length; i++) column[i] -= dot * vector[i];
}

/* Leaves R and the reflectors in the tall `a`, and returns their scalars. */
static long double *factor(precise a) {
    long double *tau = allocate_zeroed(a.cols, sizeof *tau);
    for (int64_t j = 0; j < a.cols; j++) {
        long double *vector = precise_at(a, 0, j);
        long double length = precise_norm((precise){a.rows - j, 1, vector + j});
        long double diagonal = -copysignl(length, vector[j]);
        tau[j] = (diagonal - vector[j]) / diagonal;
        for (int64_t i = j + 1; i < a.rows; i++) vector[i] /= vector[j] - diagonal;
        vector[j] = diagonal;
        for (int64_t col = j + 1; col < a.cols; col++) {
            precise_reflect(precise_at(a, 0, col), vector, tau[j], j, a.rows);
        }
    }
    return tau;
}

/* column = inverse(R) Q' column */
static void solve_tall(precise qr, const long double *tau, long double *column) {
    for (int64_t j = 0; j < qr.cols; j++) {
        precise_reflect(column, precise_at(qr, 0, j), tau[j], j, qr.rows);
    }
    for (int64_t j = qr.cols - 1; j >= 0; j--) {
        column[j] /= *precise_at(qr, j, j);
        for (int64_t i = 0; i < j; i++) column[i] -= *precise_at(qr, i, j) * column[j];
    }
}

/* column = Q inverse(R') column, where QR is the transpose of the wide matrix. */
static void solve_wide(precise qr, const long double *tau, long double *column) {
    for (int64_t j = 0; j < qr.cols; j++) {
        for (int64_t i = 0; i < j; i++) column[j] -= *precise_at(qr, i, j) * column[i];
        column[j] /= *precise_at(qr, j, j);
    }
    for (int64_t j = qr.cols - 1; j >= 0; j--) {
        precise_reflect(column, precise_at(qr, 0, j), tau[j], j, qr.rows);
    }
}

precise precise_solve(precise a, precise b) {
    bool tall = a.rows >= a.cols;
    precise qr = tall ? precise_zeros(a.rows, a.cols) : precise_zeros(a.cols, a.rows);
    for (int64_t j = 0; j < qr.cols; j++) {
        for (int64_t i = 0; i < qr.rows; i++) {
            *precise_at(qr, i, j) = tall ? *precise_at(a, i, j) : *precise_at(a, j, i);
        }
    }
    long double *tau = factor(qr);
    long double *column = allocate_zeroed(qr.rows, sizeof *column);
    precise x = precise_zeros(a.cols, b.cols);
    for (int64_t col = 0; col < b.cols; col++) {
        for (int64_t i = 0; i < qr.rows; i++) column[i] = i < b.rows ? *precise_at(b, i, col) : 0;
        (tall ? solve_tall : solve_wide)(qr, tau, column);
        for (int64_t i = 0; i < x.rows; i++) *precise_at(x, i, col) = column[i];
    }
    free(column);
    free(tau);
    free(qr.data);
    return x;
}
