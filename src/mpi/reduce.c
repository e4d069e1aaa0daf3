/* Reductions over rows that are spread over the ranks. */
#include <math.h>

#include "mpi/call.h"
#include "mpi/factors.h"

/* 32 MiB of doubles: enough to hide the cost of a call, and little of any card. */
enum { PANEL_ELEMENTS = 1 << 22 };

/* Unlike MPI_MIN and MPI_MAX, these two promise to keep a NaN. */
static berth_status merge_least(berth_mpi_job *job, table own, table other) {
    (void)job;
    for (int64_t i = 0; i < own.cols; i++)
        if (other.values[i] < own.values[i] || isnan(other.values[i]))
            own.values[i] = other.values[i];
    return BERTH_OK;
}

static berth_status merge_most(berth_mpi_job *job, table own, table other) {
    (void)job;
    for (int64_t i = 0; i < own.cols; i++)
        if (other.values[i] > own.values[i] || isnan(other.values[i]))
            own.values[i] = other.values[i];
    return BERTH_OK;
}

typedef struct rule {
    merge_fn merge;
    double neutral; /* the part of a rank with no rows */
    int64_t rows;   /* of a table of parts; any after the first start as 0 */
} rule;

static rule rule_for(berth_reduction reduction) {
    switch (reduction) {
    case BERTH_MIN:
        return (rule){merge_least, INFINITY, 1};
    case BERTH_MAX:
        return (rule){merge_most, -INFINITY, 1};
    case BERTH_PROD:
        return (rule){merge_by_multiplying, 1, PRODUCT_ROWS};
    default:
        return (rule){merge_by_adding, 0, 1};
    }
}

/* How many elements go into each result. */
static double element_count(const call *self) {
    return (double)self->all_rows * (self->axis == BERTH_ALL ? (double)self->a_cols : 1);
}

/* One reduction of A, less `means` if that has values. */
typedef struct pass {
    berth_reduction reduction;
    table means;
} pass;

typedef struct panel {
    int64_t row, col, rows, cols;
} panel;

/* A float32 part would be rounded before the merge, which only a minimum or maximum survives. */
static bool needs_copy(const call *self, pass step) {
    bool exact = step.reduction == BERTH_MIN || step.reduction == BERTH_MAX;
    return step.means.values || (self->space.dtype == BERTH_F32 && !exact);
}

/* The results that a panel's elements go into. */
static table results_of(const call *self, table all, panel at) {
    return self->axis == BERTH_ALL ? all : table_columns(all, at.col, at.cols);
}

static berth_status open_panel(const call *self, scratch *space, pass step, panel at,
                               berth_matrix **out) {
    REQUIRE(scratch_view(space, self->a, at.row, at.col, at.rows, at.cols, out));
    if (!needs_copy(self, step)) return BERTH_OK;
    berth_matrix *source = *out, *offsets;
    REQUIRE(scratch_matrix(space, at.rows, at.cols, out));
    if (self->space.dtype == BERTH_F32) {
        REQUIRE(berth_unary(*out, BERTH_COPY, source, self->flags));
        source = *out;
    }
    if (!step.means.values) return BERTH_OK;
    REQUIRE(scratch_copy(space, results_of(self, step.means, at), &offsets));
    return berth_binary(*out, source, BERTH_SUB, offsets, self->flags);
}

static berth_status merge_panel(const call *self, scratch *space, pass step, panel at, table all) {
    berth_matrix *elements, *reduced;
    table results = results_of(self, all, at), part;
    REQUIRE(open_panel(self, space, step, at, &elements));
    REQUIRE(scratch_matrix(space, 1, results.cols, &reduced));
    REQUIRE(scratch_table(space, results.rows, results.cols, &part));
    REQUIRE(berth_reduce(reduced, step.reduction, self->axis, elements, self->flags));
    REQUIRE(table_from_matrix(part, reduced));
    if (step.reduction == BERTH_PROD) REQUIRE(recover_products(part, elements));
    double count = (double)at.rows * (self->axis == BERTH_ALL ? (double)at.cols : 1);
    for (int64_t i = 0; step.reduction == BERTH_MEAN && i < part.cols; i++)
        part.values[i] *= count / element_count(self);
    return rule_for(step.reduction).merge(self->job, results, part);
}

static berth_status reduce_own_rows(call *self, pass step, table *out) {
    rule merging = rule_for(step.reduction);
    REQUIRE(
        scratch_table(&self->space, merging.rows, self->axis == BERTH_ALL ? 1 : self->a_cols, out));
    for (int64_t i = 0; i < out->cols; i++) *table_at(*out, 0, i) = merging.neutral;
    bool copies = needs_copy(self, step);
    int64_t cols = copies ? lesser(self->a_cols, PANEL_ELEMENTS) : self->a_cols;
    int64_t rows = copies ? PANEL_ELEMENTS / cols : self->own_rows;
    for (int64_t row = 0; row < self->own_rows; row += rows) {
        for (int64_t col = 0; col < self->a_cols; col += cols) {
            panel at = {row, col, lesser(rows, self->own_rows - row),
                        lesser(cols, self->a_cols - col)};
            scratch space = {.runtime = self->space.runtime,
                             .dtype = copies ? BERTH_F64 : self->space.dtype};
            REQUIRE(scratch_close(&space, merge_panel(self, &space, step, at, *out)));
        }
    }
    return BERTH_OK;
}

/* Collective. */
static berth_status reduce_all_rows(call *self, pass step, table *out) {
    berth_status status = reduce_own_rows(self, step, out);
    return merge_on_all(self->job, status, *out, rule_for(step.reduction).merge);
}

/* Collective. Merging each rank's own variance would lose digits where the mean is large, so all
 * centre on the common mean. The sum of the deviations first refines that mean, which makes it
 * exact for equal elements however large, and then corrects for what is left of its rounding. */
static berth_status compute_variance(call *self, table *out) {
    table means = {0}, sums = {0};
    double count = element_count(self);
    REQUIRE(reduce_all_rows(self, (pass){.reduction = BERTH_MEAN}, &means));
    REQUIRE(reduce_all_rows(self, (pass){BERTH_SUM, means}, &sums));
    for (int64_t i = 0; i < means.cols; i++) {
        double rough = means.values[i];
        means.values[i] += sums.values[i] / count;
        sums.values[i] -= (means.values[i] - rough) * count;
    }
    REQUIRE(reduce_all_rows(self, (pass){BERTH_SUM_SQ, means}, out));
    for (int64_t i = 0; i < out->cols; i++) {
        double squares = out->values[i], excess = sums.values[i] * (sums.values[i] / count);
        /* The excess is less than the squares unless one of them has left the range. */
        out->values[i] = (excess < squares ? squares - excess : squares) / (count - 1);
    }
    return BERTH_OK;
}

static berth_status reduce_alone(call *self) {
    REQUIRE(berth_reduce(self->out, self->reduction, self->axis, self->a, self->flags));
    return berth_matrix_wait(self->out, -1);
}

static berth_status reduce(call *self) {
    if (self->axis == BERTH_EACH_ROW || !self->all_rows || !self->a_cols)
        return berth_mpi_agree(self->job, reduce_alone(self));
    table result = {0};
    REQUIRE(self->reduction == BERTH_VAR
                ? compute_variance(self, &result)
                : reduce_all_rows(self, (pass){.reduction = self->reduction}, &result));
    if (self->reduction == BERTH_PROD) conclude_products(result);
    return call_finish(self, result);
}

berth_status berth_mpi_reduce(berth_mpi_job *job, berth_matrix *out, berth_reduction reduction,
                              berth_axis axis, berth_matrix *a, berth_flags flags) {
    return call_run(&(call){job, REDUCE, out, a, a, flags, reduction, .axis = axis}, reduce);
}
