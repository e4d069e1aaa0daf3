/* The eigenvalues and eigenvectors of a symmetric matrix. */
#include "ops/condition.h"
#include "ops/pick.h"

typedef struct eigh_space {
    kernel_call call;
    block signs, scalar;
} eigh_space;

static bool has_vectors(const task *self) { return self->operand_count == 3; }

static eigh_space carve(arena *space, const task *self, sizer place) {
    berth_dtype dtype = window_dtype(self->operands->window);
    int64_t order = self->extent[AXIS_M];
    eigh_space carved = {.call = {KERNEL_EIGEN, .wants_vectors = has_vectors(self)}};
    carved.call.out = has_vectors(self) ? arena_stand_in(space, self->operands[1].window)
                                        : arena_block(space, dtype, order, order);
    carved.call.a = arena_block(space, dtype, order, 1);
    carved.call.verdict = arena_take(space, sizeof(int64_t));
    carved.signs = arena_block(space, dtype, 1, order);
    carved.scalar = arena_block(space, BERTH_F64, 1, 1);
    arena_lend(space, place, &carved.call);
    return carved;
}

static uint64_t size_eigh(const task *self, const int64_t size[AXIS_COUNT], sizer place) {
    (void)size;
    arena space = {0};
    carve(&space, self, place);
    return space.used_bytes;
}

static berth_status run_eigh(const job *work) {
    eigh_space space = carve(&(arena){work->workspace, 0}, work->task, work->sizer);
    if (!space.call.out.data) space.call.out = work->blocks[1];
    block vectors = space.call.out;
    double largest;
    int64_t doubt;
    TRY(launch_copy(work, vectors, work->blocks[work->task->operand_count - 1]));
    TRY(launch_clear_below(work, block_transposed(vectors)));
    TRY(measure_finite(work, vectors, space.scalar, &largest));
    double scale = safe_scale(vectors.dtype, largest);
    TRY(launch_scaled(work, vectors, vectors, scale));
    TRY(launch_for_verdict(work, &space.call, &doubt));
    if (doubt != NO_VERDICT) return fail(BERTH_ERR_NUMERIC, "the eigenvalues did not converge");
    TRY(undo_scale(work, work->blocks[0], space.call.a, scale, space.scalar));
    if (!has_vectors(work->task)) return BERTH_OK;
    TRY(launch_sign_rule(work, vectors, space.signs));
    return launch_hand_over(work, work->blocks[1], vectors);
}

/* The figures are those of LAPACK on many cores, and of cuSOLVER on an H100. */
static void estimate_eigh(const task *self, estimate *out) {
    double order = (double)self->extent[AXIS_M];
    out->variant = has_vectors(self);
    out->routine = ROUTINE_EIGEN;
    out->flops = order * order * (40 * order + 6e4) * (has_vectors(self) ? 1 : 0.5);
    out->launches = 40 + (int)(2.5 * order);
}

static const operation eigh = {.name = "eigh",
                               .waits = true,
                               .estimate = estimate_eigh,
                               .workspace = size_eigh,
                               .run = run_eigh};

berth_status berth_eigh(berth_matrix *values, berth_matrix *vectors, berth_matrix *a,
                        berth_flags flags) {
    const argument arguments[] = {{"values", values}, {"vectors", vectors}, {"A", a}};
    TRY(check_factors(eigh.name, arguments, 3, 2, 1U << 1));
    TRY(check_square(eigh.name, arguments[2]));
    window in = a->window;
    TRY(check_shape_from(eigh.name, arguments[0], in.rows, 1, arguments[2]));
    TRY(check_shape_from(eigh.name, arguments[1], in.rows, in.rows, arguments[2]));
    if (!in.rows) return submit_nothing(eigh.name, in, flags);
    task solving;
    task_begin(&solving, &eigh, flags, in.rows, in.rows, 1);
    task_add(&solving, values->window, BERTH_WRITE, AXIS_NONE, AXIS_NONE);
    if (vectors) task_add(&solving, vectors->window, BERTH_WRITE, AXIS_NONE, AXIS_NONE);
    task_add(&solving, in, BERTH_READ, AXIS_NONE, AXIS_NONE);
    return submit_operation(&solving, NULL);
}
