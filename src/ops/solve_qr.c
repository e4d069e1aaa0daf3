/* Least squares by Householder QR. If R is not plainly of full rank, the CPU takes its SVD. */
#include <math.h>
#include <stdlib.h>

#include "ops/solve.h"

typedef struct qr_space {
    stack stack;
    block inverse, lengths, figures; /* for judging R, if it is square */
    block x;
} qr_space;

static qr_space carve(arena *space, const task *self, const int64_t size[AXIS_COUNT], sizer place) {
    berth_dtype dtype = window_dtype(self->operands[0].window);
    int64_t m = self->extent[AXIS_K], n = self->extent[AXIS_M], sides = self->extent[AXIS_N];
    qr_space carved;
    carved.stack =
        stack_carve(space, place, dtype, m, min_i64(size[AXIS_K], MAX_PANEL_ROWS), n, sides);
    carved.inverse = arena_block(space, dtype, m < n ? 0 : n, n);
    carved.lengths = arena_block(space, dtype, 1, n);
    carved.figures = arena_block(space, BERTH_F64, 2, 1);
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
    double longer = (double)max_i64(self->extent[AXIS_K], self->extent[AXIS_M]);
    return 4 * sqrt(longer) * dtype_epsilon(window_dtype(self->operands[0].window));
}

/* With its columns scaled, R's singular values lie between 1 / |inverse|_F and the root of n. */
static berth_status has_plainly_full_rank(const job *work, const qr_space *space, block r,
                                          bool *full) {
    enum { LEAST_LENGTH, INVERSE_SQUARES };
    block lengths = space->lengths, inverse = space->inverse;
    TRY(launch_reduce(work, lengths, BERTH_SUM_SQ, BERTH_EACH_COL, r));
    TRY(launch_map(work, MAP_SQRT, lengths, lengths, (block){0}, 0));
    TRY(launch_reduce(work, block_part(space->figures, LEAST_LENGTH, 0, 1, 1), BERTH_MIN, BERTH_ALL,
                      lengths));
    TRY(launch_inverse(work, inverse, r));
    TRY(launch_map(work, MAP_MUL, inverse, inverse, block_packed(lengths.data, r.dtype, r.cols, 1),
                   0));
    TRY(launch_reduce(work, block_part(space->figures, INVERSE_SQUARES, 0, 1, 1), BERTH_SUM_SQ,
                      BERTH_ALL, inverse));
    double figures[2];
    TRY(job_read(work, block_packed(figures, BERTH_F64, 2, 1), space->figures));
    *full = figures[LEAST_LENGTH] >= least_safe_length(r.dtype) &&
            sqrt((double)r.cols * figures[INVERSE_SQUARES]) * rank_cut(work->task) < 0.5;
    return BERTH_OK;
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
    block x = work->blocks[0];
    if (!work->folded)
        *work->report = (berth_solve_report){.rank = x.rows, .method = BERTH_METHOD_QR};
    TRY(stack_absorb(work, &space.stack, work->blocks[1], work->blocks[2],
                     owner->arguments.solve.reports ? &work->report->residual_norm : NULL));
    if (!work->last) return BERTH_OK;

    int64_t order = min_i64(owner->extent[AXIS_K], x.rows);
    block r = block_part(space.stack.rows, 0, 0, order, x.rows);
    block z = block_part(space.stack.sides, 0, 0, order, x.cols);
    bool full = false;
    if (order == x.rows) TRY(has_plainly_full_rank(work, &space, r, &full));
    TRY(full ? job_launch(work, &(kernel_call){KERNEL_TRSM, .out = z, .a = r})
             : solve_shortest(work, r, z, space.x));
    return launch_copy(work, x, full ? z : space.x);
}
