/* The loops that make random numbers of type REAL. */

ALWAYS_INLINE REAL TYPED(uniform_at)(philox_block x, uint64_t position) {
    bool is_late = (uint32_t)position & (IS_FLOAT ? 2 : 1);
    uint32_t first = is_late ? x.c : x.a, second = is_late ? x.d : x.b;
    return IS_FLOAT ? uniform_float((uint32_t)position & 1 ? second : first)
                    : (REAL)uniform_double(first, second);
}

/* The second of a pair takes the sine, which is the cosine of a quarter of a turn less. */
ALWAYS_INLINE void TYPED(polar_at)(philox_block x, uint64_t position, REAL *tail, REAL *angle) {
    bool is_late = (uint32_t)position & 2;
    *tail = IS_FLOAT ? tail_float(is_late ? x.c : x.a) : (REAL)tail_double(x.a, x.b);
    REAL turns = IS_FLOAT ? uniform_float(is_late ? x.d : x.b) : (REAL)uniform_double(x.c, x.d);
    turns -= (REAL)(int)((uint32_t)position & 1) / 4;
    *angle = (REAL)(2 * M_PI) * (turns > (REAL)0.5 ? turns - 1 : turns);
}

/* NOLINTBEGIN(bugprone-branch-clone): the check cannot see into an OpenMP loop */
static void TYPED(draw)(map_kind map, uint64_t seed, const uint64_t *positions, int count,
                        void *result) {
    REAL *out = result, angles[DRAW_BATCH];
    philox_blocks blocks;
    philox_batch(map, IS_FLOAT, seed, positions, count, &blocks);
    if (map == MAP_UNIFORM) {
#pragma omp simd
        for (int i = 0; i < count; i++)
            out[i] = TYPED(uniform_at)(block_at(&blocks, i), positions[i]);
        return;
    }
#pragma omp simd
    for (int i = 0; i < count; i++)
        TYPED(polar_at)(block_at(&blocks, i), positions[i], out + i, angles + i);
    operand tails = {out, false}, turned = {angles, false};
    TYPED(step)(&(expression_step){.map = MAP_LOG}, count, out, &tails, &tails, out);
    TYPED(step)(&(expression_step){.map = MAP_COS}, count, angles, &turned, &turned, out);
#pragma omp simd
    for (int i = 0; i < count; i++) out[i] = sqrt(-2 * out[i]) * angles[i];
}
/* NOLINTEND(bugprone-branch-clone) */
