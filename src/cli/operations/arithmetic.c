/* Products, reductions and element-wise work: their names, their shapes, and how each is called. */
#include "cli/operations/tables.h"

static const choice reductions[] = {
    {"sum", BERTH_SUM},   {"sumsq", BERTH_SUM_SQ}, {"min", BERTH_MIN},   {"max", BERTH_MAX},
    {"mean", BERTH_MEAN}, {"var", BERTH_VAR},      {"prod", BERTH_PROD}, {NULL, 0},
};

static const choice functions[] = {
    {"copy", BERTH_COPY},
    {"abs", BERTH_ABS},
    {"sqrt", BERTH_SQRT},
    {"exp", BERTH_EXP},
    {"log", BERTH_LOG},
    {"neg", BERTH_NEG},
    {"sign", BERTH_SIGN},
    {"floor", BERTH_FLOOR},
    {"ceil", BERTH_CEIL},
    {"round", BERTH_ROUND},
    {"log1p", BERTH_LOG1P},
    {"expm1", BERTH_EXPM1},
    {"sin", BERTH_SIN},
    {"cos", BERTH_COS},
    {"tanh", BERTH_TANH},
    {"erf", BERTH_ERF},
    {"lgamma", BERTH_LGAMMA},
    {"is_nan", BERTH_IS_NAN},
    {"is_finite", BERTH_IS_FINITE},
    {"not", BERTH_NOT},
    {NULL, 0},
};

static const choice operators[] = {
    {"add", BERTH_ADD}, {"sub", BERTH_SUB},         {"mul", BERTH_MUL},         {"div", BERTH_DIV},
    {"pow", BERTH_POW}, {"minimum", BERTH_MINIMUM}, {"maximum", BERTH_MAXIMUM}, {"lt", BERTH_LT},
    {"le", BERTH_LE},   {"gt", BERTH_GT},           {"ge", BERTH_GE},           {"eq", BERTH_EQ},
    {"ne", BERTH_NE},   {"mod", BERTH_MOD},         {"and", BERTH_AND},         {"or", BERTH_OR},
    {NULL, 0},
};

static const choice distributions[] = {
    {"uniform", BERTH_UNIFORM}, {"normal", BERTH_NORMAL}, {NULL, 0}};

/* Neither 0 nor 1, which have short cuts. */
static double scalar(const request *work) { return work->dtype == BERTH_I64 ? 3 : 1.25; }

static shape product_shape(const request *work) {
    return (shape){work->shapes[0].rows, work->shapes[1].cols};
}

static shape gram_shape(const request *work) {
    return (shape){work->shapes[0].cols, work->shapes[0].cols};
}

static shape broadcast_shape(const request *work) {
    shape result = {1, 1};
    for (int i = 0; i < work->operation->shape_count; i++) {
        if (result.rows == 1) result.rows = work->shapes[i].rows;
        if (result.cols == 1) result.cols = work->shapes[i].cols;
    }
    return result;
}

static berth_status matmul(berth_matrix **out, const request *work, berth_flags flags) {
    return berth_matmul(out[0], 1, work->inputs[0], BERTH_NO_TRANS, work->inputs[1], BERTH_NO_TRANS,
                        0, flags);
}

static berth_status gram(berth_matrix **out, const request *work, berth_flags flags) {
    return berth_gram(out[0], work->inputs[0], BERTH_TRANS, flags);
}

static berth_status syrk(berth_matrix **out, const request *work, berth_flags flags) {
    return berth_syrk(out[0], BERTH_UPPER, 1, work->inputs[0], BERTH_TRANS, 0, flags);
}

static berth_status reduce(berth_matrix **out, const request *work, berth_flags flags) {
    return berth_reduce(out[0], (berth_reduction)work->variant, work->axis, work->inputs[0], flags);
}

static berth_status unary(berth_matrix **out, const request *work, berth_flags flags) {
    return berth_unary(out[0], (berth_function)work->variant, work->inputs[0], flags);
}

static berth_status binary(berth_matrix **out, const request *work, berth_flags flags) {
    return berth_binary(out[0], work->inputs[0], (berth_operator)work->variant, work->inputs[1],
                        flags);
}

static berth_status binary_scalar(berth_matrix **out, const request *work, berth_flags flags) {
    return berth_binary_scalar(out[0], work->inputs[0], (berth_operator)work->variant, scalar(work),
                               flags);
}

static berth_status scalar_binary(berth_matrix **out, const request *work, berth_flags flags) {
    return berth_scalar_binary(out[0], scalar(work), (berth_operator)work->variant, work->inputs[0],
                               flags);
}

static berth_status fill(berth_matrix **out, const request *work, berth_flags flags) {
    return berth_fill(out[0], scalar(work), flags);
}

static berth_status add_scaled(berth_matrix **out, const request *work, berth_flags flags) {
    return berth_add_scaled(out[0], work->inputs[0], scalar(work), work->inputs[1], flags);
}

static berth_status add_product(berth_matrix **out, const request *work, berth_flags flags) {
    return berth_add_product(out[0], work->inputs[0], scalar(work), work->inputs[1],
                             work->inputs[2], flags);
}

static berth_status where(berth_matrix **out, const request *work, berth_flags flags) {
    return berth_where(out[0], work->inputs[0], work->inputs[1], work->inputs[2], flags);
}

static berth_status sequence(berth_matrix **out, const request *work, berth_flags flags) {
    return berth_sequence(out[0], -1, scalar(work), flags);
}

static berth_status draw(berth_matrix **out, const request *work, berth_flags flags) {
    enum { SEED = 7, FIRST = 3 };
    return berth_random(out[0], (berth_distribution)work->variant, SEED, FIRST, flags);
}

const operation arithmetic_operations[] = {
    {"matmul", 2, matmul, .outputs = {{product_shape, NUMBERS}}},
    {"gram", 1, gram, .outputs = {{gram_shape, NUMBERS}}},
    {"syrk", 1, syrk, .outputs = {{gram_shape, NUMBERS}}},
    {"reduce", 1, reduce, .outputs = {{reduced_shape, NUMBERS}}, .variants = reductions,
     .takes_axis = true},
    {"unary", 1, unary, .outputs = {{first_shape, NUMBERS}}, .inputs = {{.holds = SOME_ZEROS}},
     .variants = functions},
    {"binary", 2, binary, .outputs = {{broadcast_shape, NUMBERS}},
     .inputs = {{.holds = SOME_ZEROS}}, .variants = operators},
    {"binary_scalar", 1, binary_scalar, .outputs = {{first_shape, NUMBERS}}, .variants = operators},
    {"scalar_binary", 1, scalar_binary, .outputs = {{first_shape, NUMBERS}}, .variants = operators},
    {"fill", 1, fill, .outputs = {{first_shape, NUMBERS}}, .inputs = {{.holds = SHAPE_ONLY}}},
    {"add_scaled", 2, add_scaled, .outputs = {{broadcast_shape, NUMBERS}}},
    {"add_product", 3, add_product, .outputs = {{broadcast_shape, NUMBERS}}},
    {"where", 3, where, .outputs = {{broadcast_shape, NUMBERS}}, .inputs = {{.holds = SOME_ZEROS}}},
    {"sequence", 1, sequence, .outputs = {{first_shape, NUMBERS}},
     .inputs = {{.holds = SHAPE_ONLY}}},
    {"random", 1, draw, .outputs = {{first_shape, NUMBERS}}, .inputs = {{.holds = SHAPE_ONLY}},
     .variants = distributions},
    {0},
};
