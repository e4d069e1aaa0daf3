/* Makes up the inputs of the health test's operations, so that each has one answer, to rounding. */
#include "cli/check.h"

/* Square inputs suit every operation. One past a power of two leaves every kernel a ragged edge. */
enum { LARGEST_ORDER = 129, SMALLEST_ORDER = 9 };

enum { STEPS = 64 };

/* Added to the diagonal. It keeps the condition number near 25, and exp and pow within float32. */
static const double DIAGONAL_SHIFT = 12;

static uint64_t bits_at(int input, int64_t row, int64_t col) {
    return check_scramble((uint64_t)input << 32 | (uint64_t)row << 16 | (uint64_t)col);
}

/* Sixty-fourths between 0.5 and 1.5: positive for sqrt and log, with ties for the comparisons. */
static double number_at(int input, int64_t row, int64_t col) {
    return 0.5 + (double)(bits_at(input, row, col) % (STEPS + 1)) / STEPS;
}

/* The diagonal is 2, 3, 4 and so on, and the rest is within an eighth of 0. So each eigenvector has
 * one large entry, and rounding cannot change its sign. */
static double separated_at(int input, int64_t row, int64_t col) {
    if (row == col) return 2 + (double)row;
    return (number_at(input, row < col ? row : col, row < col ? col : row) - 1) / 4;
}

static double value_at(const request *work, int input, int64_t row, int64_t col) {
    shape size = work->shapes[input];
    holding holds = work->operation->inputs[input].holds;
    if (holds == INDICES)
        return (double)(bits_at(input, row, col) % (uint64_t)(size.rows * size.cols));
    if (holds == SEPARATED) return separated_at(input, row, col);
    if (holds == REVERSED) return separated_at(input, size.rows - 1 - row, col);
    if (holds == SOME_ZEROS && bits_at(input, row, col) % 4 == 0) return 0;
    double number = number_at(input, row, col) + (row == col) * DIAGONAL_SHIFT;
    return work->dtype == BERTH_I64 ? number * STEPS : number;
}

static bool fill_input(checkup *test, const request *work, int input) {
    bool is_integer = work->dtype == BERTH_I64 || work->operation->inputs[input].holds == INDICES;
    void *data;
    int64_t ld;
    if (!check_call(test, berth_matrix_acquire(work->inputs[input], BERTH_WRITE, &data, &ld)))
        return false;
    for (int64_t col = 0; col < work->shapes[input].cols; col++) {
        for (int64_t row = 0; row < work->shapes[input].rows; row++) {
            double value = value_at(work, input, row, col);
            if (is_integer)
                ((int64_t *)data)[row + col * ld] = (int64_t)value;
            else if (work->dtype == BERTH_F32)
                ((float *)data)[row + col * ld] = (float)value;
            else
                ((double *)data)[row + col * ld] = value;
        }
    }
    return check_call(test, berth_matrix_release(work->inputs[input]));
}

/* Indices of rows or columns are a vector. Either way there is one for each thing they can name. */
static void set_order(request *work, int64_t order) {
    for (int i = 0; i < MAX_INPUTS; i++) {
        bool is_vector = work->operation->inputs[i].holds == INDICES && work->axis != BERTH_ALL;
        work->shapes[i] = (shape){order, is_vector ? 1 : order};
    }
}

bool check_accepts(checkup *test, request work) {
    berth_decision plan;
    set_order(&work, SMALLEST_ORDER);
    return request_explain(test->runtime, &work, &plan) != BERTH_ERR_ARGUMENT;
}

static bool choose_order(checkup *test, request *work, int context) {
    for (int64_t order = LARGEST_ORDER; order >= SMALLEST_ORDER; order = order / 2 + 1) {
        set_order(work, order);
        berth_decision plan;
        if (!check_call(test, request_explain(test->runtime, work, &plan))) return false;
        if (plan.estimate_bytes <= test->host->contexts[context].available_bytes / 2) break;
    }
    return true;
}

bool check_make_inputs(checkup *test, request *work, int context) {
    if (!choose_order(test, work, context) ||
        !check_call(test, request_create_inputs(test->runtime, work)))
        return false;
    for (int i = 0; i < work->operation->shape_count; i++)
        if (work->inputs[i] && !fill_input(test, work, i)) return false;
    return !work->operation->factor || check_call(test, work->operation->factor(work));
}
