/* LU with row exchanges, and solving by its factors. */
#include "ops/triangular.h"

enum { LU_SLOWNESS = 3 }; /* beside a product */

static kernel_call carve_lu(arena *space, const task *self, sizer place) {
    window out = self->operands->window;
    kernel_call call = {KERNEL_LU, .out = arena_stand_in(space, out)};
    call.b = arena_block(space, BERTH_I64, min_i64(out.rows, out.cols), 1);
    arena_lend(space, place, &call);
    return call;
}

static uint64_t size_lu(const task *self, const int64_t size[AXIS_COUNT], sizer place) {
    (void)size;
    arena space = {0};
    carve_lu(&space, self, place);
    return space.used_bytes;
}

static berth_status run_lu(const job *work) {
    kernel_call call = carve_lu(&(arena){work->workspace, 0}, work->task, work->sizer);
    if (!call.out.data) call.out = work->blocks[0];
    TRY(launch_copy(work, call.out, work->blocks[2]));
    TRY(job_launch(work, &call));
    TRY(launch_copy(work, work->blocks[1], call.b));
    return launch_hand_over(work, work->blocks[0], call.out);
}

static void estimate_lu(const task *self, estimate *out) {
    double longer = (double)max_i64(self->extent[AXIS_M], self->extent[AXIS_N]);
    double shorter = (double)min_i64(self->extent[AXIS_M], self->extent[AXIS_N]);
    out->routine = ROUTINE_LU;
    out->flops = LU_SLOWNESS * shorter * shorter * (longer - shorter / 3);
    out->launches = 8 + (int)(shorter / 2);
}

static const operation lu = {
    .name = "lu", .waits = true, .estimate = estimate_lu, .workspace = size_lu, .run = run_lu};

berth_status berth_lu(berth_matrix *factors, berth_matrix *pivots, berth_matrix *a,
                      berth_flags flags) {
    const argument arguments[] = {{"LU", factors}, {"pivots", pivots}, {"A", a}};
    TRY(check_handles(lu.name, arguments, 3, 2));
    TRY(check_matrices(lu.name, (argument[]){arguments[0], arguments[2]}, 2));
    TRY(check_indices(lu.name, arguments[1]));
    window in = a->window;
    TRY(check_shape_from(lu.name, arguments[0], in.rows, in.cols, arguments[2]));
    TRY(check_shape_from(lu.name, arguments[1], min_i64(in.rows, in.cols), 1, arguments[2]));
    if (window_is_empty(in)) return submit_nothing(lu.name, in, flags);
    task factoring;
    task_begin(&factoring, &lu, flags, in.rows, in.cols, 1);
    task_add(&factoring, factors->window, BERTH_WRITE, AXIS_NONE, AXIS_NONE);
    task_add(&factoring, pivots->window, BERTH_WRITE, AXIS_NONE, AXIS_NONE);
    task_add(&factoring, in, BERTH_READ, AXIS_NONE, AXIS_NONE);
    return submit_operation(&factoring, NULL);
}

enum { X, FACTORS, PIVOTS, B };

typedef struct solve_space {
    int64_t *verdict;
    block order;
    block unordered; /* for the transposed system, whose exchanges come last */
} solve_space;

static solve_space carve_solve(arena *space, const task *self, const int64_t size[AXIS_COUNT]) {
    solve_space carved = {arena_take(space, sizeof(int64_t)), .order = {0}};
    carved.order = arena_block(space, BERTH_I64, size[AXIS_M], 1);
    if (self->arguments.factor.transposes)
        carved.unordered =
            arena_block(space, window_dtype(self->operands->window), size[AXIS_M], size[AXIS_N]);
    return carved;
}

static uint64_t size_solve(const task *self, const int64_t size[AXIS_COUNT], sizer place) {
    (void)place;
    arena space = {0};
    carve_solve(&space, self, size);
    return space.used_bytes;
}

static berth_status reorder(const job *work, const solve_space *space, block out, block in) {
    return job_launch(work,
                      &(kernel_call){KERNEL_TAKE, out, in, space->order, .axis = BERTH_EACH_ROW,
                                     .limit = in.rows, .verdict = space->verdict});
}

/* The transposed factors are a lower triangle too, and then an upper one. */
static berth_status substitute(const job *work, block x, block factors, bool transposes) {
    kernel_call call = {KERNEL_TRSM, x, transposes ? block_transposed(factors) : factors,
                        .triangle = TRIANGLE_LOWER, .is_unit = !transposes};
    TRY(job_launch(work, &call));
    call.triangle = TRIANGLE_UPPER;
    call.is_unit = transposes;
    return job_launch(work, &call);
}

static berth_status run_solve(const job *work) {
    const block *blocks = work->blocks;
    solve_space space = carve_solve(&(arena){work->workspace, 0}, work->task, work->largest);
    bool transposes = work->task->arguments.factor.transposes;
    TRY(check_range(work, "the pivots' index", blocks[PIVOTS], space.order.rows, space.verdict));
    TRY(check_pivots(work, blocks[FACTORS], 0, space.verdict));
    TRY(job_launch(work, &(kernel_call){KERNEL_PERMUTATION, space.order, .b = blocks[PIVOTS],
                                        .is_reversed = transposes}));
    if (!transposes) {
        TRY(reorder(work, &space, blocks[X], blocks[B]));
        return substitute(work, blocks[X], blocks[FACTORS], false);
    }
    space.unordered.cols = blocks[B].cols;
    TRY(launch_copy(work, space.unordered, blocks[B]));
    TRY(substitute(work, space.unordered, blocks[FACTORS], true));
    return reorder(work, &space, blocks[X], space.unordered);
}

static void estimate_solve(const task *self, estimate *out) {
    double order = (double)self->extent[AXIS_M];
    out->family = "triangular";
    out->variant =
        4 + 2U * self->arguments.factor.transposes + self->operands[FACTORS].window.transposed;
    out->routine = ROUTINE_TRSM;
    out->flops = 4 * order * order * (double)self->extent[AXIS_N];
    out->launches = 12 + (int)(order / 16);
}

static const operation lu_solve = {.name = "lu_solve",
                                   .cut_axes = CUT_N,
                                   .waits = true,
                                   .estimate = estimate_solve,
                                   .workspace = size_solve,
                                   .run = run_solve};

berth_status berth_lu_solve(berth_matrix *x, berth_matrix *factors, berth_matrix *pivots,
                            berth_trans trans, berth_matrix *b, berth_flags flags) {
    const char *call = lu_solve.name;
    const argument arguments[] = {{"X", x}, {"LU", factors}, {"pivots", pivots}, {"B", b}};
    TRY(check_handles(call, arguments, 4, 1));
    TRY(check_square_system(call, arguments[X], arguments[FACTORS], trans, arguments[B]));
    TRY(check_indices(call, arguments[PIVOTS]));
    TRY(check_shape_from(call, arguments[PIVOTS], factors->window.rows, 1, arguments[FACTORS]));
    if (window_is_empty(x->window)) return submit_nothing(call, x->window, flags);
    task solving;
    task_begin(&solving, &lu_solve, flags, x->window.rows, x->window.cols, 1);
    solving.arguments.factor.transposes = trans == BERTH_TRANS;
    task_add(&solving, x->window, BERTH_WRITE, AXIS_NONE, AXIS_N);
    task_add(&solving, factors->window, BERTH_READ, AXIS_NONE, AXIS_NONE);
    task_add(&solving, pivots->window, BERTH_READ, AXIS_NONE, AXIS_NONE);
    task_add(&solving, b->window, BERTH_READ, AXIS_NONE, AXIS_N);
    return submit_operation(&solving, NULL);
}
