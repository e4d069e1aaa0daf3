/* The table of operations, one row each, with how to size its operands and how to call it. */
#include "trial.h"

static void set_size(trial *t, int index, berth_trans trans, int64_t rows, int64_t cols) {
    t->operands[index].rows = trans == BERTH_TRANS ? cols : rows;
    t->operands[index].cols = trans == BERTH_TRANS ? rows : cols;
}

static int64_t shorter_side(const trial *t) {
    return t->shape.m < t->shape.n ? t->shape.m : t->shape.n;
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
    set_size(t, OUT, BERTH_NO_TRANS, t->shape.m, t->shape.n);
    set_size(t, A, trans_of(t, 0), t->shape.m, t->shape.k);
    set_size(t, B, trans_of(t, 1), t->shape.k, t->shape.n);
    draw_alpha_and_beta(t);
    return true;
}

static bool pose_gram(trial *t) {
    set_size(t, OUT, BERTH_NO_TRANS, shorter_side(t), shorter_side(t));
    set_size(t, A, trans_of(t, 0), shorter_side(t), t->shape.k);
    t->alpha = 1;
    return true;
}

static bool pose_syrk(trial *t) {
    pose_gram(t);
    draw_alpha_and_beta(t);
    return true;
}

static bool pose_reduce(trial *t) {
    set_size(t, OUT, BERTH_NO_TRANS, axis_of(t) == BERTH_EACH_ROW ? t->shape.m : 1,
             axis_of(t) == BERTH_EACH_COL ? t->shape.n : 1);
    set_size(t, A, BERTH_NO_TRANS, t->shape.m, t->shape.n);
    return shorter_side(t) > 0 || (reduction_of(t) != BERTH_MIN && reduction_of(t) != BERTH_MAX);
}

/* About one input in four is broadcast. */
static bool pose_elementwise(trial *t) {
    static const double scalars[] = {2, -1, 0.5, 3, -1.5, 1};
    for (int index = 0; index < t->operation->operand_count; index++) {
        int64_t lot = index == OUT ? -1 : random_below(&t->random, 12);
        set_size(t, index, BERTH_NO_TRANS, lot == 0 || lot == 1 ? 1 : t->shape.m,
                 lot == 1 || lot == 2 ? 1 : t->shape.n);
    }
    t->alpha = scalars[random_below(&t->random, COUNT_OF(scalars))];
    return true;
}

static bool pose_convert(trial *t) {
    t->operands[A].dtype = t->operands[OUT].dtype == BERTH_F64 ? BERTH_F32 : BERTH_F64;
    return pose_elementwise(t);
}

static bool pose_transpose(trial *t) {
    set_size(t, OUT, BERTH_NO_TRANS, t->shape.m, t->shape.n);
    set_size(t, A, BERTH_TRANS, t->shape.m, t->shape.n);
    return true;
}

static bool pose_qr(trial *t) {
    set_size(t, OUT, BERTH_NO_TRANS, t->operation->has_tau ? t->shape.m : shorter_side(t),
             t->shape.n);
    set_size(t, A, BERTH_NO_TRANS, t->shape.m, t->shape.n);
    set_size(t, TAU, BERTH_NO_TRANS, shorter_side(t), 1);
    return true;
}

static bool pose_solve(trial *t) {
    set_size(t, OUT, BERTH_NO_TRANS, t->shape.n, t->shape.k);
    set_size(t, A, BERTH_NO_TRANS, t->shape.m, t->shape.n);
    set_size(t, B, BERTH_NO_TRANS, t->shape.m, t->shape.k);
    return true;
}

static berth_matrix *handle(const trial *t, int index) { return t->operands[index].matrix; }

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

static berth_status call_qr(const trial *t, berth_flags flags) {
    return berth_qr(handle(t, OUT), handle(t, TAU), handle(t, A), flags);
}

static berth_status call_solve(const trial *t, berth_flags flags) {
    return berth_solve(handle(t, OUT), handle(t, A), handle(t, B), NULL, flags);
}

enum {
    FUNCTIONS = BERTH_LOG - BERTH_COPY + 1,
    OPERATORS = BERTH_NE - BERTH_ADD + 1,
    REDUCTIONS = (BERTH_PROD - BERTH_SUM + 1) * 3
};

const operation operations[] = {
    {"matmul", &product_family, 3, 4, 6, pose_matmul, call_matmul, verify_matmul, false},
    {"gram", &product_family, 2, 2, 2, pose_gram, call_gram, verify_gram, false},
    {"syrk", &product_family, 2, 4, 2, pose_syrk, call_syrk, verify_syrk, false},
    {"reduce", &reduction_family, 2, REDUCTIONS, 12, pose_reduce, call_reduce, verify_reduce,
     false},
    {"unary", &elementwise_family, 2, FUNCTIONS, 2, pose_elementwise, call_unary, verify_unary,
     false},
    {"convert", &elementwise_family, 2, 1, 1, pose_convert, call_unary, verify_unary, false},
    {"binary", &elementwise_family, 3, OPERATORS, 4, pose_elementwise, call_binary, verify_binary,
     false},
    {"binary_scalar", &elementwise_family, 2, OPERATORS, 1, pose_elementwise, call_binary_scalar,
     verify_binary_scalar, false},
    {"scalar_binary", &elementwise_family, 2, OPERATORS, 1, pose_elementwise, call_scalar_binary,
     verify_scalar_binary, false},
    {"fill", &elementwise_family, 1, 1, 1, pose_elementwise, call_fill, verify_fill, false},
    {"add_scaled", &elementwise_family, 3, 1, 1, pose_elementwise, call_add_scaled, verify_addition,
     false},
    {"add_product", &elementwise_family, 4, 1, 1, pose_elementwise, call_add_product,
     verify_addition, false},
    {"transpose", &elementwise_family, 2, 1, 2, pose_transpose, call_transpose, verify_transpose,
     false},
    {"qr", &factor_family, 3, 1, 1, pose_qr, call_qr, verify_qr, true},
    {"qr_r_alone", &factor_family, 2, 1, 1, pose_qr, call_qr, verify_r, false},
    {"solve", &factor_family, 3, 1, 2, pose_solve, call_solve, verify_solve, false},
};
const size_t operation_count = COUNT_OF(operations);
