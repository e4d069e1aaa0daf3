/* Matrices and letter arguments as BLAS passes them. */
#pragma once

#include <berth/berth.h>
#include <stdbool.h>

/* The values that CBLAS gives its enums. */
enum { CBLAS_ROW_MAJOR = 101, CBLAS_COL_MAJOR };
enum { CBLAS_NO_TRANS = 111, CBLAS_TRANS, CBLAS_CONJ_TRANS };
enum { CBLAS_UPPER = 121, CBLAS_LOWER };

/* Column-major, in the caller's memory. */
typedef struct array {
    berth_dtype dtype;
    int64_t rows, cols, ld;
    const void *data;
} array;

static inline size_t element_bytes(berth_dtype dtype) {
    return dtype == BERTH_F64 ? sizeof(double) : sizeof(float);
}

static inline double load_real(berth_dtype dtype, const void *data, int64_t index) {
    return dtype == BERTH_F64 ? ((const double *)data)[index] : ((const float *)data)[index];
}

static inline void store_real(berth_dtype dtype, void *data, int64_t index, double value) {
    if (dtype == BERTH_F64)
        ((double *)data)[index] = value;
    else
        ((float *)data)[index] = (float)value;
}

static inline void *array_at(array a, int64_t row, int64_t col) {
    return (char *)a.data + (size_t)(row + col * a.ld) * element_bytes(a.dtype);
}

/* What is stored, if using it as `trans` says gives `rows` x `cols`. */
static inline array array_before(int trans, array used) {
    return trans == CBLAS_NO_TRANS ? used
                                   : (array){used.dtype, used.cols, used.rows, used.ld, used.data};
}

static inline bool array_is_valid(array a) {
    return a.rows >= 0 && a.cols >= 0 && a.ld >= 1 && a.ld >= a.rows;
}

static inline double array_bytes(array a) {
    return (double)a.rows * (double)a.cols * (double)element_bytes(a.dtype);
}

/* 0 for a letter that is none of them. */
static inline int trans_of_letter(char letter) {
    if (letter == 'N' || letter == 'n') return CBLAS_NO_TRANS;
    if (letter == 'T' || letter == 't') return CBLAS_TRANS;
    return letter == 'C' || letter == 'c' ? CBLAS_CONJ_TRANS : 0;
}

static inline bool trans_is_valid(int trans) {
    return trans >= CBLAS_NO_TRANS && trans <= CBLAS_CONJ_TRANS;
}

static inline berth_trans trans_for_berth(int trans) {
    return trans == CBLAS_NO_TRANS ? BERTH_NO_TRANS : BERTH_TRANS;
}
