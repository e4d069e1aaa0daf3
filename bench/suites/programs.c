#include "suites/programs.h"

#include "harness/check.h"

/* peers.py has the same two. The penalty, for each row and column, bounds the condition number. */
enum { RIDGE_STEPS = 50 };
#define RIDGE_PENALTY 0.1

enum { MIXED_THREADS = 4, MIXED_JOBS = 3, MIXED_TINY_SIDE = 16, MIXED_TINY_REPEATS = 200 };

/* It is on the clock, like the temporaries of any program. */
static berth_matrix *temporary(const work *w, int64_t rows, int64_t cols) {
    berth_matrix *made = NULL;
    expect(w->scope,
           berth_matrix_create(w->runtime, BERTH_F64, job_layout(&w->job), rows, cols, &made));
    return made;
}

static void destroy_all(berth_matrix *const *matrices, int count) {
    for (int i = 0; i < count; i++) berth_matrix_destroy(matrices[i]);
}

static void multiply(const work *w, berth_matrix *out, berth_matrix *a, berth_trans trans,
                     berth_matrix *b) {
    expect(w->scope, berth_matmul(out, 1, a, trans, b, BERTH_NO_TRANS, 0, w->flags));
}

static double penalty(const work *w) { return RIDGE_PENALTY * (double)(w->job.m + w->job.n); }

/* Scalars stay in 1 x 1 matrices, so the loop never waits for one. */
static void submit_ridge(work *w) {
    scope *s = w->scope;
    berth_flags flags = w->flags;
    int64_t n = w->job.n;
    berth_matrix *x = w->a.matrix;
    berth_matrix *weights = w->out.matrix;
    berth_matrix *fitted = temporary(w, w->job.m, 1);
    berth_matrix *residual = temporary(w, n, 1);
    berth_matrix *direction = temporary(w, n, 1);
    berth_matrix *image = temporary(w, n, 1);
    berth_matrix *ratio = temporary(w, 1, 1);
    berth_matrix *norms[] = {temporary(w, 1, 1), temporary(w, 1, 1)};

    expect(s, berth_fill(weights, 0, flags));
    multiply(w, residual, x, BERTH_TRANS, w->b.matrix);
    expect(s, berth_unary(direction, BERTH_COPY, residual, flags));
    multiply(w, norms[0], residual, BERTH_TRANS, residual);
    for (int step = 0;; step++) {
        berth_matrix *norm = norms[step % 2];
        berth_matrix *next_norm = norms[1 - step % 2];
        multiply(w, fitted, x, BERTH_NO_TRANS, direction);
        multiply(w, image, x, BERTH_TRANS, fitted);
        expect(s, berth_add_scaled(image, image, penalty(w), direction, flags));
        multiply(w, ratio, direction, BERTH_TRANS, image);
        expect(s, berth_binary(ratio, norm, BERTH_DIV, ratio, flags));
        expect(s, berth_add_product(weights, weights, 1, ratio, direction, flags));
        if (step + 1 == RIDGE_STEPS || step + 1 == n) break; /* nobody would read the rest */
        expect(s, berth_add_product(residual, residual, -1, ratio, image, flags));
        multiply(w, next_norm, residual, BERTH_TRANS, residual);
        expect(s, berth_binary(ratio, next_norm, BERTH_DIV, norm, flags));
        expect(s, berth_add_product(direction, residual, 1, ratio, direction, flags));
    }
    berth_matrix *const all[] = {fitted, residual, direction, image, ratio, norms[0], norms[1]};
    destroy_all(all, COUNT_OF(all));
}

static void make_observations(work *w) {
    w->a.values = array_random(w->scope, (shape){w->job.m, w->job.n}, job_layout(&w->job), 0, 1);
}

static void make_regression(work *w) {
    make_observations(w);
    w->b.values = array_random(w->scope, (shape){w->job.m, 1}, job_layout(&w->job), 0, 1);
}

static array make_weights(const work *w) {
    return array_poisoned(w->scope, (shape){w->job.n, 1}, job_layout(&w->job));
}

static void check_ridge(const work *w, const array *result) {
    check_least_squares(w->scope, result, &w->a.values, &w->b.values, penalty(w));
}

const operation ridge_program = {"ridge", make_regression, make_weights, submit_ridge, check_ridge};

static void submit_covariance(work *w) {
    scope *s = w->scope;
    berth_flags flags = w->flags;
    berth_matrix *x = w->a.matrix;
    berth_matrix *covariance = w->out.matrix;
    berth_matrix *mean = temporary(w, 1, w->job.n);
    berth_matrix *deviation = temporary(w, 1, w->job.n);
    berth_matrix *standard = temporary(w, w->job.m, w->job.n);

    expect(s, berth_reduce(mean, BERTH_MEAN, BERTH_EACH_COL, x, flags));
    expect(s, berth_reduce(deviation, BERTH_VAR, BERTH_EACH_COL, x, flags));
    expect(s, berth_unary(deviation, BERTH_SQRT, deviation, flags));
    expect(s, berth_binary(standard, x, BERTH_SUB, mean, flags));
    expect(s, berth_binary(standard, standard, BERTH_DIV, deviation, flags));
    expect(s, berth_gram(covariance, standard, BERTH_TRANS, flags));
    expect(s, berth_binary_scalar(covariance, covariance, BERTH_DIV, (double)w->job.m - 1, flags));
    berth_matrix *const all[] = {mean, deviation, standard};
    destroy_all(all, COUNT_OF(all));
}

static array make_covariance(const work *w) { return gram_operation.make_output(w); }

static void check_covariance(const work *w, const array *result) {
    check_correlation(w->scope, result, &w->a.values);
}

const operation covariance_program = {"covariance", make_observations, make_covariance,
                                      submit_covariance, check_covariance};

static void make_parts(work *w) {
    const job jobs[MIXED_JOBS] = {
        square_product(w->job.n),
        {&reduce_operation, w->job.n, w->job.n, .reduction = BERTH_SUM, .axis = BERTH_ALL},
        square_product(MIXED_TINY_SIDE)};
    int count = MIXED_THREADS * MIXED_JOBS;
    w->parts = scope_host_memory(w->scope, count, sizeof(work));
    w->part_count = w->parts ? count : 0;
    for (int i = 0; i < w->part_count; i++) {
        w->parts[i] = work_create(w->scope, w->runtime, w->flags, jobs[i % MIXED_JOBS]);
    }
}

/* The large work is left to run while the thread reads each tiny result in turn. */
static void run_thread(int part, int64_t begin, int64_t end, void *state) {
    (void)part;
    work *parts = state;
    for (int64_t i = begin; i < end - 1; i++) parts[i].job.operation->submit(&parts[i]);
    contender tiny = work_from_host(&parts[end - 1]);
    for (int i = 0; i < MIXED_TINY_REPEATS; i++) time_once(&tiny, 1);
}

static void submit_mixed(work *w) {
    run_in_threads(MIXED_THREADS, w->part_count, run_thread, w->parts);
}

const operation mixed_program = {
    .name = "mixed", .make_inputs = make_parts, .submit = submit_mixed};
