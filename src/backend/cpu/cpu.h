/* The CPU back end: BLAS and LAPACK through a table, and berth's own vector kernels. */
#pragma once

#include "backend/kernels.h"

typedef struct blas_table blas_table;

/* What cpu_kernels.launch takes as its lane. Any number of threads may share one. */
typedef struct cpu_lane {
    const blas_table *blas;
    int threads; /* the most that berth's own kernels may use */
} cpu_lane;

/* An element of host memory. */
static inline double element_get(const void *data, berth_dtype dtype, int64_t index) {
    return dtype == BERTH_F64 ? ((const double *)data)[index] : ((const float *)data)[index];
}

static inline void element_set(void *data, berth_dtype dtype, int64_t index, double value) {
    if (dtype == BERTH_F64)
        ((double *)data)[index] = value;
    else
        ((float *)data)[index] = (float)value;
}

/* These need no workspace from the caller. Each launch passes through the CPU gate. */
extern const kernel_table cpu_kernels;

/* Does what a folded reduction would, but in place of `count` elements for each result it takes in
 * the state that another fold has made of them. That is laid out as the call's is. */
void cpu_fold_in(const kernel_call *call, const double *state, int64_t count);

/* Finds the routines in `library`, a file name, or in the system's OpenBLAS if that is empty.
 * The library stays loaded when the table is closed. */
berth_status blas_open(const char *library, blas_table **out);
void blas_close(blas_table *blas);

/* The processor's name, for the key of a calibration. */
void cpu_model_name(char *name, size_t capacity);

/* Least squares on an R factor that may be singular. All blocks are float64 and not transposed. */
typedef struct cpu_shortest {
    block r;    /* k x n with k <= n; if square, zeros below the diagonal */
    block z;    /* k x p; becomes z - Rx */
    block x;    /* n x p: gets the shortest x that minimises |Rx - z|, or NaN if R is not finite */
    double cut; /* with R's columns scaled to length 1, singular values up to this share of the
                 * largest count as zero */
    int64_t rank;         /* result */
    double residual_norm; /* result: |Rx - z| */
} cpu_shortest;

berth_status cpu_solve_shortest(const cpu_lane *lane, cpu_shortest *problem);
