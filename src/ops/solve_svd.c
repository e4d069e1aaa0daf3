/* The end of a solve whose rank or range is in doubt: the host finds the shortest solution of a
 * system with no more rows than columns, in float64, with its values scaled by powers of two. */
#include <limits.h>
#include <math.h>

#include "ops/on_host.h"
#include "ops/solve.h"

/* Which solution is the shortest depends on the columns' relative lengths, so A is shifted as a
 * whole. Only a column that would still be beyond 2 to this power gets a shift of its own. */
enum { MOST_EXPONENT = 900 };

enum { ALL_ZERO = INT_MIN, NOT_FINITE = INT_MAX };

typedef struct host_system {
    cpu_shortest problem;
    block both;     /* [R z] */
    double *scales; /* the true columns of `both` are these multiples of those that were read */
    int *shifts;    /* and 2 to these powers times those that are solved */
    void *staged;   /* room for any of the blocks in the job's type */
} host_system;

static double *column_of(block values, int64_t col) {
    return (double *)values.data + col * values.ld;
}

static void carve(arena *space, host_system *self, block r, block z) {
    int64_t width = r.cols + z.cols;
    self->both = arena_block(space, BERTH_F64, r.rows, width);
    self->problem.r = block_part(self->both, 0, 0, r.rows, r.cols);
    self->problem.z = block_part(self->both, 0, r.cols, r.rows, z.cols);
    self->problem.x = arena_block(space, BERTH_F64, r.cols, z.cols);
    self->scales = arena_block(space, BERTH_F64, 1, width).data;
    self->shifts = arena_take(space, size_mul((uint64_t)width, sizeof(int)));
    self->staged = arena_block(space, r.dtype, max_i64(r.rows, z.cols), r.cols).data;
}

static berth_status read_as_float64(const job *work, block to, block from, void *staged) {
    job host = job_on_host(work);
    block stop = block_packed(staged, from.dtype, from.rows, from.cols);
    TRY(job_read(work, stop, from));
    return launch_copy(&host, to, stop);
}

/* About the binary exponent of the true column's largest element. */
static int exponent_of(const host_system *self, int64_t col) {
    const double *values = column_of(self->both, col);
    double largest = 0;
    if (!isfinite(self->scales[col])) return NOT_FINITE;
    for (int64_t i = 0; i < self->both.rows; i++) {
        if (!isfinite(values[i])) return NOT_FINITE;
        largest = fmax(largest, fabs(values[i]));
    }
    return largest == 0 ? ALL_ZERO : ilogb(largest) + ilogb(self->scales[col]);
}

static bool is_ordinary(int exponent) { return exponent != ALL_ZERO && exponent != NOT_FINITE; }

/* Brings each column of z near 1, and R's longest and shortest columns equally near. */
static void choose_shifts(const host_system *self) {
    int least = INT_MAX, most = INT_MIN, *shifts = self->shifts;
    int64_t cols = self->problem.r.cols;
    for (int64_t col = 0; col < self->both.cols; col++) {
        shifts[col] = exponent_of(self, col);
        if (col >= cols || !is_ordinary(shifts[col])) continue;
        if (shifts[col] < least) least = shifts[col];
        if (shifts[col] > most) most = shifts[col];
    }
    int middle = (least + most) / 2;
    for (int64_t col = 0; col < cols; col++)
        if (is_ordinary(shifts[col]))
            shifts[col] = (int)max_i64(shifts[col] - MOST_EXPONENT,
                                       min_i64(middle, shifts[col] + MOST_EXPONENT));
}

/* A column that is not finite becomes NaN throughout, which spreads to all that depends on it. */
static void shift_column(const host_system *self, int64_t col) {
    double *values = column_of(self->both, col);
    int *shift = &self->shifts[col], exponent = 0;
    double fraction = *shift == NOT_FINITE ? NAN : frexp(self->scales[col], &exponent);
    if (!is_ordinary(*shift)) *shift = 0;
    for (int64_t i = 0; i < self->both.rows; i++)
        values[i] = fraction * ldexp(values[i], exponent - *shift);
}

/* Shifts one column of X back, and returns the length of its residual. */
static double unshift_side(const host_system *self, int64_t side) {
    const cpu_shortest *problem = &self->problem;
    int shift = self->shifts[problem->r.cols + side];
    double *x = column_of(problem->x, side), length = 0;
    for (int64_t i = 0; i < problem->z.rows; i++)
        length = hypot(length, column_of(problem->z, side)[i]);
    for (int64_t i = 0; i < problem->x.rows; i++)
        x[i] = isnan(length) ? NAN : ldexp(x[i], shift - self->shifts[i]);
    return ldexp(length, shift);
}

typedef struct estimate_space {
    stack turned; /* a wide R has the singular values of its transpose's own R */
    condition_space condition;
    block probes;
} estimate_space;

static estimate_space carve_estimate(arena *space, const job *host, block r) {
    estimate_space carved = {.probes = arena_block(space, BERTH_F64, r.rows, CONDITION_PROBES)};
    if (r.rows < r.cols)
        carved.turned = stack_carve(space, host->sizer, BERTH_F64, r.cols, r.cols, r.rows, 0);
    carved.condition.inverse = arena_block(space, BERTH_F64, r.rows, r.rows);
    carved.condition.lengths = arena_block(space, BERTH_F64, 1, r.rows);
    carved.condition.figures = arena_block(space, BERTH_F64, ESTIMATE_FIGURES, 1);
    return carved;
}

static berth_status estimate_in(const job *host, estimate_space space, block r, double *out) {
    if (r.rows < r.cols) {
        TRY(launch_copy(host, space.turned.rows, block_transposed(r)));
        TRY(stack_factor(host, &space.turned, r.cols));
        r = panel_at(space.turned.rows, 0, r.rows);
        TRY(launch_clear_below(host, r));
    }
    condition unused;
    condition_space measured = space.condition;
    measured.figures.rows = CONDITION_FIGURES;
    TRY(measure_condition(host, &measured, r, (block){0}, &unused));
    return estimate_condition(host, measured.inverse,
                              block_packed(measured.lengths.data, BERTH_F64, r.rows, 1),
                              space.probes, space.condition.figures, out);
}

static berth_status report_condition(const job *work, block r) {
    double *out = &work->report->condition;
    *out = INFINITY;
    for (int64_t col = 0; col < r.cols; col++)
        if (isnan(*column_of(r, col))) *out = NAN;
    if (isnan(*out) || work->report->rank < r.rows) return BERTH_OK;
    job host = job_on_host(work);
    arena space = {0};
    carve_estimate(&space, &host, r);
    TRY(arena_allocate(&space, "an estimate of the condition"));
    berth_status status = estimate_in(&host, carve_estimate(&space, &host, r), r, out);
    free(space.memory);
    return status;
}

static berth_status solve_shifted(const job *work, host_system *self) {
    cpu_shortest *problem = &self->problem;
    berth_solve_report *report = work->report;
    choose_shifts(self);
    for (int64_t col = 0; col < self->both.cols; col++) shift_column(self, col);
    TRY(cpu_solve_shortest(work->cpu, problem));
    for (int64_t side = 0; side < problem->x.cols; side++)
        report->residual_norm = hypot(report->residual_norm, unshift_side(self, side));
    if (isnan(problem->residual_norm)) report->residual_norm = NAN;
    report->rank = problem->rank;
    report->method = problem->rank < problem->r.cols ? BERTH_METHOD_SVD : BERTH_METHOD_QR;
    return work->task->arguments.solve.estimates_condition ? report_condition(work, problem->r)
                                                           : BERTH_OK;
}

/* X may be transposed, so it passes through the workspace, whose contents have been read. */
static berth_status write_x(const job *work, const host_system *self) {
    job host = job_on_host(work);
    block x = work->blocks[0], staged = block_packed(self->staged, x.dtype, x.rows, x.cols);
    block arrived = block_packed(work->workspace, x.dtype, x.rows, x.cols);
    TRY(launch_copy(&host, staged, self->problem.x));
    TRY(job_write(work, arrived, staged));
    return launch_copy(work, x, arrived);
}

static berth_status solve(const job *work, host_system *self, block r, block z, block scales) {
    TRY(read_as_float64(work, self->problem.r, r, self->staged));
    TRY(read_as_float64(work, self->problem.z, z, self->staged));
    for (int64_t col = 0; col < self->both.cols; col++) self->scales[col] = 1;
    if (scales.data)
        TRY(job_read(work, block_packed(self->scales, BERTH_F64, 1, scales.cols), scales));
    TRY(solve_shifted(work, self));
    return write_x(work, self);
}

/* What float32 data has been factored in is float64, so the data's own rounding sets its cut: at
 * most half an epsilon of each element, however many rows there are. A reduced problem also carries
 * the rounding of whatever reduced it. */
double rank_cut(const task *self) {
    const double reduced_float32_epsilons = 16;
    double arithmetic = householder_noise(BERTH_F64, longer_side(self));
    if (window_dtype(self->operands[0].window) == BERTH_F64) return arithmetic;
    return (self->arguments.solve.original_rows ? reduced_float32_epsilons : 1) * FLT_EPSILON;
}

berth_status solve_by_svd(const job *work, block r, block z, block scales) {
    host_system self = {.problem.cut = rank_cut(work->task)};
    arena space = {0};
    carve(&space, &self, r, z);
    TRY(arena_allocate(&space, "the SVD of R"));
    carve(&space, &self, r, z);
    berth_status status = solve(work, &self, r, z, scales);
    free(space.memory);
    return status;
}

/* A wide A is as small as its R would be, so its boxes are only put together. */
static block carve_wide(arena *space, const task *self) {
    int64_t m = self->extent[AXIS_K], n = self->extent[AXIS_M], sides = self->extent[AXIS_N];
    return arena_block(space, window_dtype(self->operands[0].window), m, n + sides);
}

uint64_t wide_solve_workspace(const task *self) {
    arena system = {0}, x = {0};
    arena_block(&x, carve_wide(&system, self).dtype, self->extent[AXIS_M], self->extent[AXIS_N]);
    return size_max(system.used_bytes, x.used_bytes);
}

berth_status solve_wide(const job *work) {
    block both = carve_wide(&(arena){work->workspace, 0}, work->task);
    block a = work->blocks[1], b = work->blocks[2];
    block all_a = block_part(both, 0, 0, both.rows, a.cols);
    block all_b = block_part(both, 0, a.cols, both.rows, b.cols);
    TRY(launch_copy(work, panel_at(all_a, work->folded, a.rows), a));
    TRY(launch_copy(work, panel_at(all_b, work->folded, b.rows), b));
    if (!work->last) return BERTH_OK;
    *work->report = (berth_solve_report){0};
    return solve_by_svd(work, all_a, all_b, (block){0});
}
