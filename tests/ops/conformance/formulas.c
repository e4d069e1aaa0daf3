#include "ops/conformance/formulas.h"

#include <float.h>
#include <math.h>

_Static_assert(LDBL_MANT_DIG >= 64, "a long double must hold any int64");

long double precise_function(berth_function function, long double x) {
    // clang-format off
    switch (function) {
    case BERTH_ABS:       return fabsl(x);
    case BERTH_SQRT:      return sqrtl(x);
    case BERTH_EXP:       return expl(x);
    case BERTH_LOG:       return logl(x);
    case BERTH_NEG:       return -x;
    case BERTH_SIGN:      return isnan(x) ? x : (x > 0) - (x < 0);
    case BERTH_FLOOR:     return floorl(x);
    case BERTH_CEIL:      return ceill(x);
    case BERTH_ROUND:     return rintl(x);
    case BERTH_LOG1P:     return log1pl(x);
    case BERTH_EXPM1:     return expm1l(x);
    case BERTH_SIN:       return sinl(x);
    case BERTH_COS:       return cosl(x);
    case BERTH_TANH:      return tanhl(x);
    case BERTH_ERF:       return erfl(x);
    case BERTH_LGAMMA:    return lgammal_r(x, &(int){0});
    case BERTH_IS_NAN:    return isnan(x) != 0;
    case BERTH_IS_FINITE: return isfinite(x) != 0;
    case BERTH_NOT:       return x == 0;
    default:              return x;
    }
    // clang-format on
}

static long double modulo(long double x, long double y) {
    long double rest = fmodl(x, y);
    if (rest == 0) return copysignl(0, y);
    return (rest < 0) == (y < 0) ? rest : rest + y;
}

long double precise_operator(berth_operator op, long double x, long double y) {
    // clang-format off
    switch (op) {
    case BERTH_ADD:     return x + y;
    case BERTH_SUB:     return x - y;
    case BERTH_MUL:     return x * y;
    case BERTH_DIV:     return x / y;
    case BERTH_POW:     return powl(x, y);
    case BERTH_MINIMUM: return isunordered(x, y) ? NAN : x < y ? x : y;
    case BERTH_MAXIMUM: return isunordered(x, y) ? NAN : x < y ? y : x;
    case BERTH_LT:      return x < y;
    case BERTH_LE:      return x <= y;
    case BERTH_GT:      return x > y;
    case BERTH_GE:      return x >= y;
    case BERTH_EQ:      return x == y;
    case BERTH_NE:      return x != y;
    case BERTH_MOD:     return modulo(x, y);
    case BERTH_AND:     return x != 0 && y != 0;
    default:            return x != 0 || y != 0;
    }
    // clang-format on
}

int64_t integer_operator(berth_operator op, int64_t x, int64_t y) {
    if (op == BERTH_ADD) return (int64_t)((uint64_t)x + (uint64_t)y);
    if (op == BERTH_SUB) return (int64_t)((uint64_t)x - (uint64_t)y);
    if (op == BERTH_MUL) return (int64_t)((uint64_t)x * (uint64_t)y);
    return op == BERTH_MOD && y == 0 ? 0 : (int64_t)precise_operator(op, x, y);
}

int function_ulps(berth_function function) {
    if (function == BERTH_LGAMMA) return 6;
    if (function >= BERTH_LOG1P && function <= BERTH_ERF) return 4;
    return function == BERTH_EXP || function == BERTH_LOG ? 4 : function == BERTH_SQRT;
}

long double function_tolerance(berth_function function, berth_dtype dtype, long double x) {
    if (function_ulps(function) == 0) return 0;
    long double size = fabsl(precise_function(function, x));
    if (function == BERTH_LGAMMA && x < 0) size = 4 * (size + 4 + lgammal_r(1 - x, &(int){0}));
    if (!isfinite(size)) return 0;
    size = fmaxl(size, dtype == BERTH_F64 ? DBL_MIN : FLT_MIN);
    return function_ulps(function) * ldexpl(dtype_epsilon(dtype), ilogbl(size));
}

/* Philox4x32-10 turns a counter of four words into four random ones. */
static void scramble(uint32_t words[4], uint64_t key) {
    for (uint32_t round = 0; round < 10; round++) {
        uint64_t first = words[0] * UINT64_C(0xd2511f53), third = words[2] * UINT64_C(0xcd9e8d57);
        words[0] = (uint32_t)(third >> 32) ^ words[1] ^ ((uint32_t)key + round * 0x9e3779b9U);
        words[1] = (uint32_t)third;
        words[2] =
            (uint32_t)(first >> 32) ^ words[3] ^ ((uint32_t)(key >> 32) + round * 0xbb67ae85U);
        words[3] = (uint32_t)first;
    }
}

static long double uniform_from(const uint32_t words[4], berth_dtype dtype, uint64_t slot) {
    if (dtype == BERTH_F32) return (words[slot] >> 8) * 0x1p-24L;
    return ((uint64_t)(words[2 * slot] >> 5) << 26 | words[2 * slot + 1] >> 6) * 0x1p-53L;
}

/* A counter's words give two float64 numbers or four float32. Normal numbers come in pairs, by the
 * method of Box and Muller. */
long double precise_random(berth_distribution distribution, berth_dtype dtype, uint64_t seed,
                           uint64_t position) {
    bool is_float = dtype == BERTH_F32, is_normal = distribution == BERTH_NORMAL;
    uint64_t slots = is_float ? 4 : 2, counter = position / slots, slot = position % slots;
    uint32_t words[4] = {(uint32_t)counter, (uint32_t)(counter >> 32), 2U * is_normal + is_float};
    scramble(words, seed);
    if (!is_normal) return uniform_from(words, dtype, slot);
    long double tail = is_float ? ((float)(words[slot & 2] >> 1) + 0.5F) * 0x1p-31F
                                : 1 - uniform_from(words, dtype, 0);
    long double angle = 2 * M_PIl * uniform_from(words, dtype, slot | 1);
    return sqrtl(-2 * logl(tail)) * (slot & 1 ? sinl(angle) : cosl(angle));
}

long double converted_to(berth_dtype dtype, long double value) {
    if (dtype == BERTH_I64) return fabsl(value) < 0x1p63L ? (int64_t)value : INT64_MIN;
    return dtype == BERTH_F64 ? (double)value : (float)value;
}

bool is_identical(long double a, long double b) {
    return isnan(a) ? isnan(b) : a == b && !signbit(a) == !signbit(b);
}

const char *dtype_name(berth_dtype dtype) {
    return dtype == BERTH_F64 ? "f64" : dtype == BERTH_F32 ? "f32" : "i64";
}
