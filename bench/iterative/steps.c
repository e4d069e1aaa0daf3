#include "iterative/steps.h"

#include <math.h>
#include <string.h>

#include "harness/check.h"

#define BANDWIDTH 1.5

/* Below the inverse of the largest curvature, for elements between 0 and 1. */
static double rate(int64_t rows, int64_t cols) { return 1 / ((double)rows * (double)cols); }

static double dot(const double *x, const array *w) {
    double sum = 0;
    for (int64_t i = 0; i < w->rows; i++) sum += x[i] * w->data[i];
    return sum;
}

static void add_multiple(double factor, const double *x, int64_t count, double *sums) {
    for (int64_t i = 0; i < count; i++) sums[i] += factor * x[i];
}

static void move_w(const step_data *data, double factor, double *sums) {
    for (int64_t i = 0; i < data->w.rows; i++) sums[i] = data->w.data[i] + factor * sums[i];
}

/* w - rate X'(1 / (1 + exp(-Xw)) - y) */
static value logistic(const engine *e, value x, value y, value w) {
    value odds = apply(e, BERTH_EXP, and_scalar(e, product(e, x, w), BERTH_MUL, -1));
    value chances = scalar_and(e, 1, BERTH_DIV, scalar_and(e, 1, BERTH_ADD, odds));
    value gradient = product(e, transposed(x), combine(e, chances, BERTH_SUB, y));
    return add_scaled(e, w, -rate(x.rows, x.cols), gradient);
}

static void logistic_row(const double *x, double y, const array *w, double *sums) {
    add_multiple(y - 1 / (1 + exp(-dot(x, w))), x, w->rows, sums);
}

static void descend(const step_data *data, double *sums) {
    move_w(data, rate(data->x.rows, data->x.cols), sums);
}

static value normalised(const engine *e, value a) {
    value norm = apply(e, BERTH_SQRT, reduce(e, BERTH_SUM_SQ, BERTH_ALL, keep(a)));
    return combine(e, a, BERTH_DIV, norm);
}

/* X'(Xw), normalised */
static value power(const engine *e, value x, value y, value w) {
    (void)y;
    return normalised(e, product(e, transposed(x), product(e, x, w)));
}

static void power_row(const double *x, double y, const array *w, double *sums) {
    (void)y;
    add_multiple(dot(x, w), x, w->rows, sums);
}

/* X'(y Xw), normalised */
static value hessian(const engine *e, value x, value y, value w) {
    return normalised(e, product(e, transposed(x), combine(e, y, BERTH_MUL, product(e, x, w))));
}

static void hessian_row(const double *x, double y, const array *w, double *sums) {
    add_multiple(y * dot(x, w), x, w->rows, sums);
}

static void normalise(const step_data *data, double *sums) {
    double norm = sqrt(dot(sums, &(array){sums, data->w.rows, 1, BERTH_ROW_MAJOR}));
    for (int64_t i = 0; i < data->w.rows; i++) sums[i] /= norm;
}

/* s = 1 - y Xw; w + rate X'(s (s > 0) y) */
static value svm(const engine *e, value x, value y, value w) {
    value s = scalar_and(e, 1, BERTH_SUB, combine(e, y, BERTH_MUL, product(e, x, w)));
    value active = and_scalar(e, keep(s), BERTH_GT, 0);
    value pulls = combine(e, combine(e, s, BERTH_MUL, active), BERTH_MUL, y);
    return add_scaled(e, w, rate(x.rows, x.cols), product(e, transposed(x), pulls));
}

static void svm_row(const double *x, double y, const array *w, double *sums) {
    add_multiple(fmax(0, 1 - y * dot(x, w)) * y, x, w->rows, sums);
}

static value down_columns(const engine *e, berth_reduction reduction, value a) {
    return transposed_view(e, reduce(e, reduction, BERTH_EACH_COL, a));
}

/* z = (X - w') / 1.5; w + the column sums of z exp(-z z / 2), over m */
static value gaussian(const engine *e, value x, value y, value w) {
    (void)y;
    value z = and_scalar(e, combine(e, x, BERTH_SUB, transposed_view(e, w)), BERTH_DIV, BANDWIDTH);
    value squares = combine(e, and_scalar(e, keep(z), BERTH_MUL, -1), BERTH_MUL, keep(z));
    value weights = apply(e, BERTH_EXP, and_scalar(e, squares, BERTH_DIV, 2));
    value sums = down_columns(e, BERTH_SUM, combine(e, z, BERTH_MUL, weights));
    return add_scaled(e, w, 1 / (double)x.rows, sums);
}

static void gaussian_row(const double *x, double y, const array *w, double *sums) {
    (void)y;
    for (int64_t i = 0; i < w->rows; i++) {
        double z = (x[i] - w->data[i]) / BANDWIDTH;
        sums[i] += z * exp(-z * z / 2);
    }
}

static void shift_by_mean(const step_data *data, double *sums) {
    move_w(data, 1 / (double)data->x.rows, sums);
}

/* The column means of the softmax of each row of X w' */
static value softmax(const engine *e, value x, value y, value w) {
    (void)y;
    value scores = combine(e, x, BERTH_MUL, transposed_view(e, w));
    value greatest = reduce(e, BERTH_MAX, BERTH_EACH_ROW, keep(scores));
    value powers = apply(e, BERTH_EXP, combine(e, scores, BERTH_SUB, greatest));
    value totals = reduce(e, BERTH_SUM, BERTH_EACH_ROW, keep(powers));
    return down_columns(e, BERTH_MEAN, combine(e, powers, BERTH_DIV, totals));
}

static void softmax_row(const double *x, double y, const array *w, double *sums) {
    (void)y;
    double total = 0;
    for (int64_t i = 0; i < w->rows; i++) total += exp(x[i] * w->data[i]);
    for (int64_t i = 0; i < w->rows; i++) sums[i] += exp(x[i] * w->data[i]) / total;
}

static void take_mean(const step_data *data, double *sums) {
    for (int64_t i = 0; i < data->w.rows; i++) sums[i] /= (double)data->x.rows;
}

/* F = yw' + 1; the column sums of X log(X / F) - X + F, over m */
static value divergence(const engine *e, value x, value y, value w) {
    value fit = and_scalar(e, product(e, y, transposed(w)), BERTH_ADD, 1);
    value logs = apply(e, BERTH_LOG, combine(e, x, BERTH_DIV, keep(fit)));
    value excess = combine(e, combine(e, x, BERTH_MUL, logs), BERTH_SUB, x);
    value sums = down_columns(e, BERTH_SUM, combine(e, excess, BERTH_ADD, fit));
    return and_scalar(e, sums, BERTH_DIV, (double)x.rows);
}

static void divergence_row(const double *x, double y, const array *w, double *sums) {
    for (int64_t i = 0; i < w->rows; i++) {
        double fit = y * w->data[i] + 1;
        sums[i] += x[i] * log(x[i] / fit) - x[i] + fit;
    }
}

const step steps[STEP_COUNT] = {{"logistic", logistic, logistic_row, descend},
                                {"hessian", hessian, hessian_row, normalise},
                                {"svm", svm, svm_row, descend},
                                {"gaussian", gaussian, gaussian_row, shift_by_mean},
                                {"softmax", softmax, softmax_row, take_mean},
                                {"divergence", divergence, divergence_row, take_mean}};

const step power_step = {"power", power, power_row, normalise};

/* Xw is near 1.25, so that some of the SVM's examples are active and some are not. */
step_data step_data_create(scope *s, shape size) {
    double weight = 2.5 / (double)size.cols;
    step_data made = {.x = array_random(s, size, BERTH_ROW_MAJOR, 0.5, 0.49)};
    made.y = array_random(s, (shape){size.rows, 1}, BERTH_ROW_MAJOR, 0.5, 0.5);
    made.w = array_random(s, (shape){size.cols, 1}, BERTH_ROW_MAJOR, weight, weight);
    return made;
}

step_data step_data_leading(const step_data *data, int64_t rows) {
    step_data leading = *data;
    leading.x.rows = leading.y.rows = rows;
    return leading;
}

typedef struct summing {
    const step *which;
    const step_data *data;
    double *sums, *spare_rows; /* one of each for each thread */
} summing;

static const double *contiguous_row(const array *x, int64_t row, double *spare) {
    if (x->layout == BERTH_ROW_MAJOR) return array_at(x, row, 0);
    for (int64_t col = 0; col < x->cols; col++) spare[col] = *array_at(x, row, col);
    return spare;
}

static void add_rows(int part, int64_t begin, int64_t end, void *state) {
    const summing *all = state;
    const step_data *data = all->data;
    for (int64_t row = begin; row < end; row++) {
        const double *x = contiguous_row(&data->x, row, all->spare_rows + part * data->x.cols);
        all->which->add_row(x, data->y.data[row], &data->w, all->sums + part * data->x.cols);
    }
}

array step_by_plain_loops(scope *s, const step *which, const step_data *data) {
    int parts = threads_for(array_count(&data->x));
    int64_t cols = data->x.cols;
    array next = {scope_host_memory(s, parts * cols, sizeof(double)), cols, 1, BERTH_ROW_MAJOR};
    double *spare_rows = scope_host_memory(s, parts * cols, sizeof(double));
    if (!next.data || !spare_rows) return next;
    memset(next.data, 0, (size_t)parts * array_bytes(&next));
    run_in_threads(parts, data->x.rows, add_rows, &(summing){which, data, next.data, spare_rows});
    for (int part = 1; part < parts; part++)
        add_multiple(1, next.data + part * cols, cols, next.data);
    which->finish(data, next.data);
    return next;
}

void check_step(scope *s, const array *found, const array *expected) {
    if (!scope_ok(s)) return;
    double norm = sqrt(dot(expected->data, expected));
    for (int64_t i = 0; i < expected->rows; i++) {
        check_element(s, found, (position){i, 0}, expected->data[i], norm);
    }
}
