/* A tall A is reduced to its R first. The quicker driver then runs, and the slower one if that says
 * that it cannot be trusted. */
#include "ops/thin.h"

thin_svd thin_svd_carve(arena *space, sizer place, berth_dtype dtype, int64_t rows, int64_t cols,
                        bool wants_u, bool wants_vt) {
    thin_svd carved = {.is_reduced = is_tall_enough(rows, cols)};
    if (carved.is_reduced) {
        carved.qr = thin_qr_carve(space, place, dtype, rows, cols, wants_u);
        rows = cols;
    }
    kernel_call *call = &carved.call;
    *call = (kernel_call){KERNEL_SVD, .a = arena_block(space, dtype, rows, cols),
                          .wants_vectors = wants_u || wants_vt};
    call->c = carved.values = arena_block(space, dtype, cols, 1);
    if (call->wants_vectors) {
        call->out = arena_block(space, dtype, rows, cols);
        call->b = carved.vt = arena_block(space, dtype, cols, cols);
    }
    carved.scalar = arena_block(space, BERTH_F64, 1, 1);
    call->verdict = arena_take(space, sizeof *call->verdict);
    arena_lend(space, place, call);
    return carved;
}

berth_status thin_svd_factor(const job *work, thin_svd *self, block a) {
    if (self->is_reduced) {
        TRY(thin_qr_factor(work, &self->qr, a));
        a = self->qr.r;
    }
    double largest;
    int64_t doubt = 0;
    TRY(measure_finite(work, a, self->scalar, &largest));
    double scale = safe_scale(a.dtype, largest);
    /* gesvdp makes NaN of a matrix of zeros. */
    for (int tries = largest == 0; tries < 2 && doubt != NO_VERDICT; tries++) {
        self->call.is_careful = tries > 0;
        TRY(launch_scaled(work, self->call.a, a, scale));
        TRY(launch_for_verdict(work, &self->call, &doubt));
    }
    if (doubt != NO_VERDICT) return fail(BERTH_ERR_NUMERIC, "the SVD did not converge");
    return undo_scale(work, self->values, self->values, scale, self->scalar);
}

berth_status thin_svd_write_u(const job *work, const thin_svd *self, block out) {
    return self->is_reduced ? thin_qr_apply(work, &self->qr, out, self->call.out)
                            : launch_copy(work, out, self->call.out);
}

/* The figures are those of LAPACK on many cores, and of cuSOLVER on an H100. */
void estimate_thin_svd(int64_t rows, int64_t cols, bool wants_vectors, estimate *out) {
    int64_t longer = max_i64(rows, cols), shorter = min_i64(rows, cols);
    double order = (double)shorter;
    if (is_tall_enough(longer, shorter)) estimate_thin_qr(longer, shorter, out);
    out->family = "svd";
    out->variant = wants_vectors;
    out->routine = ROUTINE_SVD;
    out->flops += order * order * (100 * order + 1e5) * (wants_vectors ? 1 : 0.4);
    out->launches += 200 + 8 * (int)order;
}
