/* An operand in one of the forms that a caller may give it, with guard values around it. */
#ifndef BERTH_TESTS_FACTOR_HOUSING_H
#define BERTH_TESTS_FACTOR_HOUSING_H

#include "factor/algebra.h"
#include "ops/places.h"

/* A COMPUTED one is the result of an operation in the place. On a GPU the host then has no copy,
 * which would hide any damage to the GPU's. */
typedef enum form { PLAIN, VIEW, PITCHED_WRAP, COMPUTED, COMPUTED_VIEW, FORM_COUNT } form;

typedef struct housing {
    berth_matrix *matrix;
    berth_matrix *owner; /* of the matrix and its guards, unless they are in `buffer` */
    void *buffer;
    int64_t margin;
} housing;

const char *form_name(form which);

housing house(const place *where, precise values, berth_dtype dtype, berth_layout layout, form how);

/* Destroys it, and says whether the guards were intact. A marked matrix cannot be read: then true.
 */
bool demolish(housing self);

/* Column-major and plain. */
berth_matrix *matrix_of(const place *where, berth_dtype dtype, precise values);

/* A failure leaves `*out` as it was. */
berth_status read_values(berth_matrix *matrix, precise *out);
precise values_of(berth_matrix *matrix);

#endif
