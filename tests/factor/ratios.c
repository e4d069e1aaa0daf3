/* LAPACK's test ratios. */
#include "factor/ratios.h"

#include <math.h>

enum { MAX_EXACT_COLS = 256, PROBE_COUNT = 8 };

precise probed(precise a) {
    if (a.cols <= MAX_EXACT_COLS) return copy_of(a);
    generator random = {(uint64_t)a.cols};
    precise made = zeros(a.rows, PROBE_COUNT);
    long double weight = sqrtl((long double)PROBE_COUNT / a.cols);
    for (int64_t j = 0; j < a.cols; j++) {
        if (random_below(&random, 2)) weight = -weight;
        for (int64_t i = 0; i < a.rows; i++)
            *precise_at(made, i, j % PROBE_COUNT) += weight * *precise_at(a, i, j);
    }
    return made;
}

long double ratio_of(long double error, long double allowance) {
    return error == 0 ? 0 : error / allowance;
}

long double residual_ratio(precise a, precise left, precise right, long double unit) {
    return ratio_of(norm_1(minus(probed(a), times(left, probed(right)))), norm_1(a) * unit);
}

long double orthogonality_ratio(precise q, long double unit) {
    return ratio_of(norm_1(minus(probed(identity(q.cols, q.cols)), inner(q, probed(q)))), unit);
}

long double solution_ratio(precise residual, precise x, long double unit) {
    precise ratios = zeros(1, x.cols);
    for (int64_t j = 0; j < x.cols; j++) {
        long double error = norm_1((precise){residual.rows, 1, precise_at(residual, 0, j)});
        ratios.data[j] = ratio_of(error, norm_1((precise){x.rows, 1, precise_at(x, 0, j)}) * unit);
    }
    return largest_magnitude(ratios);
}
