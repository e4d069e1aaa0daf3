/* KERNEL_EXPRESSION. Without a reduction, the elements are cut into a grid of pieces for the
 * threads to share. */
#include "backend/cpu/evaluator.h"

enum {
    PIECES_PER_THREAD = 16, /* enough to keep threads evenly busy to the end */
    BAND_UNIT_ROWS = 64     /* bands meet at a cache line, if the columns start at one */
};

static void evaluate_alone(void *code, const region *part) {
    evaluator worker;
    evaluator_init(&worker, code);
    evaluate(&worker, part, NULL);
}

static void run_in_pieces(const cpu_lane *lane, program *code, int64_t pieces) {
    int64_t cols = share_of(code->cols, pieces, code->is_crossing ? CROSSING_TILE_SIDE : 1);
    int64_t rows = share_of(code->rows, pieces / divide_up(code->cols, cols), BAND_UNIT_ROWS);
    grid_run(lane, (grid){code->rows, code->cols, rows, cols}, evaluate_alone, code);
}

berth_status cpu_expression(const cpu_lane *lane, const kernel_call *call) {
    program code;
    program_init(&code, call, expression_dtype(call), call->rows, call->cols);
    if (call->reduction) return reduce_program(lane, call, &code);
    if (call->formula->store_count == 0) return BERTH_OK;

    program_join_columns(&code);
    int64_t pieces = code.rows * code.cols * code.cost / PIECE_COST;
    if (pieces <= 1 || lane->threads <= 1)
        evaluate_alone(&code, &(region){0, 0, code.rows, code.cols});
    else
        run_in_pieces(lane, &code, min_i64(pieces, (int64_t)lane->threads * PIECES_PER_THREAD));
    return BERTH_OK;
}

void cpu_copy(const cpu_lane *lane, block out, block a) {
    static const expression copy = {1, 1, 1, .steps = {{.map = MAP_COPY}}};
    cpu_expression(lane, &(kernel_call){KERNEL_EXPRESSION, .formula = &copy, .inputs = &a,
                                        .stores = &out, .rows = out.rows, .cols = out.cols});
}
