/* Plain loops that check a result. Each fails the scope, naming the element, if it is wrong. */
#ifndef BERTH_BENCH_CHECK_H
#define BERTH_BENCH_CHECK_H

#include "harness/array.h"

/* These compare a sample of the result's elements, always with the first and the last. */
void check_product(scope *s, const array *result, double alpha, const array *a, const array *b);
void check_combination(scope *s, const array *result, double alpha, const array *a, double beta,
                       const array *b); /* alpha A + beta B */
void check_reduction(scope *s, const array *result, berth_reduction reduction, berth_axis axis,
                     const array *a);
void check_correlation(scope *s, const array *result, const array *a); /* between columns */

/* That x minimises |Ax - b|^2 + penalty |x|^2, by a sample of the gradient's elements. */
void check_least_squares(scope *s, const array *x, const array *a, const array *b, double penalty);

/* For a check that is written elsewhere. */
typedef struct position {
    int64_t row, col;
} position;

/* How many of a result's elements to check if each visits this many inputs, and which they are. */
int sample_count(const scope *s, const array *result, int64_t elements_each);
position sample(const array *result, int index);

/* `scale` is the size of the terms whose rounding the element may carry. */
void check_element(scope *s, const array *result, position p, long double expected,
                   long double scale);
void check_value(scope *s, double found, position p, long double expected, long double scale);

/* The element `p` of a reduction's result. */
long double reduce_line(const array *a, berth_reduction reduction, berth_axis axis, position p);
long double row_times_column(const array *a, int64_t row, const array *b, int64_t col);

#endif
