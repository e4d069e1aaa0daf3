#include "ops/careful.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>

#include "ops/on_host.h"
#include "ops/stack.h"

enum {
    HOST_PANEL_ROWS = 4096,
    PIVOT_TOLERANCE = 4 /* rows are exchanged only for a pivot that is this many times larger */
};

typedef struct careful {
    careful_result kept;
    block stack; /* the factor so far, and a panel of [A B] under it */
    block spare; /* two rows, packed one after the other */
    block tau, scalar;
    block units; /* unless it has no data, a row that the columns have been divided by beforehand */
    int64_t cols, panel_rows;
    void *library_space;
    uint64_t library_bytes;
} careful;

static careful_result carve_result(arena *space, int64_t cols, int64_t width) {
    careful_result carved;
    carved.factor = arena_block(space, BERTH_F64, cols, width);
    carved.scales = arena_block(space, BERTH_F64, 1, width);
    return carved;
}

/* Factors `count` columns from `first` on, and applies their reflectors to all that follow. */
static kernel_call factor_call(const careful *self, int64_t rows, int64_t first, int64_t count) {
    int64_t height = rows - first, rest = self->stack.cols - first - count;
    return (kernel_call){
        .kind = KERNEL_QR,
        .out = block_part(self->stack, first, first, height, count),
        .a = block_part(self->tau, 0, 0, min_i64(height, count), 1),
        .b = rest ? block_part(self->stack, first, first + count, height, rest) : (block){0},
        .workspace = self->library_space,
        .workspace_bytes = self->library_bytes};
}

static careful carve(arena *space, sizer place, int64_t panel_rows, int64_t cols, int64_t width) {
    careful carved = {carve_result(space, cols, width), .cols = cols, .panel_rows = panel_rows};
    carved.stack = arena_block(space, BERTH_F64, cols + panel_rows, width);
    carved.spare = arena_block(space, BERTH_F64, 1, 2 * width);
    carved.tau = arena_block(space, BERTH_F64, cols, 1);
    carved.scalar = arena_block(space, BERTH_F64, 1, 1);
    kernel_call all = factor_call(&carved, carved.stack.rows, 0, cols);
    kernel_call one = factor_call(&carved, carved.stack.rows, 0, 1);
    carved.library_bytes =
        size_max(place.workspace(place.device, &all), place.workspace(place.device, &one));
    carved.library_space = arena_take(space, carved.library_bytes);
    return carved;
}

/* The tallest panel that the workspace holds, or 0. One shorter than R would spend most of its time
 * on factoring R again. */
static int64_t fitting_panel_rows(const job *work, int64_t cols, int64_t width) {
    for (int64_t rows = min_i64(work->largest[AXIS_K], MAX_PANEL_ROWS); rows >= cols; rows /= 2) {
        if (careful_workspace(work->sizer, rows, cols, width - cols) <= work->workspace_bytes)
            return rows;
    }
    return 0;
}

static block spare_row(const careful *self, int index) {
    return block_part(self->spare, 0, index * self->stack.cols, 1, self->stack.cols);
}

/* Raises the scales to the largest magnitudes in `panel`, and brings both it and the factor to the
 * new scales. */
static berth_status rescale(const job *work, const careful *self, block panel) {
    block raised = spare_row(self, 0), least = spare_row(self, 1), scales = self->kept.scales;
    TRY(launch_reduce(work, raised, BERTH_MAX, BERTH_EACH_COL, panel));
    TRY(launch_reduce(work, least, BERTH_MIN, BERTH_EACH_COL, panel));
    TRY(launch_map(work, MAP_ABS, least, least, (block){0}, 0));
    TRY(launch_map(work, MAP_MAXIMUM, raised, raised, least, 0));
    TRY(launch_map(work, MAP_MAXIMUM, raised, raised, scales, 0));
    TRY(launch_map(work, MAP_DIV, scales, scales, raised, 0));
    TRY(launch_map(work, MAP_MUL, self->kept.factor, self->kept.factor, scales, 0));
    TRY(launch_copy(work, scales, raised));
    return launch_map(work, MAP_DIV, panel, panel, scales, 0);
}

/* Fills the stack with `held` rows of the factor and then A and B. It may be repeated. */
static berth_status load(const job *work, const careful *self, int64_t held, block a, block b) {
    int64_t width = self->stack.cols;
    block panel = block_part(self->stack, held, 0, a.rows, width);
    TRY(launch_copy(work, block_part(panel, 0, 0, a.rows, a.cols), a));
    if (b.cols) TRY(launch_copy(work, block_part(panel, 0, a.cols, b.rows, b.cols), b));
    TRY(rescale(work, self, panel));
    if (!held) return BERTH_OK;
    return launch_copy(work, block_part(self->stack, 0, 0, held, width),
                       block_part(self->kept.factor, 0, 0, held, width));
}

/* Makes a large element of column `step` its pivot. `column` is host memory for one column. */
static berth_status choose_pivot(const job *work, const careful *self, int64_t rows, int64_t step,
                                 double *column) {
    block rest = block_part(self->stack, step, step, rows - step, self->stack.cols - step);
    TRY(job_read(work, block_packed(column, BERTH_F64, rest.rows, 1),
                 block_packed(rest.data, BERTH_F64, rest.rows, 1)));
    int64_t largest = 0;
    for (int64_t i = 1; i < rest.rows; i++)
        if (fabs(column[i]) > fabs(column[largest])) largest = i;
    if (!(fabs(column[largest]) > PIVOT_TOLERANCE * fabs(column[0]))) return BERTH_OK;

    block top = block_part(rest, 0, 0, 1, rest.cols);
    block chosen = block_part(rest, largest, 0, 1, rest.cols);
    block aside = block_part(self->spare, 0, 0, 1, rest.cols);
    TRY(launch_copy(work, aside, top));
    TRY(launch_copy(work, top, chosen));
    return launch_copy(work, chosen, aside);
}

/* With a heavy row as its pivot, a reflector leaves the light rows their digits. */
static berth_status factor_with_pivoting(const job *work, const careful *self, int64_t rows) {
    double *column = malloc((size_t)max_i64(rows, 1) * sizeof *column);
    if (!column) return fail_host_memory("the pivots of a QR factorization");
    berth_status status = BERTH_OK;
    for (int64_t step = 0; step < min_i64(rows - 1, self->cols) && status == BERTH_OK; step++) {
        kernel_call reflect = factor_call(self, rows, step, 1);
        status = choose_pivot(work, self, rows, step, column);
        if (status == BERTH_OK) status = job_launch(work, &reflect);
    }
    free(column);
    return status;
}

/* Whether more elements than chance allows are tiny beside their column's largest, yet not zero.
 * This tells weighted rows from sparse ones, whose light pivots do no harm. Spoils the stack. */
static berth_status find_light_elements(const job *work, const careful *self, int64_t rows,
                                        bool *found) {
    const double tiny = 0x1p-20, chance = 64 * tiny;
    block values = panel_at(self->stack, 0, rows), scalar = block_packed(NULL, BERTH_F64, 1, 1);
    double share;
    TRY(launch_map(work, MAP_ABS, values, values, (block){0}, 0));
    TRY(launch_map(work, MAP_SUB, values, values, scalar, tiny / 2));
    TRY(launch_map(work, MAP_ABS, values, values, (block){0}, 0));
    TRY(launch_map(work, MAP_LT, values, values, scalar, tiny / 2));
    TRY(launch_figure(work, self->scalar, 0, BERTH_MEAN, values));
    TRY(job_read(work, block_packed(&share, BERTH_F64, 1, 1), self->scalar));
    *found = share > chance;
    return BERTH_OK;
}

/* Pivoting is slow, so it waits until both the data and a plain QR show the need. Float32 data has
 * none: float64 has more digits to spare than a weight can take before the rank is cut. */
static berth_status factor(const job *work, const careful *self, int64_t held, block a, block b) {
    int64_t rows = held + a.rows;
    kernel_call plain = factor_call(self, rows, 0, self->cols);
    bool suspect = false;
    if (a.dtype == BERTH_F64) {
        TRY(load(work, self, held, a, b));
        TRY(find_light_elements(work, self, rows, &suspect));
    }
    TRY(load(work, self, held, a, b));
    TRY(job_launch(work, &plain));
    if (!suspect) return BERTH_OK;
    double lightest;
    TRY(measure_lightest_pivot(work, plain.a, rows, self->scalar, &lightest));
    if (!(lightest < 1)) return BERTH_OK;
    TRY(load(work, self, held, a, b));
    return factor_with_pivoting(work, self, rows);
}

/* `before` is how many rows have been taken in. */
static berth_status absorb_panel(const job *work, const careful *self, int64_t before, block a,
                                 block b, double *residual) {
    int64_t held = min_i64(before, a.cols), rows = held + a.rows, kept = min_i64(rows, a.cols);
    if (!before) {
        TRY(launch_fill(work, self->kept.factor, 0));
        TRY(launch_fill(work, self->kept.scales, DBL_TRUE_MIN));
    }
    TRY(factor(work, self, held, a, b));
    block top = block_part(self->kept.factor, 0, 0, kept, self->stack.cols);
    TRY(launch_copy(work, top, block_part(self->stack, 0, 0, top.rows, top.cols)));
    TRY(job_launch(work, &(kernel_call){KERNEL_SCALE_TRIANGLE, top, .triangle = TRIANGLE_BELOW}));
    if (!residual || rows == kept) return BERTH_OK;

    block outside = block_part(self->stack, kept, a.cols, rows - kept, b.cols);
    TRY(launch_map(work, MAP_MUL, outside, outside,
                   block_part(self->kept.scales, 0, a.cols, 1, b.cols), 0));
    if (self->units.data)
        TRY(launch_map(work, MAP_MUL, outside, outside,
                       block_part(self->units, 0, a.cols, 1, b.cols), 0));
    return add_norm(work, outside, self->scalar, residual);
}

/* Copies a block to packed host memory, in the orientation that it has. */
static berth_status fetch(const job *work, void *memory, block *part) {
    block from = *part;
    *part = from.transposed
                ? block_transposed(block_packed(memory, from.dtype, from.cols, from.rows))
                : block_packed(memory, from.dtype, from.rows, from.cols);
    return from.cols ? job_read(work, *part, from) : BERTH_OK;
}

/* The host's stand-in for the job's place, and room for the panels that it fetches from there. */
typedef struct host_share {
    job job;
    careful careful;
    void *a, *b;
} host_share;

static void carve_on_host(arena *space, host_share *host, block a, block b) {
    int64_t rows = min_i64(a.rows, max_i64(a.cols, HOST_PANEL_ROWS));
    host->careful = carve(space, host->job.sizer, rows, a.cols, a.cols + b.cols);
    host->a = arena_block(space, a.dtype, rows, a.cols).data;
    host->b = arena_block(space, a.dtype, rows, b.cols).data;
}

static berth_status absorb_through(const job *work, const host_share *host, block a, block b,
                                   double *residual) {
    const careful *self = &host->careful;
    careful_result kept = careful_locate(work, a.cols, b.cols);
    if (work->folded) {
        TRY(job_read(work, self->kept.factor, kept.factor));
        TRY(job_read(work, self->kept.scales, kept.scales));
    }
    for (int64_t row = 0; row < a.rows; row += self->panel_rows) {
        block left = panel_at(a, row, self->panel_rows), right = panel_at(b, row, self->panel_rows);
        TRY(fetch(work, host->a, &left));
        TRY(fetch(work, host->b, &right));
        TRY(absorb_panel(&host->job, self, work->folded + row, left, right, residual));
    }
    TRY(job_write(work, kept.factor, self->kept.factor));
    return job_write(work, kept.scales, self->kept.scales);
}

static berth_status absorb_on_host(const job *work, block a, block b, double *residual) {
    host_share host = {.job = job_on_host(work)};
    arena space = {0};
    carve_on_host(&space, &host, a, b);
    TRY(arena_allocate(&space, "a QR factorization in float64"));
    carve_on_host(&space, &host, a, b);
    berth_status status = absorb_through(work, &host, a, b, residual);
    free(space.memory);
    return status;
}

careful_result careful_locate(const job *work, int64_t cols, int64_t side_cols) {
    arena space = {work->workspace, 0};
    careful_result result = carve_result(&space, cols, cols + side_cols);
    assert(space.used_bytes <= work->workspace_bytes);
    return result;
}

uint64_t careful_workspace(sizer place, int64_t panel_rows, int64_t cols, int64_t side_cols) {
    arena sizes = {0};
    carve(&sizes, place, panel_rows, cols, cols + side_cols);
    return sizes.used_bytes;
}

bool careful_fits(const job *work, int64_t cols, int64_t side_cols) {
    return fitting_panel_rows(work, cols, cols + side_cols) > 0;
}

berth_status careful_absorb(const job *work, block a, block b, double *residual) {
    int64_t width = a.cols + b.cols, panel_rows = fitting_panel_rows(work, a.cols, width);
    if (!panel_rows) return absorb_on_host(work, a, b, residual);
    careful self = carve(&(arena){work->workspace, 0}, work->sizer, panel_rows, a.cols, width);
    for (int64_t row = 0; row < a.rows; row += panel_rows)
        TRY(absorb_panel(work, &self, work->folded + row, panel_at(a, row, panel_rows),
                         panel_at(b, row, panel_rows), residual));
    return BERTH_OK;
}

/* The factors are brought to the largest scales, and are then rows like any others. */
berth_status careful_merge(const job *work, const careful_result *each, int count,
                           double *residual) {
    int64_t cols = each->factor.rows, width = each->factor.cols;
    careful self = carve(&(arena){work->workspace, 0}, work->sizer, cols, cols, width);
    block largest = spare_row(&self, 0);
    TRY(launch_copy(work, largest, each->scales));
    for (int i = 1; i < count; i++)
        TRY(launch_map(work, MAP_MAXIMUM, largest, largest, each[i].scales, 0));
    for (int i = 0; i < count; i++) {
        TRY(launch_map(work, MAP_DIV, each[i].scales, each[i].scales, largest, 0));
        TRY(launch_map(work, MAP_MUL, each[i].factor, each[i].factor, each[i].scales, 0));
    }
    TRY(launch_copy(work, self.units = each->scales, largest));
    for (int i = 0; i < count; i++)
        TRY(absorb_panel(work, &self, i * cols, block_part(each[i].factor, 0, 0, cols, cols),
                         block_part(each[i].factor, 0, cols, cols, width - cols), residual));
    TRY(launch_map(work, MAP_MUL, self.kept.factor, self.kept.factor, self.kept.scales, 0));
    return launch_copy(work, self.kept.scales, self.units);
}
