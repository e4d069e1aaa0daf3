/* KERNEL_SCAN. Each column is taken in order, by one thread. */
#include "backend/cpu/grid.h"
#include "backend/elements.h"

enum { STRIP_COLS = 256, LEAST_STRIP_COLS = 16 }; /* go abreast, where they lie side by side */

/* A real total is `value`, and an integer one is `exponent`. */
typedef running_product total;

ALWAYS_INLINE total empty_total(berth_reduction kind, berth_dtype dtype) {
    if (dtype == BERTH_I64)
        return (total){0, kind == BERTH_SUM ? 0 : kind == BERTH_MIN ? INT64_MAX : INT64_MIN};
    if (kind == BERTH_PROD) return (total){1, 0};
    return (total){kind == BERTH_SUM ? -0.0 : kind == BERTH_MIN ? INFINITY : -INFINITY, 0};
}

ALWAYS_INLINE total advance(berth_reduction kind, berth_dtype dtype, total so_far, void *out,
                            const void *in) {
    if (dtype == BERTH_I64) {
        int map = kind == BERTH_SUM ? MAP_ADD : kind == BERTH_MIN ? MAP_MINIMUM : MAP_MAXIMUM;
        *(int64_t *)out = so_far.exponent =
            integer_formula(map, so_far.exponent, *(const int64_t *)in);
        return so_far;
    }
    double next = element_get(in, dtype, 0), last = so_far.value;
    if (kind == BERTH_PROD)
        so_far = product_merge(so_far, product_of(next, 0));
    else if (kind == BERTH_SUM)
        so_far.value = last + next;
    else if (!(kind == BERTH_MIN ? last < next : last > next) && !isnan(last))
        so_far.value = next;
    element_set(out, dtype, 0, kind == BERTH_PROD ? product_result(so_far) : so_far.value);
    return so_far;
}

ALWAYS_INLINE void scan_strip(berth_reduction kind, berth_dtype dtype, block out, block a) {
    const int64_t out_down = row_step(&out), out_across = col_step(&out);
    const int64_t down = row_step(&a), across = col_step(&a);
    if (a.cols == 1 || !(a.transposed || out.transposed)) {
        for (int64_t col = 0; col < a.cols; col++) {
            total so_far = empty_total(kind, dtype);
            for (int64_t row = 0; row < a.rows; row++)
                so_far = advance(kind, dtype, so_far,
                                 element_at(out.data, dtype, row * out_down + col * out_across),
                                 element_at(a.data, dtype, row * down + col * across));
        }
        return;
    }
    total totals[STRIP_COLS];
    for (int64_t col = 0; col < a.cols; col++) totals[col] = empty_total(kind, dtype);
    for (int64_t row = 0; row < a.rows; row++)
        for (int64_t col = 0; col < a.cols; col++)
            totals[col] = advance(kind, dtype, totals[col],
                                  element_at(out.data, dtype, row * out_down + col * out_across),
                                  element_at(a.data, dtype, row * down + col * across));
}

static void scan_region(void *shared, const region *part) {
    const kernel_call *call = shared;
    for (int64_t col = part->col, end = col + part->cols; col < end; col += STRIP_COLS) {
        int64_t cols = min_i64(STRIP_COLS, end - col);
        block out = block_part(call->out, 0, col, part->rows, cols);
        block a = block_part(call->a, 0, col, part->rows, cols);
        if (a.dtype == BERTH_F64 && call->reduction == BERTH_SUM)
            scan_strip(BERTH_SUM, BERTH_F64, out, a);
        else if (a.dtype == BERTH_F32 && call->reduction == BERTH_SUM)
            scan_strip(BERTH_SUM, BERTH_F32, out, a);
        else
            scan_strip(call->reduction, a.dtype, out, a);
    }
}

berth_status cpu_scan(const cpu_lane *lane, const kernel_call *call) {
    const block *a = &call->a;
    int64_t unit = a->transposed || call->out.transposed
                       ? min_i64(share_of(a->cols, lane->threads, LEAST_STRIP_COLS), STRIP_COLS)
                       : 1;
    grid_run(lane, (grid){a->rows, a->cols, a->rows, cols_worth_a_thread(a->rows, unit)},
             scan_region, (void *)call);
    return BERTH_OK;
}
