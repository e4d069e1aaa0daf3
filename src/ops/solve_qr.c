/* Least squares by Householder QR. A plain QR in the problem's own type comes first, and its R says
 * whether that will do. If not, the careful QR takes the rows again. */
#include <math.h>

#include "ops/careful.h"
#include "ops/solve.h"

typedef enum verdict { REFINABLE, FULL_RANK, MAYBE_SINGULAR, DOUBTFUL } verdict;

/* The report's rank from a doubtful verdict on, which tells a second pass what it is for. */
enum { RANK_UNSETTLED = -1 };

typedef struct qr_space {
    stack stack;
    condition_space condition;
    block x, gradient, descent;
    block probes, figures; /* for the estimate of the condition */
} qr_space;

/* In either type, this is enough to hold the result of the careful QR. */
static qr_space carve(arena *space, const task *self, const int64_t size[AXIS_COUNT], sizer place) {
    berth_dtype dtype = window_dtype(self->operands[0].window);
    int64_t m = self->extent[AXIS_K], n = self->extent[AXIS_M], sides = self->extent[AXIS_N];
    qr_space carved = {0};
    carved.stack =
        stack_carve(space, place, dtype, m, min_i64(size[AXIS_K], MAX_PANEL_ROWS), n, sides);
    carved.condition.inverse = arena_block(space, dtype, n, n);
    carved.condition.lengths = arena_block(space, dtype, 1, n + sides);
    carved.condition.figures = carved.stack.figures;
    carved.gradient = arena_block(space, dtype, n, sides);
    carved.descent = arena_block(space, dtype, n, sides);
    carved.x = arena_block(space, dtype, n, sides);
    if (self->arguments.solve.estimates_condition) {
        carved.probes = arena_block(space, dtype, n, CONDITION_PROBES);
        carved.figures = arena_block(space, BERTH_F64, ESTIMATE_FIGURES, 1);
    }
    return carved;
}

uint64_t qr_solve_workspace(const task *self, const int64_t size[AXIS_COUNT], sizer place) {
    arena space = {0};
    carve(&space, self, size, place);
    return space.used_bytes;
}

/* Only the reflectors of the last panel are at hand, so any earlier one is under suspicion. */
static berth_status suspect_weights(const job *work, const stack *factors, bool *suspect) {
    int64_t rows = work->task->extent[AXIS_K];
    const double lightest_by_chance = 1e-6; /* one pivot in a million, in unweighted data */
    double lightest = 0;
    if (rows <= factors->panel_rows)
        TRY(measure_lightest_pivot(work, factors->tau, rows,
                                   block_part(factors->figures, 0, 0, 1, 1), &lightest));
    *suspect = lightest < lightest_by_chance;
    return BERTH_OK;
}

/* A float32 answer that cannot be refined is kept if the root mean square of the reciprocal
 * singular values is at most this. The bound for refining fails for any large n, however well
 * conditioned A is. This one passes most random matrices, even those that are square. */
static double most_float32_growth(const task *self) {
    double m = (double)longer_side(self), n = (double)self->extent[AXIS_M];
    double of_random_matrix = sqrt(m / (m - n + 1));
    return fmax(32, 8 * of_random_matrix);
}

static berth_status judge(const job *work, const qr_space *space, block r, block z, verdict *out) {
    condition found;
    TRY(measure_condition(work, &space->condition, r, z, &found));
    *out = DOUBTFUL;
    if (!found.in_range || !isfinite(work->report->residual_norm)) return BERTH_OK;

    double root_n = sqrt((double)r.cols), bound = root_n * found.inverse_norm;
    double noise = householder_noise(r.dtype, longer_side(work->task));
    /* A refinement leaves the square of the error that R's drift causes. */
    double drift = stack_drift(&space->stack, work->task->extent[AXIS_K]);
    if (found.inverse_norm / root_n * drift * drift > dtype_epsilon(r.dtype)) return BERTH_OK;
    bool full = bound * rank_cut(work->task) < 0.5 && found.inverse_norm * noise < 0.5;
    if (full && bound * bound * dtype_epsilon(r.dtype) <= MOST_CONTRACTION) {
        *out = REFINABLE;
    } else if (r.dtype == BERTH_F32) {
        if (full && found.inverse_norm <= most_float32_growth(work->task) * root_n)
            *out = FULL_RANK;
    } else {
        bool suspect;
        TRY(suspect_weights(work, &space->stack, &suspect));
        if (!suspect) *out = full ? FULL_RANK : MAYBE_SINGULAR;
    }
    return BERTH_OK;
}

/* Householder's rounding grows with the rows, which shows when A is well conditioned. One step
 * against the true residual takes it away: x += inverse(R'R) A'(B - Ax), with A' r summed by boxes.
 */
static berth_status refine(const job *work, const qr_space *space) {
    block a = work->blocks[1], b = work->blocks[2], gradient = space->gradient;
    for (int64_t row = 0; row < a.rows; row += space->stack.panel_rows) {
        int64_t rows = min_i64(space->stack.panel_rows, a.rows - row);
        block panel = block_part(a, row, 0, rows, a.cols);
        block residual = block_part(space->stack.sides, 0, 0, rows, b.cols);
        TRY(launch_copy(work, residual, block_part(b, row, 0, rows, b.cols)));
        TRY(launch_product(work, residual, -1, panel, space->x, 1));
        TRY(launch_product(work, gradient, 1, block_transposed(panel), residual,
                           work->folded || row));
    }
    if (!work->last) return BERTH_OK;
    block inverse = space->condition.inverse;
    block lengths = block_packed(space->condition.lengths.data, a.dtype, a.cols, 1);
    TRY(launch_map(work, MAP_DIV, gradient, gradient, lengths, 0));
    TRY(launch_product(work, space->descent, 1, block_transposed(inverse), gradient, 0));
    TRY(launch_product(work, gradient, 1, inverse, space->descent, 0));
    TRY(launch_map(work, MAP_DIV, gradient, gradient, lengths, 0));
    return launch_map(work, MAP_ADD, work->blocks[0], space->x, gradient, 0);
}

static double *wanted_residual(const job *work) {
    return work->task->arguments.solve.reports ? &work->report->residual_norm : NULL;
}

berth_status solve_careful_result(const job *work) {
    int64_t n = work->task->extent[AXIS_M], sides = work->task->extent[AXIS_N];
    careful_result result = careful_locate(work, n, sides);
    return solve_by_svd(work, block_part(result.factor, 0, 0, n, n),
                        block_part(result.factor, 0, n, n, sides), result.scales);
}

static berth_status settle(const job *work) {
    block a = work->blocks[1], b = work->blocks[2];
    TRY(careful_absorb(work, a, b, wanted_residual(work)));
    return work->last ? solve_careful_result(work) : BERTH_OK;
}

static berth_status second_pass(const job *work, const qr_space *space) {
    return work->report->rank == RANK_UNSETTLED ? settle(work) : refine(work, space);
}

berth_status solve_by_qr(const job *work, bool is_finite) {
    qr_space space = carve(&(arena){work->workspace, 0}, work->task, work->largest, work->sizer);
    if (work->pass) return second_pass(work, &space);
    space.stack.is_finite = is_finite;
    block x = work->blocks[0];
    if (!work->folded)
        *work->report = (berth_solve_report){.rank = x.rows, .method = BERTH_METHOD_QR};
    TRY(stack_absorb(work, &space.stack, work->blocks[1], work->blocks[2], wanted_residual(work)));
    if (!work->last) return BERTH_OK;

    block r = block_part(space.stack.rows, 0, 0, x.rows, x.rows);
    block z = block_part(space.stack.sides, 0, 0, x.rows, x.cols);
    verdict found;
    TRY(judge(work, &space, r, z, &found));
    if (found == MAYBE_SINGULAR) return solve_by_svd(work, r, z, (block){0});
    if (found == DOUBTFUL) {
        *work->report = (berth_solve_report){.rank = RANK_UNSETTLED};
    } else {
        work->report->steps = found == REFINABLE;
        if (work->task->arguments.solve.estimates_condition)
            TRY(estimate_condition(work, space.condition.inverse,
                                   block_packed(space.condition.lengths.data, r.dtype, r.cols, 1),
                                   space.probes, space.figures, &work->report->condition));
        TRY(job_launch(work, &(kernel_call){KERNEL_TRSM, .out = z, .a = r}));
        TRY(launch_copy(work, found == REFINABLE ? space.x : x, z));
        if (found == FULL_RANK) return BERTH_OK;
    }
    if (!work->folded) return second_pass(work, &space);
    *work->wants_another_pass = true;
    return BERTH_OK;
}
