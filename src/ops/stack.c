#include "ops/stack.h"

#include <math.h>

static kernel_call factor_call(const stack *self, int64_t rows) {
    int64_t cols = self->rows.cols;
    return (kernel_call){
        .kind = KERNEL_QR,
        .out = block_part(self->rows, 0, 0, rows, cols),
        .a = block_part(self->tau, 0, 0, min_i64(rows, cols), 1),
        .b = self->sides.cols ? block_part(self->sides, 0, 0, rows, self->sides.cols) : (block){0},
        .is_finite = self->is_finite,
        .workspace = self->library_space,
        .workspace_bytes = self->library_bytes};
}

stack stack_carve(arena *space, sizer place, berth_dtype dtype, int64_t all, int64_t panel_rows,
                  int64_t cols, int64_t side_cols) {
    int64_t height = min_i64(all, panel_rows + cols);
    stack carved = {.panel_rows = panel_rows};
    carved.rows = arena_block(space, dtype, height, cols);
    carved.sides = arena_block(space, dtype, height, side_cols);
    carved.tau = arena_block(space, dtype, min_i64(height, cols), 1);
    carved.figures = arena_block(space, BERTH_F64, CONDITION_FIGURES, 1);
    kernel_call call = factor_call(&carved, height);
    carved.library_bytes = place.workspace(place.device, &call);
    carved.library_space = arena_take(space, carved.library_bytes);
    return carved;
}

berth_status stack_factor(const job *work, const stack *self, int64_t rows) {
    kernel_call call = factor_call(self, rows);
    return job_launch(work, &call);
}

/* Puts a panel beside the `held` rows at the top of the stack. These are far longer than its own,
 * so a float32 sum down a column that began with them would round the panel's terms away. They go
 * last, unless the panel is too short for that to matter. */
static berth_status join(const job *work, block stacked, int64_t held, block panel) {
    bool held_go_last = stacked.dtype == BERTH_F32 && held && panel.rows >= held;
    if (held_go_last)
        TRY(launch_copy(work, panel_at(stacked, panel.rows, held), panel_at(stacked, 0, held)));
    return launch_copy(work, panel_at(stacked, held_go_last ? 0 : held, panel.rows), panel);
}

static berth_status absorb_panel(const job *work, const stack *self, int64_t held, block a, block b,
                                 double *residual) {
    int64_t rows = held + a.rows, kept = min_i64(rows, a.cols);
    TRY(join(work, self->rows, held, a));
    if (b.cols) TRY(join(work, self->sides, held, b));
    TRY(stack_factor(work, self, rows));
    TRY(launch_clear_below(work, panel_at(self->rows, 0, kept)));
    if (!residual || rows == kept) return BERTH_OK;
    return add_norm(work, block_part(self->sides, kept, 0, rows - kept, b.cols),
                    block_part(self->figures, 0, 0, 1, 1), residual);
}

berth_status stack_absorb(const job *work, const stack *self, block a, block b, double *residual) {
    for (int64_t row = 0; row < a.rows; row += self->panel_rows)
        TRY(absorb_panel(work, self, min_i64(work->folded + row, a.cols),
                         panel_at(a, row, self->panel_rows), panel_at(b, row, self->panel_rows),
                         residual));
    return BERTH_OK;
}

berth_status add_norm(const job *work, block values, block scalar, double *norm) {
    double squares, scale = 1;
    TRY(measure(work, BERTH_SUM_SQ, values, scalar, &squares));
    if (squares < 1e-250 || isinf(squares)) {
        TRY(launch_map(work, MAP_ABS, values, values, (block){0}, 0));
        TRY(measure(work, BERTH_MAX, values, scalar, &scale));
        squares = 1;
        if (scale > 0 && isfinite(scale)) {
            TRY(launch_with_scalar(work, MAP_DIV, values, values, scale));
            TRY(measure(work, BERTH_SUM_SQ, values, scalar, &squares));
        }
    }
    *norm = hypot(*norm, scale * sqrt(squares));
    return BERTH_OK;
}
