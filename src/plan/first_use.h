/* The price of a routine's first use on a GPU, where the libraries load it when it is first called.
 */
#pragma once

#include "backend/routines.h"

/* A bit for each routine_kind of each type. */
typedef unsigned routine_set;
#define ALL_ROUTINES (~0U)

/* All zeros for a GPU on which a first use costs nothing. */
typedef struct first_use_prices {
    double library_seconds; /* for the first routine of each type */
    double routine_seconds;
} first_use_prices;

/* On an H100, with CUDA 13 in the page cache. */
#define CUDA_FIRST_USE ((first_use_prices){45e-3, 8e-3})

static inline routine_set routine_bit_of(routine_kind kind, berth_dtype dtype) {
    return kind == ROUTINE_OWN ? 0 : 1U << (kind + (dtype == BERTH_F32 ? ROUTINE_COUNT : 0));
}

/* For one routine, or none. */
static inline double first_use_seconds(const first_use_prices *prices, routine_set loaded,
                                       routine_set wanted) {
    if (!(wanted & ~loaded)) return 0;
    routine_set of_f64 = (1U << ROUTINE_COUNT) - 1, of_type = wanted & of_f64 ? of_f64 : ~of_f64;
    return prices->routine_seconds + (loaded & of_type ? 0 : prices->library_seconds);
}
