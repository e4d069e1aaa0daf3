/* The loops of an expression's steps, for elements of type REAL. Every element of a map goes
 * through the same instructions, a cache line at a time, so its bits cannot depend on where it
 * lies. */

/* No element depends on another, even where an operand is the output. */
#define EACH_VECTOR                                                         \
    for (; out < end; a += a_step, b += b_step, out += LINE, ahead += LINE) \
    UNROLLED for (int v = (prefetch(ahead, 1), 0); v < LINE; v += LANES)
#define EACH(value) \
    EACH_VECTOR _Pragma("omp simd") for (int i = v; i < v + LANES; i++) out[i] = (value)

/* For a function of one value that the vector maths library has, if there is one. */
#ifdef VECTOR_MATHS
#define EACH_FROM_LIBRARY(function)                                               \
    EACH_VECTOR {                                                                 \
        extern REALS LIBRARY_NAME(v, function)(REALS);                            \
        *(REALS *)(out + v) = LIBRARY_NAME(v, function)(*(const REALS *)(a + v)); \
    }
#else
#define EACH_FROM_LIBRARY(function) EACH(function(a[i]))
#endif

/* For one that it has had since glibc 2.35. */
#ifdef LATER_VECTOR_MATHS
#define EACH_FROM_LATER_LIBRARY(function) EACH_FROM_LIBRARY(function)
#else
#define EACH_FROM_LATER_LIBRARY(function) EACH(function(a[i]))
#endif

/* Plain lgamma writes a global variable. */
static REAL TYPED(log_gamma)(REAL x) { return (REAL)lgamma_r(x, &(int){0}); }

static REAL TYPED(modulo)(REAL a, REAL b) {
    REAL rest = fmod(a, b);
    if (rest == 0) return copysign(rest, b);
    return (rest < 0) != (b < 0) ? rest + b : rest;
}

/* The value is loaded either way, which lets the loop be made of vectors. */
ALWAYS_INLINE REAL TYPED(kept)(bool keeps, REAL value) { return keeps ? value : 0; }

ALWAYS_INLINE void TYPED(merge_bits)(REAL *out, const REAL *a, const REAL *b) {
    typedef int32_t words __attribute__((vector_size(sizeof(REALS))));
    *(REALS *)out = (REALS)((words) * (const REALS *)a | (words) * (const REALS *)b);
}

#ifdef VECTOR_MATHS
/* The library is slower than libm where a base is 0 or negative. So the usual such cases, a
 * positive power of 0 and a whole power of a negative number, are kept from it. */
ALWAYS_INLINE void TYPED(powers)(REAL *out, const REAL *a, const REAL *b) {
    extern REALS LIBRARY_NAME(vv, pow)(REALS, REALS);
    REAL bases[LANES], powers[LANES];
#pragma omp simd
    for (int i = 0; i < LANES; i++) {
        REAL base = trunc(b[i]) == b[i] ? fabs(a[i]) : a[i];
        bases[i] = ((a[i] == 0) & (b[i] > 0)) ? 1 : base;
    }
    *(REALS *)powers = LIBRARY_NAME(vv, pow)(*(const REALS *)bases, *(const REALS *)b);
#pragma omp simd
    for (int i = 0; i < LANES; i++) {
        REAL size = ((a[i] == 0) & (b[i] > 0)) ? 0 : powers[i];
        REAL power = fabs(b[i] - 2 * trunc(b[i] / 2)) == 1 ? copysign(size, a[i]) : size;
        out[i] = b[i] == 2 ? a[i] * a[i] : power;
    }
}
#else
ALWAYS_INLINE void TYPED(powers)(REAL *out, const REAL *a, const REAL *b) {
    for (int i = 0; i < LANES; i++) out[i] = b[i] == 2 ? a[i] * a[i] : pow(a[i], b[i]);
}
#endif

/* `count` is a multiple of LINE, and an operand's step is LINE or 0. */
__attribute__((noinline)) static void TYPED(map_lines)(map_kind map, int64_t count, REAL *out,
                                                       const REAL *a, int64_t a_step, const REAL *b,
                                                       int64_t b_step, REAL scale,
                                                       const REAL *ahead) {
    const REAL *end = out + count;
    /* NOLINTBEGIN(bugprone-branch-clone): the check cannot see into an OpenMP loop */
    /* clang-format off */
    switch (map) {
    case MAP_ABS:        EACH(fabs(a[i])); break;
    case MAP_SQRT:       EACH(sqrt(a[i])); break;
    case MAP_EXP:        EACH_FROM_LIBRARY(exp); break;
    case MAP_LOG:        EACH_FROM_LIBRARY(log); break;
    case MAP_NEG:        EACH(-a[i]); break;
    case MAP_SIGN:       EACH(isnan(a[i]) ? a[i] : (REAL)(a[i] > 0) - (REAL)(a[i] < 0)); break;
    case MAP_FLOOR:      EACH(floor(a[i])); break;
    case MAP_CEIL:       EACH(ceil(a[i])); break;
    case MAP_ROUND:      EACH(nearbyint(a[i])); break;
    case MAP_LOG1P:      EACH_FROM_LATER_LIBRARY(log1p); break;
    case MAP_EXPM1:      EACH_FROM_LATER_LIBRARY(expm1); break;
    case MAP_SIN:        EACH_FROM_LIBRARY(sin); break;
    case MAP_COS:        EACH_FROM_LIBRARY(cos); break;
    case MAP_TANH:       EACH_FROM_LATER_LIBRARY(tanh); break;
    case MAP_ERF:        EACH_FROM_LATER_LIBRARY(erf); break;
    case MAP_LGAMMA:     EACH(TYPED(log_gamma)(a[i])); break;
    case MAP_IS_NAN:     EACH(a[i] != a[i]); break;
    case MAP_IS_FINITE:  EACH(fabs(a[i]) < INFINITY); break;
    case MAP_NOT:        EACH(a[i] == 0); break;
    case MAP_ADD:        EACH(a[i] + b[i]); break;
    case MAP_SUB:        EACH(a[i] - b[i]); break;
    case MAP_MUL:        EACH(a[i] * b[i]); break;
    case MAP_DIV:        EACH(a[i] / b[i]); break;
    case MAP_POW:        EACH_VECTOR TYPED(powers)(out + v, a + v, b + v); break;
    case MAP_MINIMUM:    EACH(a[i] < b[i] || isnan(a[i]) ? a[i] : b[i]); break;
    case MAP_MAXIMUM:    EACH(a[i] > b[i] || isnan(a[i]) ? a[i] : b[i]); break;
    case MAP_LT:         EACH(a[i] < b[i]); break;
    case MAP_LE:         EACH(a[i] <= b[i]); break;
    case MAP_GT:         EACH(a[i] > b[i]); break;
    case MAP_GE:         EACH(a[i] >= b[i]); break;
    case MAP_EQ:         EACH(a[i] == b[i]); break;
    case MAP_NE:         EACH(a[i] != b[i]); break;
    case MAP_MOD:        EACH(TYPED(modulo)(a[i], b[i])); break;
    case MAP_AND:        EACH((a[i] != 0) & (b[i] != 0)); break;
    case MAP_OR:         EACH((a[i] != 0) | (b[i] != 0)); break;
    case MAP_ADD_SCALED: EACH(a[i] + scale * b[i]); break;
    case MAP_IF:         EACH(TYPED(kept)(a[i] != 0, b[i])); break;
    case MAP_UNLESS:     EACH(TYPED(kept)(a[i] == 0, b[i])); break;
    case MAP_MERGE:      EACH_VECTOR TYPED(merge_bits)(out + v, a + v, b + v); break;
    default:             EACH(a[i]); break;
    }
    /* clang-format on */
    /* NOLINTEND(bugprone-branch-clone) */
}

ALWAYS_INLINE void TYPED(fill_line)(REAL *line, REAL value) {
    UNROLLED for (int v = 0; v < LINE; v += LANES) * (REALS *)(line + v) = TYPED(splat)(value);
}

/* An operand's elements, or `line` filled with them if they repeat or do not fill a line. */
ALWAYS_INLINE const REAL *TYPED(whole_lines)(const operand *x, int64_t count, REAL scalar,
                                             REAL *line) {
    const REAL *elements = x->data;
    if (!x->repeats && count >= LINE) return elements;
    if (x->repeats) {
        TYPED(fill_line)(line, elements ? elements[0] : scalar);
        return line;
    }
    UNROLLED for (int v = 0; v < LINE; v += LANES) {
        *(REALS *)(line + v) = TYPED(load_some)(elements + v, count - v, 1);
    }
    return line;
}

/* Whether x is a power of two whose reciprocal is normal too. */
ALWAYS_INLINE bool TYPED(has_exact_reciprocal)(REAL x) {
    return (double_bits){x}.bits << (64 - FRACTION_BITS) == 0 && fabs(x) > 0x1p-100 &&
           fabs(x) < 0x1p100;
}

static void TYPED(step)(const expression_step *step, int64_t count, void *result,
                        const operand *first, const operand *second, const void *ahead) {
    _Alignas(CACHE_LINE_BYTES) REAL a_line[LINE], b_line[LINE], last[LINE];
    REAL *out = result, scalar = (REAL)step->scalar;
    const REAL *a = TYPED(whole_lines)(first, count, scalar, a_line);
    const REAL *b = TYPED(whole_lines)(second, count, scalar, b_line);
    int64_t a_step = a == a_line ? 0 : LINE, b_step = b == b_line ? 0 : LINE;

    /* Two cheaper ways to the same bits. */
    map_kind map = step->map;
    if (second->repeats && map == MAP_POW && b[0] == 2) {
        map = MAP_MUL;
        b = a;
        b_step = a_step;
    } else if (second->repeats && map == MAP_DIV && TYPED(has_exact_reciprocal)(b[0])) {
        map = MAP_MUL;
        TYPED(fill_line)(b_line, 1 / b[0]);
    }

    /* A ragged end is covered by a line that overlaps the one before. If the others will overwrite
     * its operands, it is computed first. */
    int64_t whole = count & -LINE, rest = count - LINE;
    const REAL *a_end = a_step ? a + rest : a, *b_end = b_step ? b + rest : b;
    bool end_is_first = whole < count && (whole == 0 || out == a || out == b);
    if (end_is_first) TYPED(map_lines)(map, LINE, last, a_end, 0, b_end, 0, scalar, a_end);
    if (whole == 0) {
        UNROLLED for (int i = 0; i < LINE - 1; i++) if (i < count) out[i] = last[i];
        return;
    }
    TYPED(map_lines)(map, whole, out, a, a_step, b, b_step, scalar, ahead);
    if (end_is_first)
        memcpy(out + rest, last, sizeof last);
    else if (whole < count)
        TYPED(map_lines)(map, LINE, out + rest, a_end, 0, b_end, 0, scalar, a_end);
}

static void TYPED(spread)(void *buffer, const strided *row, int64_t rows, int64_t cols) {
    REAL *out = buffer;
    const REAL *element = row->data;
    const int64_t step = row->col_step;
    for (int64_t j = 0; j < cols; j++, out += rows) {
        REAL value = element[j * step];
        if (rows <= LANES)
            *(REALS *)out = TYPED(splat)(value);
        else
            for (int64_t i = 0; i < rows; i += LINE) TYPED(fill_line)(out + i, value);
    }
}

#undef EACH_VECTOR
#undef EACH
#undef EACH_FROM_LIBRARY
#undef EACH_FROM_LATER_LIBRARY
