/* The calls that give a Q. A tall A that is too large goes by panels: each gets a QR of its own,
 * the stack of their Rs gets another, and a panel of Q is the product of its two. */
#include "ops/orthogonal.h"

#include "ops/thin.h"

#define PANEL_SHARE 0.75 /* of a context */

static thin_qr carve_thin(arena *space, const task *self, sizer place) {
    return thin_qr_carve(space, place, window_dtype(self->operands->window), self->extent[AXIS_M],
                         self->extent[AXIS_N], self->operand_count == 3);
}

static uint64_t size_thin(const task *self, const int64_t size[AXIS_COUNT], sizer place) {
    (void)size;
    arena space = {0};
    carve_thin(&space, self, place);
    return space.used_bytes;
}

static berth_status run_thin(const job *work) {
    thin_qr factors = carve_thin(&(arena){work->workspace, 0}, work->task, work->sizer);
    const block *last = &work->blocks[work->task->operand_count - 1];
    TRY(thin_qr_factor(work, &factors, *last));
    TRY(launch_copy(work, last[-1], factors.r));
    return factors.wants_q ? thin_qr_apply(work, &factors, work->blocks[0], (block){0}) : BERTH_OK;
}

static void estimate_thin(const task *self, estimate *out) {
    estimate_thin_qr(self->extent[AXIS_M], self->extent[AXIS_N], out);
}

static const operation thin = {.name = "qr_thin",
                               .waits = true,
                               .estimate = estimate_thin,
                               .workspace = size_thin,
                               .run = run_thin};

static void thin_begin(task *self, window q, window r, window a, berth_flags flags) {
    task_begin(self, &thin, flags, a.rows, a.cols, 1);
    if (q.data) task_add(self, q, BERTH_WRITE, AXIS_NONE, AXIS_NONE);
    task_add(self, r, BERTH_WRITE, AXIS_NONE, AXIS_NONE);
    task_add(self, a, BERTH_READ, AXIS_NONE, AXIS_NONE);
}

static int64_t count_within(const parts *all, window a, double share) {
    for (int64_t count = 1; is_tall_enough(a.rows / count, a.cols); count += count / 4 + 1) {
        window panel = window_part(a, 0, 0, divide_up(a.rows, count), a.cols);
        task part;
        thin_begin(&part, panel, window_part(a, 0, 0, a.cols, a.cols), panel, 0);
        if (parts_have_room(all, &part, share)) return count;
    }
    return 0;
}

/* How many equal panels A is cut into, each of which is tall; 0 if none fit. cuSOLVER takes some
 * MiB for the smallest, so in a small context they need all of it. */
static int64_t count_panels(const parts *all, window a) {
    int64_t count = count_within(all, a, PANEL_SHARE);
    return count ? count : count_within(all, a, 1);
}

bool qr_panels_fit(const parts *all, window a) { return count_panels(all, a) > 0; }

static window panel_of(window all, int64_t index, int64_t count) {
    int64_t first = share_start(all.rows, count, index);
    return window_part(all, first, 0, share_start(all.rows, count, index + 1) - first, all.cols);
}

void reduce_by_panels(parts *all, window q, window a, stack_finisher finish, const void *user) {
    int64_t count = count_panels(all, a);
    if (!count) {
        finish(all, q, a, user);
        return;
    }
    berth_dtype dtype = window_dtype(a);
    window stacked = parts_temporary(all, a, dtype, count * a.cols, a.cols), bases = {0},
           mixers = {0};
    if (q.data) {
        bases = parts_temporary(all, a, dtype, a.rows, a.cols);
        mixers = parts_temporary(all, a, dtype, stacked.rows, a.cols);
    }
    task part;
    for (int64_t i = 0; i < count; i++) {
        thin_begin(&part, panel_of(bases, i, count), panel_of(stacked, i, count),
                   panel_of(a, i, count), 0);
        parts_add(all, &part);
    }
    reduce_by_panels(all, mixers, stacked, finish, user);
    if (!q.data) return;
    parts_open_output(all, q);
    for (int64_t i = 0; i < count; i++) {
        product_begin(&part, panel_of(q, i, count), 1, panel_of(bases, i, count),
                      panel_of(mixers, i, count), 0, 0);
        parts_add(all, &part);
    }
}

static void finish_qr(parts *all, window q, window stacked, const void *r) {
    task part;
    thin_begin(&part, q, *(const window *)r, stacked, 0);
    parts_add(all, &part);
}

berth_status berth_qr_thin(berth_matrix *q, berth_matrix *r, berth_matrix *a, berth_flags flags) {
    const argument arguments[] = {{"Q", q}, {"R", r}, {"A", a}};
    TRY(check_factors(thin.name, arguments, 3, 2, 0));
    window in = a->window;
    int64_t order = min_i64(in.rows, in.cols);
    TRY(check_shape_from(thin.name, arguments[0], in.rows, order, arguments[2]));
    TRY(check_shape_from(thin.name, arguments[1], order, in.cols, arguments[2]));
    if (!order) return submit_nothing(thin.name, in, flags);
    task whole;
    parts all;
    thin_begin(&whole, q->window, r->window, in, flags);
    if (!parts_begin(&all, &whole) || !qr_panels_fit(&all, in))
        return submit_operation(&whole, NULL);
    reduce_by_panels(&all, q->window, in, finish_qr, &r->window);
    return parts_end(&all, &whole);
}

static kernel_call carve_forming(arena *space, const task *self, sizer place) {
    window q = self->operands->window;
    kernel_call call = {KERNEL_FORM_Q, .out = arena_stand_in(space, q)};
    call.a = arena_block(space, window_dtype(q), self->extent[AXIS_K], 1);
    if (call.a.rows) arena_lend(space, place, &call);
    return call;
}

static uint64_t size_forming(const task *self, const int64_t size[AXIS_COUNT], sizer place) {
    (void)size;
    arena space = {0};
    carve_forming(&space, self, place);
    return space.used_bytes;
}

static berth_status run_forming(const job *work) {
    if (!work->task->extent[AXIS_K]) return launch_identity(work, work->blocks[0]);
    kernel_call call = carve_forming(&(arena){work->workspace, 0}, work->task, work->sizer);
    if (!call.out.data) call.out = work->blocks[0];
    block factors = work->blocks[1], q = call.out;
    TRY(launch_copy(work, block_part(q, 0, 0, q.rows, factors.cols), factors));
    if (q.cols > factors.cols)
        TRY(launch_fill(work, block_part(q, 0, factors.cols, q.rows, q.cols - factors.cols), 0));
    TRY(launch_copy(work, call.a, work->blocks[2]));
    TRY(job_launch(work, &call));
    return launch_hand_over(work, work->blocks[0], q);
}

static void estimate_forming(const task *self, estimate *out) {
    out->family = "qr";
    out->routine = ROUTINE_QR;
    out->flops = HOUSEHOLDER_SLOWNESS * (double)self->extent[AXIS_M] *
                 (double)self->extent[AXIS_N] * (double)self->extent[AXIS_K];
    out->launches = 10 + (int)(self->extent[AXIS_K] / 4);
}

static const operation forming = {.name = "qr_form_q",
                                  .waits = true,
                                  .estimate = estimate_forming,
                                  .workspace = size_forming,
                                  .run = run_forming};

berth_status berth_qr_form_q(berth_matrix *q, berth_matrix *factors, berth_matrix *tau,
                             berth_flags flags) {
    const argument arguments[] = {{"Q", q}, {"factors", factors}, {"tau", tau}};
    TRY(check_matrices(forming.name, arguments, 3));
    window in = factors->window, out = q->window;
    int64_t order = min_i64(in.rows, in.cols);
    TRY(check_shape_from(forming.name, arguments[2], order, 1, arguments[1]));
    TRY(check_shape_from(forming.name, arguments[0], in.rows,
                         min_i64(max_i64(out.cols, order), in.rows), arguments[1]));
    if (window_is_empty(out)) return submit_nothing(forming.name, out, flags);
    task form;
    task_begin(&form, &forming, flags, out.rows, out.cols, order);
    task_add(&form, out, BERTH_WRITE, AXIS_NONE, AXIS_NONE);
    if (order) {
        task_add(&form, window_part(in, 0, 0, in.rows, order), BERTH_READ, AXIS_NONE, AXIS_NONE);
        task_add(&form, tau->window, BERTH_READ, AXIS_NONE, AXIS_NONE);
    }
    return submit_operation(&form, NULL);
}
