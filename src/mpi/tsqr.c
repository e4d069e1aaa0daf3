#include "mpi/tsqr.h"

#include <math.h>
#include <string.h>

/* A and B are copied side by side a panel at a time, so that a rank does not hold its rows twice.
 * A panel has 256 MiB of doubles, or several times as many rows as columns if that is more. */
enum { PANEL_ELEMENTS = 1 << 25, LEAST_PANEL_ASPECT = 4 };

static void exchange(double *one, double *other) {
    double aside = *one;
    *one = *other;
    *other = aside;
}

/* Only the first `cols` rows become pivots, so the order of the others does not matter. */
static void raise_heavy_rows(double *values, int64_t ld, int64_t cols, table weights) {
    for (int64_t col = 0; col < cols; col++)
        for (int64_t row = 0; row < weights.rows; row++)
            weights.values[row] = fmax(weights.values[row], fabs(values[row + col * ld]));
    for (int64_t top = 0; top < lesser(weights.rows, cols); top++) {
        int64_t heaviest = top;
        for (int64_t row = top + 1; row < weights.rows; row++)
            if (weights.values[row] > weights.values[heaviest]) heaviest = row;
        exchange(&weights.values[top], &weights.values[heaviest]);
        for (int64_t col = 0; col < cols; col++)
            exchange(&values[top + col * ld], &values[heaviest + col * ld]);
    }
}

/* With a light row as its pivot, a reflector would cost all the light rows their digits. */
static berth_status sort_pivots(scratch *space, berth_matrix *a, int64_t rows, int64_t cols) {
    table weights;
    void *values;
    int64_t ld;
    REQUIRE(scratch_table(space, rows, 1, &weights));
    REQUIRE(berth_matrix_acquire(a, BERTH_READ_WRITE, &values, &ld));
    raise_heavy_rows(values, ld, cols, weights);
    return berth_matrix_release(a);
}

static berth_status factor(scratch *space, table r, berth_matrix *a, int64_t rows,
                           berth_flags flags) {
    berth_matrix *triangle;
    REQUIRE(scratch_matrix(space, lesser(rows, r.cols), r.cols, &triangle));
    REQUIRE(berth_qr(triangle, NULL, a, flags));
    return table_from_matrix(r, triangle);
}

static berth_status factor_pair(scratch *space, table upper, table lower, bool sorts) {
    table both;
    berth_matrix *stacked;
    REQUIRE(scratch_table(space, 2 * upper.rows, upper.cols, &both));
    size_t column_bytes = (size_t)upper.rows * sizeof(double);
    for (int64_t col = 0; col < upper.cols; col++) {
        memcpy(table_at(both, 0, col), table_at(upper, 0, col), column_bytes);
        memcpy(table_at(both, upper.rows, col), table_at(lower, 0, col), column_bytes);
    }
    REQUIRE(scratch_copy(space, both, &stacked));
    if (sorts) REQUIRE(sort_pivots(space, stacked, both.rows, both.cols));
    return factor(space, upper, stacked, both.rows, BERTH_FORCE_CPU);
}

/* In double for either type, so that a deep tree adds no error to a float32 problem. */
static berth_status merge_plainly(berth_mpi_job *job, table own, table other) {
    scratch space = {.runtime = job->runtime, .dtype = BERTH_F64};
    return scratch_close(&space, factor_pair(&space, own, other, false));
}

static berth_status merge_sorted(berth_mpi_job *job, table own, table other) {
    scratch space = {.runtime = job->runtime, .dtype = BERTH_F64};
    return scratch_close(&space, factor_pair(&space, own, other, true));
}

/* Float64 has digits enough for the weights of float32 data in any order. */
static bool sorts_rows(const call *self, table scales) {
    return scales.cols && self->space.dtype == BERTH_F64;
}

static merge_fn merge_for(const call *self, table scales) {
    return sorts_rows(self, scales) ? merge_sorted : merge_plainly;
}

static berth_status scale_columns(const call *self, scratch *space, berth_matrix *panel,
                                  int64_t rows, table scales) {
    berth_matrix *divisors;
    REQUIRE(scratch_copy(space, scales, &divisors));
    REQUIRE(berth_binary(panel, panel, BERTH_DIV, divisors, self->flags));
    for (int64_t col = self->a_cols; col < scales.cols; col++) {
        if (!isnan(scales.values[col])) continue;
        berth_matrix *column;
        REQUIRE(berth_matrix_view(panel, 0, col, rows, 1, &column));
        berth_status status = berth_fill(column, 0, self->flags);
        berth_matrix_destroy(column);
        REQUIRE(status);
    }
    return BERTH_OK;
}

static berth_status absorb_panel(const call *self, scratch *space, table scales, int64_t first,
                                 int64_t rows, table r) {
    berth_matrix *panel, *from, *to;
    REQUIRE(scratch_matrix(space, rows, r.cols, &panel));
    REQUIRE(scratch_view(space, self->a, first, 0, rows, self->a_cols, &from));
    REQUIRE(scratch_view(space, panel, 0, 0, rows, self->a_cols, &to));
    REQUIRE(berth_unary(to, BERTH_COPY, from, self->flags));
    REQUIRE(scratch_view(space, self->b, first, 0, rows, self->b_cols, &from));
    REQUIRE(scratch_view(space, panel, 0, self->a_cols, rows, self->b_cols, &to));
    REQUIRE(berth_unary(to, BERTH_COPY, from, self->flags));
    if (scales.cols) REQUIRE(scale_columns(self, space, panel, rows, scales));
    if (sorts_rows(self, scales)) REQUIRE(sort_pivots(space, panel, rows, r.cols));
    if (first == 0) return factor(space, r, panel, rows, self->flags);

    table next;
    REQUIRE(scratch_table(space, r.rows, r.cols, &next));
    REQUIRE(factor(space, next, panel, rows, self->flags));
    return merge_for(self, scales)(self->job, r, next);
}

static berth_status factor_own_rows(call *self, table scales, table *r) {
    int64_t width = self->a_cols + self->b_cols;
    REQUIRE(scratch_table(&self->space, width, width, r));
    int64_t panel_rows = PANEL_ELEMENTS / width;
    if (panel_rows < LEAST_PANEL_ASPECT * width) panel_rows = LEAST_PANEL_ASPECT * width;
    for (int64_t first = 0; first < self->own_rows; first += panel_rows) {
        scratch space = {.runtime = self->space.runtime,
                         .dtype = scales.cols ? BERTH_F64 : self->space.dtype};
        int64_t rows = lesser(panel_rows, self->own_rows - first);
        REQUIRE(scratch_close(&space, absorb_panel(self, &space, scales, first, rows, *r)));
    }
    return BERTH_OK;
}

berth_status tsqr(call *self, table scales, table *r) {
    berth_status status = factor_own_rows(self, scales, r);
    return merge_to_root(self->job, status, *r, merge_for(self, scales));
}

static berth_status solve_in(scratch *space, table r, table z, int64_t rows, table x,
                             berth_solve_report *report) {
    berth_matrix *left, *right, *answer;
    REQUIRE(scratch_copy(space, r, &left));
    REQUIRE(scratch_copy(space, z, &right));
    REQUIRE(scratch_matrix(space, x.rows, x.cols, &answer));
    REQUIRE(berth_solve_reduced(answer, left, right, rows, report, BERTH_FORCE_CPU));
    return table_from_matrix(x, answer);
}

berth_status solve_factor(const call *self, table r, table z, int64_t rows, table x,
                          berth_solve_report *report) {
    scratch space = {.runtime = self->space.runtime, .dtype = BERTH_F64};
    return scratch_close(&space, solve_in(&space, r, z, rows, x, report));
}
