/* Reductions. The input is turned to lie as it is stored, and the axis and the output with it. */
#include <math.h>

#include "ops/common.h"
#include "task/pass.h"

static const char call[] = "reduce";

static berth_status reduce_no_elements(window out, berth_reduction kind, berth_flags flags) {
    if ((kind == BERTH_MIN || kind == BERTH_MAX) && !window_is_empty(out))
        return fail(BERTH_ERR_ARGUMENT, "reduce: A is empty, so it has no %s",
                    kind == BERTH_MIN ? "minimum" : "maximum");
    return submit_fill(call, out,
                       kind == BERTH_MEAN || kind == BERTH_VAR ? NAN
                       : kind == BERTH_PROD                    ? 1.0
                                                               : 0.0,
                       flags);
}

berth_status berth_reduce(berth_matrix *result, berth_reduction kind, berth_axis along,
                          berth_matrix *a, berth_flags flags) {
    TRY(check_matrices(call, (argument[]){{"out", result}, {"A", a}}, 2));
    TRY(check_enum(call, "berth_reduction", (int)kind, BERTH_SUM, BERTH_PROD));
    TRY(check_enum(call, "berth_axis", (int)along, BERTH_ALL, BERTH_EACH_COL));
    window out = result->window, in = a->window;
    TRY(check_shape_from(call, (argument){"out", result}, along == BERTH_EACH_ROW ? in.rows : 1,
                         along == BERTH_EACH_COL ? in.cols : 1, (argument){"A", a}));
    if (window_is_empty(in)) return reduce_no_elements(out, kind, flags);
    if (in.transposed) {
        in = window_transposed(in);
        out = window_transposed(out);
        if (along != BERTH_ALL) along = along == BERTH_EACH_ROW ? BERTH_EACH_COL : BERTH_EACH_ROW;
    }

    block input;
    kernel_call whole = plain_reduction(kind, along, &input, in.rows, in.cols);
    if (run_if_tiny(&whole, (block *[]){&whole.out, &input}, (window[]){out, in}, 2,
                    (double)in.rows * (double)in.cols, flags))
        return BERTH_OK;

    pass plain;
    pass_begin(&plain, in.rows, in.cols);
    pass_add_input(&plain, in);
    plain.ending = (pass_ending){.has_out = true, .reduction = kind, .axis = along};
    plain.out = out;
    task reduction;
    task_of_pass(&reduction, &plain, call, flags);
    return submit_operation(&reduction, NULL);
}
