/* The inner loops for x86-64 with AVX2 and FMA, which the build turns on for this file alone. */
#include "backend/cpu/loops.h"

#if defined(__x86_64__)
#define LOOPS avx2_loops
#include "backend/cpu/loops.inc"
#endif
