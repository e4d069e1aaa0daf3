/* The health test's arithmetic: every operation, in each type, on one GPU and on the CPU. */
#include <inttypes.h>
#include <math.h>

#include "cli/check.h"

/* Far above what rounding does at these sizes, and far below what a fault does. */
static double tolerance(berth_dtype dtype) {
    return dtype == BERTH_I64 ? 0 : dtype == BERTH_F32 ? 1e-3 : 1e-10;
}

typedef struct host_view {
    berth_matrix_info info;
    void *data;
    int64_t ld;
} host_view;

static bool acquire(checkup *test, berth_matrix *matrix, host_view *view) {
    view->info.size = sizeof view->info;
    return check_call(test, berth_matrix_describe(matrix, &view->info)) &&
           check_call(test, berth_matrix_acquire(matrix, BERTH_READ, &view->data, &view->ld));
}

/* The integers here are small enough for a double. */
static double element(const host_view *view, int64_t row, int64_t col) {
    int64_t at = view->info.layout == BERTH_COL_MAJOR ? row + col * view->ld : row * view->ld + col;
    if (view->info.dtype == BERTH_I64) return (double)((int64_t *)view->data)[at];
    return view->info.dtype == BERTH_F32 ? ((float *)view->data)[at] : ((double *)view->data)[at];
}

static bool is_close(double got, double wanted, berth_dtype dtype) {
    if (!isfinite(wanted)) return isnan(wanted) ? isnan(got) : got == wanted;
    return fabs(got - wanted) <= tolerance(dtype) * (1 + fabs(wanted));
}

static bool compare(checkup *test, const request *work, berth_matrix *on_gpu,
                    berth_matrix *on_cpu) {
    host_view gpu, cpu;
    if (!acquire(test, on_gpu, &gpu) || !acquire(test, on_cpu, &cpu)) return false;
    if (gpu.info.rows != cpu.info.rows) {
        phrase_append(&test->problem, "there are %" PRId64 " results, but %" PRId64 " on the CPU",
                      gpu.info.rows, cpu.info.rows);
        return false;
    }
    for (int64_t col = 0; col < cpu.info.cols; col++) {
        for (int64_t row = 0; row < cpu.info.rows; row++) {
            double got = element(&gpu, row, col), wanted = element(&cpu, row, col);
            if (work->operation->signs_vary) got = copysign(got, wanted);
            if (is_close(got, wanted, cpu.info.dtype)) continue;
            phrase_append(&test->problem,
                          "element (%" PRId64 ", %" PRId64 ") is %.17g, but %.17g on the CPU", row,
                          col, got, wanted);
            return false;
        }
    }
    return true;
}

static bool agrees_with_cpu(checkup *test, const request *work, int context) {
    berth_matrix *on_gpu[MAX_OUTPUTS] = {0}, *on_cpu[MAX_OUTPUTS] = {0};
    bool agrees =
        check_call(test, request_submit(test->runtime, work, BERTH_ON(context), on_gpu)) &&
        check_call(test, request_submit(test->runtime, work, BERTH_FORCE_CPU, on_cpu));
    for (int i = 0; agrees && i < MAX_OUTPUTS && on_cpu[i]; i++)
        agrees = compare(test, work, on_gpu[i], on_cpu[i]);
    results_clear(on_gpu);
    results_clear(on_cpu);
    return agrees;
}

static bool agrees_in_each_variant(checkup *test, request work, int context) {
    static const choice only_variant[] = {{"", 0}, {NULL, 0}};
    const choice *variant = work.operation->variants ? work.operation->variants : only_variant;
    bool agrees = true, has_inputs = false;
    for (; agrees && variant->name; variant++) {
        work.variant = variant->value;
        if (work.dtype == BERTH_I64 && !check_accepts(test, work)) continue;
        has_inputs = has_inputs || check_make_inputs(test, &work, context);
        agrees = has_inputs && agrees_with_cpu(test, &work, context);
        if (!agrees && *variant->name) phrase_append(&test->problem, ", for %s", variant->name);
    }
    request_clear(&work);
    return agrees;
}

static void check_operation(checkup *test, const operation *subject, int context) {
    static const choice types[] = {
        {"float64", BERTH_F64}, {"float32", BERTH_F32}, {"int64", BERTH_I64}};
    static const choice axes[] = {
        {"", BERTH_ALL}, {" by row", BERTH_EACH_ROW}, {" by column", BERTH_EACH_COL}};
    for (int type = 0; type < COUNT_OF(types); type++) {
        for (int axis = 0; axis < (subject->takes_axis ? COUNT_OF(axes) : 1); axis++) {
            request work = {.operation = subject,
                            .axis = (berth_axis)axes[axis].value,
                            .dtype = (berth_dtype)types[type].value};
            if (agrees_in_each_variant(test, work, context)) continue;
            phrase_append(&test->problem, "%s, in %s", axes[axis].name, types[type].name);
            return;
        }
    }
}

void check_operations(checkup *test, int context) {
    const operation *each;
    for (int i = 0; (each = operation_at(i)); i++) {
        check_operation(test, each, context);
        check_verdict(test, each->name, "");
    }
}
