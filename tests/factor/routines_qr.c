/* The thin QR, and Q from Householder's reflectors. */
#include <math.h>

#include "factor/ratios.h"
#include "factor/routines.h"

enum { SEED_OF_REFLECTORS = 21, MAX_EXTRA_COLS = 50 };

static void judge_q_and_r(trial *t, precise q, precise r, precise a) {
    long double unit = a.rows * unit_roundoff(t->specimen.dtype);
    expect_ratio(t, "A - QR", residual_ratio(a, part(q, 0, 0, q.rows, r.rows), r, unit));
    expect_ratio(t, "I - Q'Q", orthogonality_ratio(q, unit));
}

static void pose_qr_thin(trial *t) {
    specimen s = t->specimen;
    t->values[0] = blank(s.rows, smaller(s.rows, s.cols));
    t->values[1] = blank(smaller(s.rows, s.cols), s.cols);
    t->values[2] = general_matrix(s);
}

static berth_status call_qr_thin(trial *t, berth_matrix *const *m, berth_flags flags) {
    (void)t;
    return berth_qr_thin(m[0], m[1], m[2], flags);
}

static void judge_qr_thin(trial *t) {
    precise r = t->values[1];
    bool negative = false;
    for (int64_t i = 0; i < r.rows; i++) negative |= *precise_at(r, i, i) < 0;
    expect(t, !negative, "R's diagonal has a negative entry");
    expect(t, are_equal(r, triangle_of(r, BERTH_UPPER, 0)), "R is not 0 below its diagonal");
    judge_q_and_r(t, t->values[0], r, t->values[2]);
}

const routine qr_thin = {.name = "qr_thin",
                         .output_count = 2,
                         .operand_count = 3,
                         .variant_count = 1,
                         .pose = pose_qr_thin,
                         .call = call_qr_thin,
                         .judge = judge_qr_thin};

/* Variant 0 has k columns, 1 has one more, and 2 has all m, unless that is very many more. */
static precise blank_q(const trial *t) {
    static const int64_t extra_cols[] = {0, 1, MAX_EXTRA_COLS};
    specimen s = t->specimen;
    return blank(s.rows, smaller(s.rows, s.cols + extra_cols[t->variant]));
}

/* The reflectors are made up. Every fifth has a tau of 0, as where a column needed none. */
static void pose_qr_form_q(trial *t) {
    specimen s = t->specimen;
    precise damping = constant(s.rows, 1, 1 / sqrtl(s.rows + 1));
    precise factors =
        rounded(s.dtype, rows_scaled(uniform(s.rows, s.cols, SEED_OF_REFLECTORS), damping));
    precise tau = zeros(smaller(s.rows, s.cols), 1);
    for (int64_t j = 0; j < tau.rows; j++) {
        long double length =
            precise_norm((precise){s.rows - j - 1, 1, precise_at(factors, j + 1, j)});
        tau.data[j] = j % 5 == 4 ? 0 : 2 / (1 + length * length);
    }
    t->values[0] = blank_q(t);
    t->values[1] = factors;
    t->values[2] = rounded(s.dtype, tau);
}

static berth_status call_qr_form_q(trial *t, berth_matrix *const *m, berth_flags flags) {
    (void)t;
    return berth_qr_form_q(m[0], m[1], m[2], flags);
}

/* The reflectors, first to last, must turn Q back into the identity. */
static void judge_qr_form_q(trial *t) {
    precise q = t->values[0], factors = t->values[1], tau = t->values[2];
    precise undone = probed(q);
    for (int64_t col = 0; col < undone.cols; col++) {
        for (int64_t j = 0; j < tau.rows; j++)
            precise_reflect(precise_at(undone, 0, col), precise_at(factors, 0, j), tau.data[j], j,
                            q.rows);
    }
    long double error = norm_1(minus(undone, probed(identity(q.rows, q.cols))));
    expect_ratio(t, "I - H'Q", ratio_of(error, q.rows * unit_roundoff(t->specimen.dtype)));
}

const routine qr_form_q = {.name = "qr_form_q",
                           .output_count = 1,
                           .operand_count = 3,
                           .variant_count = 3,
                           .pose = pose_qr_form_q,
                           .call = call_qr_form_q,
                           .judge = judge_qr_form_q};

static void pose_qr_then_form_q(trial *t) {
    specimen s = t->specimen;
    t->values[0] = blank_q(t);
    t->values[1] = blank(s.rows, s.cols);
    t->values[2] = blank(smaller(s.rows, s.cols), 1);
    t->values[3] = general_matrix(s);
}

static berth_status call_qr_then_form_q(trial *t, berth_matrix *const *m, berth_flags flags) {
    (void)t;
    berth_status status = berth_qr(m[1], m[2], m[3], flags);
    return status == BERTH_OK ? berth_qr_form_q(m[0], m[1], m[2], flags) : status;
}

static void judge_qr_then_form_q(trial *t) {
    precise a = t->values[3], top = part(t->values[1], 0, 0, smaller(a.rows, a.cols), a.cols);
    judge_q_and_r(t, t->values[0], triangle_of(top, BERTH_UPPER, 0), a);
}

const routine qr_then_form_q = {.name = "qr, then qr_form_q",
                                .output_count = 3,
                                .operand_count = 4,
                                .variant_count = 3,
                                .pose = pose_qr_then_form_q,
                                .call = call_qr_then_form_q,
                                .judge = judge_qr_then_form_q};
