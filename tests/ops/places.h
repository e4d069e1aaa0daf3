/* Runs each test in every place that the back end has: on the CPU, on a GPU whole, and on a GPU
 * with so little memory that large operations are split. A test's state is its place. */
#ifndef BERTH_TESTS_OPS_PLACES_H
#define BERTH_TESTS_OPS_PLACES_H

#include "support/support.h"

typedef struct place {
    const char *name;
    berth_flags flags;
    uint64_t limit_bytes; /* 0 unless this is the place that splits */
    berth_runtime *runtime;
} place;

/* Gives main's result. It also fails if any work ran elsewhere, fell back or passed the limit. */
int run_in_every_place(const struct CMUnitTest *tests, size_t count, uint64_t limit_bytes);

/* Another runtime like the place's own, with further settings. */
berth_runtime *make_runtime_for(const place *where, const char *settings);

/* A new matrix that holds the reduction of `a`. */
berth_matrix *reduce_in(const place *where, berth_reduction reduction, berth_axis axis,
                        berth_matrix *a);

#endif
