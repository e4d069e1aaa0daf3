/* Least squares in bands of rows. The host leads the Cholesky method, and only A's products are
 * spread. Failing that, each band gets a careful QR, and the host merges and solves their factors.
 */
#include <math.h>

#include "ops/careful.h"
#include "ops/on_host.h"
#include "ops/solve.h"

enum { PANELS_A_BAND = 4, MOST_BAND_PANEL_ROWS = 1 << 17 };

/* A band's result is the careful QR's factor, a row with its scales, and one with its residual. */
static partial_form form_of_factor(const task *whole) {
    int64_t n = whole->extent[AXIS_M];
    return (partial_form){BERTH_F64, n + 2, n + whole->extent[AXIS_N], AXIS_NONE, AXIS_NONE};
}

static careful_result result_in(block values) {
    int64_t n = values.rows - 2;
    return (careful_result){panel_at(values, 0, n), panel_at(values, n, 1)};
}

static uint64_t size_band(const task *self, const int64_t size[AXIS_COUNT], sizer place) {
    int64_t n = self->extent[AXIS_M], rows = size[AXIS_K];
    while (rows / 2 >= n && (rows > size[AXIS_K] / PANELS_A_BAND || rows > MOST_BAND_PANEL_ROWS))
        rows /= 2;
    return careful_workspace(place, rows, n, self->extent[AXIS_N]);
}

static berth_status run_band(const job *work) {
    block a = work->blocks[1], b = work->blocks[2], out = work->blocks[0];
    double *residual = &work->report->residual_norm;
    if (!work->folded) *residual = 0;
    TRY(careful_absorb(work, a, b, work->task->arguments.solve.reports ? residual : NULL));
    if (!work->last) return BERTH_OK;
    careful_result made = careful_locate(work, a.cols, b.cols), given = result_in(out);
    TRY(launch_copy(work, given.factor, made.factor));
    TRY(launch_copy(work, given.scales, made.scales));
    return launch_fill(work, panel_at(out, out.rows - 1, 1), *residual);
}

static const operation band_qr = {
    .cut_axes = CUT_K, .waits = true, .workspace = size_band, .run = run_band};

static berth_status lend_workspace(job *host, uint64_t bytes) {
    arena space = {.used_bytes = host->workspace_bytes = bytes};
    TRY(arena_allocate(&space, "a solve"));
    host->workspace = space.memory;
    return BERTH_OK;
}

static berth_status merge_and_solve(const job *work, const partial *each, int count,
                                    careful_result *results) {
    int64_t n = work->task->extent[AXIS_M];
    berth_solve_report *report = work->report;
    *report = (berth_solve_report){0};
    for (int i = 0; i < count; i++) {
        results[i] = result_in(each[i].values);
        double own = element_get(each[i].values.data, BERTH_F64, n + 1);
        report->residual_norm = isnan(own) ? NAN : hypot(report->residual_norm, own);
    }
    TRY(careful_merge(work, results, count,
                      work->task->arguments.solve.reports ? &report->residual_norm : NULL));
    return solve_careful_result(work);
}

static berth_status merge_factors(const job *work, const partial *each, int count) {
    job host = *work;
    int64_t n = work->task->extent[AXIS_M];
    TRY(lend_workspace(&host, careful_workspace(work->sizer, n, n, work->task->extent[AXIS_N])));
    careful_result *results = malloc((size_t)count * sizeof *results);
    berth_status status =
        results ? merge_and_solve(&host, each, count, results) : fail_host_memory("a solve");
    free(results);
    free(host.workspace);
    return status;
}

static berth_status try_cholesky(const job *work, bool *solved) {
    if (!suits_cholesky(work->task)) return BERTH_OK;
    job host = *work;
    bool is_finite;
    TRY(lend_workspace(&host, cholesky_workspace(work->task, work->sizer)));
    berth_status status = solve_by_cholesky(&host, solved, &is_finite);
    free(host.workspace);
    return status;
}

static bool is_tall(const task *whole) { return whole->extent[AXIS_K] > whole->extent[AXIS_M]; }

const fold_rules solve_folding = {form_of_factor, &band_qr, merge_factors, try_cholesky, is_tall};
