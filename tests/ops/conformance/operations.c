/* The table of products, reductions and element-wise calls: one row each, with how to size its
 * operands and how to call it. */
#include "ops/conformance/oracles.h"

static void set_oriented_size(trial *t, int index, berth_trans trans, int64_t rows, int64_t cols) {
    set_size(t, index, trans == BERTH_TRANS ? cols : rows, trans == BERTH_TRANS ? rows : cols);
}

/* Every scalar is exact in float32. */
static void draw_alpha_and_beta(trial *t) {
    static const double alphas[] = {1, 1, 1, -1, 0.5, -1.5, 2, 0};
    static const double betas[] = {0, 0, 1, -0.5};
    /* The costly shapes are too few to spend on alpha 0, which is the last. */
    int64_t alpha_count = (int64_t)COUNT_OF(alphas) - (t->shape.tier >= TIER_LARGE);
    t->alpha = alphas[random_below(&t->random, alpha_count)];
    t->beta = betas[random_below(&t->random, COUNT_OF(betas))];
}

static bool pose_matmul(trial *t) {
    set_size(t, OUT, t->shape.m, t->shape.n);
    set_oriented_size(t, A, trans_of(t, 0), t->shape.m, t->shape.k);
    set_oriented_size(t, B, trans_of(t, 1), t->shape.k, t->shape.n);
    draw_alpha_and_beta(t);
    return true;
}

static bool pose_gram(trial *t) {
    set_size(t, OUT, shorter_side(t), shorter_side(t));
    set_oriented_size(t, A, trans_of(t, 0), shorter_side(t), t->shape.k);
    t->alpha = 1;
    return true;
}

static bool pose_syrk(trial *t) {
    pose_gram(t);
    draw_alpha_and_beta(t);
    return true;
}

bool pose_reduce(trial *t) {
    set_size(t, OUT, axis_of(t) == BERTH_EACH_ROW ? t->shape.m : 1,
             axis_of(t) == BERTH_EACH_COL ? t->shape.n : 1);
    set_size(t, A, t->shape.m, t->shape.n);
    return shorter_side(t) > 0 || (reduction_of(t) != BERTH_MIN && reduction_of(t) != BERTH_MAX);
}

/* About one input in four is broadcast. */
void set_broadcast_size(trial *t, int index, int64_t rows, int64_t cols) {
    int64_t lot = random_below(&t->random, 12);
    set_size(t, index, lot == 0 || lot == 1 ? 1 : rows, lot == 1 || lot == 2 ? 1 : cols);
}

bool pose_elementwise(trial *t) {
    static const double reals[] = {2, -1, 0.5, 3, -1.5, 1};
    static const double integers[] = {2, -1, 0, -7, 0x1p60, -0x1p63};
    set_size(t, OUT, t->shape.m, t->shape.n);
    for (int index = A; index < t->operation->operand_count; index++)
        set_broadcast_size(t, index, t->shape.m, t->shape.n);
    const double *scalars = t->operands[OUT].dtype == BERTH_I64 ? integers : reals;
    t->alpha = scalars[random_below(&t->random, COUNT_OF(reals))];
    return true;
}

/* The variant is A's type, and then stands for BERTH_COPY. */
static bool pose_convert(trial *t) {
    t->operands[A].dtype = BERTH_F64 + t->variant;
    t->variant = 0;
    return pose_elementwise(t);
}

/* These two pass over the variants that int64 lacks. */
static bool pose_integer_operator(trial *t) {
    if (BERTH_ADD + t->variant >= BERTH_DIV) t->variant += BERTH_MINIMUM - BERTH_DIV;
    return pose_elementwise(t);
}

static bool pose_integer_reduce(trial *t) {
    if (reduction_of(t) != BERTH_SUM) t->variant += 3;
    return pose_reduce(t);
}

static bool pose_transpose(trial *t) {
    set_size(t, OUT, t->shape.m, t->shape.n);
    set_size(t, A, t->shape.n, t->shape.m);
    return true;
}

static berth_status call_matmul(const trial *t, berth_flags flags) {
    return berth_matmul(handle(t, OUT), t->alpha, handle(t, A), trans_of(t, 0), handle(t, B),
                        trans_of(t, 1), t->beta, flags);
}

static berth_status call_gram(const trial *t, berth_flags flags) {
    return berth_gram(handle(t, OUT), handle(t, A), trans_of(t, 0), flags);
}

static berth_status call_syrk(const trial *t, berth_flags flags) {
    return berth_syrk(handle(t, OUT), triangle_of(t), t->alpha, handle(t, A), trans_of(t, 0),
                      t->beta, flags);
}

static berth_status call_reduce(const trial *t, berth_flags flags) {
    return berth_reduce(handle(t, OUT), reduction_of(t), axis_of(t), handle(t, A), flags);
}

static berth_status call_unary(const trial *t, berth_flags flags) {
    return berth_unary(handle(t, OUT), BERTH_COPY + t->variant, handle(t, A), flags);
}

static berth_status call_binary(const trial *t, berth_flags flags) {
    return berth_binary(handle(t, OUT), handle(t, A), BERTH_ADD + t->variant, handle(t, B), flags);
}

static berth_status call_binary_scalar(const trial *t, berth_flags flags) {
    return berth_binary_scalar(handle(t, OUT), handle(t, A), BERTH_ADD + t->variant, t->alpha,
                               flags);
}

static berth_status call_scalar_binary(const trial *t, berth_flags flags) {
    return berth_scalar_binary(handle(t, OUT), t->alpha, BERTH_ADD + t->variant, handle(t, A),
                               flags);
}

static berth_status call_fill(const trial *t, berth_flags flags) {
    return berth_fill(handle(t, OUT), t->alpha, flags);
}

static berth_status call_add_scaled(const trial *t, berth_flags flags) {
    return berth_add_scaled(handle(t, OUT), handle(t, A), t->alpha, handle(t, B), flags);
}

static berth_status call_add_product(const trial *t, berth_flags flags) {
    return berth_add_product(handle(t, OUT), handle(t, A), t->alpha, handle(t, B), handle(t, C),
                             flags);
}

static berth_status call_transpose(const trial *t, berth_flags flags) {
    return berth_transpose(handle(t, OUT), handle(t, A), flags);
}

enum {
    FUNCTIONS = BERTH_NOT - BERTH_COPY + 1,
    OPERATORS = BERTH_OR - BERTH_ADD + 1,
    INTEGER_OPERATORS = 3 + BERTH_MOD - BERTH_MINIMUM + 1,
    REDUCTIONS = (BERTH_PROD - BERTH_SUM + 1) * 3
};

const operation arithmetic_operations[] = {
    {"matmul", &product_family, 3, 4, 6, pose_matmul, call_matmul, verify_matmul, 0},
    {"gram", &product_family, 2, 2, 2, pose_gram, call_gram, verify_gram, 0},
    {"syrk", &product_family, 2, 4, 2, pose_syrk, call_syrk, verify_syrk, 0},
    {"reduce", &reduction_family, 2, REDUCTIONS, 12, pose_reduce, call_reduce, verify_reduce, 0},
    {"reduce_int64", &reduction_family, 2, 9, 0.5, pose_integer_reduce, call_reduce,
     verify_integer_reduce, ONLY_INT64},
    {"unary", &elementwise_family, 2, FUNCTIONS, 2, pose_elementwise, call_unary, verify_unary, 0},
    {"convert", &elementwise_family, 2, 3, 1, pose_convert, call_unary, verify_unary, ALSO_INT64},
    {"binary", &elementwise_family, 3, OPERATORS, 4, pose_elementwise, call_binary, verify_binary,
     0},
    {"binary_int64", &elementwise_family, 3, INTEGER_OPERATORS, 0.25, pose_integer_operator,
     call_binary, verify_binary, ONLY_INT64},
    {"binary_scalar", &elementwise_family, 2, OPERATORS, 1, pose_elementwise, call_binary_scalar,
     verify_binary_scalar, 0},
    {"binary_scalar_int64", &elementwise_family, 2, INTEGER_OPERATORS, 0.1, pose_integer_operator,
     call_binary_scalar, verify_binary_scalar, ONLY_INT64},
    {"scalar_binary", &elementwise_family, 2, OPERATORS, 1, pose_elementwise, call_scalar_binary,
     verify_scalar_binary, 0},
    {"scalar_binary_int64", &elementwise_family, 2, INTEGER_OPERATORS, 0.1, pose_integer_operator,
     call_scalar_binary, verify_scalar_binary, ONLY_INT64},
    {"fill", &elementwise_family, 1, 1, 1, pose_elementwise, call_fill, verify_fill, ALSO_INT64},
    {"add_scaled", &elementwise_family, 3, 1, 1, pose_elementwise, call_add_scaled, verify_addition,
     0},
    {"add_product", &elementwise_family, 4, 1, 1, pose_elementwise, call_add_product,
     verify_addition, 0},
    {"transpose", &elementwise_family, 2, 1, 2, pose_transpose, call_transpose, verify_transpose,
     ALSO_INT64},
    {0},
};
