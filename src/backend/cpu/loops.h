/* The innermost loops of berth's own kernels. They are written once, in the .inc files, and built
 * for each instruction set. None depends on how its data is aligned. */
#pragma once

#include "backend/cpu/tally.h"
#include "backend/philox.h"

enum {
    CACHE_LINE_BYTES = 64,
    MAX_VECTOR_DOUBLES = 4,
    STRIP_ROWS = 1024,    /* rows whose tallies are kept at a time, in the first-level cache */
    GROUP_COLS = 8,       /* columns read abreast: few enough for registers and the prefetcher */
    RUN_BYTES = 32 << 10, /* of a row read along; summing run by run bounds the rounding error */
    PANEL_GROUP = 8, /* lines of a panel taken together: enough to hide a multiply-add's latency */
    DOT_ROWS = 4,    /* 4 x 3 sums and their operands fill AVX2's 16 registers */
    DOT_COLS = 3,
    DRAW_BATCH = 256
};

/* For a loop of constant length over values that should stay in registers. */
#define UNROLLED _Pragma("GCC unroll 16")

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

static inline strided strided_flipped(strided s) {
    return (strided){s.data, s.col_step, s.row_step, s.dtype};
}

/* The tally of row i starts at numbers[i], and its numbers lie STRIP_ROWS apart. */
typedef struct strip {
    _Alignas(CACHE_LINE_BYTES) double numbers[sizeof(tally) / sizeof(double) * STRIP_ROWS];
} strip;

/* Tally i starts at numbers[i], and its numbers lie `step` apart. */
typedef struct tally_array {
    double *numbers;
    int64_t step;
} tally_array;

static inline tally_array strip_tallies(strip *s) { return (tally_array){s->numbers, STRIP_ROWS}; }

/* Asks for the tally of each row of `a`. A job may be cut into several with no change to any bit:
 * along, between any rows and every RUN_BYTES of a row; abreast, every MAX_VECTOR_DOUBLES rows and
 * every GROUP_COLS columns. */
typedef struct row_tallies {
    tally_kind kind;
    strided a;
    int64_t rows, cols;
    const void *weights; /* for TALLY_WEIGHTED: one for each column, of a's type */
    double *tallies;     /* a strip's numbers */
    int64_t before;      /* how many columns the tallies have taken in already */
} row_tallies;

/* An array with no gaps, or one element that repeats. With no data it is the step's scalar. */
typedef struct operand {
    const void *data;
    bool repeats;
} operand;

/* `count` lines of `length` elements with no gaps, which lie `stride` apart. */
typedef struct panel_lines {
    const void *data;
    int64_t length, count, stride;
    /* Unless `ahead` is NULL, reading the lines prefetches a quarter as much from there on, and
     * another quarter from `gap_bytes` further. */
    const char *ahead;
    int64_t gap_bytes;
} panel_lines;

/* The loops of an expression, for one type. */
typedef struct step_loops {
    /* An operand may be `out` itself. It prefetches `count` elements from `ahead` on. */
    void (*step)(const expression_step *step, int64_t count, void *out, const operand *a,
                 const operand *b, const void *ahead);
    /* Repeats a row, to make `rows` of them with no gaps. It may overrun by a cache line. */
    void (*spread)(void *out, const strided *row, int64_t rows, int64_t cols);
    /* The random numbers at up to DRAW_BATCH positions, in an array of that length. */
    void (*draw)(map_kind map, uint64_t seed, const uint64_t *positions, int count, void *out);
} step_loops;

/* The loops whose arrays all have one type, and that compute in it. */
typedef struct typed_loops {
    step_loops steps;
    /* The dot product of each line with x, and the sum of each line times its element of x. Both
     * may overrun by a cache line. */
    void (*dots)(void *out, const panel_lines *lines, const void *x);
    void (*combination)(void *out, const panel_lines *lines, const void *x);
    /* sums += terms. */
    void (*accumulate)(double *sums, const void *terms, int64_t count);
} typed_loops;

typedef struct vector_loops {
    typed_loops f64, f32;
    /* Converts if the types differ. */
    void (*copy)(const strided *to, const strided *from, int64_t rows, int64_t cols);
    /* A vector holds neighbours in one row, so the rows must have no gaps. */
    void (*tally_along)(const row_tallies *job);
    /* A vector holds one element of each of several rows. */
    void (*tally_abreast)(const row_tallies *job);
    /* As tally_merge, for `count` pairs. `out` may be a or b. */
    void (*merge)(tally_kind kind, int64_t count, tally_array out, tally_array a, int64_t a_count,
                  tally_array b, int64_t b_count);
    /* Puts each complete tally's result in place of its value. A mean or variance is divided by
     * `divisor`. */
    void (*conclude)(tally_kind kind, strip *tallies, int64_t count, double divisor);
    /* sums[i + j * ld] += the dot product of a's line i and b's line j, for DOT_ROWS x DOT_COLS of
     * them. Lines lie `stride` apart, and `length` is a multiple of MAX_VECTOR_DOUBLES. */
    void (*add_dots)(double *sums, int64_t ld, const double *a, const double *b, int64_t stride,
                     int64_t length);
} vector_loops;

extern const vector_loops portable_loops, avx2_loops;

static inline const typed_loops *loops_of_type(const vector_loops *loops, berth_dtype dtype) {
    return dtype == BERTH_F64 ? &loops->f64 : &loops->f32;
}

static inline const vector_loops *best_loops(void) {
#if defined(__x86_64__)
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return &avx2_loops;
#endif
    return &portable_loops;
}

/* Only expressions are bound by arithmetic enough to gain from AVX-512. Float64 comes first. */
extern const step_loops avx512_steps[2];

extern const step_loops integer_steps;

/* As vector_loops.copy, where either side is BERTH_I64. */
void copy_integers(const strided *to, const strided *from, int64_t rows, int64_t cols);

static inline const step_loops *best_steps(berth_dtype dtype) {
    if (dtype == BERTH_I64) return &integer_steps;
#if defined(__x86_64__)
    if (__builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl"))
        return &avx512_steps[dtype == BERTH_F32];
#endif
    return &loops_of_type(best_loops(), dtype)->steps;
}
