/* A'A and A'B: the sum of each rank's own product. */
#include "mpi/call.h"

static berth_status multiply_own_rows(call *self, table *out) {
    berth_matrix *part;
    REQUIRE(scratch_table(&self->space, self->a_cols, self->b_cols, out));
    if (!self->own_rows) return BERTH_OK;
    REQUIRE(scratch_matrix(&self->space, self->a_cols, self->b_cols, &part));
    REQUIRE(self->kind == GRAM ? berth_gram(part, self->a, BERTH_TRANS, self->flags)
                               : berth_matmul(part, 1, self->a, BERTH_TRANS, self->b,
                                              BERTH_NO_TRANS, 0, self->flags));
    return table_from_matrix(*out, part);
}

static berth_status multiply(call *self) {
    table product = {0};
    berth_status status = multiply_own_rows(self, &product);
    REQUIRE(merge_on_all(self->job, status, product, merge_by_adding));
    return call_finish(self, product);
}

berth_status berth_mpi_gram(berth_mpi_job *job, berth_matrix *c, berth_matrix *a,
                            berth_flags flags) {
    return call_run(&(call){job, GRAM, c, a, a, .flags = flags}, multiply);
}

berth_status berth_mpi_crossprod(berth_mpi_job *job, berth_matrix *c, berth_matrix *a,
                                 berth_matrix *b, berth_flags flags) {
    return call_run(&(call){job, CROSSPROD, c, a, b, .flags = flags}, multiply);
}
