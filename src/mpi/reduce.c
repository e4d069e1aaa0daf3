/* Reductions over rows that are spread over the ranks. */
#include <math.h>

#include "mpi/call.h"

static berth_status merge_by_multiplying(berth_mpi_job *job, table own, table other) {
    (void)job;
    for (int64_t i = 0; i < own.cols; i++) own.values[i] *= other.values[i];
    return BERTH_OK;
}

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
} rule;

static rule rule_for(berth_reduction reduction) {
    switch (reduction) {
    case BERTH_MIN:
        return (rule){merge_least, INFINITY};
    case BERTH_MAX:
        return (rule){merge_most, -INFINITY};
    case BERTH_PROD:
        return (rule){merge_by_multiplying, 1};
    default:
        return (rule){merge_by_adding, 0};
    }
}

/* How many elements go into each result. */
static double element_count(const call *self) {
    return (double)self->all_rows * (self->axis == BERTH_ALL ? (double)self->a_cols : 1);
}

static berth_status reduce_own_rows(call *self, berth_reduction reduction, berth_matrix *a,
                                    table *out) {
    berth_matrix *part;
    REQUIRE(scratch_table(&self->space, 1, self->axis == BERTH_ALL ? 1 : self->a_cols, out));
    for (int64_t i = 0; i < out->cols; i++) out->values[i] = rule_for(reduction).neutral;
    if (!self->own_rows) return BERTH_OK;
    REQUIRE(scratch_matrix(&self->space, 1, out->cols, &part));
    REQUIRE(berth_reduce(part, reduction, self->axis, a, self->flags));
    REQUIRE(table_from_matrix(*out, part));
    for (int64_t i = 0; reduction == BERTH_MEAN && i < out->cols; i++)
        out->values[i] *= (double)self->own_rows / (double)self->all_rows;
    return BERTH_OK;
}

/* Collective. */
static berth_status reduce_all_rows(call *self, berth_reduction reduction, berth_matrix *a,
                                    table *out) {
    berth_status status = reduce_own_rows(self, reduction, a, out);
    return merge_on_all(self->job, status, *out, rule_for(reduction).merge);
}

static berth_status centre(call *self, table means, berth_matrix **centred) {
    berth_matrix *offsets;
    REQUIRE(scratch_copy(&self->space, means, &offsets));
    REQUIRE(scratch_matrix(&self->space, self->own_rows, self->a_cols, centred));
    if (!self->own_rows) return BERTH_OK;
    return berth_binary(*centred, self->a, BERTH_SUB, offsets, self->flags);
}

/* Collective. Merging each rank's own variance would lose digits where the mean is large, so all
 * centre on the common mean, and the sum of the deviations corrects for its rounding. */
static berth_status compute_variance(call *self, table *out) {
    table means = {0}, sums = {0};
    berth_matrix *centred = NULL;
    REQUIRE(reduce_all_rows(self, BERTH_MEAN, self->a, &means));
    REQUIRE(berth_mpi_agree(self->job, centre(self, means, &centred)));
    REQUIRE(reduce_all_rows(self, BERTH_SUM, centred, &sums));
    REQUIRE(reduce_all_rows(self, BERTH_SUM_SQ, centred, out));
    double count = element_count(self);
    for (int64_t i = 0; i < out->cols; i++) {
        double squares = out->values[i] - sums.values[i] * (sums.values[i] / count);
        out->values[i] = (squares < 0 ? 0 : squares) / (count - 1);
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
                : reduce_all_rows(self, self->reduction, self->a, &result));
    return call_finish(self, result);
}

berth_status berth_mpi_reduce(berth_mpi_job *job, berth_matrix *out, berth_reduction reduction,
                              berth_axis axis, berth_matrix *a, berth_flags flags) {
    return call_run(&(call){job, REDUCE, out, a, a, flags, reduction, .axis = axis}, reduce);
}
