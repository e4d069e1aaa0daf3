/* The inner loops for any processor: SSE2 on x86-64, NEON on Arm. */
#define LOOPS portable_loops
#include "backend/cpu/loops.inc"
