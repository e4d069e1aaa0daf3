#include "ops/reflectors.h"

enum { PANEL_ROWS = 1 << 18, LEAST_PANEL_SQUARES = 16 };

static kernel_call call_on(const reflectors *self, kernel_kind kind, block rows) {
    int64_t order = min_i64(rows.rows, rows.cols);
    if (kind == KERNEL_FORM_Q) rows.cols = order;
    return (kernel_call){kind,
                         rows,
                         block_part(self->tau, 0, 0, order, 1),
                         .is_finite = self->is_finite,
                         .workspace = self->library_space,
                         .workspace_bytes = self->library_bytes};
}

static block panel_of(const reflectors *self, block all, int64_t index) {
    int64_t first = share_start(all.rows, self->panel_count, index);
    return block_part(all, first, 0, share_start(all.rows, self->panel_count, index + 1) - first,
                      all.cols);
}

reflectors reflectors_carve(arena *space, sizer place, berth_dtype dtype, int64_t rows,
                            int64_t cols, bool wants_q) {
    reflectors carved = {
        arena_block(space, dtype, rows, cols), wants_q,
        .panel_count = divide_up(rows, max_i64(PANEL_ROWS, LEAST_PANEL_SQUARES * cols))};
    block largest = panel_of(&carved, carved.rows, 0);
    carved.tau = arena_block(space, dtype, min_i64(rows, cols), 1);
    if (carved.panel_count > 1) {
        carved.stacked = arena_block(space, dtype, carved.panel_count * cols, cols);
        if (wants_q) carved.spare = arena_block(space, dtype, largest.rows, cols);
        if (carved.stacked.rows > largest.rows) largest = carved.stacked;
    }
    kernel_call factoring = call_on(&carved, KERNEL_QR, largest),
                forming = call_on(&carved, KERNEL_FORM_Q, largest);
    carved.library_bytes = size_max(place.workspace(place.device, &factoring),
                                    wants_q ? place.workspace(place.device, &forming) : 0);
    carved.library_space = arena_take(space, carved.library_bytes);
    return carved;
}

static berth_status factor_once(const job *work, const reflectors *self, block rows, block r) {
    kernel_call factoring = call_on(self, KERNEL_QR, rows),
                forming = call_on(self, KERNEL_FORM_Q, rows);
    TRY(job_launch(work, &factoring));
    TRY(launch_copy(work, r, block_part(rows, 0, 0, r.rows, r.cols)));
    TRY(launch_clear_below(work, r));
    return self->wants_q ? job_launch(work, &forming) : BERTH_OK;
}

berth_status reflectors_factor(const job *work, const reflectors *self, block r) {
    if (self->panel_count == 1) return factor_once(work, self, self->rows, r);
    for (int64_t i = 0; i < self->panel_count; i++)
        TRY(factor_once(work, self, panel_of(self, self->rows, i),
                        panel_of(self, self->stacked, i)));
    TRY(factor_once(work, self, self->stacked, r));
    for (int64_t i = 0; i < self->panel_count && self->wants_q; i++) {
        block panel = panel_of(self, self->rows, i),
              spare = block_part(self->spare, 0, 0, panel.rows, panel.cols);
        TRY(launch_copy(work, spare, panel));
        TRY(launch_product(work, panel, 1, spare, panel_of(self, self->stacked, i), 0));
    }
    return BERTH_OK;
}
