/* Least squares. The root solves the problem that TSQR leaves. Where A is well conditioned, one
 * step against the true residual then removes the factors' rounding, as it does in one process. */
#include <float.h>
#include <math.h>

#include "mpi/tsqr.h"

/* The step is trusted only where epsilon times the squared condition number is at most this. */
#define MOST_CONTRACTION 0.01

/* What the root tells the others. */
enum { RANK, RESIDUAL_NORM, REFINABLE, FINDINGS };

typedef struct solution {
    table r;       /* of [A B] */
    table inverse; /* of A's R; on the root only */
    table x;
    table spoilt; /* for each column of B, not 0 if it is not finite */
    double findings[FINDINGS];
} solution;

static double length_of(table values) {
    double length = 0;
    for (int64_t i = 0; i < table_count(values); i++) length = hypot(length, values.values[i]);
    return length;
}

/* Whether squares and products of such a length neither overflow nor underflow. */
static bool is_safe_length(const call *self, double length) {
    double most = self->space.dtype == BERTH_F64 ? 1e120 : 1e12;
    return length <= most && length >= 1 / most;
}

/* In the problem's own type, whose epsilon sets the rank. */
static berth_status solve_reduced(const call *self, scratch *space, table x, table a, table b,
                                  berth_solve_report *report) {
    berth_matrix *left, *right, *answer;
    REQUIRE(scratch_copy(space, a, &left));
    REQUIRE(scratch_copy(space, b, &right));
    REQUIRE(scratch_matrix(space, x.rows, x.cols, &answer));
    REQUIRE(berth_solve_reduced(answer, left, right, self->all_rows, report, BERTH_FORCE_CPU));
    return table_from_matrix(x, answer);
}

/* With its columns scaled, R has singular values between 1 / |inverse|_F and the root of n. */
static berth_status judge_condition(call *self, solution *found, table r) {
    table identity;
    REQUIRE(scratch_table(&self->space, r.rows, r.cols, &identity));
    REQUIRE(scratch_table(&self->space, r.cols, r.cols, &found->inverse));
    for (int64_t i = 0; i < r.cols; i++) *table_at(identity, i, i) = 1;
    scratch space = {.runtime = self->space.runtime, .dtype = self->space.dtype};
    REQUIRE(scratch_close(&space, solve_reduced(self, &space, found->inverse, r, identity, NULL)));

    double squares = 0, epsilon = self->space.dtype == BERTH_F64 ? DBL_EPSILON : FLT_EPSILON;
    for (int64_t i = 0; i < r.cols; i++) {
        double length = length_of(table_columns(r, i, 1));
        if (!is_safe_length(self, length)) return BERTH_OK;
        for (int64_t j = i; j < r.cols; j++)
            squares += pow(length * *table_at(found->inverse, i, j), 2);
    }
    found->findings[REFINABLE] = (double)r.cols * squares * epsilon <= MOST_CONTRACTION;
    return BERTH_OK;
}

static berth_status solve_on_root(call *self, solution *found) {
    REQUIRE(scratch_table(&self->space, self->a_cols, self->b_cols, &found->x));
    if (self->job->rank != ROOT) return BERTH_OK;
    table r = table_columns(found->r, 0, self->a_cols);
    table z = table_columns(found->r, self->a_cols, self->b_cols);
    berth_solve_report report = {.size = sizeof report};
    REQUIRE(solve_reduced(self, &self->space, found->x, r, z, &report));
    found->findings[RANK] = (double)report.rank;
    found->findings[RESIDUAL_NORM] = report.residual_norm;
    if (report.rank < r.cols || !r.cols || !is_safe_length(self, length_of(z))) return BERTH_OK;
    return judge_condition(self, found, r);
}

/* A'(B - AX) over this rank's rows. */
static berth_status compute_gradient(call *self, table x, table *out) {
    berth_matrix *answer, *residual, *gradient;
    REQUIRE(scratch_table(&self->space, x.rows, x.cols, out));
    if (!self->own_rows) return BERTH_OK;
    REQUIRE(scratch_copy(&self->space, x, &answer));
    REQUIRE(scratch_matrix(&self->space, self->own_rows, x.cols, &residual));
    REQUIRE(scratch_matrix(&self->space, x.rows, x.cols, &gradient));
    REQUIRE(berth_unary(residual, BERTH_COPY, self->b, self->flags));
    REQUIRE(berth_matmul(residual, -1, self->a, BERTH_NO_TRANS, answer, BERTH_NO_TRANS, 1,
                         self->flags));
    REQUIRE(
        berth_matmul(gradient, 1, self->a, BERTH_TRANS, residual, BERTH_NO_TRANS, 0, self->flags));
    return table_from_matrix(*out, gradient);
}

/* X += inverse inverse' gradient, for a triangular inverse. Uses up the gradient. */
static void take_step(table x, table inverse, table gradient) {
    for (int64_t side = 0; side < x.cols; side++) {
        double *step = table_at(gradient, 0, side);
        for (int64_t j = x.rows - 1; j >= 0; j--) {
            double sum = 0;
            for (int64_t i = 0; i <= j; i++) sum += *table_at(inverse, i, j) * step[i];
            step[j] = sum;
        }
        for (int64_t i = 0; i < x.rows; i++) {
            double sum = 0;
            for (int64_t j = i; j < x.rows; j++) sum += *table_at(inverse, i, j) * step[j];
            *table_at(x, i, side) += sum;
        }
    }
}

/* Collective. */
static berth_status refine(call *self, const solution *found) {
    table gradient = {0};
    berth_status status = compute_gradient(self, found->x, &gradient);
    REQUIRE(merge_to_root(self->job, status, gradient, merge_by_adding));
    if (found->inverse.values && gradient.values) take_step(found->x, found->inverse, gradient);
    return spread_from_root(self->job, BERTH_OK, found->x);
}

/* Zero times a column sums to 0 only if the column is finite. */
static berth_status find_own_spoilt(call *self, scratch *space, table *out) {
    berth_matrix *zeroed, *sums;
    REQUIRE(scratch_table(&self->space, 1, self->b_cols, out));
    if (!self->own_rows) return BERTH_OK;
    REQUIRE(scratch_matrix(space, self->own_rows, self->b_cols, &zeroed));
    REQUIRE(scratch_matrix(space, 1, self->b_cols, &sums));
    REQUIRE(berth_binary_scalar(zeroed, self->b, BERTH_MUL, 0, self->flags));
    REQUIRE(berth_reduce(sums, BERTH_SUM, BERTH_EACH_COL, zeroed, self->flags));
    return table_from_matrix(*out, sums);
}

/* Collective. In a QR of [A B], a NaN in one column of B would spread to the later ones. */
static berth_status find_spoilt(call *self, table *out) {
    if (self->b_cols == 1) return BERTH_OK;
    scratch space = {.runtime = self->space.runtime, .dtype = self->space.dtype};
    berth_status status = scratch_close(&space, find_own_spoilt(self, &space, out));
    return merge_on_all(self->job, status, *out, merge_by_adding);
}

static void mark_spoilt(solution *found) {
    for (int64_t side = 0; side < found->spoilt.cols; side++) {
        if (found->spoilt.values[side] == 0) continue;
        found->findings[RESIDUAL_NORM] = NAN;
        for (int64_t i = 0; i < found->x.rows; i++) *table_at(found->x, i, side) = NAN;
    }
}

static berth_status solve_nothing(call *self) {
    REQUIRE(berth_solve(self->out, self->a, self->b, self->report, self->flags));
    return berth_matrix_wait(self->out, -1);
}

static berth_status solve(call *self) {
    if (!self->all_rows || !self->b_cols) return berth_mpi_agree(self->job, solve_nothing(self));
    solution found = {0};
    REQUIRE(find_spoilt(self, &found.spoilt));
    REQUIRE(tsqr(self, found.spoilt, &found.r));
    REQUIRE(spread_from_root(self->job, solve_on_root(self, &found),
                             (table){found.findings, FINDINGS, 1}));
    REQUIRE(spread_from_root(self->job, BERTH_OK, found.x));
    if (found.findings[REFINABLE]) REQUIRE(refine(self, &found));
    mark_spoilt(&found);
    REQUIRE(call_finish(self, found.x));

    berth_solve_report report = {.rank = (int64_t)found.findings[RANK],
                                 .residual_norm = found.findings[RESIDUAL_NORM]};
    report.method = report.rank < self->a_cols ? BERTH_METHOD_SVD : BERTH_METHOD_QR;
    if (self->report) fill_struct(self->report, &report, sizeof report);
    return BERTH_OK;
}

berth_status berth_mpi_solve(berth_mpi_job *job, berth_matrix *x, berth_matrix *a, berth_matrix *b,
                             berth_solve_report *report, berth_flags flags) {
    return call_run(&(call){job, SOLVE, x, a, b, flags, .report = report}, solve);
}
