/* The loops of an expression for BERTH_I64, and its conversions. */
#include "backend/cpu/loops.h"
#include "backend/elements.h"

/* One that repeats is copied to `value`, since it may lie in the output. */
static const int64_t *elements_of(const operand *given, int64_t *value) {
    if (!given->data) return value;
    *value = *(const int64_t *)given->data;
    return given->repeats ? value : given->data;
}

static void step(const expression_step *step, int64_t count, void *result, const operand *first,
                 const operand *second, const void *ahead) {
    (void)ahead;
    int64_t left = (int64_t)step->scalar, right = left, *out = result;
    const int64_t *a = elements_of(first, &left), *b = elements_of(second, &right);
    const int64_t a_step = a != &left, b_step = b != &right;
    const int map = step->map;
    for (int64_t i = 0; i < count; i++) out[i] = integer_formula(map, a[i * a_step], b[i * b_step]);
}

static void spread(void *out, const strided *row, int64_t rows, int64_t cols) {
    copy_integers(&(strided){out, 1, rows, BERTH_I64}, row, rows, cols);
}

const step_loops integer_steps = {step, spread, NULL};

static void copy_column(strided to, strided from, int64_t rows) {
    int64_t *out = to.data;
    const int64_t *in = from.data;
    for (int64_t i = 0, at = 0, source = 0; i < rows;
         i++, at += to.row_step, source += from.row_step) {
        if (to.dtype == BERTH_F64)
            ((double *)to.data)[at] = (double)in[source];
        else if (to.dtype == BERTH_F32)
            ((float *)to.data)[at] = (float)in[source];
        else if (from.dtype == BERTH_I64)
            out[at] = in[source];
        else
            out[at] = integer_of(element_get(from.data, from.dtype, source));
    }
}

void copy_integers(const strided *to, const strided *from, int64_t rows, int64_t cols) {
    for (int64_t col = 0; col < cols; col++)
        copy_column(strided_from(*to, 0, col), strided_from(*from, 0, col), rows);
}
