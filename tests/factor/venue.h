/* Gives a test a place as its state, on a runtime of its own. The test also fails if any work ran
 * elsewhere, fell back or passed the limit. */
#ifndef BERTH_TESTS_FACTOR_VENUE_H
#define BERTH_TESTS_FACTOR_VENUE_H

#include "factor/specimen.h"
#include "ops/places.h"

#define ON_CPU(test) \
    { #test " (cpu)", test, open_cpu, close_place, NULL }
#define ON_GPU(test) \
    { #test " (whole)", test, open_gpu, close_place, NULL }
#define ON_SMALL_GPU(test) \
    { #test " (split)", test, open_small_gpu, close_place, NULL }
#define BY_PANELS(test) \
    { #test " (split)", test, open_gpu_for_panels, close_place, NULL }
#define ON_CPU_AND_GPU(test) ON_CPU(test), ON_GPU(test)
#define EVERYWHERE(test) ON_CPU(test), ON_GPU(test), ON_SMALL_GPU(test)

int open_cpu(void **state);
int open_gpu(void **state);
int open_small_gpu(void **state);
int open_gpu_for_panels(void **state);
int close_place(void **state);

uint64_t small_gpu_bytes(void);
bool is_real_gpu(const place *where);

/* Matrices that are a little larger than the small GPU. */
shape oversized_square(berth_dtype dtype);
shape oversized_tall(berth_dtype dtype);

#endif
