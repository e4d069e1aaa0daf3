/* Each exported routine offers its call to berth, and otherwise hands it on as it came. */
#include "blas/routines.h"

#include "blas/factor.h"
#include "blas/host.h"
#include "blas/product.h"
#include "blas/route.h"

#define UNUSED __attribute__((unused))

#define CALLER __builtin_return_address(0)

/* The caller's routine, by the local variable `host`, with the type of ours. */
#define HOST(ours) ((__typeof__(ours) *)host_address(&host, CALLER))

static const int query = WORKSPACE_QUERY;

static int uplo_of_letter(char letter) {
    if (letter == 'U' || letter == 'u') return CBLAS_UPPER;
    return letter == 'L' || letter == 'l' ? CBLAS_LOWER : 0;
}

#define REAL float
#define DTYPE BERTH_F32
#define FORTRAN(name) s##name##_
#define CBLAS(name) cblas_s##name
#include "blas/routines.inc"

#define REAL double
#define DTYPE BERTH_F64
#define FORTRAN(name) d##name##_
#define CBLAS(name) cblas_d##name
#include "blas/routines.inc"
