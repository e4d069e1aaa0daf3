/* The singular value decomposition. A wide A is turned, which exchanges U and V. */
#include "ops/map.h"
#include "ops/orthogonal.h"
#include "ops/pick.h"
#include "ops/thin.h"

/* A = left diag(values) right, where A is no wider than tall. Either factor may have no data. */
typedef struct svd_views {
    window left, values, right, a;
    bool is_turned; /* the sign rule is for the rows of `right` */
    bool leaves_signs;
} svd_views;

typedef struct svd_space {
    thin_svd factors;
    block signs;
} svd_space;

static svd_space carve(arena *space, const task *self, sizer place) {
    berth_dtype dtype = window_dtype(self->operands->window);
    svd_space carved = {.signs = arena_block(space, dtype, 1, self->extent[AXIS_N])};
    carved.factors = thin_svd_carve(space, place, dtype, self->extent[AXIS_M], self->extent[AXIS_N],
                                    self->arguments.svd.has_left, self->arguments.svd.has_right);
    return carved;
}

static uint64_t size_svd(const task *self, const int64_t size[AXIS_COUNT], sizer place) {
    (void)size;
    arena space = {0};
    carve(&space, self, place);
    return space.used_bytes;
}

static berth_status run_svd(const job *work) {
    const task_arguments *given = &work->task->arguments;
    svd_space space = carve(&(arena){work->workspace, 0}, work->task, work->sizer);
    const block *next = work->blocks;
    block left = given->svd.has_left ? *next++ : (block){0}, values = *next++;
    block right = given->svd.has_right ? *next++ : (block){0};
    TRY(thin_svd_factor(work, &space.factors, *next));
    TRY(launch_copy(work, values, space.factors.values));
    if (left.data) TRY(thin_svd_write_u(work, &space.factors, left));
    if (right.data) TRY(launch_copy(work, right, space.factors.vt));

    block u = given->svd.is_turned ? block_transposed(right) : left;
    block v = given->svd.is_turned ? left : block_transposed(right);
    if (!u.data || given->svd.leaves_signs) return BERTH_OK;
    TRY(launch_sign_rule(work, u, space.signs));
    return v.data ? launch_map(work, MAP_MUL, v, v, space.signs, 0) : BERTH_OK;
}

static void estimate_svd(const task *self, estimate *out) {
    estimate_thin_svd(self->extent[AXIS_M], self->extent[AXIS_N], self->operand_count > 2, out);
}

static const operation svd = {
    .name = "svd", .waits = true, .estimate = estimate_svd, .workspace = size_svd, .run = run_svd};

static void svd_begin(task *self, const svd_views *views, berth_flags flags) {
    task_begin(self, &svd, flags, views->a.rows, views->a.cols, 1);
    self->arguments.svd.has_left = views->left.data;
    self->arguments.svd.has_right = views->right.data;
    self->arguments.svd.is_turned = views->is_turned;
    self->arguments.svd.leaves_signs = views->leaves_signs;
    if (views->left.data) task_add(self, views->left, BERTH_WRITE, AXIS_NONE, AXIS_NONE);
    task_add(self, views->values, BERTH_WRITE, AXIS_NONE, AXIS_NONE);
    if (views->right.data) task_add(self, views->right, BERTH_WRITE, AXIS_NONE, AXIS_NONE);
    task_add(self, views->a, BERTH_READ, AXIS_NONE, AXIS_NONE);
}

static void finish_svd(parts *all, window left, window stacked, const void *whole) {
    svd_views views = *(const svd_views *)whole;
    views.left = left;
    views.a = stacked;
    views.leaves_signs = !views.is_turned;
    task part;
    svd_begin(&part, &views, 0);
    parts_add(all, &part);
}

static void add_sign_rule(parts *all, window u, window vt) {
    window signs = parts_temporary(all, u, window_dtype(u), 1, u.cols);
    task part;
    pick_begin(&part, PICK_SIGN, BERTH_EACH_COL, signs, u, 0);
    parts_add(all, &part);
    if (vt.data) {
        map_task(&part, MAP_MUL, vt, vt, window_transposed(signs));
        parts_add(all, &part);
    }
    map_task(&part, MAP_MUL, u, u, signs);
    parts_add(all, &part);
}

berth_status berth_svd(berth_matrix *u, berth_matrix *values, berth_matrix *vt, berth_matrix *a,
                       berth_flags flags) {
    const argument arguments[] = {{"U", u}, {"values", values}, {"Vt", vt}, {"A", a}};
    TRY(check_factors(svd.name, arguments, 4, 3, 1U << 0 | 1U << 2));
    window in = a->window;
    int64_t order = min_i64(in.rows, in.cols);
    TRY(check_shape_from(svd.name, arguments[0], in.rows, order, arguments[3]));
    TRY(check_shape_from(svd.name, arguments[1], order, 1, arguments[3]));
    TRY(check_shape_from(svd.name, arguments[2], order, in.cols, arguments[3]));
    if (!order) return submit_nothing(svd.name, in, flags);

    svd_views views = {window_of(u), values->window, window_of(vt), .a = in};
    if (in.rows < in.cols)
        views =
            (svd_views){window_transposed(views.right), views.values, window_transposed(views.left),
                        window_transposed(in), .is_turned = true};
    task whole;
    parts all;
    svd_begin(&whole, &views, flags);
    if (!parts_begin(&all, &whole) || !qr_panels_fit(&all, views.a))
        return submit_operation(&whole, NULL);
    reduce_by_panels(&all, views.left, views.a, finish_svd, &views);
    if (u && !views.is_turned) add_sign_rule(&all, views.left, views.right);
    return parts_end(&all, &whole);
}
