/* Defines the vector_loops named LOOPS, in the instructions that the including file is built for.
 */
#include <string.h>
#include <tgmath.h>

#include "backend/cpu/loops.h"
#include "base/sizes.h"

#if defined(__AVX2__)
#include <immintrin.h>
enum { WIDTH = 4 };
#else
enum { WIDTH = 2 };
#endif

typedef double vector __attribute__((vector_size(WIDTH * sizeof(double))));
typedef int64_t vector_mask __attribute__((vector_size(sizeof(vector))));

/* The first `count` lanes from elements `step` apart; the other lanes repeat the last. */
ALWAYS_INLINE vector gather(const void *data, berth_dtype dtype, int64_t step, int64_t count) {
    double first = element_get(data, dtype, 0), last = element_get(data, dtype, (count - 1) * step);
#if defined(__AVX2__)
    return (vector){first, element_get(data, dtype, min_i64(1, count - 1) * step),
                    element_get(data, dtype, min_i64(2, count - 1) * step), last};
#else
    return (vector){first, last};
#endif
}

ALWAYS_INLINE vector load(const void *data, berth_dtype dtype, int64_t index) {
    const void *first = element_at(data, dtype, index);
#if defined(__AVX2__)
    return dtype == BERTH_F64 ? _mm256_loadu_pd(first) : _mm256_cvtps_pd(_mm_loadu_ps(first));
#else
    return gather(first, dtype, 1, WIDTH);
#endif
}

ALWAYS_INLINE void store(double *to, vector v) { memcpy(to, &v, sizeof v); }
ALWAYS_INLINE vector splat(double value) { return gather(&value, BERTH_F64, 0, WIDTH); }

/* The lesser or the greater in each lane; where either is a NaN, that very NaN. */
ALWAYS_INLINE vector extreme(bool least, vector a, vector b) {
#if defined(__AVX2__)
    /* These two instructions give b if either is a NaN. */
    return _mm256_blendv_pd(least ? _mm256_min_pd(a, b) : _mm256_max_pd(a, b), a,
                            _mm256_cmp_pd(a, a, _CMP_UNORD_Q));
#else
    vector_mask takes_a = (least ? a < b : a > b) | ~(a <= splat(INFINITY));
    return (vector)((takes_a & (vector_mask)a) | (~takes_a & (vector_mask)b));
#endif
}

ALWAYS_INLINE vector multiply_add(vector a, vector b, vector sum) {
#if defined(__AVX2__)
    return _mm256_fmadd_pd(a, b, sum);
#else
    return a * b + sum;
#endif
}

#include "backend/cpu/loops_tally.inc"
/* This uses the helpers of the last. */
#include "backend/cpu/loops_merge.inc"
#include "backend/cpu/loops_philox.inc"

#define REAL double
#define TYPED(name) name##_f64
#define LIBRARY_NAME(arguments, name) _ZGVdN4##arguments##_##name
#include "backend/cpu/loops_typed.inc"
#define REAL float
#define TYPED(name) name##_f32
#define LIBRARY_NAME(arguments, name) _ZGVdN8##arguments##_##name##f
#include "backend/cpu/loops_typed.inc"

ALWAYS_INLINE void copy_line(void *to, berth_dtype to_type, int64_t to_step, const void *from,
                             berth_dtype from_type, int64_t from_step, int64_t count) {
#pragma omp simd
    for (int64_t i = 0; i < count; i++)
        element_set(to, to_type, i * to_step, element_get(from, from_type, i * from_step));
}

ALWAYS_INLINE void copy_typed(strided to, berth_dtype to_type, strided from, berth_dtype from_type,
                              int64_t rows, int64_t cols) {
    for (int64_t j = 0; j < cols; j++) {
        void *out = element_at(to.data, to_type, j * to.col_step);
        const void *in = element_at(from.data, from_type, j * from.col_step);
        if (to.row_step == 1 && from.row_step == 1)
            copy_line(out, to_type, 1, in, from_type, 1, rows);
        else if (to.row_step == 1 && from.row_step == 0)
            copy_line(out, to_type, 1, in, from_type, 0, rows);
        else
            copy_line(out, to_type, to.row_step, in, from_type, from.row_step, rows);
    }
}

static void copy(const strided *target, const strided *source, int64_t rows, int64_t cols) {
    /* The inner loop follows the source's memory, unless that would make it very short. */
    enum { SHORT_LINE = 4 };
    bool by_rows = rows < SHORT_LINE
                       ? cols > rows
                       : source->col_step == 1 && source->row_step > 1 && cols >= SHORT_LINE;
    strided to = by_rows ? strided_flipped(*target) : *target,
            from = by_rows ? strided_flipped(*source) : *source;
    int64_t length = by_rows ? cols : rows, lines = by_rows ? rows : cols;
    if (to.dtype == BERTH_I64 || from.dtype == BERTH_I64)
        copy_integers(&to, &from, length, lines);
    else if (to.dtype == BERTH_F64 && from.dtype == BERTH_F64)
        copy_typed(to, BERTH_F64, from, BERTH_F64, length, lines);
    else if (to.dtype == BERTH_F64)
        copy_typed(to, BERTH_F64, from, BERTH_F32, length, lines);
    else if (from.dtype == BERTH_F64)
        copy_typed(to, BERTH_F32, from, BERTH_F64, length, lines);
    else
        copy_typed(to, BERTH_F32, from, BERTH_F32, length, lines);
}

static void add_dots(double *sums, int64_t ld, const double *a, const double *b, int64_t stride,
                     int64_t length) {
    vector dots[DOT_ROWS * DOT_COLS] = {0};
    for (int64_t k = 0; k < length; k += WIDTH) {
        UNROLLED for (int n = 0; n < DOT_ROWS * DOT_COLS; n++) {
            int i = n / DOT_COLS, j = n % DOT_COLS;
            dots[n] = multiply_add(load(a, BERTH_F64, k + i * stride),
                                   load(b, BERTH_F64, k + j * stride), dots[n]);
        }
    }
    UNROLLED for (int n = 0; n < DOT_ROWS * DOT_COLS; n++) {
        sums[n / DOT_COLS + n % DOT_COLS * ld] += merge_lanes(TALLY_SUM, dots[n]);
    }
}

const vector_loops LOOPS = {
    {{step_f64, spread_f64, draw_f64}, dots_f64, combination_f64, accumulate_f64},
    {{step_f32, spread_f32, draw_f32}, dots_f32, combination_f32, accumulate_f32},
    copy,
    tally_along,
    tally_abreast,
    merge,
    conclude,
    add_dots};
