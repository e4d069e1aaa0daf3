#include "mpi/settle.h"

#include <float.h>
#include <limits.h>
#include <math.h>

#include "mpi/tsqr.h"

/* Which solution is the shortest depends on the columns' relative lengths, so A is scaled as a
 * whole. Only a column that would still be beyond 2 to this power gets a scale of its own. */
enum { MOST_EXPONENT = 900 };

/* berth_solve_reduced cuts a float64 problem of m rows at 4 sqrt(m) epsilons. For this many, that
 * is one epsilon of float32, where berth_solve cuts float32 data. */
#define ROWS_FOR_FLOAT32_CUT (INT64_C(1) << 54)

/* Raises each of `largest` to the magnitude of its value, or to infinity for a NaN. */
static berth_status merge_by_magnitude(berth_mpi_job *job, table largest, table values) {
    (void)job;
    for (int64_t i = 0; i < table_count(largest); i++)
        largest.values[i] =
            isnan(values.values[i]) ? INFINITY : fmax(largest.values[i], fabs(values.values[i]));
    return BERTH_OK;
}

static berth_status measure_columns(const call *self, scratch *space, berth_matrix *rows,
                                    table largest) {
    static const berth_reduction ends[] = {BERTH_MIN, BERTH_MAX};
    berth_matrix *reduced;
    table values;
    if (!self->own_rows || !largest.cols) return BERTH_OK;
    REQUIRE(scratch_matrix(space, 1, largest.cols, &reduced));
    REQUIRE(scratch_table(space, 1, largest.cols, &values));
    for (int i = 0; i < 2; i++) {
        REQUIRE(berth_reduce(reduced, ends[i], BERTH_EACH_COL, rows, self->flags));
        REQUIRE(table_from_matrix(values, reduced));
        REQUIRE(merge_by_magnitude(self->job, largest, values));
    }
    return BERTH_OK;
}

static berth_status measure_own_rows(call *self, scratch *space, table *largest) {
    REQUIRE(scratch_table(&self->space, 1, self->a_cols + self->b_cols, largest));
    REQUIRE(measure_columns(self, space, self->a, table_columns(*largest, 0, self->a_cols)));
    return measure_columns(self, space, self->b,
                           table_columns(*largest, self->a_cols, self->b_cols));
}

/* Turns the columns' largest magnitudes into powers of two, or NaN where they are not finite.
 * These bring each column of B near 1, and A's longest and shortest columns equally near. */
static void choose_scales(table scales, int64_t a_cols) {
    double least = INT_MAX, most = INT_MIN;
    for (int64_t col = 0; col < a_cols; col++) {
        double exponent = logb(scales.values[col]);
        if (!isfinite(exponent)) continue;
        least = fmin(least, exponent);
        most = fmax(most, exponent);
    }
    for (int64_t col = 0; col < scales.cols; col++) {
        double *scale = &scales.values[col], exponent = logb(*scale);
        if (col < a_cols)
            exponent =
                fmax(exponent - MOST_EXPONENT, fmin((least + most) / 2, exponent + MOST_EXPONENT));
        *scale = isinf(*scale) ? NAN : *scale == 0 ? 1 : ldexp(1, (int)exponent);
    }
}

/* |z - R x| for one column. */
static double residual_length(table r, const double *x, const double *z) {
    double length = 0;
    for (int64_t row = 0; row < r.rows; row++) {
        double rest = z[row];
        for (int64_t col = row; col < r.cols; col++) rest -= *table_at(r, row, col) * x[col];
        length = hypot(length, rest);
    }
    return length;
}

/* Returns the norm of the residual. */
static double unscale(table x, table r, table scales) {
    double norm = 0;
    for (int64_t side = 0; side < x.cols; side++) {
        double scale = scales.values[x.rows + side], *column = table_at(x, 0, side);
        double length = scale * residual_length(table_columns(r, 0, x.rows), column,
                                                table_at(r, 0, x.rows + side));
        norm = isnan(norm + length) ? NAN : hypot(norm, length);
        for (int64_t i = 0; i < x.rows; i++)
            column[i] =
                isnan(length) ? NAN : ldexp(column[i], ilogb(scale) - ilogb(scales.values[i]));
    }
    return norm;
}

static berth_status divide_singular_values(scratch *space, table r, int64_t count, double *out) {
    berth_matrix *factor, *found;
    table values;
    REQUIRE(scratch_copy(space, r, &factor));
    REQUIRE(scratch_matrix(space, r.cols, 1, &found));
    REQUIRE(scratch_table(space, r.cols, 1, &values));
    REQUIRE(berth_svd(NULL, found, NULL, factor, BERTH_FORCE_CPU));
    REQUIRE(table_from_matrix(values, found));
    *out = values.values[0] / values.values[count - 1];
    return BERTH_OK;
}

/* A's columns share one scale, so R has A's condition number; where they cannot, both overflow. But
 * the R of a wide A has more singular values than A, and the rest are no part of it. */
static berth_status correct_condition(const call *self, table r, berth_solve_report *report) {
    if (self->all_rows >= r.cols || report->rank != self->all_rows) return BERTH_OK;
    scratch space = {.runtime = self->space.runtime, .dtype = BERTH_F64};
    return scratch_close(&space,
                         divide_singular_values(&space, r, self->all_rows, &report->condition));
}

berth_status settle(call *self, table x, berth_solve_report *report) {
    table scales = {0}, r = {0};
    scratch space = {.runtime = self->space.runtime, .dtype = self->space.dtype};
    berth_status status = scratch_close(&space, measure_own_rows(self, &space, &scales));
    REQUIRE(merge_on_all(self->job, status, scales, merge_by_magnitude));
    choose_scales(scales, self->a_cols);
    REQUIRE(tsqr(self, scales, &r));
    if (self->job->rank == ROOT) {
        int64_t rows = self->space.dtype == BERTH_F64 ? self->all_rows : ROWS_FOR_FLOAT32_CUT;
        table of_a = table_columns(r, 0, x.rows);
        status = solve_factor(self, of_a, table_columns(r, x.rows, x.cols), rows, x, report);
        if (status == BERTH_OK) status = correct_condition(self, of_a, report);
        if (status == BERTH_OK) report->residual_norm = unscale(x, r, scales);
    }
    return status;
}
