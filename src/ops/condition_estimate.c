/* The condition number of R = inverse(W) D, from two rounds of the power method on R'R and on its
 * inverse. D is diagonal, and is taken relative to its ends, so that no scale overflows. */
#include <math.h>

#include "ops/condition.h"

enum { LEAST_LENGTH, MOST_LENGTH, GROWING, SHRINKING = GROWING + 2 };

typedef struct power_method {
    block inverse, weights, vector, between;
} power_method;

/* Multiplies the vector by R'R, or by its inverse. The weights are D, or its inverse. */
static berth_status take_round(const job *work, const power_method *self, bool inverts) {
    block v = self->vector, w = self->inverse;
    TRY(launch_map(work, MAP_MUL, v, v, self->weights, 0));
    if (inverts) {
        TRY(launch_product(work, self->between, 1, block_transposed(w), v, 0));
        TRY(launch_product(work, v, 1, w, self->between, 0));
    } else {
        TRY(job_launch(work, &(kernel_call){KERNEL_TRSM, v, w, .triangle = TRIANGLE_UPPER}));
        TRY(job_launch(
            work, &(kernel_call){KERNEL_TRSM, v, block_transposed(w), .triangle = TRIANGLE_LOWER}));
    }
    return launch_map(work, MAP_MUL, v, v, self->weights, 0);
}

/* Leaves the vector's squared length after each round among the figures. */
static berth_status iterate(const job *work, const power_method *self, block lengths, block figures,
                            bool inverts) {
    block end = block_part(self->between, 0, 0, 1, 1);
    TRY(launch_reduce(work, end, inverts ? BERTH_MIN : BERTH_MAX, BERTH_ALL, lengths));
    TRY(launch_copy(work, block_part(figures, inverts ? LEAST_LENGTH : MOST_LENGTH, 0, 1, 1), end));
    TRY(launch_map(work, MAP_DIV, self->weights, inverts ? end : lengths, inverts ? lengths : end,
                   0));
    TRY(launch_noise(work, self->vector));
    for (int round = 0; round < 2; round++) {
        TRY(take_round(work, self, inverts));
        TRY(launch_figure(work, figures, (inverts ? SHRINKING : GROWING) + round, BERTH_SUM_SQ,
                          self->vector));
    }
    return BERTH_OK;
}

berth_status estimate_condition(const job *work, block inverse, block lengths, block probes,
                                block figures, double *out) {
    int64_t n = inverse.rows;
    power_method method = {inverse, block_part(probes, 0, 0, n, 1), block_part(probes, 0, 1, n, 1),
                           block_part(probes, 0, 2, n, 1)};
    double found[ESTIMATE_FIGURES];
    TRY(iterate(work, &method, lengths, figures, false));
    TRY(iterate(work, &method, lengths, figures, true));
    TRY(job_read(work, block_packed(found, BERTH_F64, ESTIMATE_FIGURES, 1),
                 block_part(figures, 0, 0, ESTIMATE_FIGURES, 1)));
    double growth = found[GROWING + 1] / found[GROWING] * (found[SHRINKING + 1] / found[SHRINKING]);
    double ratio = sqrt(sqrt(growth)) * (found[MOST_LENGTH] / found[LEAST_LENGTH]);
    *out = isnan(ratio) ? INFINITY : fmax(ratio, 1);
    return BERTH_OK;
}
