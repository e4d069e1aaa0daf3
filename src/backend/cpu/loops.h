/* The innermost loops of berth's own kernels. They are written once, in the .inc files, and built
 * for each instruction set. None depends on how its data is aligned. */
#pragma once

#include "backend/cpu/tally.h"

enum {
    CACHE_LINE_BYTES = 64,
    MAX_VECTOR_DOUBLES = 4,
    STRIP_ROWS = 1024, /* rows whose tallies are kept at a time, in the first-level cache */
    DOT_ROWS = 4,      /* 4 x 3 sums and their operands fill AVX2's 16 registers */
    DOT_COLS = 3
};

/* Asks for memory to be brought to the second-level cache. It need not exist. */
ALWAYS_INLINE void prefetch(const void *data, int64_t bytes) {
    for (int64_t i = 0; i < bytes; i += CACHE_LINE_BYTES)
        __builtin_prefetch((const char *)data + i, 0, 2);
}

/* Element (i, j) is data[i * row_step + j * col_step]. A step of 0 repeats. */
typedef struct strided {
    void *data;
    int64_t row_step, col_step;
    berth_dtype dtype;
} strided;

static inline strided strided_of(const block *b) {
    return (strided){b->data, row_step(b), col_step(b), b->dtype};
}

ALWAYS_INLINE strided strided_from(strided s, int64_t row, int64_t col) {
    s.data = element_at(s.data, s.dtype, row * s.row_step + col * s.col_step);
    return s;
}

/* The tally of row i starts at numbers[i], and its numbers lie STRIP_ROWS apart. */
typedef struct strip {
    _Alignas(CACHE_LINE_BYTES) double numbers[sizeof(tally) / sizeof(double) * STRIP_ROWS];
} strip;

/* Asks for the tally of each row of `a`. */
typedef struct row_tallies {
    tally_kind kind;
    strided a;
    int64_t rows, cols;
    const void *weights; /* for TALLY_WEIGHTED: one for each column, of a's type */
    double *tallies;     /* a strip's numbers */
} row_tallies;

typedef void (*map_loop)(map_kind map, int64_t count, void *out, const void *const *inputs,
                         double alpha);

typedef struct vector_loops {
    /* Arrays with no gaps. An input may be `out` itself. */
    map_loop map_f64, map_f32;
    /* Converts if the types differ. */
    void (*copy)(const strided *to, const strided *from, int64_t rows, int64_t cols);
    /* A vector holds neighbours in one row, so the rows must have no gaps. */
    void (*tally_along)(const row_tallies *job);
    /* A vector holds one element of each of several rows. */
    void (*tally_abreast)(const row_tallies *job);
    /* Puts each complete tally's result in place of its value. A mean or variance is divided by
     * `divisor`. */
    void (*conclude)(tally_kind kind, strip *tallies, int64_t count, double divisor);
    /* sums[i + j * ld] += the dot product of a's line i and b's line j, for DOT_ROWS x DOT_COLS of
     * them. Lines lie `stride` apart, and `length` is a multiple of MAX_VECTOR_DOUBLES. */
    void (*add_dots)(double *sums, int64_t ld, const double *a, const double *b, int64_t stride,
                     int64_t length);
} vector_loops;

extern const vector_loops portable_loops, avx2_loops;

static inline const vector_loops *best_loops(void) {
#if defined(__x86_64__)
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return &avx2_loops;
#endif
    return &portable_loops;
}
