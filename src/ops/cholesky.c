/* A = L L'. A matrix that is too large goes by panels of columns, from the left: the tile on the
 * diagonal is factored, and what is below it is a triangular solve. Each first takes off its
 * product with the earlier columns, which stream past it along K, so L is written only once. */
#include "ops/parts.h"
#include "ops/triangular.h"

enum { L, A, EARLIER };
enum { CHOLESKY_SLOWNESS = 2 }; /* beside a product */

/* The factor of a row-major L is the upper one of its memory. */
static kernel_call carve(arena *space, const task *self, sizer place) {
    window out = self->operands[L].window;
    kernel_call call = {KERNEL_CHOLESKY, block_packed(NULL, window_dtype(out), out.rows, out.cols),
                        .triangle = out.transposed ? TRIANGLE_UPPER : TRIANGLE_LOWER};
    call.verdict = arena_take(space, sizeof *call.verdict);
    arena_lend(space, place, &call);
    return call;
}

static uint64_t size_cholesky(const task *self, const int64_t size[AXIS_COUNT], sizer place) {
    (void)size;
    arena space = {0};
    carve(&space, self, place);
    return space.used_bytes;
}

static berth_status run_cholesky(const job *work) {
    kernel_call call = carve(&(arena){work->workspace, 0}, work->task, work->sizer);
    block out = work->blocks[L];
    call.out = out.transposed ? block_transposed(out) : out;
    if (!work->folded) TRY(launch_copy(work, out, work->blocks[A]));
    if (work->task->operand_count > EARLIER)
        TRY(job_launch(work, &(kernel_call){KERNEL_SYRK, call.out, work->blocks[EARLIER],
                                            .alpha = -1, .beta = 1, .triangle = call.triangle}));
    if (!work->last) return BERTH_OK;
    TRY(job_launch(work, &call));
    TRY(launch_clear_below(work, block_transposed(out)));
    int64_t pivot;
    TRY(read_verdict(work, call.verdict, &pivot));
    if (pivot == NO_VERDICT) return BERTH_OK;
    return fail(BERTH_ERR_NUMERIC,
                "the matrix is not positive definite, or not finite: pivot %" PRId64 " shows it",
                work->task->arguments.factor.first_pivot + pivot);
}

static void estimate_cholesky(const task *self, estimate *out) {
    double order = (double)self->extent[AXIS_M];
    double earlier = self->operand_count > EARLIER ? (double)self->extent[AXIS_K] : 0;
    out->variant = self->operands[L].window.transposed;
    out->routine = ROUTINE_CHOLESKY;
    out->flops = order * order * (CHOLESKY_SLOWNESS * order / 3 + earlier);
    out->launches = 8 + (int)(order / 12);
}

static const operation cholesky = {.name = "cholesky",
                                   .waits = true,
                                   .estimate = estimate_cholesky,
                                   .workspace = size_cholesky,
                                   .run = run_cholesky};

static void cholesky_begin(task *self, window l, window a, window earlier, berth_flags flags) {
    task_begin(self, &cholesky, flags, l.rows, l.cols, max_i64(earlier.cols, 1));
    self->arguments.factor.first_pivot = earlier.cols;
    task_add(self, l, BERTH_WRITE, AXIS_NONE, AXIS_NONE);
    task_add(self, a, BERTH_READ, AXIS_NONE, AXIS_NONE);
    if (!earlier.cols) return;
    self->cut_axes = CUT_K;
    task_add(self, earlier, BERTH_READ, AXIS_NONE, AXIS_K);
}

static void add_panel(parts *all, window l, window a, int64_t left, int64_t width) {
    int64_t top = left + width, height = l.rows - top;
    window diagonal = window_part(l, left, left, width, width),
           beside = window_part(l, left, 0, width, left);
    task part;
    cholesky_begin(&part, diagonal, window_part(a, left, left, width, width), beside, 0);
    parts_add(all, &part);
    if (!height) return;
    substitution below = {window_transposed(window_part(l, top, left, height, width)),
                          diagonal,
                          window_transposed(window_part(a, top, left, height, width)),
                          beside,
                          window_transposed(window_part(l, top, 0, height, left)),
                          TRIANGLE_LOWER,
                          .first_pivot = -1};
    substitution_begin(&part, &below, 0);
    parts_add(all, &part);
}

static berth_status factor_by_panels(parts *all, task *whole, window l, window a) {
    int64_t width = parts_tile_side(all, window_dtype(l));
    a = parts_protect_input(all, a, l);
    parts_open_output(all, l);
    for (int64_t left = 0; left < l.cols; left += width)
        add_panel(all, l, a, left, min_i64(width, l.cols - left));
    return parts_end(all, whole);
}

berth_status berth_cholesky(berth_matrix *l, berth_matrix *a, berth_flags flags) {
    const argument arguments[] = {{"L", l}, {"A", a}};
    TRY(check_matrices(cholesky.name, arguments, 2));
    TRY(check_square(cholesky.name, arguments[A]));
    TRY(check_shape_from(cholesky.name, arguments[L], a->window.rows, a->window.cols,
                         arguments[A]));
    if (window_is_empty(a->window)) return submit_nothing(cholesky.name, a->window, flags);
    task whole;
    parts all;
    cholesky_begin(&whole, l->window, a->window, (window){0}, flags);
    return parts_begin(&all, &whole) ? factor_by_panels(&all, &whole, l->window, a->window)
                                     : submit_operation(&whole, NULL);
}
