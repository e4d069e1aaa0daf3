/* Least squares by Householder QR. If R is not plainly of full rank, the CPU takes its SVD. */
#include <math.h>
#include <stdlib.h>

#include "ops/solve.h"

enum { LEAST_LENGTH, MOST_LENGTH, INVERSE_SQUARES, SIDE_SQUARES, FIGURES };

typedef enum verdict { MAYBE_SINGULAR, FULL_RANK, REFINABLE } verdict;

typedef struct qr_space {
    stack stack;
    block inverse, lengths, figures; /* for judging R, if it is square */
    block x, gradient, descent;
} qr_space;

static qr_space carve(arena *space, const task *self, const int64_t size[AXIS_COUNT], sizer place) {
    berth_dtype dtype = window_dtype(self->operands[0].window);
    int64_t m = self->extent[AXIS_K], n = self->extent[AXIS_M], sides = self->extent[AXIS_N];
    qr_space carved;
    carved.stack =
        stack_carve(space, place, dtype, m, min_i64(size[AXIS_K], MAX_PANEL_ROWS), n, sides);
    carved.inverse = arena_block(space, dtype, m < n ? 0 : n, n);
    carved.lengths = arena_block(space, dtype, 1, n);
    carved.figures = arena_block(space, BERTH_F64, FIGURES, 1);
    carved.gradient = arena_block(space, dtype, n, sides);
    carved.descent = arena_block(space, dtype, n, sides);
    carved.x = arena_block(space, dtype, n, sides);
    return carved;
}

uint64_t qr_solve_workspace(const task *self, const int64_t size[AXIS_COUNT], sizer place) {
    arena space = {0};
    carve(&space, self, size, place);
    return space.used_bytes;
}

/* Singular values of the column-scaled A up to this share of the largest count as zero. It keeps
 * NIST's Filip problem whole, and finds a repeated column among a million rows. */
static double rank_cut(const task *self) {
    int64_t original_rows = self->arguments.solve.original_rows;
    double longer =
        (double)max_i64(original_rows ? original_rows : self->extent[AXIS_K], self->extent[AXIS_M]);
    return 4 * sqrt(longer) * dtype_epsilon(window_dtype(self->operands[0].window));
}

static block lengths_down(const qr_space *space) {
    return block_packed(space->lengths.data, space->lengths.dtype, space->lengths.cols, 1);
}

/* Leaves the inverse of R with its columns scaled, whose singular values lie between
 * 1 / |inverse|_F and the root of n. */
static berth_status judge(const job *work, const qr_space *space, block r, block z, verdict *out) {
    block lengths = space->lengths, inverse = space->inverse;
    TRY(launch_reduce(work, lengths, BERTH_SUM_SQ, BERTH_EACH_COL, r));
    TRY(launch_map(work, MAP_SQRT, lengths, lengths, (block){0}, 0));
    TRY(launch_inverse(work, inverse, r));
    TRY(launch_map(work, MAP_MUL, inverse, inverse, lengths_down(space), 0));
    TRY(launch_figure(work, space->figures, LEAST_LENGTH, BERTH_MIN, lengths));
    TRY(launch_figure(work, space->figures, MOST_LENGTH, BERTH_MAX, lengths));
    TRY(launch_figure(work, space->figures, INVERSE_SQUARES, BERTH_SUM_SQ, inverse));
    TRY(launch_figure(work, space->figures, SIDE_SQUARES, BERTH_SUM_SQ, z));
    double figures[FIGURES];
    TRY(job_read(work, block_packed(figures, BERTH_F64, FIGURES, 1), space->figures));

    double squared_condition = (double)r.cols * figures[INVERSE_SQUARES];
    double safe = least_safe_length(r.dtype), side_length = sqrt(figures[SIDE_SQUARES]);
    bool full =
        figures[LEAST_LENGTH] >= safe && sqrt(squared_condition) * rank_cut(work->task) < 0.5;
    bool refinable = squared_condition * dtype_epsilon(r.dtype) <= MOST_CONTRACTION &&
                     figures[MOST_LENGTH] <= 1 / safe && side_length >= safe &&
                     side_length <= 1 / safe;
    *out = !full ? MAYBE_SINGULAR : refinable ? REFINABLE : FULL_RANK;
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
    TRY(launch_map(work, MAP_DIV, gradient, gradient, lengths_down(space), 0));
    TRY(launch_product(work, space->descent, 1, block_transposed(space->inverse), gradient, 0));
    TRY(launch_product(work, gradient, 1, space->inverse, space->descent, 0));
    TRY(launch_map(work, MAP_DIV, gradient, gradient, lengths_down(space), 0));
    return launch_map(work, MAP_ADD, work->blocks[0], space->x, gradient, 0);
}

static berth_status convert_on_host(const job *work, block to, block from) {
    return cpu_kernels.launch(work->cpu, &(kernel_call){KERNEL_MAP, to, from, .map = MAP_COPY});
}

/* `stop` has room for any of the blocks in the job's type. */
static berth_status solve_on_host(const job *work, cpu_shortest *problem, void *stop, block r,
                                  block z, block x) {
    block staged = block_packed(stop, r.dtype, r.rows, r.cols);
    TRY(job_read(work, staged, r));
    TRY(convert_on_host(work, problem->r, staged));
    staged = block_packed(stop, z.dtype, z.rows, z.cols);
    TRY(job_read(work, staged, z));
    TRY(convert_on_host(work, problem->z, staged));
    TRY(cpu_solve_shortest(work->cpu, problem));
    staged = block_packed(stop, x.dtype, x.rows, x.cols);
    TRY(convert_on_host(work, staged, problem->x));
    return job_write(work, x, staged);
}

static void *carve_on_host(arena *space, cpu_shortest *problem, block r, block x) {
    problem->r = arena_block(space, BERTH_F64, r.rows, r.cols);
    problem->z = arena_block(space, BERTH_F64, r.rows, x.cols);
    problem->x = arena_block(space, BERTH_F64, x.rows, x.cols);
    return arena_block(space, r.dtype, max_i64(r.rows, x.cols), r.cols).data;
}

static berth_status solve_shortest(const job *work, block r, block z, block x) {
    cpu_shortest problem = {.cut = rank_cut(work->task)};
    arena sizes = {0};
    carve_on_host(&sizes, &problem, r, x);
    arena space = {sizes.used_bytes < PTRDIFF_MAX ? malloc(sizes.used_bytes) : NULL, 0};
    if (!space.memory) return fail_host_memory("the SVD of R");
    berth_status status =
        solve_on_host(work, &problem, carve_on_host(&space, &problem, r, x), r, z, x);
    free(space.memory);
    work->report->rank = problem.rank;
    work->report->residual_norm = hypot(work->report->residual_norm, problem.residual_norm);
    if (problem.rank < r.cols) work->report->method = BERTH_METHOD_SVD;
    return status;
}

berth_status solve_by_qr(const job *work) {
    const task *owner = work->task;
    qr_space space = carve(&(arena){work->workspace, 0}, owner, work->largest, work->sizer);
    if (work->pass) return refine(work, &space);
    block x = work->blocks[0];
    if (!work->folded)
        *work->report = (berth_solve_report){.rank = x.rows, .method = BERTH_METHOD_QR};
    TRY(stack_absorb(work, &space.stack, work->blocks[1], work->blocks[2],
                     owner->arguments.solve.reports ? &work->report->residual_norm : NULL));
    if (!work->last) return BERTH_OK;

    int64_t order = min_i64(owner->extent[AXIS_K], x.rows);
    block r = block_part(space.stack.rows, 0, 0, order, x.rows);
    block z = block_part(space.stack.sides, 0, 0, order, x.cols);
    verdict found = MAYBE_SINGULAR;
    if (order == x.rows) TRY(judge(work, &space, r, z, &found));
    if (found == MAYBE_SINGULAR) {
        TRY(solve_shortest(work, r, z, space.x));
        return launch_copy(work, x, space.x);
    }
    TRY(job_launch(work, &(kernel_call){KERNEL_TRSM, .out = z, .a = r}));
    TRY(launch_copy(work, found == REFINABLE ? space.x : x, z));
    if (found != REFINABLE) return BERTH_OK;
    if (!work->folded) return refine(work, &space);
    *work->wants_another_pass = true;
    return BERTH_OK;
}
