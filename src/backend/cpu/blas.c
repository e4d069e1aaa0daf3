/* Fills the table of BLAS and LAPACK routines from libraries opened at run time. */
#include "backend/cpu/blas.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/sizes.h"
#include "base/status.h"

typedef struct routine {
    const char *symbol;
    size_t offset;
} routine;

static const routine blas_routines[] = {
    {"dgemm_", offsetof(blas_table, f64.gemm)}, {"sgemm_", offsetof(blas_table, f32.gemm)},
    {"dgemv_", offsetof(blas_table, f64.gemv)}, {"sgemv_", offsetof(blas_table, f32.gemv)},
    {"dsyrk_", offsetof(blas_table, f64.syrk)}, {"ssyrk_", offsetof(blas_table, f32.syrk)},
    {"dtrsm_", offsetof(blas_table, f64.trsm)}, {"strsm_", offsetof(blas_table, f32.trsm)},
    {"ddot_", offsetof(blas_table, ddot)},      {"sdot_", offsetof(blas_table, sdot)},
};

static const routine lapack_routines[] = {
    {"dgeqrf_", offsetof(blas_table, f64.geqrf)}, {"sgeqrf_", offsetof(blas_table, f32.geqrf)},
    {"dormqr_", offsetof(blas_table, f64.ormqr)}, {"sormqr_", offsetof(blas_table, f32.ormqr)},
    {"dpotrf_", offsetof(blas_table, f64.potrf)}, {"spotrf_", offsetof(blas_table, f32.potrf)},
    {"dtrtri_", offsetof(blas_table, dtrtri)},    {"dgeqp3_", offsetof(blas_table, dgeqp3)},
    {"dgesdd_", offsetof(blas_table, dgesdd)},    {"dgesvd_", offsetof(blas_table, dgesvd)},
};

static const char default_library[] = "libopenblas.so.0";

/* Fills the table's entries for `routines` from one library, or fails with the loader's words. The
 * library is never closed, because it may have started threads. */
static berth_status load(blas_table *blas, const char *library, const routine *routines,
                         int count) {
    void *handle = dlopen(library, RTLD_NOW | RTLD_LOCAL);
    if (!handle) return fail(BERTH_ERR_SYSTEM, "%s", dlerror());
    for (int i = 0; i < count; i++) {
        void *address = dlsym(handle, routines[i].symbol);
        if (!address) return fail(BERTH_ERR_SYSTEM, "%s has no %s", library, routines[i].symbol);
        memcpy((char *)blas + routines[i].offset, &address, sizeof address);
    }
    return BERTH_OK;
}

static berth_status load_default(blas_table *blas, const char *fallback, const routine *routines,
                                 int count) {
    if (load(blas, default_library, routines, count) == BERTH_OK) return BERTH_OK;
    if (load(blas, fallback, routines, count) == BERTH_OK) return BERTH_OK;
    return fail(BERTH_ERR_SYSTEM,
                "neither %s nor %s can be used (%s); install OpenBLAS, or name a library in "
                "BERTH_BLAS_LIBRARY",
                default_library, fallback, berth_last_error());
}

static berth_status fill_table(blas_table *blas, const char *library) {
    bool named = library && *library;
    if (!named)
        TRY(load_default(blas, "libblas.so.3", blas_routines, COUNT_OF(blas_routines)));
    else if (load(blas, library, blas_routines, COUNT_OF(blas_routines)) != BERTH_OK)
        return fail(BERTH_ERR_CONFIG,
                    "BERTH_BLAS_LIBRARY accepts the file name of a BLAS library with 32-bit "
                    "integers: %s",
                    berth_last_error());
    if (named && load(blas, library, lapack_routines, COUNT_OF(lapack_routines)) == BERTH_OK)
        return BERTH_OK;
    return load_default(blas, "liblapack.so.3", lapack_routines, COUNT_OF(lapack_routines));
}

berth_status blas_open(const char *library, blas_table **out) {
    blas_table table = {.int_limit = INT_MAX};
    *out = NULL;
    TRY(fill_table(&table, library));
    *out = malloc(sizeof table);
    if (!*out) return fail_host_memory("the table of BLAS routines");
    **out = table;
    return BERTH_OK;
}

void blas_close(blas_table *blas) { free(blas); }

berth_status blas_check_size(const blas_table *blas, const char *what, const block *b) {
    if (max_i64(max_i64(b->rows, b->cols), needed_ld(b)) <= blas->int_limit) return BERTH_OK;
    return fail(BERTH_ERR_ARGUMENT,
                "%s: a matrix is %" PRId64 "x%" PRId64 " with leading dimension %" PRId64
                ", and LAPACK takes none of these above %" PRId64,
                what, b->rows, b->cols, b->ld, blas->int_limit);
}
