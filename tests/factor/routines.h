/* The calls under test, each with a way to pose a problem for it and to judge its answer. */
#ifndef BERTH_TESTS_FACTOR_ROUTINES_H
#define BERTH_TESTS_FACTOR_ROUTINES_H

#include "factor/trial.h"

extern const routine cholesky, triangular_solve, lu, lu_solve, qr_thin, qr_form_q, eigh, svd,
    solve_rcond;

/* Calls that feed each other, with no wait between them. */
extern const routine cholesky_then_solves, lu_then_solve, qr_then_form_q;

/* Both end with NULL. */
extern const routine *const single_routines[], *const all_routines[];

/* Bits of a variant. */
enum { TRANSPOSED = 1, LOWER = 2, UNIT = 4 }; /* the solves; lu_solve has only the first */
enum { NO_VECTORS = 1 };                      /* eigh */
enum { NO_U = 1, NO_VT = 2 };                 /* svd */
enum { NO_VALUES = 1, NO_REPORT = 2 };        /* solve_rcond */

/* What an output holds before the call, which a result must not depend on. */
precise blank(int64_t rows, int64_t cols);

#endif
