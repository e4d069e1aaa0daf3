/* The table of operations: what each is called, the shape it makes, and how it is submitted. */
#include "cli/operations.h"

#include <string.h>

/* For operations that take a scalar. It is neither 0 nor 1, which have short cuts. */
static const double SCALAR = 1.25;

static const choice reductions[] = {
    {"sum", BERTH_SUM},   {"sumsq", BERTH_SUM_SQ}, {"min", BERTH_MIN},   {"max", BERTH_MAX},
    {"mean", BERTH_MEAN}, {"var", BERTH_VAR},      {"prod", BERTH_PROD}, {NULL, 0},
};

static const choice functions[] = {
    {"copy", BERTH_COPY}, {"abs", BERTH_ABS}, {"sqrt", BERTH_SQRT},
    {"exp", BERTH_EXP},   {"log", BERTH_LOG}, {NULL, 0},
};

static const choice operators[] = {
    {"add", BERTH_ADD},         {"sub", BERTH_SUB}, {"mul", BERTH_MUL},
    {"div", BERTH_DIV},         {"pow", BERTH_POW}, {"minimum", BERTH_MINIMUM},
    {"maximum", BERTH_MAXIMUM}, {"lt", BERTH_LT},   {"le", BERTH_LE},
    {"gt", BERTH_GT},           {"ge", BERTH_GE},   {"eq", BERTH_EQ},
    {"ne", BERTH_NE},           {NULL, 0},
};

static shape product_shape(const request *work) {
    return (shape){work->shapes[0].rows, work->shapes[1].cols};
}

static shape gram_shape(const request *work) {
    return (shape){work->shapes[0].cols, work->shapes[0].cols};
}

static shape reduced_shape(const request *work) {
    return (shape){work->axis == BERTH_EACH_ROW ? work->shapes[0].rows : 1,
                   work->axis == BERTH_EACH_COL ? work->shapes[0].cols : 1};
}

static shape broadcast_shape(const request *work) {
    shape result = {1, 1};
    for (int i = 0; i < work->operation->shape_count; i++) {
        if (result.rows == 1) result.rows = work->shapes[i].rows;
        if (result.cols == 1) result.cols = work->shapes[i].cols;
    }
    return result;
}

static shape transposed_shape(const request *work) {
    return (shape){work->shapes[0].cols, work->shapes[0].rows};
}

static shape r_factor_shape(const request *work) {
    shape a = work->shapes[0];
    return (shape){a.rows < a.cols ? a.rows : a.cols, a.cols};
}

static shape solution_shape(const request *work) {
    return (shape){work->shapes[0].cols, work->shapes[1].cols};
}

static berth_status matmul(berth_matrix *out, const request *work, berth_flags flags) {
    return berth_matmul(out, 1, work->inputs[0], BERTH_NO_TRANS, work->inputs[1], BERTH_NO_TRANS, 0,
                        flags);
}

static berth_status gram(berth_matrix *out, const request *work, berth_flags flags) {
    return berth_gram(out, work->inputs[0], BERTH_TRANS, flags);
}

static berth_status syrk(berth_matrix *out, const request *work, berth_flags flags) {
    return berth_syrk(out, BERTH_UPPER, 1, work->inputs[0], BERTH_TRANS, 0, flags);
}

static berth_status reduce(berth_matrix *out, const request *work, berth_flags flags) {
    return berth_reduce(out, (berth_reduction)work->variant, work->axis, work->inputs[0], flags);
}

static berth_status unary(berth_matrix *out, const request *work, berth_flags flags) {
    return berth_unary(out, (berth_function)work->variant, work->inputs[0], flags);
}

static berth_status binary(berth_matrix *out, const request *work, berth_flags flags) {
    return berth_binary(out, work->inputs[0], (berth_operator)work->variant, work->inputs[1],
                        flags);
}

static berth_status binary_scalar(berth_matrix *out, const request *work, berth_flags flags) {
    return berth_binary_scalar(out, work->inputs[0], (berth_operator)work->variant, SCALAR, flags);
}

static berth_status scalar_binary(berth_matrix *out, const request *work, berth_flags flags) {
    return berth_scalar_binary(out, SCALAR, (berth_operator)work->variant, work->inputs[0], flags);
}

static berth_status fill(berth_matrix *out, const request *work, berth_flags flags) {
    (void)work;
    return berth_fill(out, SCALAR, flags);
}

static berth_status add_scaled(berth_matrix *out, const request *work, berth_flags flags) {
    return berth_add_scaled(out, work->inputs[0], SCALAR, work->inputs[1], flags);
}

static berth_status add_product(berth_matrix *out, const request *work, berth_flags flags) {
    return berth_add_product(out, work->inputs[0], SCALAR, work->inputs[1], work->inputs[2], flags);
}

static berth_status transpose(berth_matrix *out, const request *work, berth_flags flags) {
    return berth_transpose(out, work->inputs[0], flags);
}

static berth_status qr(berth_matrix *out, const request *work, berth_flags flags) {
    return berth_qr(out, NULL, work->inputs[0], flags);
}

static berth_status solve(berth_matrix *out, const request *work, berth_flags flags) {
    return berth_solve(out, work->inputs[0], work->inputs[1], work->report, flags);
}

const operation operations[] = {
    {"matmul", 2, NULL, product_shape, matmul},
    {"gram", 1, NULL, gram_shape, gram},
    {"syrk", 1, NULL, gram_shape, syrk},
    {"reduce", 1, reductions, reduced_shape, reduce},
    {"unary", 1, functions, broadcast_shape, unary},
    {"binary", 2, operators, broadcast_shape, binary},
    {"binary_scalar", 1, operators, broadcast_shape, binary_scalar},
    {"scalar_binary", 1, operators, broadcast_shape, scalar_binary},
    {"fill", 1, NULL, broadcast_shape, fill},
    {"add_scaled", 2, NULL, broadcast_shape, add_scaled},
    {"add_product", 3, NULL, broadcast_shape, add_product},
    {"transpose", 1, NULL, transposed_shape, transpose},
    {"qr", 1, NULL, r_factor_shape, qr},
    {"solve", 2, NULL, solution_shape, solve},
    {NULL, 0, NULL, NULL, NULL},
};

const operation *find_operation(const char *name) {
    for (const operation *each = operations; each->name; each++)
        if (strcmp(each->name, name) == 0) return each;
    return NULL;
}

static berth_status create(berth_runtime *runtime, berth_dtype dtype, shape size,
                           berth_matrix **out) {
    return berth_matrix_create(runtime, dtype, BERTH_COL_MAJOR, size.rows, size.cols, out);
}

berth_status request_submit(berth_runtime *runtime, const request *work, berth_flags flags,
                            berth_matrix **result) {
    *result = NULL;
    berth_status status = create(runtime, work->dtype, work->operation->result_shape(work), result);
    return status == BERTH_OK ? work->operation->submit(*result, work, flags) : status;
}

berth_status request_explain(berth_runtime *runtime, const request *work,
                             berth_decision *decision) {
    request blank = *work;
    memset(blank.inputs, 0, sizeof blank.inputs);
    berth_matrix *result = NULL;
    berth_status status = BERTH_OK;
    for (int i = 0; i < work->operation->shape_count && status == BERTH_OK; i++)
        status = create(runtime, work->dtype, work->shapes[i], &blank.inputs[i]);
    if (status == BERTH_OK) status = request_submit(runtime, &blank, BERTH_EXPLAIN, &result);
    *decision = (berth_decision){.size = sizeof *decision};
    if (status == BERTH_OK) status = berth_explained_decision(decision);
    berth_matrix_destroy(result);
    request_clear(&blank);
    return status;
}

void request_clear(request *work) {
    for (int i = 0; i < MAX_INPUTS; i++) {
        berth_matrix_destroy(work->inputs[i]);
        work->inputs[i] = NULL;
    }
}
