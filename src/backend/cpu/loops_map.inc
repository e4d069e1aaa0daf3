/* Defines the map_loop named MAP_LOOP for elements of type REAL. */
#include <tgmath.h>

/* No element depends on another, even where an input is the output. */
#define EACH(value) _Pragma("omp simd") for (int64_t i = 0; i < count; i++) out[i] = (value)

static void MAP_LOOP(map_kind map, int64_t count, void *result, const void *const *inputs,
                     double alpha) {
    REAL *out = result;
    const REAL *a = inputs[0], *b = inputs[1], *c = inputs[2], scale = (REAL)alpha;
    /* NOLINTBEGIN(bugprone-branch-clone): the check cannot see into an OpenMP loop */
    /* clang-format off */
    switch (map) {
    case MAP_ABS:         EACH(fabs(a[i])); break;
    case MAP_SQRT:        EACH(sqrt(a[i])); break;
    case MAP_EXP:         EACH(exp(a[i])); break;
    case MAP_LOG:         EACH(log(a[i])); break;
    case MAP_ADD:         EACH(a[i] + b[i]); break;
    case MAP_SUB:         EACH(a[i] - b[i]); break;
    case MAP_MUL:         EACH(a[i] * b[i]); break;
    case MAP_DIV:         EACH(a[i] / b[i]); break;
    case MAP_POW:         EACH(pow(a[i], b[i])); break;
    case MAP_MINIMUM:     EACH(a[i] < b[i] || isnan(a[i]) ? a[i] : b[i]); break;
    case MAP_MAXIMUM:     EACH(a[i] > b[i] || isnan(a[i]) ? a[i] : b[i]); break;
    case MAP_LT:          EACH(a[i] < b[i]); break;
    case MAP_LE:          EACH(a[i] <= b[i]); break;
    case MAP_GT:          EACH(a[i] > b[i]); break;
    case MAP_GE:          EACH(a[i] >= b[i]); break;
    case MAP_EQ:          EACH(a[i] == b[i]); break;
    case MAP_NE:          EACH(a[i] != b[i]); break;
    case MAP_ADD_SCALED:  EACH(a[i] + scale * b[i]); break;
    case MAP_ADD_PRODUCT: EACH(a[i] + scale * b[i] * c[i]); break;
    default:              EACH(a[i]); break;
    }
    /* clang-format on */
    /* NOLINTEND(bugprone-branch-clone) */
}

#undef EACH
#undef MAP_LOOP
#undef REAL
