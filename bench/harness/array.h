/* Packed float64 matrices in host memory, and the threads that fill and check them. */
#ifndef BERTH_BENCH_ARRAY_H
#define BERTH_BENCH_ARRAY_H

#include "harness/scope.h"

#define MAX_THREADS 64

typedef struct array {
    double *data;
    int64_t rows, cols;
    berth_layout layout;
} array;

static inline int64_t array_count(const array *a) { return a->rows * a->cols; }
static inline size_t array_bytes(const array *a) { return (size_t)array_count(a) * sizeof(double); }

static inline int64_t array_ld(const array *a) {
    return a->layout == BERTH_ROW_MAJOR ? a->cols : a->rows;
}

static inline double *array_at(const array *a, int64_t row, int64_t col) {
    return a->data + (a->layout == BERTH_ROW_MAJOR ? row * a->cols + col : col * a->rows + row);
}

array array_transposed(const array *a); /* shares the elements */

/* Uniform in centre ± radius, and different each time; the same in every run. */
array array_random(scope *s, shape size, berth_layout layout, double centre, double radius);

/* All NaN, so that an element nobody wrote fails its check. */
array array_poisoned(scope *s, shape size, berth_layout layout);

void array_copy(const scope *s, const array *to, const array *from);

/* A well-mixed function of `index`. */
uint64_t random_bits(uint64_t index);

/* Cuts [0, count) into `parts` ranges, at most MAX_THREADS, and runs each on its own thread. */
typedef void range_fn(int part, int64_t begin, int64_t end, void *state);
void run_in_threads(int parts, int64_t count, range_fn *body, void *state);

/* How many threads are worth starting to visit this many elements. */
int threads_for(int64_t elements);

#endif
