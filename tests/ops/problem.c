/* Carries a problem between long double and berth's matrices. */
#include "ops/problem.h"

#include <math.h>
#include <stdlib.h>

uint64_t solve_limit_bytes(void) { return backend_is("cuda") ? 8 << 20 : 256 << 10; }

precise random_precise(generator *random, int64_t rows, int64_t cols) {
    precise matrix = precise_zeros(rows, cols);
    for (int64_t i = 0; i < rows * cols; i++) matrix.data[i] = random_between(random, -1, 1);
    return matrix;
}

problem random_problem(berth_dtype dtype, int64_t rows, int64_t cols, int64_t sides) {
    generator random = {(uint64_t)(rows * 1000 + cols)};
    problem p = {.dtype = dtype, .a = random_precise(&random, rows, cols)};
    p.b = random_precise(&random, rows, sides);
    return p;
}

static berth_layout layout_of(const problem *p) { return p->layout ? p->layout : BERTH_COL_MAJOR; }

berth_matrix *round_into_matrix(const place *where, const problem *p, precise source) {
    berth_matrix *matrix =
        make_matrix(where->runtime, p->dtype, layout_of(p), source.rows, source.cols, NULL);
    void *data = NULL;
    int64_t ld = 0;
    assert_ok(berth_matrix_acquire(matrix, BERTH_WRITE, &data, &ld));
    for (int64_t col = 0; col < source.cols; col++) {
        for (int64_t row = 0; row < source.rows; row++) {
            double value = round_to_dtype(p->dtype, (double)*precise_at(source, row, col));
            *precise_at(source, row, col) = value;
            store_element(data, p->dtype, element_offset(layout_of(p), ld, row, col), value);
        }
    }
    assert_ok(berth_matrix_release(matrix));
    return matrix;
}

void solve_problem(const place *where, problem *p) {
    berth_matrix *a = round_into_matrix(where, p, p->a);
    berth_matrix *b = round_into_matrix(where, p, p->b);
    berth_matrix *x =
        make_matrix(where->runtime, p->dtype, layout_of(p), p->a.cols, p->b.cols, NULL);
    fill_constant(x, 7);
    p->report = (berth_solve_report){.size = sizeof p->report, .rank = -1, .residual_norm = -1};
    assert_ok(berth_solve(x, a, b, &p->report, where->flags));
    double *values = read_matrix(x);
    p->x = precise_zeros(p->a.cols, p->b.cols);
    for (int64_t i = 0; i < p->x.rows * p->x.cols; i++)
        *precise_at(p->x, i / p->x.cols, i % p->x.cols) = values[i];
    free(values);
    destroy_matrices(x, a, b);
}

long double relative_error(const problem *p, precise expected) {
    long double squares = 0;
    for (int64_t i = 0; i < expected.rows * expected.cols; i++)
        squares += powl(p->x.data[i] - expected.data[i], 2);
    return sqrtl(squares) / precise_norm(expected);
}

void free_problem(problem *p) {
    free(p->a.data);
    free(p->b.data);
    free(p->x.data);
}
