/* The language's operators and functions. Each makes its output and queues one operation. None
 * chooses a device or moves data, and berth checks the shapes. */
#include "builtins.h"

#include <math.h>

#include "argmin.h"
#include "common/support.h"

enum generator { ZEROS, UNIFORM, NORMAL, COUNTING };

static double apply_to_numbers(double a, berth_operator op, double b) {
    switch (op) {
    case BERTH_ADD:
        return a + b;
    case BERTH_SUB:
        return a - b;
    case BERTH_MUL:
        return a * b;
    case BERTH_DIV:
        return a / b;
    case BERTH_POW:
        return pow(a, b);
    case BERTH_MINIMUM:
        return a < b || isnan(a) ? a : b;
    case BERTH_MAXIMUM:
        return a > b || isnan(a) ? a : b;
    case BERTH_LT:
        return a < b;
    case BERTH_LE:
        return a <= b;
    case BERTH_GT:
        return a > b;
    case BERTH_GE:
        return a >= b;
    case BERTH_EQ:
        return a == b;
    case BERTH_NE:
        return a != b;
    }
    return NAN;
}

static bool binary(struct engine *engine, const struct builtin *builtin, struct value *arguments,
                   struct value *out) {
    const struct value *a = &arguments[0], *b = &arguments[1];
    berth_operator op = (berth_operator)builtin->variant;
    if (!a->matrix && !b->matrix) {
        *out = value_of_number(apply_to_numbers(a->number, op, b->number));
        return true;
    }
    /* berth broadcasts each input to the shape of the output. */
    int64_t rows = a->rows == 1 ? b->rows : a->rows, cols = a->cols == 1 ? b->cols : a->cols;
    if (!value_create(engine, rows, cols, out)) return false;
    berth_status status;
    if (!a->matrix) {
        status = berth_scalar_binary(out->matrix, a->number, op, b->matrix, BERTH_AUTO);
    } else if (!b->matrix) {
        status = berth_binary_scalar(out->matrix, a->matrix, op, b->number, BERTH_AUTO);
    } else {
        status = berth_binary(out->matrix, a->matrix, op, b->matrix, BERTH_AUTO);
    }
    return succeeded(engine, status);
}

static bool unary(struct engine *engine, const struct builtin *builtin, struct value *a,
                  struct value *out) {
    berth_function function = (berth_function)builtin->variant;
    return value_make_matrix(engine, a) && value_create(engine, a->rows, a->cols, out) &&
           succeeded(engine, berth_unary(out->matrix, function, a->matrix, BERTH_AUTO));
}

static bool reduce(struct engine *engine, const struct builtin *builtin, struct value *a,
                   struct value *out) {
    berth_reduction reduction = (berth_reduction)builtin->variant;
    berth_axis axis = builtin->axis;
    int64_t rows = axis == BERTH_EACH_ROW ? a->rows : 1;
    int64_t cols = axis == BERTH_EACH_COL ? a->cols : 1;
    return value_make_matrix(engine, a) && value_create(engine, rows, cols, out) &&
           succeeded(engine, berth_reduce(out->matrix, reduction, axis, a->matrix, BERTH_AUTO));
}

static bool multiply(struct engine *engine, const struct builtin *builtin, struct value *arguments,
                     struct value *out) {
    (void)builtin;
    struct value *a = &arguments[0], *b = &arguments[1];
    return value_make_matrix(engine, a) && value_make_matrix(engine, b) &&
           value_create(engine, a->rows, b->cols, out) &&
           succeeded(engine, berth_matmul(out->matrix, 1.0, a->matrix, BERTH_NO_TRANS, b->matrix,
                                          BERTH_NO_TRANS, 0.0, BERTH_AUTO));
}

static bool solve(struct engine *engine, const struct builtin *builtin, struct value *system,
                  struct value *out) {
    (void)builtin;
    struct value *a = &system[0], *b = &system[1];
    if (!value_make_matrix(engine, a) || !value_make_matrix(engine, b)) return false;
    return value_create(engine, a->cols, b->cols, out) &&
           succeeded(engine, berth_solve(out->matrix, a->matrix, b->matrix, NULL, BERTH_AUTO));
}

static bool row_argmin(struct engine *engine, const struct builtin *builtin, struct value *a,
                       struct value *out) {
    (void)builtin;
    return value_make_matrix(engine, a) && value_create(engine, a->rows, a->cols, out) &&
           succeeded(engine, argmin_submit(engine->runtime, out->matrix, a->matrix));
}

static bool read_size(struct engine *engine, const struct value *value, int64_t *out) {
    double size = 0;
    if (!value_read_number(engine, value, "a size", &size)) return false;
    if (!(size >= 0 && size <= 0x1p53 && size == floor(size))) {
        return FAIL(&engine->error, 0, "a size must be a whole number up to 2^53, not %g", size);
    }
    *out = (int64_t)size;
    return true;
}

static double next_element(struct engine *engine, enum generator generator, int64_t row) {
    if (generator == COUNTING) return (double)(row + 1);
    double uniform = random_uniform(&engine->random_state);
    if (generator == UNIFORM) return uniform;
    /* The Box-Muller transform. */
    return sqrt(-2 * log(uniform)) * cos(2 * M_PI * random_uniform(&engine->random_state));
}

/* Makes data on the host, as an engine does when it reads a file. */
static bool generate(struct engine *engine, const struct builtin *builtin, struct value *sizes,
                     struct value *out) {
    int64_t rows = 0, cols = 1, ld = 0;
    if (!read_size(engine, &sizes[0], &rows) ||
        (builtin->argument_count == 2 && !read_size(engine, &sizes[1], &cols)) ||
        !value_create(engine, rows, cols, out)) {
        return false;
    }
    if (builtin->variant == ZEROS || rows == 0) return true;

    void *data = NULL;
    if (!succeeded(engine, berth_matrix_acquire(out->matrix, BERTH_WRITE, &data, &ld))) {
        return false;
    }
    for (int64_t col = 0; col < cols; col++) {
        for (int64_t row = 0; row < rows; row++) {
            ((double *)data)[col * ld + row] = next_element(engine, builtin->variant, row);
        }
    }
    return succeeded(engine, berth_matrix_release(out->matrix));
}

static const struct builtin builtins[] = {
    {"+", 2, binary, .variant = BERTH_ADD},
    {"-", 2, binary, .variant = BERTH_SUB},
    {"*", 2, binary, .variant = BERTH_MUL},
    {"/", 2, binary, .variant = BERTH_DIV},
    {"^", 2, binary, .variant = BERTH_POW},
    {"<", 2, binary, .variant = BERTH_LT},
    {"<=", 2, binary, .variant = BERTH_LE},
    {">", 2, binary, .variant = BERTH_GT},
    {">=", 2, binary, .variant = BERTH_GE},
    {"==", 2, binary, .variant = BERTH_EQ},
    {"!=", 2, binary, .variant = BERTH_NE},
    {"minimum", 2, binary, .variant = BERTH_MINIMUM},
    {"maximum", 2, binary, .variant = BERTH_MAXIMUM},
    {"abs", 1, unary, .variant = BERTH_ABS},
    {"sqrt", 1, unary, .variant = BERTH_SQRT},
    {"exp", 1, unary, .variant = BERTH_EXP},
    {"log", 1, unary, .variant = BERTH_LOG},
    {"sum", 1, reduce, BERTH_SUM, BERTH_ALL},
    {"row_sum", 1, reduce, BERTH_SUM, BERTH_EACH_ROW},
    {"col_sum", 1, reduce, BERTH_SUM, BERTH_EACH_COL},
    {"sumsq", 1, reduce, BERTH_SUM_SQ, BERTH_ALL},
    {"row_sumsq", 1, reduce, BERTH_SUM_SQ, BERTH_EACH_ROW},
    {"col_sumsq", 1, reduce, BERTH_SUM_SQ, BERTH_EACH_COL},
    {"min", 1, reduce, BERTH_MIN, BERTH_ALL},
    {"row_min", 1, reduce, BERTH_MIN, BERTH_EACH_ROW},
    {"col_min", 1, reduce, BERTH_MIN, BERTH_EACH_COL},
    {"max", 1, reduce, BERTH_MAX, BERTH_ALL},
    {"row_max", 1, reduce, BERTH_MAX, BERTH_EACH_ROW},
    {"col_max", 1, reduce, BERTH_MAX, BERTH_EACH_COL},
    {"mean", 1, reduce, BERTH_MEAN, BERTH_ALL},
    {"row_mean", 1, reduce, BERTH_MEAN, BERTH_EACH_ROW},
    {"col_mean", 1, reduce, BERTH_MEAN, BERTH_EACH_COL},
    {"@", 2, .apply = multiply},
    {"solve", 2, .apply = solve},
    {"row_argmin", 1, .apply = row_argmin},
    {"zeros", 2, generate, .variant = ZEROS},
    {"rand", 2, generate, .variant = UNIFORM},
    {"randn", 2, generate, .variant = NORMAL},
    {"range", 1, generate, .variant = COUNTING},
};

const struct builtin *builtin_find(const struct token *name) {
    for (size_t i = 0; i < sizeof builtins / sizeof *builtins; i++) {
        if (token_is(name, builtins[i].name)) return &builtins[i];
    }
    return NULL;
}
