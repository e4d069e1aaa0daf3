/* Each verify function judges a trial's outputs by plain loops in long double. */
#ifndef BERTH_TESTS_OPS_CONFORMANCE_ORACLES_H
#define BERTH_TESTS_OPS_CONFORMANCE_ORACLES_H

#include "ops/conformance/trial.h"

typedef struct expectation {
    long double value, tolerance;
} expectation;

static inline long double epsilon_of(const trial *t) {
    return t->operands[OUT].dtype == BERTH_I64 ? 0 : dtype_epsilon(t->operands[OUT].dtype);
}

/* One step of a BERTH_SUM, BERTH_PROD, BERTH_MIN or BERTH_MAX. */
static inline berth_operator operator_of(berth_reduction reduction) {
    if (reduction == BERTH_SUM || reduction == BERTH_PROD)
        return reduction == BERTH_SUM ? BERTH_ADD : BERTH_MUL;
    return reduction == BERTH_MIN ? BERTH_MINIMUM : BERTH_MAXIMUM;
}

/* oracles.c */

/* Records a fault if not. */
bool agrees(trial *t, const char *what, int64_t row, int64_t col, long double actual,
            expectation expected);

/* A step through `lines` lines of `length` that keeps a check within its budget, and drifts across
 * all the positions in a line. */
int64_t sampling_step(int64_t length, int64_t lines, int64_t cost_each);

void compare_each(trial *t, expectation (*expect)(const trial *, int64_t row, int64_t col));

void verify_matmul(trial *t);
void verify_gram(trial *t);
void verify_syrk(trial *t);
void verify_reduce(trial *t);
void verify_integer_reduce(trial *t);
void verify_unary(trial *t);
void verify_binary(trial *t);
void verify_binary_scalar(trial *t);
void verify_scalar_binary(trial *t);
void verify_fill(trial *t);
void verify_addition(trial *t);
void verify_transpose(trial *t);

/* data_oracles.c */

/* Which outputs a sort has: its variant over 3. Indices alone are the first operand. */
enum { SORT_BOTH, SORT_VALUES, SORT_INDICES };

void verify_where(trial *t);
void verify_sequence(trial *t);
void verify_random(trial *t);
void verify_reshape(trial *t);
void verify_diagonal(trial *t);
void verify_arg_reduce(trial *t);
void verify_scan(trial *t);
void verify_sort(trial *t);
void verify_take(trial *t);
void verify_put(trial *t);
void verify_find(trial *t);

/* factor_oracles.c */
void verify_qr(trial *t);
void verify_r(trial *t);
void verify_qr_form_q(trial *t);
void verify_qr_thin(trial *t);
void verify_cholesky(trial *t);
void verify_lu(trial *t);
void verify_lu_solve(trial *t);
void verify_triangular_solve(trial *t);
void verify_eigh(trial *t);
void verify_svd(trial *t);
void verify_solve(trial *t);
void verify_solve_rcond(trial *t);

#endif
