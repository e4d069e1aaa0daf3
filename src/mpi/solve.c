/* Least squares. The root solves the problem that TSQR leaves. Where A is well conditioned, one
 * step against the true residual then removes the factors' rounding, as it does in one process.
 * Where R leaves the answer in doubt, a second round settles it. */
#include <float.h>
#include <math.h>

#include "mpi/settle.h"
#include "mpi/tsqr.h"

/* The step is trusted only where epsilon times the squared condition number is at most this. */
#define MOST_CONTRACTION 0.01

/* A float32 answer that cannot be refined is kept if the root mean square of the reciprocal
 * singular values is at most this. */
#define MOST_FLOAT32_GROWTH 32.0

typedef enum verdict { DOUBTFUL, FULL_RANK, REFINABLE } verdict;

/* What the root tells the others. */
enum { RANK, RESIDUAL_NORM, CONDITION, VERDICT, FINDINGS };

typedef struct solution {
    table r;       /* of [A B] */
    table inverse; /* of A's R; on the root only */
    table x;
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

static bool is_in_range(const call *self, table r) {
    for (int64_t col = 0; col < r.cols; col++)
        if (!is_safe_length(self, length_of(table_columns(r, col, 1)))) return false;
    return true;
}

/* With its columns scaled, R has singular values between 1 / |inverse|_F and the root of n. */
static verdict judge(const call *self, table r, table inverse) {
    double squares = 0, n = (double)r.cols;
    for (int64_t i = 0; i < r.cols; i++) {
        double length = length_of(table_columns(r, i, 1));
        for (int64_t j = i; j < r.cols; j++) squares += pow(length * *table_at(inverse, i, j), 2);
    }
    bool is_float32 = self->space.dtype == BERTH_F32;
    double epsilon = is_float32 ? FLT_EPSILON : DBL_EPSILON;
    double noise = 4 * sqrt((double)self->all_rows) * epsilon; /* in a column of length 1 */
    if (!(sqrt(squares) * noise < 0.5)) return DOUBTFUL;
    if (n * squares * epsilon <= MOST_CONTRACTION) return REFINABLE;
    return is_float32 && sqrt(squares / n) <= MOST_FLOAT32_GROWTH ? FULL_RANK : DOUBTFUL;
}

static void note_report(solution *found, const berth_solve_report *report) {
    found->findings[RANK] = (double)report->rank;
    found->findings[RESIDUAL_NORM] = report->residual_norm;
    found->findings[CONDITION] = report->condition;
}

static berth_status solve_on_root(call *self, solution *found) {
    int64_t n = self->a_cols;
    REQUIRE(scratch_table(&self->space, n, self->b_cols, &found->x));
    if (self->job->rank != ROOT || self->all_rows < n || !is_in_range(self, found->r))
        return BERTH_OK;
    table r = table_columns(found->r, 0, n), z = table_columns(found->r, n, self->b_cols), identity;
    berth_solve_report report = {.size = sizeof report};
    REQUIRE(solve_factor(self, r, z, self->all_rows, found->x, &report));
    note_report(found, &report);
    if (report.rank < n || !n) return BERTH_OK;

    REQUIRE(scratch_table(&self->space, r.rows, n, &identity));
    REQUIRE(scratch_table(&self->space, n, n, &found->inverse));
    for (int64_t i = 0; i < n; i++) *table_at(identity, i, i) = 1;
    REQUIRE(solve_factor(self, r, identity, self->all_rows, found->inverse, NULL));
    found->findings[VERDICT] = judge(self, r, found->inverse);
    return BERTH_OK;
}

static berth_status spread_findings(const call *self, berth_status status, solution *found) {
    return spread_from_root(self->job, status, (table){found->findings, FINDINGS, 1});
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

static berth_status solve_nothing(call *self) {
    REQUIRE(berth_solve(self->out, self->a, self->b, self->report, self->flags));
    return berth_matrix_wait(self->out, -1);
}

static berth_status solve(call *self) {
    if (!self->all_rows || !self->b_cols) return berth_mpi_agree(self->job, solve_nothing(self));
    solution found = {0};
    REQUIRE(tsqr(self, (table){0}, &found.r));
    REQUIRE(spread_findings(self, solve_on_root(self, &found), &found));
    if (found.findings[VERDICT] == DOUBTFUL) {
        berth_solve_report settled = {.size = sizeof settled};
        berth_status status = settle(self, found.x, &settled);
        note_report(&found, &settled);
        REQUIRE(spread_findings(self, status, &found));
    }
    REQUIRE(spread_from_root(self->job, BERTH_OK, found.x));
    if (found.findings[VERDICT] == REFINABLE) REQUIRE(refine(self, &found));
    REQUIRE(call_finish(self, found.x));

    berth_solve_report report = {.rank = (int64_t)found.findings[RANK],
                                 .residual_norm = found.findings[RESIDUAL_NORM],
                                 .condition = found.findings[CONDITION],
                                 .steps = found.findings[VERDICT] == REFINABLE};
    report.method = report.rank < self->a_cols ? BERTH_METHOD_SVD : BERTH_METHOD_QR;
    if (self->report) fill_struct(self->report, &report, sizeof report);
    return BERTH_OK;
}

berth_status berth_mpi_solve(berth_mpi_job *job, berth_matrix *x, berth_matrix *a, berth_matrix *b,
                             berth_solve_report *report, berth_flags flags) {
    return call_run(&(call){job, SOLVE, x, a, b, flags, .report = report}, solve);
}
