/* The single operations: each one's data, its call into berth, and its check. */
#include "harness/check.h"
#include "harness/work.h"

/* Values this near 1 keep the product of 2^27 of them far from overflow and underflow. */
#define REDUCTION_RADIUS 1e-4

/* Two columns this alike give a condition number near 10^9: full rank, but beyond Cholesky. */
#define COLUMN_DIFFERENCE 1e-9

static array uniform(const work *w, int64_t rows, int64_t cols, berth_layout layout) {
    return array_random(w->scope, (shape){rows, cols}, layout, 0, 1);
}

static void make_one_input(work *w) {
    w->a.values = uniform(w, w->job.m, w->job.n, job_layout(&w->job));
}

static void make_two_inputs(work *w) {
    make_one_input(w);
    w->b.values = uniform(w, w->job.m, w->job.n, job_layout(&w->job));
}

static array make_like_input(const work *w) {
    return array_poisoned(w->scope, (shape){w->job.m, w->job.n}, job_layout(&w->job));
}

static void make_factors(work *w) {
    w->a.values = uniform(w, w->job.m, w->job.k, job_layout(&w->job));
    w->b.values = uniform(w, w->job.k, w->job.n, BERTH_COL_MAJOR);
}

static array make_product(const work *w) {
    return array_poisoned(w->scope, (shape){w->job.m, w->job.n}, BERTH_COL_MAJOR);
}

static void submit_matmul(work *w) {
    expect(w->scope, berth_matmul(w->out.matrix, 1, w->a.matrix, BERTH_NO_TRANS, w->b.matrix,
                                  BERTH_NO_TRANS, 0, w->flags));
}

static void check_matmul(const work *w, const array *result) {
    check_product(w->scope, result, 1, &w->a.values, &w->b.values);
}

const operation matmul_operation = {"matmul", make_factors, make_product, submit_matmul,
                                    check_matmul};

static array make_gram(const work *w) {
    return array_poisoned(w->scope, (shape){w->job.n, w->job.n}, BERTH_COL_MAJOR);
}

static void submit_gram(work *w) {
    expect(w->scope, berth_gram(w->out.matrix, w->a.matrix, BERTH_TRANS, w->flags));
}

static void check_gram(const work *w, const array *result) {
    array transposed = array_transposed(&w->a.values);
    check_product(w->scope, result, 1, &transposed, &w->a.values);
}

const operation gram_operation = {"gram", make_one_input, make_gram, submit_gram, check_gram};

static void make_terms(work *w) {
    shape size = {w->job.m, w->job.n};
    w->a.values = array_random(w->scope, size, job_layout(&w->job), 1, REDUCTION_RADIUS);
}

static array make_reduced(const work *w) {
    shape size = {w->job.axis == BERTH_EACH_ROW ? w->job.m : 1,
                  w->job.axis == BERTH_EACH_COL ? w->job.n : 1};
    return array_poisoned(w->scope, size, job_layout(&w->job));
}

static void submit_reduce(work *w) {
    expect(w->scope,
           berth_reduce(w->out.matrix, w->job.reduction, w->job.axis, w->a.matrix, w->flags));
}

static void check_reduce(const work *w, const array *result) {
    check_reduction(w->scope, result, w->job.reduction, w->job.axis, &w->a.values);
}

const operation reduce_operation = {"reduce", make_terms, make_reduced, submit_reduce,
                                    check_reduce};

static void submit_add(work *w) {
    expect(w->scope, berth_binary(w->out.matrix, w->a.matrix, BERTH_ADD, w->b.matrix, w->flags));
}

static void check_add(const work *w, const array *result) {
    check_combination(w->scope, result, 1, &w->a.values, 1, &w->b.values);
}

const operation add_operation = {"add", make_two_inputs, make_like_input, submit_add, check_add};

static void submit_scale(work *w) {
    expect(w->scope,
           berth_binary_scalar(w->out.matrix, w->a.matrix, BERTH_MUL, SCALE_FACTOR, w->flags));
}

static void check_scale(const work *w, const array *result) {
    check_combination(w->scope, result, SCALE_FACTOR, &w->a.values, 0, &w->a.values);
}

const operation scale_operation = {"scale", make_one_input, make_like_input, submit_scale,
                                   check_scale};

static void submit_add_scaled(work *w) {
    expect(w->scope,
           berth_add_scaled(w->out.matrix, w->a.matrix, SCALE_FACTOR, w->b.matrix, w->flags));
}

static void check_add_scaled(const work *w, const array *result) {
    check_combination(w->scope, result, 1, &w->a.values, SCALE_FACTOR, &w->b.values);
}

const operation add_scaled_operation = {"add_scaled", make_two_inputs, make_like_input,
                                        submit_add_scaled, check_add_scaled};

static array make_transposed(const work *w) {
    return array_poisoned(w->scope, (shape){w->job.n, w->job.m}, job_layout(&w->job));
}

static void submit_transpose(work *w) {
    expect(w->scope, berth_transpose(w->out.matrix, w->a.matrix, w->flags));
}

static void check_transpose(const work *w, const array *result) {
    array transposed = array_transposed(&w->a.values);
    check_combination(w->scope, result, 1, &transposed, 0, &transposed);
}

const operation transpose_operation = {"transpose", make_one_input, make_transposed,
                                       submit_transpose, check_transpose};

static void make_system(work *w) {
    if (w->job.m < w->job.n) scope_fail(w->scope, "the solves here take a square or tall shape");
    make_one_input(w);
    w->b.values = uniform(w, w->job.m, 1, BERTH_COL_MAJOR);
    if (!w->job.ill_conditioned || !scope_ok(w->scope)) return;
    for (int64_t row = 0; row < w->job.m; row++) {
        double *last = array_at(&w->a.values, row, w->job.n - 1);
        *last = *array_at(&w->a.values, row, 0) + COLUMN_DIFFERENCE * *last;
    }
}

static array make_solution(const work *w) {
    return array_poisoned(w->scope, (shape){w->job.n, 1}, BERTH_COL_MAJOR);
}

static void submit_solve(work *w) {
    expect(w->scope, berth_solve(w->out.matrix, w->a.matrix, w->b.matrix, NULL, w->flags));
}

static void check_solve(const work *w, const array *result) {
    check_least_squares(w->scope, result, &w->a.values, &w->b.values, 0);
}

const operation solve_operation = {"solve", make_system, make_solution, submit_solve, check_solve};
