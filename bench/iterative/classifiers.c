/* Two linear classifiers with a ridge penalty, for labels of 1 and -1. Each waits in every step:
 * the SVM for its loss, and Newton's method for the report of its solve. */
#include <math.h>

#include "harness/check.h"
#include "iterative/iterative.h"

#define PENALTY 1.0

enum { FEATURES, LABELS, RIDGE };

/* A label follows the first feature, with enough noise that no plane separates the classes. */
static void make_examples(scope *s, shape size, array *inputs, snapshot *start) {
    array x = inputs[FEATURES] = array_random(s, size, BERTH_ROW_MAJOR, 0, 1);
    array y = inputs[LABELS] = array_random(s, (shape){size.rows, 1}, BERTH_ROW_MAJOR, 0, 1);
    for (int64_t row = 0; row < size.rows && scope_ok(s); row++) {
        y.data[row] = copysign(1, y.data[row] + *array_at(&x, row, 0));
    }
    start->parts[0] =
        array_random(s, (shape){size.cols, 1}, BERTH_ROW_MAJOR, 0, 1 / sqrt((double)size.cols));
}

static value margins(const engine *e, const value *inputs, value weights) {
    return combine(e, inputs[LABELS], BERTH_MUL, product(e, inputs[FEATURES], weights));
}

/* The way down, given how hard each example pulls towards its label. */
static value descent(const engine *e, const value *inputs, value pulls, value weights) {
    value signed_pulls = combine(e, pulls, BERTH_MUL, inputs[LABELS]);
    return add_scaled(e, product(e, transposed(inputs[FEATURES]), signed_pulls), -PENALTY, weights);
}

/* Below the inverse of the largest curvature, for features that are uniform in (-1, 1). */
static double svm_rate(int64_t rows, int64_t cols) { return 1 / (double)(rows + cols); }

/* A gradient step on the squared hinge loss. */
static void svm_step(const engine *e, const value *inputs, state *now) {
    value weights = now->parts[0];
    value shortfalls = scalar_and(e, 1, BERTH_SUB, margins(e, inputs, keep(weights)));
    value slacks = scalar_and(e, 0, BERTH_MAXIMUM, shortfalls);
    now->loss = read_scalar(e, reduce(e, BERTH_SUM_SQ, BERTH_ALL, keep(slacks)));
    value down = descent(e, inputs, slacks, keep(weights));
    now->parts[0] = add_scaled(e, weights, svm_rate(slacks.rows, weights.rows), down);
}

static void make_examples_and_ridge(scope *s, shape size, array *inputs, snapshot *start) {
    make_examples(s, size, inputs, start);
    inputs[RIDGE] = array_random(s, (shape){size.cols, size.cols}, BERTH_ROW_MAJOR, 0, 0);
    for (int64_t i = 0; i < size.cols && scope_ok(s); i++)
        *array_at(&inputs[RIDGE], i, i) = PENALTY;
}

/* A full Newton step on the logistic loss. `misses` is each example's chance of the wrong label. */
static void newton_step(const engine *e, const value *inputs, state *now) {
    value weights = now->parts[0];
    value odds = apply(e, BERTH_EXP, margins(e, inputs, keep(weights)));
    value misses = scalar_and(e, 1, BERTH_DIV, scalar_and(e, 1, BERTH_ADD, odds));
    value down = descent(e, inputs, keep(misses), keep(weights));
    value hits = scalar_and(e, 1, BERTH_SUB, keep(misses));
    value deviations = apply(e, BERTH_SQRT, combine(e, hits, BERTH_MUL, misses));
    value scaled = combine(e, inputs[FEATURES], BERTH_MUL, deviations);
    value hessian = combine(e, gram(e, scaled), BERTH_ADD, inputs[RIDGE]);
    now->parts[0] = combine(e, weights, BERTH_ADD, solve(e, hessian, down));
}

/* A sample of the elements of result = base_factor base + factor X' terms. */
static void check_weights(scope *s, const array *result, const array *x, const array *base,
                          double base_factor, const long double *terms, double factor) {
    for (int i = 0; i < sample_count(s, result, x->rows); i++) {
        position p = sample(result, i);
        long double sum = 0;
        for (int64_t row = 0; row < x->rows; row++) sum += *array_at(x, row, p.row) * terms[row];
        check_element(s, result, p, base_factor * base->data[p.row] + factor * sum,
                      factor * (double)(x->rows + x->cols));
    }
}

static void check_svm(scope *s, const array *inputs, const snapshot *before,
                      const snapshot *after) {
    const array *x = &inputs[FEATURES], *weights = &before->parts[0];
    long double *terms = scope_host_memory(s, x->rows, sizeof(long double));
    if (!terms) return;
    long double loss = 0;
    for (int64_t row = 0; row < x->rows; row++) {
        double y = inputs[LABELS].data[row];
        long double slack = fmaxl(0, 1 - y * row_times_column(x, row, weights, 0));
        loss += slack * slack;
        terms[row] = y * slack;
    }
    array read = {&(double){after->loss}, 1, 1, BERTH_ROW_MAJOR};
    check_element(s, &read, (position){0, 0}, loss, (double)x->rows);
    double rate = svm_rate(x->rows, x->cols);
    check_weights(s, &after->parts[0], x, weights, 1 - rate * PENALTY, terms, rate);
}

/* Newton's equation holds if the gradient, extended linearly from the old weights, is zero at the
 * new ones: that is, if PENALTY times the new weights is X' times the extended pulls. */
static void check_newton(scope *s, const array *inputs, const snapshot *before,
                         const snapshot *after) {
    const array *x = &inputs[FEATURES], *weights = &after->parts[0];
    long double *terms = scope_host_memory(s, x->rows, sizeof(long double));
    if (!terms) return;
    for (int64_t row = 0; row < x->rows; row++) {
        double y = inputs[LABELS].data[row];
        long double old_fit = row_times_column(x, row, &before->parts[0], 0);
        long double change = row_times_column(x, row, weights, 0) - old_fit;
        long double miss = 1 / (1 + expl(y * old_fit));
        terms[row] = y * miss - miss * (1 - miss) * change;
    }
    check_weights(s, weights, x, &before->parts[0], 0, terms, 1 / PENALTY);
}

const iterative svm_program = {{.name = "svm"}, make_examples, svm_step, check_svm};
const iterative newton_program = {
    {.name = "newton"}, make_examples_and_ridge, newton_step, check_newton};
