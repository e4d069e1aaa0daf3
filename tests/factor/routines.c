/* The lists of routines. */
#include "factor/routines.h"

#include <math.h>

#define SINGLE_ROUTINES \
    &cholesky, &triangular_solve, &lu, &lu_solve, &qr_thin, &qr_form_q, &eigh, &svd, &solve_rcond

const routine *const single_routines[] = {SINGLE_ROUTINES, NULL};
const routine *const all_routines[] = {SINGLE_ROUTINES, &cholesky_then_solves, &lu_then_solve,
                                       &qr_then_form_q, NULL};

precise blank(int64_t rows, int64_t cols) { return constant(rows, cols, NAN); }
