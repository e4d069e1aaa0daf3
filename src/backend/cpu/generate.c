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
    uint64_t positions[DRAW_BATCH] = {0};
    int64_t row = 0, col = 0;
    for (int64_t done = 0, all = tile->rows * tile->cols; done < all; done += DRAW_BATCH) {
        int count = (int)min_i64(all - done, DRAW_BATCH);
        for (int i = 0; i < count;) {
            int end = (int)min_i64(count, i + tile->rows - row);
            uint64_t position = numbering_from(order, row, col).first;
            row += end - i;
            for (; i < end; i++, position += (uint64_t)order.row_step) positions[i] = position;
            if (row == tile->rows) row = 0, col++;
        }
        void *next = element_at(out, code->dtype, done);
        if (map == MAP_SEQUENCE)
            write_sequence(source, code->dtype, positions, count, next);
        else
            code->steps->draw(map, source->seed, positions, count, next);
    }
}
