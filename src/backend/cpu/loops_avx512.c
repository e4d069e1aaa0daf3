/* The loops of an expression for x86-64 with AVX-512, which the build turns on for this file alone.
 */
#include "backend/cpu/loops.h"

#if defined(__x86_64__)
#include <immintrin.h>
#include <string.h>
#include <tgmath.h>

typedef double vector __attribute__((vector_size(CACHE_LINE_BYTES)));

#define STEPS_ONLY
#include "backend/cpu/loops_philox.inc"
#define REAL double
#define TYPED(name) name##_f64
#define LIBRARY_NAME(arguments, name) _ZGVeN8##arguments##_##name
#include "backend/cpu/loops_typed.inc"
#define REAL float
#define TYPED(name) name##_f32
#define LIBRARY_NAME(arguments, name) _ZGVeN16##arguments##_##name##f
#include "backend/cpu/loops_typed.inc"

const step_loops avx512_steps[2] = {{step_f64, spread_f64, draw_f64},
                                    {step_f32, spread_f32, draw_f32}};
#endif
