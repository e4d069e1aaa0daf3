#include "mpi/tsqr.h"

#include <string.h>

/* A and B are copied side by side a panel at a time, so that a rank does not hold its rows twice.
 * A panel has 256 MiB of doubles, or several times as many rows as columns if that is more. */
enum { PANEL_ELEMENTS = 1 << 25, LEAST_PANEL_ASPECT = 4 };

static berth_status factor(scratch *space, table r, berth_matrix *a, int64_t rows,
                           berth_flags flags) {
    berth_matrix *triangle;
    REQUIRE(scratch_matrix(space, lesser(rows, r.cols), r.cols, &triangle));
    REQUIRE(berth_qr(triangle, NULL, a, flags));
    return table_from_matrix(r, triangle);
}

static berth_status factor_pair(scratch *space, table upper, table lower) {
    table both;
    berth_matrix *stacked;
    REQUIRE(scratch_table(space, 2 * upper.rows, upper.cols, &both));
    size_t column_bytes = (size_t)upper.rows * sizeof(double);
    for (int64_t col = 0; col < upper.cols; col++) {
        memcpy(table_at(both, 0, col), table_at(upper, 0, col), column_bytes);
        memcpy(table_at(both, upper.rows, col), table_at(lower, 0, col), column_bytes);
    }
    REQUIRE(scratch_copy(space, both, &stacked));
    return factor(space, upper, stacked, both.rows, BERTH_FORCE_CPU);
}

/* In double for either type, so that a deep tree adds no error to a float32 problem. */
static berth_status merge_factors(berth_mpi_job *job, table own, table other) {
    scratch space = {.runtime = job->runtime, .dtype = BERTH_F64};
    return scratch_close(&space, factor_pair(&space, own, other));
}

static berth_status clear_columns(const call *self, berth_matrix *sides, int64_t rows,
                                  table left_out) {
    for (int64_t col = 0; col < left_out.cols; col++) {
        if (left_out.values[col] == 0) continue;
        berth_matrix *column;
        REQUIRE(berth_matrix_view(sides, 0, col, rows, 1, &column));
        berth_status status = berth_fill(column, 0, self->flags);
        berth_matrix_destroy(column);
        REQUIRE(status);
    }
    return BERTH_OK;
}

static berth_status absorb_panel(const call *self, scratch *space, table left_out, int64_t first,
                                 int64_t rows, table r) {
    berth_matrix *panel, *from, *to;
    REQUIRE(scratch_matrix(space, rows, r.cols, &panel));
    REQUIRE(scratch_view(space, self->a, first, 0, rows, self->a_cols, &from));
    REQUIRE(scratch_view(space, panel, 0, 0, rows, self->a_cols, &to));
    REQUIRE(berth_unary(to, BERTH_COPY, from, self->flags));
    REQUIRE(scratch_view(space, self->b, first, 0, rows, self->b_cols, &from));
    REQUIRE(scratch_view(space, panel, 0, self->a_cols, rows, self->b_cols, &to));
    REQUIRE(berth_unary(to, BERTH_COPY, from, self->flags));
    REQUIRE(clear_columns(self, to, rows, left_out));
    if (first == 0) return factor(space, r, panel, rows, self->flags);

    table next;
    REQUIRE(scratch_table(space, r.rows, r.cols, &next));
    REQUIRE(factor(space, next, panel, rows, self->flags));
    return merge_factors(self->job, r, next);
}

static berth_status factor_own_rows(call *self, table left_out, table *r) {
    int64_t width = self->a_cols + self->b_cols;
    REQUIRE(scratch_table(&self->space, width, width, r));
    int64_t panel_rows = PANEL_ELEMENTS / width;
    if (panel_rows < LEAST_PANEL_ASPECT * width) panel_rows = LEAST_PANEL_ASPECT * width;
    for (int64_t first = 0; first < self->own_rows; first += panel_rows) {
        scratch space = {.runtime = self->space.runtime, .dtype = self->space.dtype};
        int64_t rows = lesser(panel_rows, self->own_rows - first);
        REQUIRE(scratch_close(&space, absorb_panel(self, &space, left_out, first, rows, *r)));
    }
    return BERTH_OK;
}

berth_status tsqr(call *self, table left_out, table *r) {
    berth_status status = factor_own_rows(self, left_out, r);
    return merge_to_root(self->job, status, *r, merge_factors);
}
