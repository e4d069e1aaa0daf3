/* A tall A is factored by Cholesky QR, twice: Q1 = A / chol(A'A), and the same again for Q1, which
 * takes away what the first left of rounding. That is all products. Its result is kept only if
 * Q1'Q1 is near enough to the identity for the second to succeed; any other goes to Householder. */
#include <math.h>

#include "ops/thin.h"

/* A product with R's inverse is quicker than a triangular solve, but its residual grows with the
 * root mean square of the inverse's singular values. */
#define MOST_GROWTH_BY_INVERSE 4.0

#define MOST_DEPARTURE 0.25 /* of Q1'Q1 from the identity, in the Frobenius norm */

thin_qr thin_qr_carve(arena *space, sizer place, berth_dtype dtype, int64_t rows, int64_t cols,
                      bool wants_q) {
    int64_t order = min_i64(rows, cols);
    thin_qr carved = {.wants_q = wants_q, .tries_cholesky = is_tall_enough(rows, cols)};
    carved.r = arena_block(space, dtype, order, cols);
    carved.condition.lengths = arena_block(space, dtype, 1, cols);
    if (carved.tries_cholesky) {
        carved.first = arena_block(space, dtype, cols, cols);
        carved.second = arena_block(space, dtype, cols, cols);
        carved.condition.inverse = arena_block(space, dtype, cols, cols);
        carved.factoring = (kernel_call){KERNEL_CHOLESKY, .out = carved.first};
        arena_lend(space, place, &carved.factoring);
    }
    carved.condition.figures = arena_block(space, BERTH_F64, CONDITION_FIGURES, 1);
    carved.reflectors = reflectors_carve(space, place, dtype, rows, cols, wants_q);
    carved.basis = block_part(carved.reflectors.rows, 0, 0, rows, order);
    return carved;
}

static berth_status factor_gram(const job *work, const thin_qr *self, block gram) {
    kernel_call call = self->factoring;
    call.out = gram;
    TRY(job_launch(work, &call));
    return launch_clear_below(work, gram);
}

static berth_status divide_by_first(const job *work, const thin_qr *self, block a,
                                    double inverse_norm) {
    if (inverse_norm > MOST_GROWTH_BY_INVERSE * sqrt((double)a.cols)) {
        TRY(launch_copy(work, self->basis, a));
        return job_launch(
            work, &(kernel_call){KERNEL_TRSM, block_transposed(self->basis),
                                 block_transposed(self->first), .triangle = TRIANGLE_LOWER});
    }
    block inverse = self->condition.inverse;
    TRY(launch_map(work, MAP_DIV, inverse, inverse, block_transposed(self->condition.lengths), 0));
    return launch_product(work, self->basis, 1, a, inverse, 0);
}

static berth_status measure_departure(const job *work, const thin_qr *self, double *out) {
    block excess = self->condition.inverse, diagonal = block_diagonal(excess);
    TRY(launch_copy(work, excess, self->second));
    TRY(launch_with_scalar(work, MAP_SUB, diagonal, diagonal, 1));
    TRY(measure(work, BERTH_SUM_SQ, excess, self->condition.figures, out));
    *out = sqrt(*out);
    return BERTH_OK;
}

static berth_status try_cholesky(const job *work, thin_qr *self, block a, bool *is_done) {
    condition found;
    TRY(launch_gram(work, self->first, block_transposed(a)));
    TRY(factor_gram(work, self, self->first));
    TRY(measure_condition(work, &self->condition, self->first, (block){0}, &found));
    if (!found.in_range || !(found.inverse_norm * found.inverse_norm * dtype_epsilon(a.dtype) < 1))
        return BERTH_OK;

    double departure;
    TRY(divide_by_first(work, self, a, found.inverse_norm));
    TRY(launch_gram(work, self->second, block_transposed(self->basis)));
    TRY(measure_departure(work, self, &departure));
    *is_done = departure <= MOST_DEPARTURE;
    if (!*is_done) return BERTH_OK;

    TRY(factor_gram(work, self, self->second));
    TRY(launch_product(work, self->r, 1, self->second, self->first, 0));
    self->mixer = self->condition.inverse;
    return self->wants_q ? launch_inverse(work, self->mixer, self->second) : BERTH_OK;
}

/* A column's sign goes with the sign of its element on R's diagonal. */
static berth_status make_diagonal_positive(const job *work, const thin_qr *self) {
    block signs = block_part(self->condition.lengths, 0, 0, 1, self->r.rows);
    TRY(launch_with_scalar(work, MAP_LT, signs, block_diagonal(self->r), 0));
    TRY(launch_with_scalar(work, MAP_MUL, signs, signs, -2));
    TRY(launch_with_scalar(work, MAP_ADD, signs, signs, 1));
    TRY(launch_map(work, MAP_MUL, self->r, self->r, block_transposed(signs), 0));
    return self->wants_q ? launch_map(work, MAP_MUL, self->basis, self->basis, signs, 0) : BERTH_OK;
}

/* Each column is divided by its largest magnitude, so that no square of it leaves the range. */
static berth_status use_reflectors(const job *work, thin_qr *self, block a) {
    reflectors *factors = &self->reflectors;
    block scales = self->condition.lengths;
    double largest;
    TRY(launch_largest(work, scales, BERTH_EACH_COL, a));
    TRY(launch_with_scalar(work, MAP_MAXIMUM, scales, scales,
                           a.dtype == BERTH_F64 ? DBL_MIN : FLT_MIN));
    TRY(launch_map(work, MAP_DIV, factors->rows, a, scales, 0));
    TRY(measure(work, BERTH_MAX, scales, self->condition.figures, &largest));
    factors->is_finite = isfinite(largest);
    TRY(reflectors_factor(work, factors, self->r));
    TRY(launch_map(work, MAP_MUL, self->r, self->r, scales, 0));
    return make_diagonal_positive(work, self);
}

berth_status thin_qr_factor(const job *work, thin_qr *self, block a) {
    bool is_done = false;
    if (self->tries_cholesky) TRY(try_cholesky(work, self, a, &is_done));
    if (!is_done) TRY(use_reflectors(work, self, a));
    return launch_clear_below(work, self->r);
}

berth_status thin_qr_apply(const job *work, const thin_qr *self, block out, block b) {
    if (self->mixer.data && b.data) TRY(launch_product(work, self->first, 1, self->mixer, b, 0));
    block factor = !self->mixer.data ? b : b.data ? self->first : self->mixer;
    return factor.data ? launch_product(work, out, 1, self->basis, factor, 0)
                       : launch_copy(work, out, self->basis);
}

berth_status thin_qr_project(const job *work, const thin_qr *self, block out, block b,
                             block spare) {
    TRY(launch_product(work, self->mixer.data ? spare : out, 1, block_transposed(self->basis), b,
                       0));
    return self->mixer.data ? launch_product(work, out, 1, block_transposed(self->mixer), spare, 0)
                            : BERTH_OK;
}

void estimate_thin_qr(int64_t rows, int64_t cols, estimate *out) {
    enum { CHOLESKY_PASSES = 3, CHOLESKY_LAUNCHES = 40 };
    double longer = (double)max_i64(rows, cols), shorter = (double)min_i64(rows, cols);
    bool by_cholesky = is_tall_enough(rows, cols);
    out->family = "qr-thin";
    out->variant = by_cholesky;
    out->routine = by_cholesky ? ROUTINE_CHOLESKY : ROUTINE_QR;
    out->flops = shorter * shorter *
                 (by_cholesky ? 8 * (longer + shorter) : HOUSEHOLDER_SLOWNESS * 2 * longer);
    out->bytes *= by_cholesky ? CHOLESKY_PASSES : HOUSEHOLDER_SLOWNESS;
    out->launches = CHOLESKY_LAUNCHES + (int)(shorter / (by_cholesky ? 4 : 1));
}
