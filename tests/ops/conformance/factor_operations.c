/* The table of factorisations and solves. A is m x n, and a solve has k right-hand sides. */
#include "ops/conformance/oracles.h"

static void set_output(trial *t, int index, int64_t rows, int64_t cols) {
    set_size(t, index, rows, cols);
    t->operands[index].is_output = true;
}

/* One output of A's shape. */
static bool pose_factor(trial *t) {
    set_size(t, OUT, t->shape.m, t->shape.n);
    set_size(t, A, t->shape.m, t->shape.n);
    return true;
}

static bool pose_qr(trial *t) {
    set_output(t, TAU, shorter_side(t), 1);
    return pose_factor(t);
}

static bool pose_r(trial *t) {
    set_size(t, OUT, shorter_side(t), t->shape.n);
    set_size(t, A, t->shape.m, t->shape.n);
    return true;
}

/* Variant 1 asks for more columns than there are reflectors: all, unless those are very many. */
static bool pose_qr_form_q(trial *t) {
    int64_t most = t->shape.m <= 300 ? t->shape.m : shorter_side(t) + 2;
    set_size(t, OUT, t->shape.m, t->variant ? most : shorter_side(t));
    set_size(t, A, t->shape.m, t->shape.n);
    set_size(t, TAU, shorter_side(t), 1);
    t->operands[TAU].stands_apart = true;
    return true;
}

static bool pose_qr_thin(trial *t) {
    set_size(t, OUT, t->shape.m, shorter_side(t));
    set_size(t, A, t->shape.m, t->shape.n);
    set_output(t, B, shorter_side(t), t->shape.n);
    return true;
}

static bool pose_lu(trial *t) {
    t->operands[B].dtype = BERTH_I64;
    set_output(t, B, shorter_side(t), 1);
    return pose_factor(t);
}

static bool pose_solve(trial *t) {
    set_size(t, OUT, t->shape.n, t->shape.k);
    set_size(t, A, t->shape.m, t->shape.n);
    set_size(t, B, t->shape.m, t->shape.k);
    return true;
}

static bool pose_lu_solve(trial *t) {
    t->operands[C].dtype = BERTH_I64;
    set_size(t, C, t->shape.n, 1);
    return pose_solve(t);
}

/* In these three, the variant has a bit for each output that may be NULL. */
static bool pose_solve_rcond(trial *t) {
    if (t->variant) set_output(t, C, shorter_side(t), 1);
    return pose_solve(t);
}

static bool pose_eigh(trial *t) {
    t->shape.m = t->shape.n = shorter_side(t);
    set_size(t, OUT, t->shape.n, 1);
    set_size(t, A, t->shape.n, t->shape.n);
    if (t->variant) set_output(t, B, t->shape.n, t->shape.n);
    return true;
}

static bool pose_svd(trial *t) {
    set_size(t, OUT, shorter_side(t), 1);
    set_size(t, A, t->shape.m, t->shape.n);
    if (t->variant & 1) set_output(t, B, t->shape.m, shorter_side(t));
    if (t->variant & 2) set_output(t, C, shorter_side(t), t->shape.n);
    return true;
}

static berth_status call_qr(const trial *t, berth_flags flags) {
    return berth_qr(handle(t, OUT), output_or_null(t, TAU), handle(t, A), flags);
}

static berth_status call_qr_form_q(const trial *t, berth_flags flags) {
    return berth_qr_form_q(handle(t, OUT), handle(t, A), handle(t, TAU), flags);
}

static berth_status call_qr_thin(const trial *t, berth_flags flags) {
    return berth_qr_thin(handle(t, OUT), handle(t, B), handle(t, A), flags);
}

static berth_status call_cholesky(const trial *t, berth_flags flags) {
    return berth_cholesky(handle(t, OUT), handle(t, A), flags);
}

static berth_status call_lu(const trial *t, berth_flags flags) {
    return berth_lu(handle(t, OUT), handle(t, B), handle(t, A), flags);
}

static berth_status call_lu_solve(const trial *t, berth_flags flags) {
    return berth_lu_solve(handle(t, OUT), handle(t, A), handle(t, C), trans_of(t, 0), handle(t, B),
                          flags);
}

static berth_status call_triangular_solve(const trial *t, berth_flags flags) {
    return berth_triangular_solve(handle(t, OUT), handle(t, A), triangle_of(t), trans_of(t, 0),
                                  diagonal_of(t), handle(t, B), flags);
}

static berth_status call_eigh(const trial *t, berth_flags flags) {
    return berth_eigh(handle(t, OUT), output_or_null(t, B), handle(t, A), flags);
}

static berth_status call_svd(const trial *t, berth_flags flags) {
    return berth_svd(output_or_null(t, B), handle(t, OUT), output_or_null(t, C), handle(t, A),
                     flags);
}

static berth_status call_solve(const trial *t, berth_flags flags) {
    return berth_solve(handle(t, OUT), handle(t, A), handle(t, B), NULL, flags);
}

static berth_status call_solve_rcond(const trial *t, berth_flags flags) {
    return berth_solve_rcond(handle(t, OUT), output_or_null(t, C), handle(t, A), handle(t, B), -1,
                             NULL, flags);
}

const operation factor_operations[] = {
    {"qr", &factor_family, 3, 1, 1, pose_qr, call_qr, verify_qr, NEVER_SPLITS},
    {"qr_r_alone", &factor_family, 2, 1, 1, pose_r, call_qr, verify_r, SPLITS_IF_TALL},
    {"qr_form_q", &reflector_family, 3, 2, 0.25, pose_qr_form_q, call_qr_form_q, verify_qr_form_q,
     NEVER_SPLITS},
    {"qr_thin", &general_family, 3, 1, 0.25, pose_qr_thin, call_qr_thin, verify_qr_thin,
     SPLITS_IF_TALL},
    {"cholesky", &triangle_family, 2, 1, 0.25, pose_factor, call_cholesky, verify_cholesky, 0},
    {"lu", &general_family, 3, 1, 0.25, pose_lu, call_lu, verify_lu, NEVER_SPLITS},
    {"lu_solve", &triangle_family, 4, 2, 0.25, pose_lu_solve, call_lu_solve, verify_lu_solve,
     NEVER_SPLITS},
    {"triangular_solve", &triangle_family, 3, 8, 0.25, pose_solve, call_triangular_solve,
     verify_triangular_solve, 0},
    {"eigh", &general_family, 3, 2, 0.25, pose_eigh, call_eigh, verify_eigh, NEVER_SPLITS},
    {"svd", &general_family, 4, 4, 0.25, pose_svd, call_svd, verify_svd, SPLITS_IF_TALL},
    {"solve", &factor_family, 3, 1, 2, pose_solve, call_solve, verify_solve, SPLITS_IF_TALL},
    {"solve_rcond", &factor_family, 4, 2, 0.25, pose_solve_rcond, call_solve_rcond,
     verify_solve_rcond, SPLITS_IF_TALL},
    {0},
};
