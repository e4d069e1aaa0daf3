/* Householder QR: LAPACK's factors, or R alone. */
#include "ops/careful.h"
#include "ops/stack.h"

static void estimate_qr(const task *self, estimate *out) {
    double longer = (double)max_i64(self->extent[AXIS_K], self->extent[AXIS_N]);
    double shorter = (double)min_i64(self->extent[AXIS_K], self->extent[AXIS_N]);
    out->family = "qr";
    out->variant = (uint32_t)self->operand_count;
    out->routine = ROUTINE_QR;
    out->flops = HOUSEHOLDER_SLOWNESS * 2 * shorter * shorter * (longer - shorter / 3);
    out->bytes *= HOUSEHOLDER_SLOWNESS;
    out->launches = 10 + (int)min_i64((int64_t)shorter, 1000);
}

static stack carve(arena *space, const task *self, const int64_t size[AXIS_COUNT], sizer place) {
    int64_t panel_rows = self->cut_axes ? min_i64(size[AXIS_K], MAX_PANEL_ROWS) : size[AXIS_K];
    return stack_carve(space, place, window_dtype(self->operands[0].window), self->extent[AXIS_K],
                       panel_rows, self->extent[AXIS_N], 0);
}

static uint64_t size_qr(const task *self, const int64_t size[AXIS_COUNT], sizer place) {
    arena space = {0};
    carve(&space, self, size, place);
    return space.used_bytes;
}

static berth_status run_factors(const job *work) {
    stack factors = carve(&(arena){work->workspace, 0}, work->task, work->largest, work->sizer);
    TRY(launch_copy(work, factors.rows, work->blocks[2]));
    TRY(stack_factor(work, &factors, factors.rows.rows));
    TRY(launch_copy(work, work->blocks[0], factors.rows));
    return launch_copy(work, work->blocks[1], factors.tau);
}

/* The rounding of a float32 QR grows with the rows, and can hide the rank of a tall A. The
 * rows of the stack under R are free at this point, and so is tau. */
static berth_status doubt_rank(const job *work, const stack *factors, bool *doubtful) {
    int64_t n = factors->rows.cols;
    *doubtful = false;
    if (factors->rows.dtype == BERTH_F64 || factors->rows.rows < 2 * n) return BERTH_OK;
    condition_space space = {block_part(factors->rows, n, 0, n, n),
                             block_packed(factors->tau.data, BERTH_F32, 1, n), factors->figures};
    condition found;
    TRY(measure_condition(work, &space, block_part(factors->rows, 0, 0, n, n), (block){0}, &found));
    int64_t m = work->task->extent[AXIS_K];
    double noise = householder_noise(BERTH_F32, m) + stack_drift(factors, m);
    *doubtful = !(found.in_range && found.inverse_norm * noise < 0.5) && careful_fits(work, n, 0);
    return BERTH_OK;
}

static berth_status settle_r(const job *work) {
    TRY(careful_absorb(work, work->blocks[1], (block){0}, NULL));
    if (!work->last) return BERTH_OK;
    careful_result result = careful_locate(work, work->blocks[1].cols, 0);
    TRY(launch_map(work, MAP_MUL, result.factor, result.factor, result.scales, 0));
    /* A scale that is not finite has spoilt the zeros in its column. */
    TRY(launch_clear_below(work, result.factor));
    return launch_copy(work, work->blocks[0], result.factor);
}

static berth_status run_r_alone(const job *work) {
    if (work->pass) return settle_r(work);
    stack factors = carve(&(arena){work->workspace, 0}, work->task, work->largest, work->sizer);
    TRY(stack_absorb(work, &factors, work->blocks[1], (block){0}, NULL));
    if (!work->last) return BERTH_OK;

    block out = work->blocks[0];
    bool doubtful;
    TRY(doubt_rank(work, &factors, &doubtful));
    if (!doubtful)
        return launch_copy(work, out, block_part(factors.rows, 0, 0, out.rows, out.cols));
    if (!work->folded) return settle_r(work);
    *work->wants_another_pass = true;
    return BERTH_OK;
}

static const operation with_factors = {
    .name = "qr", .waits = true, .estimate = estimate_qr, .workspace = size_qr, .run = run_factors};
static const operation r_alone = {.name = "qr",
                                  .cut_axes = CUT_K,
                                  .waits = true,
                                  .estimate = estimate_qr,
                                  .workspace = size_qr,
                                  .run = run_r_alone};

static berth_status check_tau(const berth_matrix *out, const berth_matrix *tau, int64_t order) {
    TRY(check_matrices("qr", (argument[]){{"tau", tau}, {"out", out}}, 2));
    TRY(check_shape("qr", "tau", tau->window, order, 1));
    return check_apart("qr", (argument){"out", out}, (argument){"tau", tau});
}

berth_status berth_qr(berth_matrix *out, berth_matrix *tau, berth_matrix *a, berth_flags flags) {
    TRY(check_matrices("qr", (argument[]){{"out", out}, {"A", a}}, 2));
    window in = a->window;
    int64_t order = min_i64(in.rows, in.cols);
    TRY(check_shape_from("qr", (argument){"out", out}, tau ? in.rows : order, in.cols,
                         (argument){"A", a}));
    if (tau) TRY(check_tau(out, tau, order));
    if (!order) return submit_nothing("qr", in, flags);

    task factoring;
    task_begin(&factoring, tau ? &with_factors : &r_alone, flags, 1, in.cols, in.rows);
    task_add(&factoring, out->window, BERTH_WRITE, AXIS_NONE, AXIS_N);
    if (tau) task_add(&factoring, tau->window, BERTH_WRITE, AXIS_NONE, AXIS_NONE);
    task_add(&factoring, in, BERTH_READ, AXIS_K, AXIS_N);
    return submit_operation(&factoring, NULL);
}
