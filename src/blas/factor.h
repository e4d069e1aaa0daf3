/* geqrf and gels. Each `try` factors A on a GPU, or changes nothing and says why the host has to.
 */
#pragma once

#include "blas/array.h"
#include "blas/statistics.h"

enum { WORKSPACE_QUERY = -1 };

typedef struct gels_call {
    int trans;
    array a, b; /* B has as many rows as A's longer side */
    void *work;
    int lwork;
    const void *caller; /* whose LAPACK finishes the solve */
} gels_call;

route try_geqrf(array a, void *tau, int lwork);

/* Leaves the QR factors in a tall A or the LQ factors in a wide one, and their scalars in `work`.
 */
route try_gels(const gels_call *call);

/* Solves with those factors, by the host's LAPACK, and returns `info`. */
int finish_gels(const gels_call *call);
