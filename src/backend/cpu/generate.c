/* The steps that make their values from an element's position. */
#include "backend/cpu/evaluator.h"

static void write_sequence(const generator_setup *source, berth_dtype dtype,
                           const uint64_t *positions, int count, void *out) {
    if (dtype == BERTH_I64) {
        for (int i = 0; i < count; i++) ((int64_t *)out)[i] = integer_term(source, positions[i]);
    } else {
        for (int i = 0; i < count; i++) element_set(out, dtype, i, real_term(source, positions[i]));
    }
}

void generate(const program *code, map_kind map, int number, const region *tile, void *out) {
    const generator_setup *source = &code->formula->generators[number];
    const numbering order = numbering_from(code->positions[number], tile->row, tile->col);
    int64_t row = 0, col = 0;
    for (int64_t done = 0, all = tile->rows * tile->cols; done < all; done += DRAW_BATCH) {
        uint64_t positions[DRAW_BATCH];
        int count = (int)min_i64(all - done, DRAW_BATCH);
        for (int i = 0; i < count; i++) {
            positions[i] = numbering_from(order, row, col).first;
            if (++row == tile->rows) row = 0, col++;
        }
        void *next = element_at(out, code->dtype, done);
        if (map == MAP_SEQUENCE)
            write_sequence(source, code->dtype, positions, count, next);
        else
            code->steps->draw(map, source->seed, positions, count, next);
    }
}
