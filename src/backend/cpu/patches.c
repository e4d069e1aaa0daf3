/* Feeds the results of an expression to the loops of a reduction, a patch at a time. Patches are
 * cut only where row_tallies says that a cut changes no bit. */
#include "backend/cpu/patches.h"

/* The results from number `first` on, counting down one column after another. */
static const void *evaluate_run(evaluator *worker, int64_t first, int64_t count, void *patch) {
    const program *code = worker->code;
    region part = {.row = first % code->rows, .col = first / code->rows};
    if (code->formula->step_count == 0 && code->blocks[0].row_step == 1 &&
        part.row + count <= code->rows)
        return strided_from(code->blocks[0], part.row, part.col).data;
    for (int64_t done = 0; done < count; done += part.rows * part.cols) {
        part.rows = min_i64(code->rows - part.row, count - done);
        part.cols = part.rows == code->rows ? (count - done) / code->rows : 1;
        evaluate(worker, &part, element_at(patch, code->dtype, done));
        part.row = 0;
        part.col += part.cols;
    }
    return patch;
}

static strided evaluate_patch(evaluator *worker, berth_axis axis, const region *part, void *patch) {
    berth_dtype dtype = worker->code->dtype;
    if (axis == BERTH_ALL)
        return (strided){(void *)evaluate_run(worker, part->col, part->cols, patch), 0, 1, dtype};
    if (axis == BERTH_EACH_ROW) {
        evaluate(worker, part, patch);
        return (strided){patch, 1, part->rows, dtype};
    }
    evaluate(worker, &(region){part->col, part->row, part->cols, part->rows}, patch);
    return (strided){patch, part->cols, 1, dtype};
}

/* A patch is as long as it can be in the direction of the program's columns. */
static region patch_shape(const tally_source *source, const region *part) {
    int64_t most = elements_in(RUN_BYTES, source->code->dtype);
    if (source->axis == BERTH_EACH_ROW) {
        int64_t rows = min_i64(part->rows, most / GROUP_COLS);
        return (region){.rows = rows, .cols = most / rows / GROUP_COLS * GROUP_COLS};
    }
    int64_t cols = min_i64(part->cols, most), unit = source->is_along ? 1 : MAX_VECTOR_DOUBLES;
    return (region){.rows = most / cols / unit * unit, .cols = cols};
}

void tally_in_patches(const tally_source *source, const region *part, const row_tallies *job) {
    _Alignas(CACHE_LINE_BYTES) char patch[RUN_BYTES];
    const vector_loops *loops = source->code->loops;
    const region shape = patch_shape(source, part);
    evaluator worker;
    evaluator_init(&worker, source->code);
    row_tallies next = *job;
    for (int64_t row = 0; row < part->rows; row += shape.rows) {
        next.rows = min_i64(shape.rows, part->rows - row);
        next.tallies = job->tallies + row;
        for (next.before = 0; next.before < part->cols; next.before += shape.cols) {
            next.cols = min_i64(shape.cols, part->cols - next.before);
            region place = {part->row + row, part->col + next.before, next.rows, next.cols};
            next.a = evaluate_patch(&worker, source->axis, &place, patch);
            (source->is_along ? loops->tally_along : loops->tally_abreast)(&next);
        }
    }
}
