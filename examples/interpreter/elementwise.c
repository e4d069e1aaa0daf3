/* The builtins that work element by element. Arithmetic on plain numbers stays on the host. */
#include <math.h>

#include "builtins.h"

/* With the divisor's sign, as BERTH_MOD has. */
static double modulo(double a, double b) {
    double rest = fmod(a, b);
    if (rest == 0) return copysign(0, b);
    return (rest < 0) == (b < 0) ? rest : rest + b;
}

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
    case BERTH_MOD:
        return modulo(a, b);
    case BERTH_AND:
        return a != 0 && b != 0;
    case BERTH_OR:
        return a != 0 || b != 0;
    }
    return NAN;
}

/* berth broadcasts each input to the shape of the output. */
static bool create_broadcast_result(struct engine *engine, struct call *call) {
    int64_t rows = 1, cols = 1;
    for (int i = 0; i < call->builtin->argument_count; i++) {
        if (rows == 1) rows = call->arguments[i].rows;
        if (cols == 1) cols = call->arguments[i].cols;
    }
    return value_create(engine, rows, cols, call->results);
}

static bool binary(struct engine *engine, struct call *call) {
    struct value *a = &call->arguments[0], *b = &call->arguments[1], *out = call->results;
    berth_operator op = (berth_operator)call->builtin->variant;
    if (!a->matrix && !b->matrix) {
        *out = value_of_number(apply_to_numbers(a->number, op, b->number));
        return true;
    }
    if (!create_broadcast_result(engine, call)) return false;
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

static bool unary(struct engine *engine, struct call *call) {
    struct value *a = call->arguments, *out = call->results;
    berth_function function = (berth_function)call->builtin->variant;
    return value_create(engine, a->rows, a->cols, out) &&
           succeeded(engine, berth_unary(out->matrix, function, a->matrix, BERTH_AUTO));
}

static bool negate(struct engine *engine, struct call *call) {
    if (call->arguments->matrix) return unary(engine, call);
    *call->results = value_of_number(-call->arguments->number);
    return true;
}

static bool where(struct engine *engine, struct call *call) {
    struct value *condition = &call->arguments[0], *a = &call->arguments[1],
                 *b = &call->arguments[2], *out = call->results;
    return create_broadcast_result(engine, call) &&
           succeeded(engine,
                     berth_where(out->matrix, condition->matrix, a->matrix, b->matrix, BERTH_AUTO));
}

const struct builtin elementwise_builtins[] = {
    {"+", 2, 1, binary, BERTH_ADD, .takes_numbers = true},
    {"-", 2, 1, binary, BERTH_SUB, .takes_numbers = true},
    {"*", 2, 1, binary, BERTH_MUL, .takes_numbers = true},
    {"/", 2, 1, binary, BERTH_DIV, .takes_numbers = true},
    {"^", 2, 1, binary, BERTH_POW, .takes_numbers = true},
    {"%", 2, 1, binary, BERTH_MOD, .takes_numbers = true},
    {"<", 2, 1, binary, BERTH_LT, .takes_numbers = true},
    {"<=", 2, 1, binary, BERTH_LE, .takes_numbers = true},
    {">", 2, 1, binary, BERTH_GT, .takes_numbers = true},
    {">=", 2, 1, binary, BERTH_GE, .takes_numbers = true},
    {"==", 2, 1, binary, BERTH_EQ, .takes_numbers = true},
    {"!=", 2, 1, binary, BERTH_NE, .takes_numbers = true},
    {"&", 2, 1, binary, BERTH_AND, .takes_numbers = true},
    {"|", 2, 1, binary, BERTH_OR, .takes_numbers = true},
    {"minimum", 2, 1, binary, BERTH_MINIMUM, .takes_numbers = true},
    {"maximum", 2, 1, binary, BERTH_MAXIMUM, .takes_numbers = true},
    {"-", 1, 1, negate, BERTH_NEG, .takes_numbers = true},
    {"!", 1, 1, unary, .variant = BERTH_NOT},
    {"abs", 1, 1, unary, .variant = BERTH_ABS},
    {"sqrt", 1, 1, unary, .variant = BERTH_SQRT},
    {"exp", 1, 1, unary, .variant = BERTH_EXP},
    {"log", 1, 1, unary, .variant = BERTH_LOG},
    {"sign", 1, 1, unary, .variant = BERTH_SIGN},
    {"floor", 1, 1, unary, .variant = BERTH_FLOOR},
    {"ceil", 1, 1, unary, .variant = BERTH_CEIL},
    {"round", 1, 1, unary, .variant = BERTH_ROUND},
    {"log1p", 1, 1, unary, .variant = BERTH_LOG1P},
    {"expm1", 1, 1, unary, .variant = BERTH_EXPM1},
    {"sin", 1, 1, unary, .variant = BERTH_SIN},
    {"cos", 1, 1, unary, .variant = BERTH_COS},
    {"tanh", 1, 1, unary, .variant = BERTH_TANH},
    {"erf", 1, 1, unary, .variant = BERTH_ERF},
    {"lgamma", 1, 1, unary, .variant = BERTH_LGAMMA},
    {"is_nan", 1, 1, unary, .variant = BERTH_IS_NAN},
    {"is_finite", 1, 1, unary, .variant = BERTH_IS_FINITE},
    {"where", 3, 1, .apply = where},
    {0},
};
