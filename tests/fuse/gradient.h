/* g = alpha X'f(scale Xv) + beta g from plain calls, in its many forms, against plain loops. */
#ifndef BERTH_TESTS_FUSE_GRADIENT_H
#define BERTH_TESTS_FUSE_GRADIENT_H

#include "fuse/fixture.h"

typedef enum form {
    FORM_PLAIN,
    FORM_AS_ROWS,      /* f(v'X')X */
    FORM_OVER_V,       /* g is v */
    FORM_IN_PLACE,     /* each step of f overwrites the last */
    FORM_KEEPS_BOTH,   /* Xv and f(Xv) keep their handles */
    FORM_LOSS_BEFORE,  /* the squares of f(Xv) are summed before g is computed */
    FORM_LOSS_AFTER,   /* or after */
    FORM_TWO_PRODUCTS, /* f(Xv + Xw) */
    FORM_V_CHANGES,    /* between the two products */
    FORM_X_CHANGES,
    FORM_COUNT
} form;

typedef struct gradient {
    berth_dtype dtype;
    berth_layout layout;
    int64_t rows, cols;
    form form;
    int64_t margin; /* X is a view, with so many more rows and columns on each side */
    bool is_exact; /* f clips whole numbers, so that one lost row shows; otherwise it is logistic */
    double scale, alpha, beta;
} gradient;

/* Checks every result, and tells whether both products ran in one pass. */
bool check_gradient(berth_runtime *runtime, gradient wanted);

#endif
