/* The health test's arithmetic: every operation, in both types, on one GPU and on the CPU. */
#include <inttypes.h>
#include <math.h>

#include "cli/check.h"
#include "cli/operations.h"

/* Square inputs suit every operation. One past a power of two leaves every kernel a ragged edge. */
enum { LARGEST_ORDER = 129, SMALLEST_ORDER = 9 };

/* Added to the diagonal. It keeps the condition number near 25, and exp and pow within float32. */
static const double DIAGONAL_SHIFT = 12;

/* Far above what rounding does at these sizes, and far below what a fault does. */
static double tolerance(berth_dtype dtype) { return dtype == BERTH_F32 ? 1e-3 : 1e-10; }

typedef struct host_view {
    void *data;
    int64_t ld;
} host_view;

static bool acquire(checkup *test, berth_matrix *matrix, berth_access access, host_view *view) {
    return check_call(test, berth_matrix_acquire(matrix, access, &view->data, &view->ld));
}

static double element(host_view view, berth_dtype dtype, int64_t row, int64_t col) {
    int64_t at = row + col * view.ld;
    return dtype == BERTH_F32 ? ((float *)view.data)[at] : ((double *)view.data)[at];
}

/* Sixty-fourths between 0.5 and 1.5: positive for sqrt and log, with ties for the comparisons. */
static bool make_input(checkup *test, request *work, int index) {
    int64_t order = work->shapes[index].rows;
    host_view view;
    if (!check_call(test, berth_matrix_create(test->runtime, work->dtype, BERTH_COL_MAJOR, order,
                                              order, &work->inputs[index])) ||
        !acquire(test, work->inputs[index], BERTH_WRITE, &view))
        return false;
    uint64_t seed = (uint64_t)index << 32;
    for (int64_t col = 0; col < order; col++) {
        for (int64_t row = 0; row < order; row++) {
            double value =
                0.5 + (double)(check_scramble(seed++) % 65) / 64 + (row == col) * DIAGONAL_SHIFT;
            if (work->dtype == BERTH_F32)
                ((float *)view.data)[row + col * view.ld] = (float)value;
            else
                ((double *)view.data)[row + col * view.ld] = value;
        }
    }
    return check_call(test, berth_matrix_release(work->inputs[index]));
}

/* Picks the largest order at which the operation fits the context whole, and makes the inputs. */
static bool make_inputs(checkup *test, request *work, int context) {
    for (int64_t order = LARGEST_ORDER; order >= SMALLEST_ORDER; order = order / 2 + 1) {
        for (int i = 0; i < MAX_INPUTS; i++) work->shapes[i] = (shape){order, order};
        berth_decision plan;
        if (!check_call(test, request_explain(test->runtime, work, &plan))) return false;
        if (plan.estimate_bytes <= test->host->contexts[context].available_bytes / 2) break;
    }
    for (int i = 0; i < work->operation->shape_count; i++)
        if (!make_input(test, work, i)) return false;
    return true;
}

static bool compare(checkup *test, const request *work, host_view gpu, host_view cpu) {
    shape size = work->operation->result_shape(work);
    bool signs_vary = work->operation == find_operation("qr");
    for (int64_t col = 0; col < size.cols; col++) {
        for (int64_t row = 0; row < size.rows; row++) {
            double got = element(gpu, work->dtype, row, col);
            double wanted = element(cpu, work->dtype, row, col);
            if (signs_vary) got = copysign(got, wanted);
            if (got == wanted || fabs(got - wanted) <= tolerance(work->dtype) * (1 + fabs(wanted)))
                continue;
            phrase_append(&test->problem,
                          "element (%" PRId64 ", %" PRId64 ") is %.17g, but %.17g on the CPU", row,
                          col, got, wanted);
            return false;
        }
    }
    return true;
}

static bool agrees_with_cpu(checkup *test, const request *work, int context) {
    berth_matrix *on_gpu = NULL, *on_cpu = NULL;
    host_view gpu, cpu;
    bool agrees =
        check_call(test, request_submit(test->runtime, work, BERTH_ON(context), &on_gpu)) &&
        check_call(test, request_submit(test->runtime, work, BERTH_FORCE_CPU, &on_cpu)) &&
        acquire(test, on_gpu, BERTH_READ, &gpu) && acquire(test, on_cpu, BERTH_READ, &cpu) &&
        compare(test, work, gpu, cpu);
    berth_matrix_destroy(on_gpu);
    berth_matrix_destroy(on_cpu);
    return agrees;
}

static bool agrees_on_each_axis(checkup *test, request work, int context) {
    static const berth_axis axes[] = {BERTH_ALL, BERTH_EACH_ROW, BERTH_EACH_COL};
    int axis_count = work.operation == find_operation("reduce") ? COUNT_OF(axes) : 1;
    for (int i = 0; i < axis_count; i++) {
        work.axis = axes[i];
        if (!agrees_with_cpu(test, &work, context)) return false;
    }
    return true;
}

static bool agrees_in_type(checkup *test, const operation *subject, berth_dtype dtype,
                           int context) {
    static const choice only_variant[] = {{"", 0}, {NULL, 0}};
    const choice *variant = subject->variants ? subject->variants : only_variant;
    request work = {
        .operation = subject, .variant = variant->value, .axis = BERTH_ALL, .dtype = dtype};
    bool agrees = make_inputs(test, &work, context);
    for (; agrees && variant->name; variant++) {
        work.variant = variant->value;
        agrees = agrees_on_each_axis(test, work, context);
        if (!agrees)
            phrase_append(&test->problem, " (%s%s%s)", dtype == BERTH_F32 ? "float32" : "float64",
                          subject->variants ? " " : "", variant->name);
    }
    request_clear(&work);
    return agrees;
}

void check_operations(checkup *test, int context) {
    for (const operation *each = operations; each->name; each++) {
        if (agrees_in_type(test, each, BERTH_F64, context))
            agrees_in_type(test, each, BERTH_F32, context);
        check_verdict(test, each->name, "");
    }
}
