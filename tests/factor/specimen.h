/* Seeded test matrices of a chosen spectrum, structure and scale. */
#ifndef BERTH_TESTS_FACTOR_SPECIMEN_H
#define BERTH_TESTS_FACTOR_SPECIMEN_H

#include "factor/algebra.h"

typedef enum pattern {
    GRADED,       /* singular values in geometric steps */
    ONE_SMALL,    /* all the same but the last */
    TWO_CLUSTERS, /* half are the largest, and half the smallest */
    SCALED_COLUMNS,
    IDENTITY,
    GIVEN,        /* the test brings a matrix of its own */
    HALF_RANK,    /* singular but for rounding; those that follow are so exactly */
    TWIN_COLUMNS, /* the second column repeats the first, and the last is zero */
    ONES,
    ZEROS
} pattern;

typedef struct recipe {
    pattern pattern;
    double depth; /* the condition number is 1 / epsilon to this power */
    double reach; /* the scale, from -1 to 1: the least and the greatest in LAPACK's tests */
} recipe;

typedef struct shape {
    int64_t rows, cols;
} shape;

typedef struct specimen {
    berth_dtype dtype;
    int64_t rows, cols;
    recipe recipe;
} specimen;

const char *pattern_name(pattern which);
double condition_of(specimen s);
long double scale_of(specimen s);
bool is_singular(specimen s);

/* The singular values, from the largest down, and the indefinite matrix's eigenvalues, from the
 * least up. They are the matrices' own only if has_known_spectrum. */
bool has_known_spectrum(specimen s);
precise singular_values_of(specimen s);
precise eigenvalues_of(specimen s);

/* The general matrix is U S V'. These give U A and V A, for the square U and V. */
precise times_u(precise a);
precise times_v(precise a);

precise general_matrix(specimen s);
precise definite_matrix(specimen s);
precise indefinite_matrix(specimen s);

/* Its condition number is only near the recipe's. */
precise upper_triangular_matrix(specimen s);

/* Rounds A to the type, in place. */
precise rounded(berth_dtype dtype, precise a);

#endif
