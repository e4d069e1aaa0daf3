/* Triangular solves. The right-hand sides are along N. A triangle that is too large goes by tiles,
 * each less its product with the part of X that is known, which is folded along K. */
#include "ops/triangular.h"

#include "ops/parts.h"

enum { X, T, B, P, Q };

berth_status check_pivots(const job *work, block t, int64_t first_pivot, int64_t *verdict) {
    int64_t zero;
    TRY(launch_for_verdict(work, &(kernel_call){KERNEL_FIND_ZERO, .a = t, .verdict = verdict},
                           &zero));
    if (zero == NO_VERDICT) return BERTH_OK;
    return fail(BERTH_ERR_NUMERIC, "the matrix is singular: pivot %" PRId64 " is zero",
                first_pivot + zero);
}

static uint64_t size_substitution(const task *self, const int64_t size[AXIS_COUNT], sizer place) {
    (void)self;
    (void)size;
    (void)place;
    return sizeof(int64_t);
}

static berth_status run_substitution(const job *work) {
    const task_arguments *given = &work->task->arguments;
    const block *blocks = work->blocks;
    if (!work->folded) TRY(launch_copy(work, blocks[X], blocks[B]));
    if (work->task->operand_count > P)
        TRY(launch_product(work, blocks[X], -1, blocks[P], blocks[Q], 1));
    if (!work->last) return BERTH_OK;
    if (given->factor.first_pivot >= 0 && !work->box.offset[AXIS_N])
        TRY(check_pivots(work, blocks[T], given->factor.first_pivot, work->workspace));
    return job_launch(
        work, &(kernel_call){KERNEL_TRSM, blocks[X], blocks[T], .triangle = given->factor.triangle,
                             .is_unit = given->factor.is_unit});
}

static void estimate_substitution(const task *self, estimate *out) {
    double order = (double)self->extent[AXIS_M],
           known = self->operand_count > P ? (double)self->extent[AXIS_K] : 0;
    out->family = "triangular";
    out->variant = 2U * self->operands[X].window.transposed + self->operands[T].window.transposed;
    out->routine = ROUTINE_TRSM;
    out->flops = 2 * order * (order + known) * (double)self->extent[AXIS_N];
    out->launches = 5 + (int)(order / 32);
}

static const operation substituting = {.name = "triangular_solve",
                                       .cut_axes = CUT_N | CUT_K,
                                       .waits = true,
                                       .estimate = estimate_substitution,
                                       .workspace = size_substitution,
                                       .run = run_substitution};

void substitution_begin(task *self, const substitution *wanted, berth_flags flags) {
    task_begin(self, &substituting, flags, wanted->x.rows, wanted->x.cols,
               max_i64(wanted->p.cols, 1));
    self->arguments.factor.triangle = wanted->triangle;
    self->arguments.factor.is_unit = wanted->is_unit;
    self->arguments.factor.first_pivot = wanted->is_unit ? -1 : wanted->first_pivot;
    task_add(self, wanted->x, BERTH_WRITE, AXIS_NONE, AXIS_N);
    task_add(self, wanted->t, BERTH_READ, AXIS_NONE, AXIS_NONE);
    task_add(self, wanted->b, BERTH_READ, AXIS_NONE, AXIS_N);
    if (!wanted->p.cols) return;
    task_add(self, wanted->p, BERTH_READ, AXIS_NONE, AXIS_K);
    task_add(self, wanted->q, BERTH_READ, AXIS_K, AXIS_N);
}

static berth_status solve_by_tiles(parts *all, task *whole, substitution given) {
    int64_t order = given.t.rows, sides = given.x.cols,
            side = parts_tile_side(all, window_dtype(given.t));
    window t = parts_protect_input(all, given.t, given.x),
           b = parts_protect_input(all, given.b, given.x);
    parts_open_output(all, given.x);
    for (int64_t done = 0; done < order; done += side) {
        int64_t size = min_i64(side, order - done);
        bool goes_down = given.triangle == TRIANGLE_LOWER;
        int64_t top = goes_down ? done : order - done - size, known = goes_down ? 0 : top + size;
        substitution tile = {window_part(given.x, top, 0, size, sides),
                             window_part(t, top, top, size, size),
                             window_part(b, top, 0, size, sides),
                             window_part(t, top, known, size, done),
                             window_part(given.x, known, 0, done, sides),
                             given.triangle,
                             given.is_unit,
                             top};
        task part;
        substitution_begin(&part, &tile, 0);
        parts_add(all, &part);
    }
    return parts_end(all, whole);
}

berth_status check_square_system(const char *call, argument x, argument a, berth_trans trans,
                                 argument b) {
    TRY(check_matrices(call, (argument[]){x, a, b}, 3));
    TRY(check_enum(call, "berth_trans", (int)trans, BERTH_NO_TRANS, BERTH_TRANS));
    TRY(check_square(call, a));
    window right = b.matrix->window;
    TRY(check_shape_from(call, b, a.matrix->window.rows, right.cols, a));
    return check_shape_from(call, x, right.rows, right.cols, b);
}

berth_status berth_triangular_solve(berth_matrix *x, berth_matrix *a, berth_triangle triangle,
                                    berth_trans trans, berth_diagonal_kind diagonal,
                                    berth_matrix *b, berth_flags flags) {
    const char *call = substituting.name;
    TRY(check_square_system(call, (argument){"X", x}, (argument){"A", a}, trans,
                            (argument){"B", b}));
    TRY(check_enum(call, "berth_triangle", (int)triangle, BERTH_UPPER, BERTH_LOWER));
    TRY(check_enum(call, "berth_diagonal_kind", (int)diagonal, BERTH_NON_UNIT, BERTH_UNIT));
    if (window_is_empty(x->window)) return submit_nothing(call, x->window, flags);
    bool turns = trans == BERTH_TRANS;
    substitution wanted = {
        x->window, turns ? window_transposed(a->window) : a->window, b->window,
        .triangle = (triangle == BERTH_UPPER) != turns ? TRIANGLE_UPPER : TRIANGLE_LOWER,
        .is_unit = diagonal == BERTH_UNIT};
    task whole;
    parts all;
    substitution_begin(&whole, &wanted, flags);
    /* The splitter does well enough beside a triangle that leaves it room. */
    if (parts_begin(&all, &whole) && window_bytes(wanted.t) > all.room_bytes / 4)
        return solve_by_tiles(&all, &whole, wanted);
    return submit_operation(&whole, NULL);
}
