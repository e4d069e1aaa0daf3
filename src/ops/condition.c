#include "ops/condition.h"

#include <math.h>

enum { LEAST_LENGTH, MOST_LENGTH, INVERSE_SQUARES };

berth_status launch_inverse(const job *work, block out, block r) {
    TRY(launch_identity(work, out));
    return job_launch(work, &(kernel_call){KERNEL_TRSM, .out = out, .a = r});
}

double householder_noise(berth_dtype dtype, int64_t rows) {
    return 4 * sqrt((double)rows) * dtype_epsilon(dtype);
}

berth_status measure_condition(const job *work, const condition_space *space, block r, block z,
                               condition *out) {
    block lengths = space->lengths, inverse = space->inverse;
    TRY(launch_reduce(work, block_part(lengths, 0, 0, 1, r.cols), BERTH_SUM_SQ, BERTH_EACH_COL, r));
    if (z.cols)
        TRY(launch_reduce(work, block_part(lengths, 0, r.cols, 1, z.cols), BERTH_SUM_SQ,
                          BERTH_EACH_COL, z));
    TRY(launch_map(work, MAP_SQRT, lengths, lengths, (block){0}, 0));
    TRY(launch_inverse(work, inverse, r));
    TRY(launch_map(work, MAP_MUL, inverse, inverse, block_packed(lengths.data, r.dtype, r.cols, 1),
                   0));
    TRY(launch_figure(work, space->figures, LEAST_LENGTH, BERTH_MIN, lengths));
    TRY(launch_figure(work, space->figures, MOST_LENGTH, BERTH_MAX, lengths));
    TRY(launch_figure(work, space->figures, INVERSE_SQUARES, BERTH_SUM_SQ, inverse));
    double figures[CONDITION_FIGURES], safe = least_safe_length(r.dtype);
    TRY(job_read(work, block_packed(figures, BERTH_F64, CONDITION_FIGURES, 1), space->figures));
    out->in_range = figures[LEAST_LENGTH] >= safe && figures[MOST_LENGTH] <= 1 / safe;
    out->inverse_norm = sqrt(figures[INVERSE_SQUARES]);
    return BERTH_OK;
}

/* A reflector's scalar is 1 + |pivot| / |column|, or 0 if there was nothing below the pivot. */
berth_status measure_lightest_pivot(const job *work, block tau, int64_t rows, block scalar,
                                    double *out) {
    double least_share;
    TRY(launch_with_scalar(work, MAP_SUB, tau, tau, 1));
    TRY(launch_map(work, MAP_ABS, tau, tau, (block){0}, 0));
    TRY(measure(work, BERTH_MIN, tau, scalar, &least_share));
    *out = least_share * sqrt((double)rows);
    return BERTH_OK;
}

berth_status measure_finite(const job *work, block a, block scalar, double *largest) {
    TRY(launch_largest(work, scalar, BERTH_ALL, a));
    TRY(job_read(work, block_packed(largest, BERTH_F64, 1, 1), scalar));
    if (isfinite(*largest)) return BERTH_OK;
    return fail(BERTH_ERR_NUMERIC, "the matrix has a NaN or an infinity, or its norm overflows");
}

double safe_scale(berth_dtype dtype, double largest) {
    double least = sqrt(least_safe_length(dtype));
    int most = (dtype == BERTH_F64 ? DBL_MAX_EXP : FLT_MAX_EXP) - 2;
    if (largest == 0 || (largest >= least && largest <= 1 / least)) return 1;
    return ldexp(1, (int)min_i64(max_i64(-ilogb(largest), -most), most));
}

berth_status undo_scale(const job *work, block out, block values, double scale, block scalar) {
    TRY(launch_scaled(work, out, values, 1 / scale));
    return scale < 1 ? measure_finite(work, out, scalar, &(double){0}) : BERTH_OK;
}
